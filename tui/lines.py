"""The base of the widgets that paint themselves line by line."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tracestore.tui.look import painter


class LineView(ScrollView, can_focus=True):
    """Has a pager's keys. A subclass gives them meaning with the actions `move`, `page` and `edge`."""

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

    def line(self, index: int, width: int) -> tuple[Iterable[Segment], Style] | None:
        """A line and the style to lay under it, or None past the end."""
        raise NotImplementedError

    def set_length(self, lines: int) -> None:
        # Assigning to `virtual_size` would have the whole screen laid out and painted a second time.
        self.set_reactive(LineView.virtual_size, Size(0, lines))
        # One size for all that fit, so that an empty scrollbar is not painted again.
        self.vertical_scrollbar.window_virtual_size = max(lines, self.size.height)
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual works each of these out from the style sheet, which is too slow to do for every line.
        self.painter = painter(self.app.current_theme.dark)
        self._frame = self.scroll_offset.y, self.scrollable_content_region.width, self.rich_style
        self._blank = Strip.blank(self.size.width, self._frame[2])
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        top, width, base = self._frame
        line = self.line(top + y, width)
        if line is None:
            return self._blank
        # On segments, since each of Strip's own methods makes another Strip, which is slow.
        style, length = base + line[1], self._blank.cell_length
        return Strip(Segment.adjust_line_length([*Segment.apply_style(line[0], style)], length, style), length)
