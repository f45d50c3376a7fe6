"""Two runs side by side. Both are columns of one list, so they cannot scroll apart."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tracestore.replay.diff.align import Row
from tracestore.replay.diff.describe import MARKS, contrast, gist, heading, masked, place, spelled, tally, total_rows
from tracestore.replay.diff.outline import Node
from tracestore.replay.diff.runs import Diff
from tracestore.secrets import mask
from tracestore.tui.hints import Hints
from tracestore.tui.look import KIND_GLYPHS, fitted, plain
from tracestore.tui.pager import Block, Hanging, Pager
from tracestore.tui.rows import RowList
from tracestore.tui.screen import BaseScreen, TitleBar, key, pane

_STYLES = {"same": "muted", "changed": "warning", "removed": "error", "inserted": "good"}
_SCROLLBAR_MARKS = {"changed": "warning", "removed": "error", "inserted": "note"}
_LONGEST_VALUE = 2000


class DiffScreen(BaseScreen):
    DEFAULT_CSS = """
    DiffScreen #steps { height: 3fr; }
    DiffScreen #fields { height: 2fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("n", "difference(True)", "Go to the next difference", "next difference"),
        key("N", "difference(False)", "Go to the previous difference", "previous"),
        key("t", "totals", "Show the change in findings, tokens and time, or the step again", "totals"),
    ]
    LEGEND = (Text.assemble(("~ changed   ", "warning"), ("- only in A   ", "error"), ("+ only in B", "good")),)

    def __init__(self, diff: Diff) -> None:
        super().__init__()
        self._diff, self._rows = diff, diff.alignment.rows
        self._differing = [at for at, row in enumerate(self._rows) if row.change != "same"]
        self._digits = max((len(place(row, side)) for row in self._rows for side in "ab"), default=1)
        self._showing_totals = not self._differing
        self._title = TitleBar()
        self._list = RowList(self._paint, len(self._rows), next(iter(self._differing), 0), id="steps")
        self._details = Pager(id="fields")

    def compose(self) -> ComposeResult:
        yield self._title
        yield pane(self._list)
        yield pane(self._details)
        yield Hints()

    def on_mount(self) -> None:
        self._list.set_marks({at: _SCROLLBAR_MARKS[self._rows[at].change] for at in self._differing})
        self._list.border_subtitle = tally(self._diff.alignment)
        self._show()
        self.preload("tracestore.tui.dialogs")

    def on_resize(self) -> None:
        # Each label stands over its own column, and a long path keeps its end.
        half = max(12, (self.size.width - 6) // 2)
        labels = (run.label for run in (self._diff.a, self._diff.b))
        a, b = (fitted(label[::-1], half - 5)[::-1].strip() for label in labels)
        left = Content(f"A {a} ")
        self._list.border_title = left + Content("─" * (half - left.cell_length) + f" B {b}")

    def on_row_list_moved(self) -> None:
        self._showing_totals = False
        self._show()

    def on_row_list_chosen(self) -> None:
        self._details.focus()

    def action_difference(self, forward: bool) -> None:
        cursor = self._list.cursor
        at = bisect_right(self._differing, cursor) if forward else bisect_left(self._differing, cursor) - 1
        if 0 <= at < len(self._differing):
            self._list.move_to(self._differing[at])
        else:
            self.say(f"No {'later' if forward else 'earlier'} difference.")

    def action_totals(self) -> None:
        self._showing_totals = not self._showing_totals
        self._show()

    def _show(self) -> None:
        cursor, count = self._list.cursor, len(self._differing)
        row = self._rows[cursor] if self._rows else None
        position = f"{bisect_right(self._differing, cursor):,} of " if row and row.change != "same" else ""
        scope = [f"level {self._diff.options.level}", *(f"{spot} not compared" for spot in self._diff.not_compared)]
        self._title.show(
            Text.assemble(("diff  ", "bold"), (" · ".join(scope).replace("_", " "), "muted")),
            Text(f"differences: {position}{count:,}", "warning") if count else Text("no difference", "good"),
        )
        if self._showing_totals or row is None:
            self._details.border_title = "totals"
            self._details.show(self._totals)
        else:
            self._details.border_title = Content(f"{heading(row.node)}: {row.change}")
            self._details.show(partial(_fields, row))

    def _paint(self, index: int, width: int) -> Text:
        row, half = self._rows[index], (width - 3) // 2
        mark = "│" if row.change == "same" else MARKS[row.change]
        left, right = self._side(row, row.a, "a", half), self._side(row, row.b, "b", half)
        return Text.assemble(left, (f" {mark} ", _STYLES[row.change]), right)

    def _side(self, row: Row, node: Node | None, side: str, width: int) -> Text:
        if node is None:
            return Text(" " * width)
        glyph, colour = (KIND_GLYPHS[node.step.kind], f"kind.{node.kind}") if node.step else ("↳", "muted")
        text = Text.assemble(
            (f"{place(row, side):>{self._digits}} {'  ' * row.depth}", "muted"),
            (f"{glyph} {heading(node):<7} ", colour),
            (gist(node, max(width, 1)), "" if row.change == "same" else _STYLES[row.change]),
        )
        text.truncate(max(width, 1), overflow="ellipsis", pad=True)
        return text

    def _totals(self, width: int) -> Iterator[Block]:
        rows = [("", "A", "B", "change"), *total_rows(self._diff)]
        names = max(len(name) for name, *_ in rows)
        for name, a, b, change in rows:
            yield plain(f"{name:<{names}} {a:>10} {b:>10}  {change}", "" if name else "heading")


def _fields(row: Row, width: int) -> Iterator[Block]:
    """Those that changed, then the others."""
    for change in row.fields:
        name, a, b = contrast(change, _LONGEST_VALUE)
        yield Text(name, "heading")
        yield Hanging(Text("A ", "error"), Text(a, "error"))
        yield Hanging(Text("B ", "good"), Text(b, "good"))
    changed = {change.name for change in row.fields}
    for name, value in row.node.fields.items():
        if name not in changed:
            text = spelled(masked(name, value))
            yield Hanging(plain(f"{mask(name)[:40]} ", "muted"), plain(_clipped(text)))
    if not row.node.fields:
        for side, node in (("A", row.a), ("B", row.b)):
            if node and node.step and node.step.tool is None and node.step.text:
                yield Hanging(Text(f"{side} (not compared) ", "muted"), plain(_clipped(mask(node.step.text))))


def _clipped(text: str) -> str:
    return text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)
