"""The base of the widgets that paint themselves line by line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.color import Color
from textual.filter import LineFilter
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tracestore.tui.look import painter


class _Frame(NamedTuple):
    """What all the rows of a pane have in common."""

    left: Strip
    right: Strip
    width: int  # Between those.
    style: Style
    filters: Sequence[LineFilter]
    background: Color

    def around(self, line: Iterable[Segment], under: Style) -> Strip:
        # On segments, since each of Strip's own methods makes another Strip, which is slow.
        style = self.style + under
        segments = Segment.adjust_line_length([*Segment.apply_style(line, style)], self.width, style)
        for filter in self.filters:
            segments = filter.apply(segments, self.background)
        return Strip([*self.left, *segments, *self.right], self.left.cell_length + self.width + self.right.cell_length)


class LineView(ScrollView, can_focus=True):
    """Has a pager's keys. A subclass gives them meaning with the actions `move` and `edge`."""

    DEFAULT_CSS = "LineView { overflow-x: hidden; scrollbar-size-vertical: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", show=False),
        Binding("k,up", "move(-1)", show=False),
        Binding("pagedown,ctrl+f", "page(1)", show=False),
        Binding("pageup,ctrl+b", "page(-1)", show=False),
        Binding("ctrl+d", "page(0.5)", show=False),
        Binding("ctrl+u", "page(-0.5)", show=False),
        Binding("g,home", "edge(False)", show=False),
        Binding("G,end", "edge(True)", show=False),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        self._frame: _Frame | None = None
        self._place = 0, 0  # The first line in view, and the room beside the scrollbar.
        self._in_view: dict[int, Strip | None] = {}
        # A strip remembers how it was cut and encoded, and most rows come again after a key.
        self._strips: LRUCache[tuple[tuple[Segment, ...], Style], Strip] = LRUCache(256)
        super().__init__(id=id)

    def on_mount(self) -> None:
        self.vertical_scrollbar.render_lines = self._render_scrollbar  # type: ignore[method-assign]

    def line(self, index: int, width: int) -> tuple[Iterable[Segment], Style] | None:
        """A line and the style to lay under it, or None past the end."""
        raise NotImplementedError

    def action_move(self, lines: int, /) -> None:
        raise NotImplementedError

    def action_page(self, pages: float) -> None:
        self.action_move(round(pages * max(2, self.size.height - 1)))

    def set_length(self, lines: int) -> None:
        # Assigning to `virtual_size` would have the whole screen laid out and painted a second time.
        self.set_reactive(LineView.virtual_size, Size(0, lines))
        # One size for all that fit, so that an empty scrollbar is not painted again.
        self.vertical_scrollbar.window_virtual_size = max(lines, self.size.height)
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)

    def refresh(self, *regions: Region, **how: bool) -> Self:
        for y in [y for region in regions for y in region.line_range] if regions else [*self._in_view]:
            self._in_view.pop(y, None)
        return super().refresh(*regions, **how)

    def render_line(self, y: int) -> Strip:
        """Textual is asked for one empty row, and `render_lines` puts its two ends on every other."""
        return Strip.blank(self.size.width, self.rich_style)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual would work out the border, and make three strips, for each row again. That is most of a repaint."""
        gutter, (width, height) = self.styles.gutter, self.region.size
        if height <= gutter.height or width <= gutter.width:
            return super().render_lines(crop)
        *above, empty = super().render_lines(Region(0, 0, width, gutter.top + 1))
        below = super().render_lines(Region(0, height - gutter.bottom, width, gutter.bottom))
        ends = empty.crop(0, gutter.left), empty.crop(width - gutter.right, width)
        frame = _Frame(*ends, width - gutter.width, self.rich_style, self.get_line_filters(), self.background_colors[1])
        place = self.scroll_offset.y, self.scrollable_content_region.width
        if frame != self._frame:
            self._strips.clear()
        if (frame, place) != (self._frame, self._place):
            self._in_view.clear()
        self._frame, self._place, self.painter = frame, place, painter(self.app.current_theme.dark)
        rows = (self._row_at(y, frame) or empty for y in range(height - gutter.height))
        return [strip.crop(*crop.column_span) for strip in [*above, *rows, *below][slice(*crop.line_span)]]

    def _render_scrollbar(self, crop: Region) -> list[Strip]:
        """Textual would style each of its cells as a row of its own, though only a few differ."""
        bar, console = self.vertical_scrollbar, self.app.console
        drawn = console.render(bar.render(), console.options.update_dimensions(*bar.size))
        cells = [cell for cell in drawn if cell.text != "\n"][slice(*crop.line_span)]
        strips = {cell: Strip([cell]) for cell in set(cells)}
        for filter in self.get_line_filters():
            strips = {cell: strip.apply_filter(filter, self.background_colors[1]) for cell, strip in strips.items()}
        return [strips[cell] for cell in cells]

    def _row_at(self, y: int, frame: _Frame) -> Strip | None:
        if y not in self._in_view:
            top, width = self._place
            strip = None
            if line := self.line(top + y, width):
                content = tuple(line[0]), line[1]
                if (strip := self._strips.get(content)) is None:
                    strip = self._strips[content] = frame.around(*content)
            self._in_view[y] = strip
        return self._in_view[y]
