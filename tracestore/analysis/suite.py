"""The test runs of a session and its subagents."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tracestore.analysis.interleaving import interleaved
from tracestore.classify.coding import printed
from tracestore.classify.runners import failing_names
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.files import Touch
    from tracestore.analysis.trace import Trace


@dataclass
class Run:
    n: int  # For a subagent's run, the step of the session that it fell into.
    step: Step
    last_green: int | None  # The step of the last run before it that passed.

    @property
    def failed(self) -> bool:
        return self.step.facts.tests == "failed"

    @cached_property
    def failing(self) -> tuple[str, ...]:
        """As far as the output names them."""
        return failing_names(printed(self.step.output)) if self.failed else ()


class Suite:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.runs: list[Run] = []
        self._suspects: dict[Step, list[Touch]] = {}  # Of the run last asked about.
        green = None
        for n, step in trace.shared(interleaved):
            if step.facts.tests:
                self.runs.append(Run(n, step, green))
                green = n if step.facts.tests == "passed" else green

    def last(self, n: int) -> Run | None:
        """The last run up to step `n`."""
        count = bisect_right(self.runs, n, key=lambda run: run.n)
        return self.runs[count - 1] if count else None

    def next(self, n: int) -> Run | None:
        count = bisect_right(self.runs, n, key=lambda run: run.n)
        return self.runs[count] if count < len(self.runs) else None

    def suspects(self, run: Run) -> list[Touch]:
        """For a run that failed: the edits since the last one that passed, or else since the start."""
        if run.failed and run.step not in self._suspects:
            changes = self._trace.files.changes_in(run.last_green or 0, run.n)
            # A run that saves its output to a file has not broken itself that way.
            self._suspects = {run.step: [touch for touch in changes if touch.step is not run.step or _has_text(touch)]}
        return self._suspects.get(run.step, [])


def _has_text(touch: Touch) -> bool:
    return touch.edit is not None and bool(touch.edit.hunks)
