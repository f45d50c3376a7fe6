"""Which step started each subagent."""

from __future__ import annotations

from bisect import bisect_right

from tracestore.model import Session


def place_subagents(session: Session) -> dict[int, list[Session]]:
    """The subagents that each step started: as the log names them, else by time, else in order of delegation."""
    if not session.subagents or not session.steps:
        return {}
    named = {step.child: step.n for step in reversed(session.steps) if step.child}
    calls = [step for step in session.steps if step.kind == "delegate" and not step.child]
    timed = sorted((step.time, step.n) for step in calls or session.steps if step.time and step.kind != "answer")
    placed: dict[int, list[Session]] = {}
    unnamed = 0
    for subagent in session.subagents:
        n = named.get(subagent.id)
        if n is None and subagent.started and timed:
            n = timed[max(0, bisect_right(timed, subagent.started, key=lambda entry: entry[0]) - 1)][1]
        elif n is None:
            n = calls[min(unnamed, len(calls) - 1)].n if calls else session.steps[0].n
            unnamed += 1
        placed.setdefault(n, []).append(subagent)
    return placed
