"""The marks that `review` gave to stories, as a score."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean

from tracestore.replay.compare.pairing import Arm, Pairing, Task
from tracestore.util.text import counted


def can_score(pairing: Pairing) -> bool:
    """Whether any task has a marked story in both arms."""
    return any(
        all(any(any(case.marks) for case in trials) for trials in task.trials) for task in pairing.tasks.values()
    )


def share_right(task: Task, side: int) -> list[float | None]:
    """A duplicate should not have been published, so it is not right."""
    given = ([mark for mark in case.marks if mark] for case in task.trials[side])
    return [fmean(mark == "right" for mark in marks) if marks else None for marks in given]


def duplicates(task: Task, side: int) -> list[float | None]:
    return [case.marks.count("duplicate") if any(case.marks) else None for case in task.trials[side]]


def notes(arms: Sequence[Arm], are_the_score: bool) -> Iterator[str]:
    marks = [mark for arm in arms for case in arm.run.cases for mark in case.marks]
    given = counted(len(marks) - marks.count(None), "mark")
    if are_the_score:
        yield f"The score is the share of stories marked right in `review`, from {given}. A duplicate is not right."
        if unmarked := marks.count(None):
            yield f"Left out of the score: {counted(unmarked, 'story', 'stories')} with no mark, beside marked ones."
    elif any(marks):
        yield f"Not used: {given} from `review`. They count when no other score is given and a pair has two."
    for arm in arms:
        if arm.run.loose_marks:
            loose = counted(arm.run.loose_marks, "mark")
            yield f"In {arm.name}, not counted: {loose} on text that has since changed, or belongs to no one item."
