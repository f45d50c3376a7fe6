"""A pane of wrapped text. It lays out one screenful at once, and the rest while nothing else is going on."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, NamedTuple

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.timer import Timer

from tracestore.text import printable
from tracestore.tui.look import painter

_SLICE_SECONDS = 0.008


class Hanging(NamedTuple):
    """Text beside a bullet. With `repeat`, the bullet is a bar down its side."""

    bullet: Text
    text: Text
    repeat: bool = False


Block = Hanging | RenderableType
# Given the width, so that it can be laid out again after a resize. Each block should be short.
Document = Callable[[int], Iterable[Block]]


class Pager(ScrollView, can_focus=True):
    DEFAULT_CSS = "Pager { overflow-x: hidden; scrollbar-size-vertical: 1; scrollbar-gutter: stable; padding-left: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "lines(1)", show=False),
        Binding("k,up", "lines(-1)", show=False),
        Binding("pagedown,ctrl+f", "pages(1)", show=False),
        Binding("pageup,ctrl+b", "pages(-1)", show=False),
        Binding("ctrl+d", "pages(0.5)", show=False),
        Binding("ctrl+u", "pages(-0.5)", show=False),
        Binding("g,home", "edge(False)", show=False),
        Binding("G,end", "edge(True)", show=False),
    ]

    def __init__(self, document: Document = lambda _: (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lit: re.Pattern[str] | None = None  # What `show` is to highlight.
        self._document = document
        self._lines: list[Strip] = []
        self._blocks: Iterator[Block] | None = None
        self._width = 0
        self._timer: Timer | None = None
        self._seeking_end = False

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.show(self._document, keep_place=True))

    def on_resize(self) -> None:
        if self._width != self._room():
            self.show(self._document, keep_place=True)

    def show(self, document: Document, keep_place: bool = False) -> None:
        self._document, self._width, self._lines, self._seeking_end = document, self._room(), [], False
        if not keep_place:
            self.scroll_to(y=0, animate=False)
        self._blocks = iter(document(self._width)) if self._width > 0 else None
        wanted = self.scroll_offset.y + self.size.height
        self._lay_out(lambda: len(self._lines) <= wanted, pause=0.15)
        self.refresh()

    def action_lines(self, lines: int) -> None:
        self._seeking_end = False
        top = self.scroll_offset.y + lines
        self._lay_out(lambda: len(self._lines) <= top + self.size.height)
        self.scroll_to(y=top, animate=False)

    def action_pages(self, pages: float) -> None:
        self.action_lines(round(pages * max(2, self.size.height - 1)))

    def action_edge(self, end: bool) -> None:
        self._seeking_end = end and self._blocks is not None
        self.scroll_to(y=len(self._lines) if end else 0, animate=False)

    def render_line(self, y: int) -> Strip:
        index, width, base = self.scroll_offset.y + y, self.size.width, self.rich_style
        if index >= len(self._lines):
            return Strip.blank(width, base)
        return self._lines[index].apply_style(base).crop_extend(0, width, base)

    def _room(self) -> int:
        return self.size.width - 1

    def _lay_out(self, more_wanted: Callable[[], bool], pause: float = 0.01) -> None:
        console = painter(self.app.current_theme.dark)
        while self._blocks is not None and more_wanted():
            block = next(self._blocks, None)
            if block is None:
                self._blocks = None
            else:
                self._lines += _strips(console, block, self._width, self.lit)
        self.virtual_size = Size(0, len(self._lines))
        if self._timer is not None:
            self._timer.stop()
        self._timer = self.set_timer(pause, self._carry_on) if self._blocks is not None else None

    def _carry_on(self) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        self._timer = None
        self._lay_out(lambda: time.monotonic() < deadline)
        if self._seeking_end:
            self.action_edge(True)
        self.refresh()


def _strips(console: Console, block: Block, width: int, lit: re.Pattern[str] | None) -> Iterator[Strip]:
    if isinstance(block, Text):
        block = Hanging(Text(), block)
    if isinstance(block, Hanging):
        if lit:
            block.text.highlight_regex(lit, "match")
        indent = block.bullet.cell_len
        for number, line in enumerate(block.text.wrap(console, max(4, width - indent), overflow="fold")):
            bullet = block.bullet if number == 0 or block.repeat else " " * indent
            yield Strip(Text.assemble(bullet, line).render(console))
        return
    for segments in console.render_lines(block, console.options.update_width(width), pad=False):
        # Markdown can spell a control character as an entity.
        yield Strip(Segment(printable(text), style) for text, style, _ in segments)
