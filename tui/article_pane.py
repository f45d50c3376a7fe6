"""An article with a cursor that moves from claim to claim."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from tracestore.tui.lines import LineView
from tracestore.tui.marked_text import Marked, MarkedText
from tracestore.tui.pager import line_breaks

_CONTEXT = 2  # Rows that stay in view above and below the cursor.


class ArticlePane(LineView):
    """Unlike a pager it keeps only where each row starts and ends, so that any claim of a long digest is near."""

    DEFAULT_CSS = "ArticlePane { overflow-y: scroll; padding-left: 1; }"

    class Clicked(Message):
        def __init__(self, index: int) -> None:
            super().__init__()
            self.index = index

    def __init__(self) -> None:
        super().__init__(id="article")
        self._marked: MarkedText | None = None
        self._current: Marked | None = None
        self._rows: list[tuple[int, int]] = []
        self._laid_out_for = Size(0, 0)

    def show(self, marked: MarkedText, current: Marked | None) -> None:
        before, self._current = self._current, current
        if marked is not self._marked:
            self._marked, self.scroll_y = marked, 0
            self._lay_out()
            self.refresh()
        elif self._rows:
            for claim in filter(None, (before, current)):
                first, last = self._rows_of(claim)
                self.refresh_lines(first, last - first + 1)
        self._reveal()

    def render_lines(self, crop: Region) -> list[Strip]:
        # The resize event comes only after a frame has been painted.
        if self._laid_out_for != self.size:
            self._lay_out()
            self._reveal()
        return super().render_lines(crop)

    def line(self, index: int, width: int) -> tuple[Iterable[Segment], Style] | None:
        if self._marked is None or index >= len(self._rows):
            return None
        return self._marked.styled(*self._rows[index], self._current).render(self.painter), Style.null()

    def action_move(self, lines: int) -> None:
        self.scroll_y = max(0, min(self.scroll_offset.y + lines, self.max_scroll_y))

    def action_edge(self, end: bool) -> None:
        self.action_move(len(self._rows) * (1 if end else -1))

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if self._marked and place and (row := self.scroll_offset.y + place.y) < len(self._rows):
            start, end = self._rows[row]
            at = start + len(set_cell_size(self._marked.text[start:end] + "|", place.x + 1).rstrip(" ")) - 1
            if under := self._marked.claims_in(at, at + 1):
                self.post_message(self.Clicked(under[-1]))

    def _lay_out(self) -> None:
        self._laid_out_for, self._rows = self.size, []
        for at, line in self._marked.lines() if self._marked and self.size.width > 4 else ():
            self._rows += pairwise(at + cut for cut in (0, *line_breaks(line, self.size.width - 1), len(line)))
        self.set_length(len(self._rows))

    def _rows_of(self, claim: Marked) -> tuple[int, int]:
        first, last = (bisect_right(self._rows, at, key=lambda row: row[0]) - 1 for at in (claim.start, claim.end - 1))
        return first, max(first, last)

    def _reveal(self) -> None:
        """A claim that is out of view comes near the top, so that the next few need no scrolling."""
        if self._current and self._rows:
            (first, last), top = self._rows_of(self._current), self.scroll_offset.y
            if first < top or last + _CONTEXT >= top + self.size.height:
                self.action_move(first - max(_CONTEXT, self.size.height // 4) - top)
