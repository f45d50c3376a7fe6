"""The base of the widgets that paint themselves line by line."""

from __future__ import annotations

from typing import ClassVar

from rich.style import Style
from textual.binding import Binding, BindingType
from textual.geometry import Region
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

    def line(self, index: int, width: int) -> tuple[Strip, Style] | None:
        """A line and the style to lay under it, or None past the end."""
        raise NotImplementedError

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
        style = base + line[1]
        return line[0].apply_style(style).adjust_cell_length(self._blank.cell_length, style)
