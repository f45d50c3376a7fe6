"""The last lines of a check: what was found, and what was not looked at."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from tracestore.gate.decide import Judgement
from tracestore.model import PARTLY_READ, Severity
from tracestore.util.text import counted


def summary_lines(judgement: Judgement) -> Iterator[str]:
    """Figures only, and no text from a log."""
    sessions, severities = judgement.sessions, Counter(finding.severity for finding in judgement.findings)
    if sessions:
        found = ", ".join(counted(severities[name], name) for name in get_args(Severity) if severities[name])
        nothing = "no new findings" if judgement.baselined else "no findings"
        nothing += " in what could be read" if judgement.partly_read else ""
        steps = counted(sum(session.steps for session in sessions.values()), "step")
        yield f"Checked {counted(len(sessions), 'session')} ({steps}): {found or nothing}."
    apart = {
        f"{counted(len(judgement.baselined), 'finding')} in the baseline": judgement.baselined,
        f"{counted(len(judgement.false_alarms), 'finding')} marked as false alarm": judgement.false_alarms,
    }
    if listed := [text for text, findings in apart.items() if findings]:
        yield f"Not counted: {', '.join(listed)}."
    if stale := len(judgement.stale):
        yield f"Stale: {counted(stale, 'baseline entry', 'baseline entries')}, which --update-baseline removes."
    if beyond := len(judgement.beyond):
        yield f"Outside this run, so not called stale: {counted(beyond, 'baseline entry', 'baseline entries')}."
    if judgement.skipped_files:
        yield f"Skipped {counted(judgement.skipped_files, 'file')} with no agent log."
    if unread := sum(problem.path is not None for problem in judgement.problems):
        yield f"Could not read {counted(unread, 'path')}."
    if judgement.partly_read:
        yield f"Only partly read, so not known to be clean: {counted(judgement.partly_read, 'session')}."
    if unchecked := [case for case in judgement.unchecked if case.rule != PARTLY_READ]:
        rules, where = {case.rule for case in unchecked}, {case.session for case in unchecked}
        cases = counted(len(unchecked), "case")
        yield f"Could not check {cases} of {counted(len(rules), 'rule')} in {counted(len(where), 'session')}."
    if judgement.problems:
        yield "The check is incomplete."


def unchecked_reasons(judgement: Judgement) -> list[tuple[str, str]]:
    """Each reason with its rules, the commonest first."""
    rules: dict[str, Counter[str]] = {}
    for case in judgement.unchecked:
        rules.setdefault(case.reason, Counter())[case.rule] += 1
    ranked = sorted(rules.items(), key=lambda pair: (-pair[1].total(), pair[0]))
    return [(reason, ", ".join(sorted(ids))) for reason, ids in ranked]
