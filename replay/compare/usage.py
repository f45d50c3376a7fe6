"""How a set of items used thinking and verifying, and whether thinking went to the items that needed it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import correlation, fmean
from typing import Any

from tracestore.replay.compare.cases import Case, Run
from tracestore.replay.compare.thinking import SURE_FROM, UNSURE_BELOW
from tracestore.replay.compare.values import label_of
from tracestore.secrets import mask_value

Scores = Mapping[Case, float]
Json = dict[str, Any]
_THINKS = re.compile("think|思考", re.IGNORECASE)
_DOES_NOT = re.compile(
    "(?<![a-z])(?:no[nt]?|without)(?:[^a-z]|deep|think)|(?<![a-z])(?:off|false)$|なし|無", re.IGNORECASE
)
_BANDS = ((0, 0.5), (0.5, UNSURE_BELOW), (UNSURE_BELOW, SURE_FROM), (SURE_FROM, 0.9), (0.9, 1))


def unused_tools(arm: str, cases: Sequence[Case]) -> str | None:
    """A warning, for an arm whose name promises thinking tools."""
    is_known = any(case.thinking.used is False for case in cases)
    is_used = any(case.thinking.used or case.kinds & {"think", "verify", "review"} for case in cases)
    if is_used or not is_known or not _THINKS.search(arm) or _DOES_NOT.search(arm):
        return None
    return (
        f"{arm} made no thinking call. If it was meant to, its host may not show the model the tools:"
        " see `tracestore mcp --print-config HOST`."
    )


def summary(run: Run, score: str | None, scores: Scores) -> Json:
    """What `stats --json` prints. Each mean comes with the number of items that it is over."""
    cases = run.cases
    last = Counter(case.thinking.verdicts[-1] for case in cases if case.thinking.verdicts)
    by_day: dict[str, Counter[str]] = defaultdict(Counter)
    for day, finding in run.findings_by_day:
        by_day[day or "unknown"][finding.rule] += 1
    return {
        "sessions": len(run.ids),
        "items": len(cases),
        "deep_think": _deep_think(cases),
        "verdicts": {
            "last": dict(last.most_common()),
            "all": _ranked(verdict for case in cases for verdict in case.thinking.verdicts),
            "none": len(cases) - last.total(),
        },
        "findings": {
            "by_rule": _ranked(finding.rule for _, finding in run.findings_by_day),
            "by_day": {day: dict(rules.most_common()) for day, rules in sorted(by_day.items())},
            "unchecked": _ranked(rule for case in cases for rule in sorted(case.unchecked)),
        },
        "score": score and _against_score(cases, score, scores),
        **_misplaced(cases, scores),
    }


def _ranked(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _mean(values: Iterable[float | None]) -> Json:
    known = [value for value in values if value is not None]
    return {"mean": round(fmean(known), 6) if known else None, "n": len(known)}


def _deep_think(cases: Sequence[Case]) -> Json:
    used = [case.thinking for case in cases if case.thinking.used]
    known = sum(case.thinking.used is not None for case in cases)
    both = [one for one in used if one.confidence_before is not None and one.confidence_after is not None]
    return {
        "used": len(used),
        "unknown": len(cases) - known,
        "rate": len(used) / known if known else None,
        "reasons": _ranked(label_of(one.reason) or "not stated" for one in used),
        "additional_searches": _mean(one.additional_searches for one in used),
        "confidence_before": _mean(one.confidence_before for one in both),
        "confidence_after": _mean(one.confidence_after for one in both),
    }


def _against_score(cases: Sequence[Case], name: str, scores: Scores) -> Json:
    points = [(case.thinking.confidence, score) for case, score in scores.items()]
    known = [(confidence, score) for confidence, score in points if confidence is not None]
    bands = []
    for low, high in _BANDS:
        if inside := [point for point in known if low <= point[0] < high or point[0] == high == 1]:
            confidence, score = (round(fmean(values), 6) for values in zip(*inside, strict=True))
            bands.append({"from": low, "to": high, "n": len(inside), "confidence": confidence, "score": score})
    return {
        "name": name,
        **_mean(scores.values()),
        "unscored": len(cases) - len(scores),
        "with_deep_think": _mean(score for case, score in scores.items() if case.thinking.used),
        "without_deep_think": _mean(score for case, score in scores.items() if case.thinking.used is False),
        "by_confidence": bands,
        "correlation": _correlation(known),
    }


def _correlation(points: Sequence[tuple[float, float]]) -> float | None:
    confidences, scores = [x for x, _ in points], [y for _, y in points]
    # Two points always lie on a line, and rounding gives equal values a spread.
    if len(points) < 3 or len(set(confidences)) == 1 or len(set(scores)) == 1:
        return None
    return round(correlation(confidences, scores), 6)


def _misplaced(cases: Sequence[Case], scores: Scores) -> Json:
    yes_or_no = set(scores.values()) <= {0, 1}
    hard, easy = [], []
    for case in cases:
        wrong = yes_or_no and scores.get(case) == 0
        signs = (*case.thinking.hard, *["scored 0"] * wrong)
        if case.thinking.used is False and signs:
            hard.append({"item": case.label, "session": case.session, "signs": signs})
        elif case.thinking.used and case.thinking.easy and not wrong:
            easy.append({"item": case.label, "session": case.session, "signs": case.thinking.easy})
    hard.sort(key=lambda entry: -len(entry["signs"]))
    return {"hard_without_deep_think": mask_value(hard), "easy_with_deep_think": mask_value(easy)}


def record(case: Case, score: str | None, scores: Scores) -> Json:
    """The item as a decision log writes it, so that `ingest` reads it back."""
    thinking = case.thinking
    always = {
        "id": case.label,
        "deep_think_used": thinking.used,
        "reason": thinking.reason,
        "additional_searches": thinking.additional_searches,
        "confidence_before": thinking.confidence_before,
        "confidence_after": thinking.confidence_after,
        "verify": thinking.verdicts[-1] if thinking.verdicts else None,
    }
    if thinking.used is None:
        del always["deep_think_used"]
    figures = {name: case.figures[name] for name in ("searches", "fetches", "steps", "tokens", "cost")}
    further = {
        "primary_source_found": thinking.primary_source_found,
        "date_verified": thinking.date_verified,
        "confidence": thinking.confidence,
        "decision": case.outcome.decision,
        "title": case.title,
        "arm": case.tags.get("arm"),
        "time": case.time,
        "seconds": case.figures["time"],
        **figures,
        score or "score": scores.get(case),
    }
    masked: Json = mask_value(always | {name: value for name, value in further.items() if value is not None})
    return masked
