"""What every report of a comparison shows, and the JSON one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tracestore.cli.reports.debugger import shell_quoted, without_password
from tracestore.replay.compare import conclusions, coverage
from tracestore.replay.compare.cases import Case
from tracestore.replay.compare.comparison import Comparison, Metric, Point
from tracestore.replay.compare.pairing import Arm
from tracestore.secrets import mask
from tracestore.util.text import counted

HEADINGS = ("metric", "pairs", "A", "B", "change", "95% interval", "p")
LEGEND = (
    "Figures are means per task, and change is B - A. Each interval is drawn on its own scale, with no change in the"
    " middle. A change is detected (p < 0.05) when its interval leaves that out; by chance alone, so does about one"
    " metric in twenty."
)


class Flip(NamedTuple):
    point: Point
    heading: str
    command: str | None  # None where an arm never handled the task, or its log cannot be read again.


@dataclass(slots=True)
class Report:
    comparison: Comparison
    notes: list[str]
    flips: list[Flip]
    gates: Mapping[str, bool]

    @property
    def title(self) -> str:
        return f"{counted(self.comparison.pairs, 'pair')}, matched by {self.comparison.pairing.basis}"

    @property
    def arms(self) -> list[str]:
        return [f"{letter}: {_about(arm)}" for letter, arm in zip("AB", self.comparison.arms, strict=True)]

    @property
    def flips_title(self) -> str:
        fell = sum(flip.point.b < flip.point.a for flip in self.flips)
        what = f"{counted(len(self.flips), 'task')} flipped on {self.comparison.score}"
        return f"{what}: {fell:,} lower in B, {len(self.flips) - fell:,} higher"

    @property
    def failures(self) -> list[str]:
        return [f"Failed: {condition}" for condition, held in self.gates.items() if held]


def report_of(
    comparison: Comparison, notes: list[str], gates: Mapping[str, bool], options: Mapping[str, str]
) -> Report:
    """`options` are those that `diff` needs in order to see the same sessions."""
    flips, prefix = [], f"{comparison.pairing.basis} "
    for point in comparison.flipped():
        cases = comparison.contrast(point.task)
        heading = f"{prefix * point.task.label.isdigit()}{point.task.label}: {point.a:.6g} → {point.b:.6g}"
        heading += "".join(
            f" ({arm.name} never handled it)"
            for arm, trials in zip(comparison.arms, point.task.trials, strict=True)
            if not trials
        )
        flips.append(Flip(point, heading, cases and _diff(comparison.arms, cases, options)))
    return Report(comparison, [*map(mask, notes), *conclusions.caveats(comparison)], flips, gates)


def _about(arm: Arm) -> str:
    sessions, cases = len(arm.run.ids), len(arm.run.cases)
    return f"{arm.reference} ({counted(sessions, 'session')}{f', {cases:,} items' * (cases != sessions)})"


def _diff(arms: Sequence[Arm], cases: Sequence[Case], options: Mapping[str, str]) -> str | None:
    words = []
    for arm, case in zip(arms, cases, strict=True):
        if arm.is_path and not (os.path.isfile(arm.reference) or os.path.isdir(arm.reference)):
            return None
        words.append(f"{arm.reference}#{case.session}" if arm.is_path else case.session)
    parts = [case.part for case in cases]
    narrowed = all(parts) and any(case.partial for case in cases)
    flags = [word for part in dict.fromkeys(parts) if part and narrowed for word in ("--item", part)]
    if any(case.story for case in cases):
        flags += ["--level", "full"]  # Stories differ in their text.
    for name, value in options.items():
        if name == "--store" and not all(arm.is_path for arm in arms):
            flags += [name, without_password(value)]
        elif name != "--store":
            flags += [name, value]
    words = [*flags, "--", *words] if any(word.startswith("-") for word in words) else [*words, *flags]
    return " ".join(["tracestore diff", *(shell_quoted(mask(word)) for word in words)])


def cells(metric: Metric) -> tuple[str, ...]:
    """Under HEADINGS."""
    low, high = metric.result.low, metric.result.high
    change = conclusions.amount(metric, metric.diff, signed=True)
    if metric.kind == "effort" and metric.a and metric.diff:
        change += f" ({conclusions.change(metric)})"
    limits = (
        [] if low is None or high is None else [conclusions.amount(metric, end, signed=True) for end in (low, high)]
    )
    means = (conclusions.amount(metric, mean) for mean in (metric.a, metric.b))
    interval = " to ".join(limits) or "-"
    return metric.label, f"{len(metric.points):,}", *means, change, interval, conclusions.p_value(metric.result.p)


def placed(metric: Metric) -> tuple[float, float, float]:
    """The interval's ends with the change between them, scaled to lie from -1 to 1."""
    low, high = (metric.diff if end is None else end for end in (metric.result.low, metric.result.high))
    scale = max(abs(low), abs(high), abs(metric.diff)) or 1
    return low / scale, metric.diff / scale, high / scale


def drawn(metric: Metric, half: int = 16) -> str:
    """In ASCII, since a Japanese terminal may draw box characters twice as wide."""
    low, middle, high = (half + round(place * half) for place in placed(metric))
    if metric.detected:
        low, middle, high = (max(at, half + 1) if metric.diff > 0 else min(at, half - 1) for at in (low, middle, high))
    line = ["-" if low <= at <= high else " " for at in range(2 * half + 1)]
    line[low], line[high], line[half], line[middle] = "[", "]", "|", "o"
    return "".join(line)


def as_json(report: Report) -> dict[str, Any]:
    comparison = report.comparison
    arms = {
        letter: {
            "name": arm.name,
            "given": arm.reference,
            "sessions": len(arm.run.ids),
            "unpaired": comparison.unpaired(side),
            "missed": comparison.missed(side),
        }
        | (_stories_json(comparison, side) if comparison.pairing.by_story else {})
        for side, (letter, arm) in enumerate(zip("ab", comparison.arms, strict=True))
    }
    return {
        "pairs": comparison.pairs,
        "paired_by": comparison.pairing.basis,
        **arms,
        "score": comparison.score,
        "metrics": {name: _metric_json(metric) for name, metric in comparison.metrics.items()},
        "not_compared": {name: {"a": a, "b": b, "reason": why} for name, a, b, why in comparison.uncompared.values()},
        "flipped": [
            {"task": point.task.label, "a": point.a, "b": point.b, "command": command}
            for point, _, command in report.flips
        ],
        "notes": report.notes,
        "conclusion": conclusions.conclusion(comparison),
        "explanation": " ".join(conclusions.explanation(comparison)),
        "fail_if": dict(report.gates),
    }


def _stories_json(comparison: Comparison, side: int) -> dict[str, Any]:
    totals = coverage.totals(comparison.arms[side].run)._asdict()
    alone = [task.label for task in coverage.told_alone(comparison.pairing, side)]
    return {"told_alone": alone, "totals": totals.pop("figures") | totals}


def _metric_json(metric: Metric) -> dict[str, Any]:
    result = metric.result
    return {
        "a": metric.a,
        "b": metric.b,
        "diff": metric.diff,
        "ci": [None if end is None else round(end, 12) + 0.0 for end in (result.low, result.high)],
        "p": float(f"{result.p:.12g}"),
        "n": len(metric.points),
        "test": result.method,
        "detectable": result.detectable,
        "missing": {"a": metric.missing[0], "b": metric.missing[1]},
    }
