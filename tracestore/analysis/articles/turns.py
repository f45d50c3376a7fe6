"""Judges a session's articles a turn at a time, so that following a log does not judge the earlier ones again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

from tracestore.analysis.articles.writings import researched_writings

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

T = TypeVar("T")


def of_each_turn(trace: Trace, derive: Callable[..., list[T]], *fixed: Any) -> Iterator[T]:
    """What `derive(trace, articles, *fixed)` gives for each turn's researched articles.

    It may be kept for a later trace, so it must neither refer to this one nor depend on later turns.
    """
    for _, turn in groupby(trace.shared(researched_writings), lambda step: step.turn):
        steps = [*turn]
        kept = steps[-1]._derived
        stamp = kept is not None and (trace.shared(_stamps)[steps[-1].turn], steps, fixed)
        if kept is not None and derive in kept and kept[derive][0] == stamp:
            yield from kept[derive][1]
            continue
        results = derive(trace, [*map(trace.article, steps)], *fixed)
        if kept is not None:
            kept[derive] = stamp, results
        yield from results


def _stamps(trace: Trace) -> dict[int, int]:
    """For each turn, a hash of everything up to its end. A step that is revised is another object."""
    blind_spot = trace.cannot_show("searches", "search_results", "fetches", "results")
    stamp, stamps = hash((trace.session.started, blind_spot)), {}
    for step in trace.steps:
        for one in (step, *trace.delegated(step)):
            stamp = hash((stamp, one, one.key, one.kind, one.outcome, one.inherited))
        stamps[step.turn] = stamp
    return stamps
