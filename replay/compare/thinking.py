"""How one task used its thinking and verifying tools, and whether it looked hard or easy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tracestore.classify.spelling import as_bool, as_confidence
from tracestore.model import Facts, Step
from tracestore.replay.compare.values import figure_or_none
from tracestore.rules.builtin.verdicts import still_open
from tracestore.sdk.values import as_text

UNSURE_BELOW = 0.7
SURE_FROM = 0.8


class Thinking(NamedTuple):
    used: bool | None
    reason: str | None
    additional_searches: int | None
    confidence_before: float | None
    confidence_after: float | None
    confidence: float | None  # The last one stated.
    verdicts: tuple[str, ...]
    primary_source_found: bool | None
    date_verified: bool | None
    hard: tuple[str, ...]  # The signs that it was a hard case.
    easy: tuple[str, ...]  # The signs that it was an easy one. Empty as soon as there is any other.


def thinking_in(steps: Sequence[Step], tags: Mapping[str, Any], blind: frozenset[str]) -> Thinking:
    steps = [step for step in steps if not step.dropped]
    said = [step.facts for step in steps if step.kind in ("think", "verify", "review")]
    judged = [step.facts for step in steps if step.kind == "verify" and step.facts.verdict]
    start = next((at for at, step in enumerate(steps) if step.kind == "think"), len(steps))
    first, later = steps[start].facts if start < len(steps) else None, steps[start + 1 :]
    before = first.confidence if first else None
    after = _last_confidence([step.facts for step in later])
    searches = None if first is None or "searches" in blind else sum(step.kind == "search" for step in later)
    used: bool | None = first is not None
    if "searches" in blind and not {"deep_think_used", "verify", "confidence_before"}.isdisjoint(tags):
        # A record that sums up an item: its steps only stand for its tags.
        used = used or as_bool(tags.get("deep_think_used"))
        before, after = (as_confidence(tags.get(name)) for name in ("confidence_before", "confidence_after"))
        count = figure_or_none(tags.get("additional_searches"))
        searches = None if count is None else int(count)
    if used is False and searches is None:
        searches = 0
    stated = (_last_confidence(said), after, as_confidence(tags.get("confidence")), before)
    confidence = next((value for value in stated if value is not None), None)
    reason = (first.reason or _implied_reason(first)) if first else as_text(tags.get("reason")) if used else None
    hard = _signs_of_difficulty(said, [before, confidence, *(facts.confidence for facts in said)])
    easy = () if hard or searches else _signs_of_ease(before, reason, judged)
    found = judged[-1].primary_source_found if judged else as_bool(tags.get("primary_source_found"))
    dated = judged[-1].date_verified if judged else as_bool(tags.get("date_verified"))
    verdicts = tuple(facts.verdict or "" for facts in judged)
    return Thinking(used, reason, searches, before, after, confidence, verdicts, found, dated, hard, easy)


def _last_confidence(said: Sequence[Facts]) -> float | None:
    return next((facts.confidence for facts in reversed(said) if facts.confidence is not None), None)


def _implied_reason(facts: Facts) -> str | None:
    if still_open(facts.conflicts):
        return "source_conflict"
    if facts.missing:
        return "missing_information"
    if facts.confidence is not None and facts.confidence < UNSURE_BELOW:
        return "low_confidence"
    return "uncertainty" if facts.uncertainties else None


def _signs_of_difficulty(said: Sequence[Facts], confidences: Sequence[float | None]) -> tuple[str, ...]:
    lowest = min((value for value in confidences if value is not None), default=1.0)
    signs = {
        "sources disagree": any(still_open(facts.conflicts) for facts in said),
        "no primary source": any(facts.primary_source_found is False for facts in said),
        "date not verified": any(facts.date_verified is False for facts in said),
        "unsupported claims": any(still_open(facts.unsupported) for facts in said),
        "missing information": any(facts.missing for facts in said),
        "verify asked for more research": any(facts.verdict == "RESEARCH_MORE" for facts in said),
        f"confidence {lowest:.2f}": lowest < UNSURE_BELOW,
    }
    return tuple(sign for sign, seen in signs.items() if seen)


def _signs_of_ease(before: float | None, reason: str | None, judged: Sequence[Facts]) -> tuple[str, ...]:
    passed = bool(judged) and judged[0].verdict == "PASS" and bool(judged[0].primary_source_found)
    at_once = ("passed at once on a primary source",) if passed else ()
    if before is None:
        return () if reason else at_once
    return (f"confidence already {before:.2f}", *at_once) if before >= SURE_FROM else ()
