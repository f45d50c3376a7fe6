"""Which arm told which story, and what each did in all. Paired means alone would hide the stories of one arm."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import fsum
from typing import NamedTuple

from tracestore.replay.compare.cases import Case, Run
from tracestore.replay.compare.pairing import Pairing, Task


class Totals(NamedTuple):
    stories: int
    digests: int
    figures: dict[str, float | None]
    findings: dict[str, int]
    marks: dict[str, int]


def totals(run: Run) -> Totals:
    stories = [case.story for case in run.cases if case.story]
    figures = {}
    for name in ("searches", "fetches", "time", "tokens", "cost"):
        values = [case.figures[name] for case in run.cases]
        figures[name] = None if None in values else round(fsum(filter(None, values)), 9)
    findings = [*(finding for case in run.cases for finding in case.findings), *run.shared_findings]
    return Totals(
        sum(story.times for story in stories),
        run.digests,
        figures,
        dict(Counter(finding.rule for finding in findings).most_common()),
        dict(Counter(mark for case in run.cases for mark in case.marks if mark)),
    )


def _told(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.story and case.story.times]


def told_alone(pairing: Pairing, side: int) -> list[Task]:
    return [task for task in pairing.in_order() if _told(task.trials[side]) and not _told(task.trials[1 - side])]


def misses(task: Task, side: int) -> list[float | None]:
    """To leave out a story that the other arm should not have told is no miss."""
    theirs = (next(iter(case.marks), None) for case in _told(task.trials[1 - side]))
    return [float(not _told(task.trials[side]) and any(mark in (None, "right") for mark in theirs))]
