"""A list with a cursor that paints only the rows in view, so its length costs nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scrollbar import ScrollBarRender

from tracestore.tui.lines import LineView
from tracestore.tui.look import SEVERITY_GLYPHS, painter


class RowList(LineView):
    """`paint(index, width)` gives a row's text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", show=False)]

    @dataclass
    class Moved(Message):
        rows: RowList

        @property
        def control(self) -> RowList:
            return self.rows

    @dataclass
    class Chosen(Message):
        """Enter, or a click on the row that has the cursor."""

        rows: RowList

        @property
        def control(self) -> RowList:
            return self.rows

    def __init__(self, paint: Callable[[int, int], Text], count: int = 0, cursor: int = 0, *, id: str | None = None):
        super().__init__(id=id)
        self._paint = paint
        self.count = count
        self.cursor = cursor
        self.virtual_size = Size(0, count)
        self._marks: Mapping[int, str] = {}
        self._marks_by_cell: dict[int, dict[int, str]] = {}

    def on_mount(self) -> None:
        self.vertical_scrollbar.renderer = partial(_MarkedBar, self._marks_for)  # type: ignore[misc,assignment]

    def set_rows(self, count: int, cursor: int | None = None) -> None:
        """Repaints, and posts no message."""
        # The screen need be laid out, and painted once more, only where a scrollbar comes or goes.
        height = self.size.height
        is_laid_out = height > 0 and (count > height) == self.show_vertical_scrollbar
        self.count = count
        if is_laid_out:
            self.set_length(count)
        else:
            self.virtual_size = Size(0, count)
        self.cursor = max(0, min(self.cursor if cursor is None else cursor, count - 1))
        self.refresh()
        if cursor is not None and is_laid_out:
            self._reveal()
        elif cursor is not None:
            self.call_after_refresh(self._reveal)

    def set_marks(self, marks: Mapping[int, str]) -> None:
        """The severity of rows that the scrollbar should point out."""
        self._marks, self._marks_by_cell = marks, {}
        self.vertical_scrollbar.refresh()

    def move_to(self, index: int) -> None:
        index = max(0, min(index, self.count - 1))
        if index != self.cursor:
            self.refresh_line(self.cursor)
            self.cursor = index
            self.refresh_line(index)
            self._reveal()
            self.cursor_moved()

    def cursor_moved(self) -> None:
        self.post_message(self.Moved(self))

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_edge(self, last: bool) -> None:
        self.move_to(self.count if last else 0)

    def action_choose(self) -> None:
        if self.count:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := self.scroll_offset.y + offset.y) < self.count:
            if index == self.cursor:
                self.action_choose()
            self.move_to(index)

    def on_resize(self) -> None:
        self._reveal()

    def line(self, index: int, width: int) -> tuple[Iterable[Segment], Style] | None:
        if index >= self.count:
            return None
        row = Text.assemble(("▌" if index == self.cursor else " ", "accent"), self._paint(index, width - 1))
        style = ("cursor" if self.has_focus else "cursor.blurred") if index == self.cursor else "none"
        return row.render(self.painter), self.painter.get_style(style)

    def _reveal(self) -> None:
        height, top = self.size.height, self.scroll_offset.y
        margin = min(2, (height - 1) // 2)
        if not top - 1 <= self.cursor <= top + height:
            top = self.cursor - height // 2
        top = max(min(top, self.cursor - margin), self.cursor + margin + 1 - height)
        if height and top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, force=True)

    def _marks_for(self, height: int) -> dict[int, tuple[str, Style]]:
        if height not in self._marks_by_cell:
            mildest_first = sorted(self._marks.items(), key=lambda mark: -list(SEVERITY_GLYPHS).index(mark[1]))
            self._marks_by_cell[height] = {row * height // max(1, self.count): kind for row, kind in mildest_first}
        style = painter(self.app.current_theme.dark).get_style
        return {cell: (SEVERITY_GLYPHS[kind], style(kind)) for cell, kind in self._marks_by_cell[height].items()}


class _MarkedBar(ScrollBarRender):
    def __init__(self, marks_for: Callable[[int], dict[int, tuple[str, Style]]], **options: Any) -> None:
        super().__init__(**options)
        self._marks_for = marks_for

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for bar in super().__rich_console__(console, options):
            assert isinstance(bar, Segments)
            for cell, (glyph, style) in self._marks_for(len(bar.segments)).items():
                if cell < len(bar.segments):
                    under = bar.segments[cell].style or Style()
                    ground = Style(bgcolor=under.color if under.reverse else under.bgcolor, meta=under.meta)
                    bar.segments[cell] = Segment(glyph, ground + style)
            yield bar
