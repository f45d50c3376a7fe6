"""Measures paired tasks, metric by metric."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.replay.compare import coverage, marks
from tracestore.replay.compare.cases import Case
from tracestore.replay.compare.paired import ALPHA, Result, bootstrap, mcnemar
from tracestore.replay.compare.pairing import Arm, Pairing, Task, require_tag
from tracestore.replay.compare.sheet import Sheet
from tracestore.replay.compare.values import as_figure, figure_or_none
from tracestore.rules.rule import Rule
from tracestore.secrets import mask
from tracestore.util.text import one_line

Kind = Literal["score", "sheet", "findings", "effort"]
# The value of each of one arm's trials at a task. None is unknown.
Values = Callable[[Task, int], list[float | None]]
FINDINGS = "findings."
# The calls without which a rule has nothing to judge. Every rule of the verify stage needs verify too, but the think
# stage also holds faults, such as loops, that need no thinking tool.
_NEEDS = dict.fromkeys(("acted-despite-verdict", "answer-despite-verdict"), "verify")
_NEEDS |= dict.fromkeys(("confidence-without-evidence", "unresolved-conflict", "next-action-ignored"), "think")
# For stories, these are worth a row even where they are 0.
_OF_STORIES = ("duplicate-story", "misstated-figure", "unsupported-figure")


class Point(NamedTuple):
    task: Task
    a: float
    b: float


@dataclass(slots=True)
class Metric:
    """The means are over `points`, the tasks that have a value in both arms."""

    name: str
    kind: Kind
    points: list[Point]
    missing: tuple[list[str], list[str]]  # The tasks with no value in A, and in B.
    unknown_trials: int  # Trials with no value, of tasks that have one from another trial.
    is_share: bool  # Every trial gave yes or no.
    a: float
    b: float
    result: Result
    units: int  # What was tested: the points, or the digests whose effort they share.

    @property
    def label(self) -> str:
        return self.name.removeprefix(FINDINGS) if self.kind == "findings" else self.name

    @property
    def diff(self) -> float:
        return round(self.b - self.a, 12)

    @property
    def detected(self) -> bool:
        return self.result.p < ALPHA


class Uncompared(NamedTuple):
    """No task has a value in both arms. The means are over what each arm has."""

    name: str
    a: float | None
    b: float | None
    reason: str


@dataclass(slots=True)
class Comparison:
    arms: Sequence[Arm]
    pairing: Pairing
    score: str | None
    is_marked: bool  # The score is from `review`.
    metrics: dict[str, Metric] = field(default_factory=dict)
    uncompared: dict[str, Uncompared] = field(default_factory=dict)
    # The rules that fired in neither arm, and for each arm whether they could have.
    silent_rules: dict[str, list[bool]] = field(default_factory=dict)

    @property
    def pairs(self) -> int:
        return self.pairing.pairs

    @property
    def shown(self) -> list[Metric]:
        """Without what neither arm ever did, such as searches by an agent that has no search tool."""
        return [metric for metric in self.metrics.values() if metric.kind != "effort" or metric.a or metric.b]

    def unpaired(self, side: int) -> list[str]:
        alone = [task.label for task in self.pairing.in_order() if task.trials[side] and not task.paired]
        return alone + [case.label for case in self.pairing.keyless[side]]

    def missed(self, side: int) -> list[str]:
        return [task.label for task in self.pairing.in_order() if task.listed and not task.trials[side]]

    def flipped(self) -> list[Point]:
        """The tasks whose score differs, largest fall first."""
        points = self.metrics[self.score].points if self.score in self.metrics else []
        return sorted((point for point in points if round(point.b - point.a, 12)), key=lambda point: point.b - point.a)

    def contrast(self, task: Task) -> tuple[Case, Case] | None:
        """A trial from each arm that shows the change: among repeated ones, the two whose scores differ most."""

        def gap(cases: tuple[Case, Case]) -> float:
            a, b = (figure_or_none(case.own_tags.get(self.score or "")) for case in cases)
            return 0.0 if a is None or b is None else abs(b - a)

        return max(((a, b) for a in task.trials[0] for b in task.trials[1]), key=gap, default=None)


def compare(
    arms: Sequence[Arm], pairing: Pairing, score: str | None, sheet: Sheet | None, rules: Iterable[Rule]
) -> Comparison:
    require_pairs(arms, pairing)
    sources = _scores(arms, score, sheet, marks.can_score(pairing))
    score = next((name for name, (kind, _) in sources.items() if kind == "score"), None)
    comparison = Comparison(arms, pairing, score, ("score", marks.share_right) in sources.values())
    if pairing.by_story:
        sources.setdefault("misses", ("sheet", coverage.misses))
    reasons = {}
    for rule in rules:
        fired = [any(one.rule == rule.id for case in arm.run.cases for one in case.findings) for arm in arms]
        lacking = [None if found else _lacking_tool(arm, rule) for arm, found in zip(arms, fired, strict=True)]
        if not (any(fired) or (pairing.by_story and rule.id in _OF_STORIES)):
            checked = [any(case.is_checked_by(rule.id) for case in arm.run.cases) for arm in arms]
            comparison.silent_rules[rule.id] = [checked[side] and not lacking[side] for side in (0, 1)]
            continue
        sources[FINDINGS + rule.id] = "findings", partial(_findings, rule.id, lacking)
        reasons[FINDINGS + rule.id] = next(filter(None, lacking), None)
    for name in arms[0].run.cases[0].figures:
        if name != "additional_searches" or any(name in case.own_tags for arm in arms for case in arm.run.cases):
            sources.setdefault(name, ("effort", partial(_effort, name)))
    tasks = pairing.in_order()
    for name, (kind, values) in sources.items():
        _measure(comparison, tasks, name, kind, values, reasons.get(name))
    if comparison.score in comparison.uncompared:
        raise TracestoreError(f"no task has a `{comparison.score}` in both arms", "score both arms, then compare again")
    return comparison


def require_pairs(arms: Sequence[Arm], pairing: Pairing) -> None:
    if pairing.pairs:
        return
    first = [
        next((f"`{task.label}`" for task in pairing.in_order() if task.trials[side]), "no task") for side in (0, 1)
    ]
    nothing = (
        f"nothing pairs by {pairing.basis}: {arms[0].name} starts with {first[0]}, and {arms[1].name} with {first[1]}"
    )
    if pairing.by_story:
        raise TracestoreError(
            nothing, "run both arms on the same day's news, or leave out --by, to compare whole sessions"
        )
    tags = set.intersection(*({name for case in arm.run.cases for name in case.tags} for arm in arms))
    raise TracestoreError(
        nothing,
        "name the tag that tells the task with --pair-by"
        + (f" (both have {', '.join(sorted(tags))})" if tags else "")
        + "; --by item pairs the items that calls name, turns with the same prompt, or stories with the same pages",
    )


def _scores(
    arms: Sequence[Arm], score: str | None, sheet: Sheet | None, marked: bool
) -> dict[str, tuple[Kind, Values]]:
    sources: dict[str, tuple[Kind, Values]] = {}
    column = sheet and (sheet.column(score) if score else sheet.main_column())
    if sheet and column and column in sheet.filled:
        sources[score or column] = "score", _misses if column == "misses" else partial(_cells, column)
    elif marked and not score:
        sources["score"] = "score", marks.share_right
        sources["marked_duplicates"] = "sheet", marks.duplicates
    elif tag := score or _default_tag(arms):
        for arm in arms:
            if sheet and not any(tag in case.tags for case in arm.run.cases):
                help = nearest_name(tag, sheet.filled) if sheet.filled else "fill in the sheet first"
                raise TracestoreError(f"`{tag}` is neither filled in in {sheet.path} nor a tag of {arm.name}", help)
            require_score(arm.run.cases, tag, arm.reference)
        sources[tag] = "score", partial(_tagged, tag)
    if sheet:
        for name in sheet.filled:
            if name not in (column, "misses"):
                sources.setdefault(name, ("sheet", partial(_cells, name)))
        if column != "misses" or column not in sheet.filled:
            sources.setdefault("misses", ("sheet", _misses))
    return sources


def is_scored(score: str | None, sheet: Sheet | None, arms: Sequence[Arm], pairing: Pairing) -> bool:
    """Whether these very tasks have scores, in the sheet or as tags."""
    if sheet:
        return any(key in pairing.tasks for key, _ in sheet.keyed(pairing.tasks))
    return all(any((score or "score") in case.own_tags for case in arm.run.cases) for arm in arms)


def _default_tag(arms: Sequence[Arm]) -> str | None:
    return "score" if all(any("score" in case.own_tags for case in arm.run.cases) for arm in arms) else None


def require_score(cases: Sequence[Case], tag: str, where: str) -> None:
    require_tag(cases, tag, where)
    if not any(tag in case.own_tags for case in cases):
        raise TracestoreError(
            f"in {where}, `{tag}` is a tag of whole sessions, which says nothing of each of their items",
            "score the items in a sheet (--score-template, then --scores), or use --by session",
        )
    for case in cases:
        try:
            as_figure(case.own_tags.get(tag))
        except ValueError:
            value = one_line(mask(str(case.tags[tag])), 40)
            message = f"{where}: the `{tag}` of session {case.session} is `{value}`, which is no score"
            raise TracestoreError(message, "a score is a number, or yes or no") from None


def _tagged(tag: str, task: Task, side: int) -> list[float | None]:
    return [as_figure(case.own_tags.get(tag)) for case in task.trials[side]]


def _cells(column: str, task: Task, side: int) -> list[float | None]:
    return [row.values.get(column) for row in task.rows[side]]


def _misses(task: Task, side: int) -> list[float | None]:
    """The log says whether an item was handled. The sheet may add that a handled one was missed all the same."""
    if not task.trials[side]:
        return [1.0] if task.listed else []
    return [row.values.get("misses", 0.0) for row in task.rows[side]] or [0.0]


def _effort(name: str, task: Task, side: int) -> list[float | None]:
    return [case.figures[name] for case in task.trials[side]]


def _lacking_tool(arm: Arm, rule: Rule) -> str | None:
    needed = "verify" if rule.stage == "verify" else _NEEDS.get(rule.id)
    kinds = {"verify": ("verify", "review"), "think": ("think",)}.get(needed or "")
    if kinds and all(case.kinds.isdisjoint(kinds) for case in arm.run.cases):
        return f"{arm.name} has no {needed} calls to check"
    return None


def _findings(rule: str, lacking: Sequence[str | None], task: Task, side: int) -> list[float | None]:
    """A trial that was checked only in part is unknown, findings or not. Else only the guilty would be counted."""
    return [
        None if lacking[side] or not case.is_checked_by(rule) else sum(one.rule == rule for one in case.findings)
        for case in task.trials[side]
    ]


def _measure(into: Comparison, tasks: list[Task], name: str, kind: Kind, values: Values, reason: str | None) -> None:
    points, unknown_trials = [], 0
    seen: set[float] = set()
    missing: tuple[list[str], list[str]] = [], []
    alone: tuple[list[float], list[float]] = [], []
    for task in tasks:
        trials = [values(task, side) for side in (0, 1)]
        known = [[value for value in side if value is not None] for side in trials]
        for side in (0, 1):
            if known[side]:
                alone[side].append(fmean(known[side]))
            elif task.paired or (task.listed and kind in ("score", "sheet")):
                missing[side].append(task.label)
        if all(known):
            points.append(Point(task, fmean(known[0]), fmean(known[1])))
            unknown_trials += trials[0].count(None) + trials[1].count(None)
            seen.update(*known)
    if not points:
        a, b = (fmean(means) if means else None for means in alone)
        into.uncompared[name] = Uncompared(name, a, b, reason or _why_unknown(into.arms, kind, a, b))
        return
    a, b = (round(fmean(means), 12) for means in ([point.a for point in points], [point.b for point in points]))
    is_share = kind in ("score", "sheet") and seen <= {0, 1}
    by_digest = _by_digest(points) if kind == "effort" and into.pairing.by_story else []
    result, units = (
        (bootstrap(by_digest), len(by_digest)) if 0 < len(by_digest) < len(points) else (_test(points), len(points))
    )
    into.metrics[name] = Metric(name, kind, points, missing, unknown_trials, is_share, a, b, result, units)


def _by_digest(points: Sequence[Point]) -> list[float]:
    """The stories of a digest share its effort, and are one observation of it. Scaled to have the points' mean."""
    sums: list[dict[object, float]] = [defaultdict(float), defaultdict(float)]
    for task, a, b in points:
        for of_arm, (case, *_) in zip(sums, task.trials, strict=True):
            of_arm[case.story and case.story.digest] += b - a
    fewest = min(sums, key=len)
    return [round(total * len(fewest) / len(points), 12) for total in fewest.values()]


def _why_unknown(arms: Sequence[Arm], kind: Kind, a: float | None, b: float | None) -> str:
    if a is not None and b is not None:
        return "no task has a value in both arms"
    where = "either arm" if a is b else arms[a is not None].name
    return {"findings": "cannot be checked in", "effort": "not logged in"}.get(kind, "not filled in for") + f" {where}"


def _test(points: Sequence[Point]) -> Result:
    differences = [round(point.b - point.a, 12) for point in points]
    if all(point.a in (0, 1) and point.b in (0, 1) for point in points):
        return mcnemar(differences.count(1), differences.count(-1), len(points))
    return bootstrap(differences)
