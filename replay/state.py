"""What the agent knew after any step. One pass over the session makes every later seek a look-up."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tracestore.analysis.beliefs import Belief
from tracestore.analysis.files import Changed, Touch
from tracestore.analysis.pages import PageState
from tracestore.analysis.spending import has_placeholders
from tracestore.analysis.suite import Run
from tracestore.analysis.tasks import Task
from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError
from tracestore.model import Spend, Step
from tracestore.util.amounts import seconds_between
from tracestore.util.text import counted

# The lists of a belief, most pressing first.
LISTS = {
    "conflicts": "Conflicts",
    "unsupported": "Unsupported claims",
    "uncertainties": "Uncertain",
    "missing": "Missing",
    "facts": "Confirmed facts",
    "plan": "Plan",
}


class Change(NamedTuple):
    """One thing that a step did to the state. An entry that is new has no `before`, and one that went no `after`."""

    field: str
    before: str | float | None
    after: str | float | None
    url: str | None = None  # For `sources`, where `before` and `after` are states.


class Trail:
    """The sources of a stretch between resets, as they stood after any step of it."""

    def __init__(self, sources: Iterable[PageState]) -> None:
        self._sources = list(sources)
        self._first_met: list[int] = []
        self._touched: dict[int, list[PageState]] = {}
        for source in self._sources:
            steps = {n for n in (source.listed, source.read, source.failed, source.opened) if n is not None}
            self._first_met.append(min(steps))
            for n in steps:
                self._touched.setdefault(n, []).append(source)
        self._read = sorted(source.read for source in self._sources if source.read is not None)
        failures = [(s.failed, s.read) for s in self._sources if s.failed is not None]
        self._failed = sorted(failed for failed, _ in failures)
        self._mended = sorted(max(failed, read) for failed, read in failures if read is not None)

    def after(self, n: int, newest_first: bool = False) -> Iterator[PageState]:
        positions = range(bisect_right(self._first_met, n))
        return filter(None, (self._sources[at].before(n + 1) for at in positions[:: -1 if newest_first else 1]))

    def counts(self, n: int) -> dict[str, int]:
        read, failed = bisect_right(self._read, n), bisect_right(self._failed, n) - bisect_right(self._mended, n)
        return {"read": read, "failed": failed, "listed": bisect_right(self._first_met, n) - read - failed}

    def changes(self, n: int) -> Iterator[Change]:
        for source in self._touched.get(n, ()):
            before, after = (known and known.state for known in (source.before(n), source.before(n + 1)))
            if before != after:
                yield Change("sources", before or None, after or None, source.url)


@dataclass(frozen=True)
class State:
    """After one step. The belief is about that step's item; sources and figures cover the session so far."""

    step: Step
    item: str
    belief: Belief
    changes: tuple[Change, ...]
    confidences: tuple[float, ...]  # Those stated so far for this item.
    input_tokens: int | None
    output_tokens: int | None
    seconds: float | None
    trail: Trail
    output_is_partial: bool
    files: list[Changed]
    run: Run | None  # The last run of the tests.
    suspects: list[Touch]  # If that failed, the edits since the last one that passed.
    tasks: list[Task]

    def sources(self, newest_first: bool = False) -> Iterator[PageState]:
        return self.trail.after(self.step.n, newest_first)

    def entries(self, field: str) -> Iterator[tuple[str, str]]:
        """One of `LISTS`, each entry with `+` if this step added it, `-` if it dropped it, else a space."""
        if field == "plan" and self.tasks:  # They tell the same, with each entry's status.
            return
        changes = [change for change in self.changes if change.field == field]
        added = {change.after for change in changes}
        yield from (("+" if entry in added else " ", entry) for entry in getattr(self.belief, field))
        yield from (("-", str(change.before)) for change in changes if change.after is None)


class Replay:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.session = session = trace.session
        self.subagents = trace.subagents  # By the step that started them.
        self._beliefs, self._files, self._suite, self._tasks = trace.beliefs, trace.files, trace.suite, trace.tasks
        self._files.changed(len(session.steps))  # Else the first seek would wait for the edits to be read.
        self._output_is_partial = has_placeholders(session)
        firsts = [*session.steps[:1], *trace.of_kind("reset")]
        self._trails = {trace.last_reset(step): Trail(trace.pages(step)) for step in firsts}
        self._spends = sorted((spend for spend in session.spends if not spend.inherited), key=self._step_of)
        self._spent_at = [*map(self._step_of, self._spends)]
        self._tokens_in = _running(spend.input_tokens for spend in self._spends)
        self._tokens_out = _running(spend.output_tokens for spend in self._spends)
        self._clock = list(accumulate((max(step.time or "", step.ended or "") for step in session.steps), max))

    def __len__(self) -> int:
        return len(self.session.steps)

    def at(self, n: int) -> State:
        require_step(n, len(self))
        step = self.session.steps[n - 1]
        item, before, belief, confidences, last_plan = self._beliefs.at(n)
        trail = self._trails[self.trace.last_reset(step)]
        changes = (*_changes(before, belief), *trail.changes(n))
        spent, run = bisect_right(self._spent_at, n), self._suite.last(n)
        return State(
            *(step, item, belief._replace(plan=belief.plan or last_plan), changes, confidences),
            *(
                self._tokens_in[spent],
                self._tokens_out[spent],
                seconds_between(self.session.started, self._clock[n - 1]),
                trail,
                self._output_is_partial,
            ),
            *(self._files.changed(n), run, self._suite.suspects(run) if run else [], self._tasks.at(n)),
        )

    def cost(self, n: int) -> float | None:
        """US dollars up to step `n`, or None once a response has no price. The first call may load the price list."""
        return self._costs[bisect_right(self._spent_at, n)]

    def started_at(self, subagent: str) -> int | None:
        return next((n for n, started in self.subagents.items() if any(s.id == subagent for s in started)), None)

    @cached_property
    def _costs(self) -> list[float | None]:
        costs: list[float | None] = [None]
        for spend in self._spends:
            if spend.logged_cost is None and not spend.input_tokens and not spend.output_tokens:
                costs.append(costs[-1])
            elif (cost := spend.cost) is not None:
                costs.append(round((costs[-1] or 0) + cost, 10))
            else:
                break
        return costs + [None] * (len(self._spends) + 1 - len(costs))

    def _step_of(self, spend: Spend) -> int:
        # A total cannot be shared out among the steps, so it is known only at the end.
        return len(self) if spend.step is None else spend.step


def require_step(n: int, length: int) -> None:
    if not 1 <= n <= length:
        raise TracestoreError(f"there is no step {n}", f"this session has {counted(length, 'step')}, numbered from 1")


def _running(counts: Iterable[int | None]) -> list[int | None]:
    """Totals after none, one, two… of the counts. Unknown until one of them is known."""
    totals: list[int | None] = [None]
    for count in counts:
        totals.append(totals[-1] if count is None else (totals[-1] or 0) + count)
    return totals


def _changes(before: Belief, after: Belief) -> Iterator[Change]:
    for field in ("goal", "confidence", "verdict", "next_action"):
        if getattr(before, field) != getattr(after, field):
            yield Change(field, getattr(before, field), getattr(after, field))
    for field in LISTS:
        old, new = getattr(before, field), getattr(after, field)
        if old != new:
            were, are = set(old), set(new)
            yield from (Change(field, None, entry) for entry in new if entry not in were)
            yield from (Change(field, entry, None) for entry in old if entry not in are)
