"""Rules on a verdict that its own fields contradict."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from tracestore.analysis.trace import Trace
from tracestore.model import Step
from tracestore.rules.messages import about, quoted
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.util.text import counted

_SETTLED = re.compile(
    r"^\W*resolved\b|[(\[—:;-] ?resolved\b|(?<!未)(?:解消|解決)(?:済|した|しました|[(（]|\W*$)|^\W*(?:解消|解決)[:：]",
    re.IGNORECASE,
)


def still_open(problems: tuple[str, ...] | None) -> list[str]:
    return [problem for problem in problems or () if not _SETTLED.search(problem)]


def _lead_up(trace: Trace) -> dict[int, list[int]]:
    """For each verdict, the last search, fetch and think of its item."""
    recent: dict[str, deque[Step]] = {}
    lead_up = {}
    for step in trace.of_kind("search", "fetch", "think", "verify", "review", "reset"):
        if step.kind == "reset":
            recent.clear()
        elif step.kind in ("verify", "review"):
            lead_up[step.n] = list({before.kind: before.n for before in recent.get(trace.item(step), ())}.values())
        else:
            recent.setdefault(trace.item(step), deque(maxlen=12)).append(step)
    return lead_up


def _unreadable(step: Step) -> bool:
    return step.kind == "verify" and step.facts.verdict is None and step.outcome not in ("error", "cancelled")


@rule(
    "pass-without-primary-source",
    severity="error",
    stage="verify",
    help="Have verify answer RESEARCH_MORE or REJECT whenever primary_source_found is false.",
)
def pass_without_primary_source(trace: Trace) -> Iterator[Result]:
    """Flags a verdict of PASS that itself says no primary source was found.

    Why it matters: the check saw the gap and let the item through, so the fault is in verify and not in search.

    False alarms: items that your policy lets pass on secondary reports. An empty or missing `primary_source_found`
    is unknown, and gives "cannot check".

    Example: `verify(primary_source_found=false, status="PASS")`.
    """
    for step in trace.of_kind("verify", "review"):
        facts = step.facts
        if facts.verdict == "PASS" and facts.primary_source_found is False:
            message = f"{step.kind} said PASS{about(step)} although primary_source_found is false"
            yield Fault(step, f"{message}: the fault is in {step.kind}, not in search", trace.shared(_lead_up)[step.n])
        elif facts.verdict == "PASS" and facts.primary_source_found is None and step.kind == "verify":
            yield CannotCheck(step, "verify does not say whether it found a primary source")
        elif _unreadable(step):
            yield CannotCheck(step, "the log shows no verdict for this verify call")


@rule(
    "pass-with-open-problems",
    severity="error",
    stage="verify",
    help="Have verify answer PASS only when the date is verified and both lists of problems are empty.",
)
def pass_with_open_problems(trace: Trace) -> Iterator[Result]:
    """Flags a verdict of PASS that lists an unverified date, a factual conflict or an unsupported claim.

    Why it matters: the check names a problem and passes the item all the same.

    False alarms: a conflict that is listed only for the record. Entries such as "none" or "なし", and those marked as
    resolved (解消済み), are not counted.

    Example: `verify(date_verified=false, factual_conflicts=["5 or 6 May"], status="PASS")`.
    """
    for step in trace.of_kind("verify", "review"):
        facts = step.facts
        problems = ["date_verified false"] if facts.date_verified is False else []
        for noun, listed in (("factual conflict", facts.conflicts), ("unsupported claim", facts.unsupported)):
            if entries := still_open(listed):
                problems.append(f"{counted(len(entries), noun)} ({quoted(entries[0])})")
        silent = facts.date_verified is None and facts.conflicts is None and facts.unsupported is None
        if facts.verdict == "PASS" and problems:
            yield Fault(step, f"{step.kind} said PASS{about(step)} with {' and '.join(problems)}")
        elif facts.verdict == "PASS" and silent and step.kind == "verify":
            yield CannotCheck(step, "verify says nothing of the date, conflicts or unsupported claims")
        elif _unreadable(step):
            yield CannotCheck(step, "the log shows no verdict for this verify call")
