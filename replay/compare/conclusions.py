"""A comparison in plain words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import floor, log10

from tracestore.replay.compare import coverage
from tracestore.replay.compare.comparison import Comparison, Metric
from tracestore.replay.compare.paired import FEWEST_PAIRS
from tracestore.util.text import counted

_NAMED = 8


def number(value: float, size: float | None = None, signed: bool = False) -> str:
    """With the decimals that suit figures of about `size`."""
    size = abs(value if size is None else size)
    decimals = 2 if not size else 0 if size >= 100 else 1 if size >= 10 else min(8, max(2, 1 - floor(log10(size))))
    return f"{value:{'+' if signed and value else ''},.{decimals}f}" if value else f"{0:.{decimals}f}"


def amount(metric: Metric, value: float, signed: bool = False) -> str:
    size = 1 if metric.is_share and len(metric.points) <= 100 else max(abs(metric.a), abs(metric.b))
    return with_unit(metric.name, number(value, size / 10 if metric.name == "cost" else size, signed))


def with_unit(name: str, text: str) -> str:
    if name == "cost":
        return f"{text[0]}${text[1:]}" if text[0] in "+-" else f"${text}"
    return f"{text}s" if name == "time" else text


def percent(metric: Metric) -> float | None:
    """The change as a share of A's mean."""
    return 100 * metric.diff / abs(metric.a) if metric.a else None


def p_value(p: float) -> str:
    # 0.0496 must not be shown as 0.050 beside a change that was detected.
    return "<0.001" if p < 0.001 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def change(metric: Metric) -> str:
    if metric.is_share:
        return _points(metric.diff, "+")
    if metric.kind == "effort" and (share := percent(metric)) is not None:
        return f"{share:+,.0f}%" if abs(share) >= 1 else f"{share:+.2g}%"
    return amount(metric, metric.diff, signed=True) + (" a task" if metric.kind != "score" else "")


def _points(share: float, sign: str = "") -> str:
    text = f"{100 * share:{sign}.{0 if abs(share) >= 0.02 else 1}f}"
    return f"{text} points"


def conclusion(comparison: Comparison) -> str:
    """Such as `tokens +40%; accuracy: no detectable change`."""
    metrics = comparison.shown
    parts = [f"{metric.label} {change(metric)}" for metric in metrics if metric.detected]
    unsure = [metric for metric in metrics if not metric.detected]
    few = [metric for metric in unsure if metric.diff and metric.units < FEWEST_PAIRS]
    for units, of_pairs in (("pairs", True), ("digests", False)):
        if some_of := [metric for metric in few if (metric.units == len(metric.points)) is of_pairs]:
            changes = ", ".join(f"{metric.label} {change(metric)}" for metric in some_of)
            parts.append(f"{changes}: too few {units} to tell")
    unsure = [metric for metric in unsure if metric not in few]
    rules = [metric for metric in metrics if metric.kind == "findings"]
    quiet = sum(metric.kind == "findings" for metric in unsure)
    others = [metric.label for metric in unsure if metric.kind in ("sheet", "effort")]
    others += ["findings" if quiet == len(rules) else "other findings"] * bool(quiet)
    score = [metric.label for metric in unsure if metric.kind == "score"]
    parts += [f"{', '.join(names)}: no detectable change" for names in (others, score) if names]
    return "; ".join(parts) or "nothing could be compared"


def explanation(comparison: Comparison) -> Iterator[str]:
    """What the score's result does and does not show."""
    a, b = (arm.name for arm in comparison.arms)
    metric = comparison.metrics.get(comparison.score or "")
    if metric is None:
        yield (
            "With no score, this says nothing about which arm is better. Name a tag with --score, mark the stories in"
            " `tracestore review`, or fill in the sheet from --score-template and give it to --scores."
        )
        return
    means = (f"{value:.0%}" if metric.is_share else amount(metric, value) for value in (metric.a, metric.b))
    seen = f"{metric.label} was {next(means)} for {a} and {next(means)} for {b}"
    p = f"p = {p_value(metric.result.p)}".replace("= <", "< ")
    if metric.detected:
        yield f"{seen}: {b} is {'higher' if metric.diff > 0 else 'lower'}, by more than chance would explain ({p})."
    else:
        yield f"{seen}: there is no detectable difference ({p}). That does not show that they are equal."
    low, high = metric.result.low, metric.result.high
    if low is not None and high is not None and low != high:
        limits = [_points(end, "+") if metric.is_share else amount(metric, end, True) for end in (low, high)]
        yield f"The true change is likely from {limits[0].removesuffix(' points')} to {limits[1]} (95% interval)."
    yield _reach(metric)


def _reach(metric: Metric) -> str:
    pairs, smallest = counted(len(metric.points), "pair"), metric.result.detectable
    if len(metric.points) < FEWEST_PAIRS:
        return f"{pairs} cannot show a difference of any size: that takes at least {FEWEST_PAIRS}."
    if smallest is None:
        return f"These {pairs} vary too little to tell how large a difference they could have shown."
    size = _points(smallest) if metric.is_share else amount(metric, smallest)
    return (
        f"{pairs} could have shown a difference of about {size} or more (four times in five)."
        " To show one half that size takes about four times as many pairs."
    )


def caveats(comparison: Comparison) -> Iterator[str]:
    """Everything that was left out, averaged or estimated."""
    if comparison.pairing.by_story:
        yield from _about_stories(comparison)
    for side in (0, 1):
        yield from _about_arm(comparison, side)
    shown = {metric.name for metric in comparison.shown}
    if never := [name for name in comparison.metrics if name not in shown]:
        yield f"0 in both arms: {', '.join(never)}."
    unknown, gaps = defaultdict(list), defaultdict(list)
    for name, a, b, reason in comparison.uncompared.values():
        means = zip(comparison.arms, (a, b), strict=True)
        known = ", ".join(
            f"{arm.name} {with_unit(name, number(mean))} a task" for arm, mean in means if mean is not None
        )
        unknown[reason].append(name.removeprefix("findings.") + (f" ({known})" if known else ""))
    for reason, names in unknown.items():
        yield f"Not compared ({reason}): {', '.join(names)}."
    for metric in comparison.metrics.values():
        for arm, tasks in zip(comparison.arms, metric.missing, strict=True):
            if tasks:
                gaps[arm.name, tuple(tasks)].append(metric.label)
        if metric.unknown_trials:
            yield f"{metric.label}: {counted(metric.unknown_trials, 'trial')} with no value left out of the averages."
    for (name, labels), names in gaps.items():
        left_out = f"{counted(len(labels), 'task')} left out of {', '.join(names)}"
        yield f"Missing: {left_out}, having no value in {name}: {some(labels)}."


def _about_stories(comparison: Comparison) -> Iterator[str]:
    yield (
        "A search or fetch counts for the stories whose pages it found, with its tokens and time. The rest of a digest,"
        " such as its writing and its dead ends, is split evenly among its stories. So effort is tested by digest."
    )
    for arm in comparison.arms:
        stories, digests, figures, findings, marks = coverage.totals(arm.run)
        amounts = [_total(name, value) for name, value in figures.items() if value is not None]
        parts = [
            f"{counted(stories, 'story', 'stories')} in {counted(digests, 'digest')}",
            ", ".join(amounts),
            ", ".join(f"{count:,} {rule}" for rule, count in findings.items()) or "no findings",
            f"{marks.get('right', 0):,} of {sum(marks.values()):,} marked right" * bool(marks),
        ]
        yield f"{arm.name} in all, paired or not: {'; '.join(filter(None, parts))}."
    for side, (arm, other) in enumerate((comparison.arms, comparison.arms[::-1])):
        if read := [task.label for task in coverage.told_alone(comparison.pairing, side) if task.paired]:
            told = f"{counted(len(read), 'story', 'stories')} that only {arm.name} told"
            yield f"Paired: {told}, and that {other.name} read of and left out: {some(read)}."
    if any(coverage.told_alone(comparison.pairing, side) for side in (0, 1)):
        yield "A story that only one arm told is a miss of the other, unless you mark it wrong or a duplicate."


def _total(name: str, value: float) -> str:
    if name in ("time", "cost"):
        return with_unit(name, number(value))
    return counted(round(value), *{"searches": ("search", name), "fetches": ("fetch", name)}.get(name, ("token",)))


def _about_arm(comparison: Comparison, side: int) -> Iterator[str]:
    arm, tasks = comparison.arms[side], comparison.pairing.in_order()
    if alone := [task.label for task in tasks if task.trials[side] and not task.paired]:
        what = counted(len(alone), *(("story", "stories") if comparison.pairing.by_story else ("task",)))
        yield f"Unpaired: {what} that only {arm.name} handled: {some(alone)}."
    if keyless := [case.label for case in comparison.pairing.keyless[side]]:
        yield f"Unpaired: {len(keyless):,} of {arm.name} with no {comparison.pairing.basis}: {some(keyless)}."
    if missed := comparison.missed(side):
        yield f"Missed: {counted(len(missed), 'item')} on the sheet that {arm.name} never handled: {some(missed)}."
    if repeated := [task.label for task in tasks if len(task.trials[side]) > 1]:
        yield f"{arm.name} has repeated trials of {counted(len(repeated), 'task')}, averaged first: {some(repeated)}."
    if twice := [task.label for task in tasks if len(task.rows[side]) > max(1, len(task.trials[side]))]:
        yield f"The sheet has more rows than {arm.name} has trials, and they were averaged: {some(twice)}."
    run = arm.run
    shared = {"step": run.shared_steps, "token": run.shared_tokens, "finding": len(run.shared_findings)}
    if amounts := [counted(count, noun) for noun, count in shared.items() if count]:
        yield f"In {arm.name}, not counted because they belong to no one item: {', '.join(amounts)}."
    if "cost" in comparison.metrics and any(case.cost_estimated for case in run.cases):
        yield f"The cost of {arm.name} is estimated from list prices."


def some(labels: Sequence[str]) -> str:
    return ", ".join(labels[:_NAMED]) + (f" and {len(labels) - _NAMED:,} more" if len(labels) > _NAMED else "")
