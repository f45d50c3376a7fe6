"""Assertions about runs, for any test framework."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import get_args

from tracestore.api import sessions_of
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import PARTLY_READ, Finding, Severity
from tracestore.rules.engine import RuleSet
from tracestore.settings import load_settings
from tracestore.util.text import counted, printable

_SEVERITIES = get_args(Severity)  # The gravest first.


def assert_no_findings(run: object, *, severity: Severity = "note", ignore: Iterable[str] = ()) -> None:
    """Fails if a rule finds anything of `severity` or graver in a run, subagents included.

    A run is a session, a list of them, or whatever `load` takes. `ignore` lists rule ids. A rule that cannot be
    applied to it is reported through `warnings`. One that is only partly read fails, unless "partly-read" is ignored.
    """
    __tracebackhide__ = True
    rules = RuleSet(load_settings())
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    for rule in ignored - {*rules.known, PARTLY_READ}:
        raise TracestoreError(f"there is no rule `{rule}`", nearest_name(rule, rules.known))
    if severity not in _SEVERITIES:
        raise TracestoreError(f"there is no severity `{severity}`", nearest_name(severity, _SEVERITIES))
    failing = _SEVERITIES[: _SEVERITIES.index(severity) + 1]
    rules.rules = [rule for rule in rules.rules if rule.id not in ignored and rule.severity in failing]
    results = {member: rules.run(member) for session in sessions_of(run) for member in session.family()}
    if not any(member.steps or member.unread for member in results):
        raise TracestoreError("the run holds no step", "check that the agent wrote its log")
    gaps = [(member, gap) for member, (_, unchecked) in results.items() for gap in unchecked]
    if reasons := sorted({f"{gap.rule} ({gap.reason})" for _, gap in gaps if gap.rule != PARTLY_READ}):
        warnings.warn(f"cannot check {'; '.join(reasons)}", stacklevel=2)
    findings = [finding for found, _ in results.values() for finding in found]
    lines = [counted(len(findings), "finding"), *map(_described, findings)] if findings else []
    if PARTLY_READ not in ignored:
        lines += [printable(f"{member.path}: {gap.reason}") for member, gap in gaps if gap.rule == PARTLY_READ]
    if lines:
        raise AssertionError("\n".join(lines))


def _described(finding: Finding) -> str:
    where = f"{finding.path}:{finding.line}: step {finding.step}"
    return printable(f"{where}: {finding.severity}[{finding.rule}] {finding.message}")
