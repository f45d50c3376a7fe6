"""A pane of wrapped text. It lays out one screenful at once, and then keeps a few ahead of the reader."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Span, Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.timer import Timer

from tracestore.tui.lines import LineView
from tracestore.tui.look import painter
from tracestore.util.text import printable

_SLICE_SECONDS = 0.008
_LINES_AHEAD = 150
_JAPANESE = r"\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
# What stays on one line: a word, or one Japanese character with the brackets and stops that cling to it.
_WORD = rf"[「『（【]*(?:[{_JAPANESE}]|[^ {_JAPANESE}]+)[、。，．」』）】！？：ー]* *| +"


class Hanging(NamedTuple):
    """Text beside a bullet. With `repeat`, the bullet is a bar down its side."""

    bullet: Text
    text: Text
    repeat: bool = False


Block = Hanging | RenderableType
# Given the width, so that it can be laid out again after a resize. Each block should be short.
Document = Callable[[int], Iterable[Block]]


class Pager(LineView):
    DEFAULT_CSS = "Pager { overflow-y: scroll; padding-left: 1; }"

    def __init__(self, document: Document = lambda _: (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lit: re.Pattern[str] | None = None  # What `show` is to highlight.
        self._document = document
        self._lines: list[list[Segment]] = []
        self._blocks: Iterator[Block] | None = None
        self._laid_out_for = Size(0, 0)
        self._timer: Timer | None = None
        self._seeking_end = False

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.show(self._document, keep_place=True))

    def render_lines(self, crop: Region) -> list[Strip]:
        # The resize event comes only after a frame has been painted.
        if self._laid_out_for != self.size:
            self._start_over()
        return super().render_lines(crop)

    def show(self, document: Document, keep_place: bool = False) -> None:
        self._document = document
        if not keep_place and self.scroll_y:
            self.scroll_to(y=0, animate=False)
        self._start_over()
        self.refresh()

    def action_move(self, lines: int) -> None:
        self._seeking_end = False
        top = self.scroll_offset.y + lines
        self._lay_out(lambda: len(self._lines) <= top + self.size.height)
        self.scroll_to(y=top, animate=False)

    def action_edge(self, end: bool) -> None:
        self._seeking_end = end and self._blocks is not None
        self.scroll_to(y=len(self._lines) if end else 0, animate=False)
        self._carry_on_after(0.01)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self._timer is None:
            self._carry_on_after(0.05)  # After the repaint.

    def line(self, index: int, width: int) -> tuple[Iterable[Segment], Style] | None:
        return (self._lines[index], Style.null()) if index < len(self._lines) else None

    @property
    def _width(self) -> int:
        return self._laid_out_for.width - 1

    def _start_over(self) -> None:
        self._laid_out_for, self._lines, self._seeking_end = self.size, [], False
        self._blocks = iter(self._document(self._width)) if self._width > 0 else None
        wanted = self.scroll_offset.y + self.size.height
        self._lay_out(lambda: len(self._lines) <= wanted)
        self._carry_on_after(0.2)

    def _lay_out(self, more_wanted: Callable[[], bool]) -> None:
        console = painter(self.app.current_theme.dark)
        while self._blocks is not None and more_wanted():
            block = next(self._blocks, None)
            if block is None:
                self._blocks = None
            else:
                self._lines += _lines_of(console, block, self._width, self.lit)
        self.set_length(len(self._lines))

    def _is_behind(self) -> bool:
        wanted = self.scroll_offset.y + self.size.height + _LINES_AHEAD
        return self._blocks is not None and (self._seeking_end or len(self._lines) < wanted)

    def _carry_on_after(self, seconds: float) -> None:
        if self._timer is not None:
            self._timer.stop()
        self._timer = self.set_timer(seconds, self._carry_on) if self._is_behind() else None

    def _carry_on(self) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        self._timer = None
        self._lay_out(lambda: self._is_behind() and time.monotonic() < deadline)
        if self._seeking_end:
            self.action_edge(True)
        self._carry_on_after(0.01)


def _lines_of(console: Console, block: Block, width: int, lit: re.Pattern[str] | None) -> Iterator[list[Segment]]:
    if isinstance(block, Text):
        block = Hanging(Text(), block)
    if isinstance(block, Hanging):
        if lit:
            block.text.highlight_regex(lit, "match")
        indent = block.bullet.cell_len
        bullet = _segments(console, block.bullet)
        text = block.text
        for line in _rows(console, text.plain, text.style, tuple(text.spans), max(4, width - indent)):
            yield [*bullet, *line]
            bullet = bullet if block.repeat else [Segment(" " * indent)]
        return
    lines = console.render_lines(block, console.options.update_width(width), pad=False)
    for segments in dropwhile(lambda line: not any(segment.text for segment in line), lines):
        # Markdown can spell a control character as an entity.
        yield [Segment(printable(text), style) for text, style, _ in segments]


def _segments(console: Console, text: Text) -> list[Segment]:
    """`Text.render` leaves out the style of a text that has no spans."""
    return [*text.render(console)] if text.spans else [Segment(text.plain, console.get_style(text.style, default=""))]


@lru_cache(maxsize=512)
def _rows(console: Console, words: str, style: StyleType, spans: tuple[Span, ...], width: int) -> list[list[Segment]]:
    """From one step or claim to the next, most of a pane stays the same."""
    return [*_wrapped(console, Text(words, style, spans=[*spans]), width)]


def _wrapped(console: Console, text: Text, width: int) -> Iterator[list[Segment]]:
    for line in text.split(allow_blank=True) if "\n" in text.plain else [text]:
        line.expand_tabs(4)
        cuts = line_breaks(line.plain, width)
        if line.spans:
            yield from (_segments(console, part) for part in (line.divide(cuts) if cuts else [line]))
        else:
            # Most of a page is like this, and making a Text of each row would take longer than wrapping it.
            ((words, style, _),) = _segments(console, line)
            yield from ([Segment(words[start:end], style)] for start, end in pairwise((0, *cuts, len(words))))


def line_breaks(line: str, width: int) -> list[int]:
    """Where to wrap. Rich breaks only at spaces, and so would move a whole Japanese sentence down a line."""
    cuts, used = [], 0
    for found in re.finditer(_WORD, line) if cell_len(line) > width else ():
        at, word = found.start(), found[0].rstrip(" ")
        for part, cells in _parts(word, width):
            if used and used + cells > width:
                cuts.append(at)
                used = 0
            at, used = at + len(part), used + cells
        used += found.end() - at
    return cuts


@lru_cache(maxsize=4096)
def _parts(word: str, width: int) -> list[tuple[str, int]]:
    """A word in pieces that fit a row, each with its cells. In Japanese each character is a word, and they recur."""
    return [(part, cell_len(part)) for part in (chop_cells(word, width) if cell_len(word) > width else [word])]
