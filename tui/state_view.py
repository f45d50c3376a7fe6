"""The state pane: what the agent knew after a step, with that step's changes marked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from tracestore.analysis.beliefs import Belief
from tracestore.replay import labels
from tracestore.replay.state import LISTS, State
from tracestore.tui.blocks import bullets, heading, prose
from tracestore.tui.coding_view import work_state_blocks
from tracestore.tui.look import fitted, plain
from tracestore.tui.pager import Block, Hanging
from tracestore.tui.step_view import VERDICT_STYLES

_MOST_ENTRIES = 300
_BULLETS = {"conflicts": "error", "unsupported": "error", "uncertainties": "warning", "facts": "good"}
_SOURCE_STYLES = {"read": "good", "failed": "error", "listed": "muted"}


def state_blocks(state: State, cost: float | None, width: int) -> Iterator[Block]:
    belief, n = state.belief, state.step.n
    if not re.fullmatch(r"turn \d+", state.item):
        yield _labelled("Item", plain(state.item[:200], "bold"))
    if belief.confidence is not None:
        trend = labels.sparkline(state.confidences[-max(2, width - 16) :])
        figure = f"{belief.confidence:.2f} ", "bold" * (belief.confidence_step == n)
        yield _labelled("Confidence", Text.assemble(figure, (trend, "kind.think")))
        for change in state.changes:
            if change.field == "confidence" and change.before is not None:
                yield _labelled("", Text(f"was {change.before:.2f}", "muted"))
    if belief.verdict:
        verdict = plain(belief.verdict, VERDICT_STYLES.get(belief.verdict, "warning"))
        yield _labelled("Verdict", Text.assemble(verdict, (f" at step {belief.verdict_step}", "muted")))
    if figures := labels.spent(state, cost):
        yield from _flowed(figures, width)
    yield from work_state_blocks(state, width)
    for field in LISTS:
        if field == "plan":
            yield from _sources(state, width)
            yield from bullets("Goal", [belief.goal] if belief.goal else (), "")
        yield from _list(state, field)
    yield from bullets("Next", [belief.next_action] if belief.next_action else (), "")
    if belief == Belief() and not (state.files or state.run or state.tasks) and next(state.sources(), None) is None:
        yield Text()
        yield Text("No plan, belief, source or edit so far.", "muted")


def _labelled(label: str, value: Text) -> Block:
    return Hanging(Text(f"{label:<11}", "muted"), value)


def _flowed(figures: list[str], width: int) -> Iterator[Block]:
    lines = [figures[0]]
    for figure in figures[1:]:
        joined = f"{lines[-1]} · {figure}"
        lines[-1:] = [joined] if len(joined) <= width else [lines[-1], figure]
    return (Text(line, "muted") for line in lines)


def _list(state: State, field: str) -> Iterator[Block]:
    entries = list(state.entries(field))
    if entries:
        yield from heading(LISTS[field])
    if len(entries) > _MOST_ENTRIES:
        yield Text(f"… {len(entries) - _MOST_ENTRIES:,} earlier", "muted")
    for mark, entry in entries[-_MOST_ENTRIES:]:
        bullet = Text("• " if mark == " " else f"{mark} ", "muted" if mark == "-" else _BULLETS.get(field, "muted"))
        yield from prose(entry, {"+": "bold", "-": "gone"}.get(mark, ""), bullet)


def _sources(state: State, width: int) -> Iterator[Block]:
    total = sum(state.trail.counts(state.step.n).values())
    if total:
        yield from heading("Sources", labels.source_counts(state))
    changed = {change.url for change in state.changes}
    newest = islice(state.sources(newest_first=True), _MOST_ENTRIES)
    for source in sorted(newest, key=lambda source: (source.url not in changed, source.state == "listed")):
        address = fitted(re.sub(r"^https?://(www\.)?", "", source.url), width - 2).rstrip()
        style = "bold" if source.url in changed else "muted" if source.state == "listed" else ""
        yield Text.assemble((labels.SOURCE_GLYPHS[source.state] + " ", _SOURCE_STYLES[source.state]), (address, style))
    if total > _MOST_ENTRIES:
        yield Text(f"… {total - _MOST_ENTRIES:,} earlier", "muted")
