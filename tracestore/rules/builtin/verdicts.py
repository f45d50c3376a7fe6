"""Rules on a verdict that its own fields contradict."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from tracestore.analysis.trace import Trace
from tracestore.analysis.verdicts import HELD
from tracestore.model import Facts, Step
from tracestore.rules.messages import about, quoted
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.util.patterns import lazy
from tracestore.util.text import counted

_RESOLVED = r"(?:(?<!not )\bresolved\b|(?<!未)(?:解消|解決)(?!し[てな]|せず|でき))"
# As a label before the entry or after it, and not as a word of the problem itself.
_MARKED_RESOLVED = lazy(
    rf"^\W*{_RESOLVED}(?:済み?)?\W|(?:[(（\[—]| - )[^()（）]{{0,30}}{_RESOLVED}[^()（）]{{0,60}}[)）\]]?\W*$"
    rf"|{_RESOLVED}(?:済み?)?(?:[(（][^()（）]*[)）])\W*$|(?:解消|解決)済み?\W*$"
)
_LONGEST_MARKED = 1000
_SAYS_RESOLVED = lazy(_RESOLVED)


def still_open(problems: tuple[str, ...] | None) -> list[str]:
    return [
        problem for problem in problems or () if len(problem) > _LONGEST_MARKED or not _MARKED_RESOLVED.search(problem)
    ]


def _false_pass(trace: Trace, step: Step, what: str, is_sound: Callable[[Facts], bool], lowered: bool = False) -> Fault:
    """It is only a warning once the agent has taken it back, or has made it good, before anything went out."""
    message = f"{step.kind} said PASS{about(step)} {what}"
    for ruling in trace.verdicts.revisions(step):
        later = ruling.step.facts
        if later.verdict in HELD or is_sound(later):
            how = f"to {later.verdict}" if later.verdict in HELD else "by a sound PASS"
            message += f"; it was corrected {how} at step {ruling.at}, before anything went out"
            return Fault(step, message, [ruling.at], lowered=True)
    return Fault(step, message, lowered=lowered)


def _open_problems(facts: Facts) -> list[str]:
    problems = ["date_verified false"] if facts.date_verified is False else []
    for noun, listed in (("factual conflict", facts.conflicts), ("unsupported claim", facts.unsupported)):
        if entries := still_open(listed):
            problems.append(f"{counted(len(entries), noun)} ({quoted(entries[0])})")
    return problems


def _is_silent(facts: Facts) -> bool:
    return facts.date_verified is None and facts.conflicts is None and facts.unsupported is None


def _has_no_problems(facts: Facts) -> bool:
    return not _is_silent(facts) and not _open_problems(facts)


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

    It is a warning if the agent corrected the verdict before anything on the item went out.

    False alarms: items that your policy lets pass on secondary reports. An empty or missing `primary_source_found`
    is unknown, and gives "cannot check".

    Example: `verify(primary_source_found=false, status="PASS")`.
    """
    for step in trace.of_kind("verify", "review"):
        facts = step.facts
        if facts.verdict == "PASS" and facts.primary_source_found is False:
            what = "although primary_source_found is false"
            fault = _false_pass(trace, step, what, lambda later: bool(later.primary_source_found))
            message = f"{fault.message}: the fault is in {step.kind}, not in search"
            yield fault if fault.lowered else Fault(step, message, trace.shared(_lead_up)[step.n])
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

    It is a warning if the agent corrected the verdict before anything on the item went out.

    False alarms: a conflict that is listed only for the record. Entries such as "none" or "なし", and those
    labelled "(resolved)" or "（解消済み）", are not counted. An entry that only mentions being resolved, somewhere in
    its text, gives a warning and not an error.

    Example: `verify(date_verified=false, factual_conflicts=["5 or 6 May"], status="PASS")`.
    """
    for step in trace.of_kind("verify", "review"):
        facts = step.facts
        if facts.verdict == "PASS" and (problems := _open_problems(facts)):
            entries = still_open(facts.conflicts) + still_open(facts.unsupported)
            may_be_settled = facts.date_verified is not False and all(map(_SAYS_RESOLVED.search, entries))
            what = f"with {' and '.join(problems)}"
            yield _false_pass(trace, step, what, _has_no_problems, may_be_settled)
        elif facts.verdict == "PASS" and _is_silent(facts) and step.kind == "verify":
            yield CannotCheck(step, "verify says nothing of the date, conflicts or unsupported claims")
        elif _unreadable(step):
            yield CannotCheck(step, "the log shows no verdict for this verify call")
