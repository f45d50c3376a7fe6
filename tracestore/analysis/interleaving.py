"""The steps of a session and its subagents in one order, since they all work on the same files."""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING

from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace


def interleaved(trace: Trace) -> list[tuple[int, Step]]:
    """Each with the number of the session's first step that ended after it.

    That is the step that started the subagent, unless it ran in the background.
    """
    if not trace.subagents:
        return [(step.n, step) for step in trace.steps]
    ordered: list[tuple[int, Step]] = []
    waiting: list[tuple[str, int, Step]] = []
    arrival = count()
    for step in trace.steps:
        time = ""
        for inner in trace.delegated(step):
            time = inner.time or time
            if not inner.inherited:
                heappush(waiting, (time, next(arrival), inner))
        end = None if step is trace.steps[-1] else step.ended or step.time
        while waiting and (end is None or waiting[0][0] <= end):
            ordered.append((step.n, heappop(waiting)[2]))
        ordered.append((step.n, step))
    return ordered
