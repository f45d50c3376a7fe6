"""Holds a store's findings against the policy and the baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tracestore.gate.baseline import Baseline, Entry
from tracestore.gate.policy import Policy
from tracestore.model import PARTLY_READ, Finding, Unchecked
from tracestore.util.text import counted
from tracestore.views import lookups

if TYPE_CHECKING:
    from tracestore.ingest.report import Report
    from tracestore.rules import Rule
    from tracestore.store import Store


class Problem(NamedTuple):
    """Why a run is incomplete. It has a `path` when that could not be read."""

    message: str
    help: str | None = None
    path: str | None = None


@dataclass
class Judgement:
    policy: Policy
    sessions: dict[str, lookups.Heading]
    findings: list[Finding]  # Those that count: selected, not in the baseline, and no false alarms.
    unchecked: list[Unchecked]
    problems: list[Problem]
    extra_rules: Sequence[Rule] = ()
    skipped_files: int = 0
    false_alarms: list[Finding] = field(default_factory=list)
    baselined: list[Finding] = field(default_factory=list)
    stale: list[Entry] = field(default_factory=list)
    beyond: list[Entry] = field(default_factory=list)  # Unmatched, but their logs or rules were no part of this run.
    baseline_updated: bool = False

    @property
    def partly_read(self) -> int:
        """How many sessions hold content that their reader did not understand."""
        return sum(case.rule == PARTLY_READ for case in self.unchecked)

    @property
    def status(self) -> int:
        severities = {finding.severity for finding in self.findings}
        if self.partly_read and PARTLY_READ not in self.policy.ignore:
            severities.add("warning")
        return 2 if self.problems else int(any(map(self.policy.fails, severities)))


def judge(
    store: Store,
    policy: Policy,
    report: Report | None = None,
    extra: Sequence[Rule] = (),
    baseline: Baseline | None = None,
    update: bool = False,
) -> Judgement:
    """`report` is that of the ingest which filled a throwaway store. `extra` rules run now, and are not stored."""
    findings, unchecked = store.read.findings(), store.read.unchecked()
    stored = store.read.headings()
    sessions = {one.id: one for one in stored if one.length and not one.is_live_copy}
    if extra:
        from tracestore.gate.rule_files import run_rules

        more_findings, more_unchecked = run_rules(store, extra)
        order = {id: at for at, id in enumerate(sessions)}
        findings = sorted(findings + more_findings, key=lambda f: (order.get(f.session, 0), f.step, f.rule))
        unchecked += more_unchecked
    counting = set(filter(policy.counts, {f.rule for f in findings} | {u.rule for u in unchecked}))
    findings = [finding for finding in findings if finding.rule in counting]
    unchecked = _masked([case for case in unchecked if case.rule in counting or case.rule == PARTLY_READ])
    problems = [Problem(failure.message, failure.help, failure.path) for failure in report.failures] if report else []
    problems += _failed_rules(unchecked, sessions, is_stored=report is None)
    if not sessions and stored:
        problems.append(Problem("no session was checked", "the logs hold no steps: have the agent record its content"))
    elif not sessions and not problems:
        problems.append(Problem("no session was checked", "name your agent's logs: `tracestore check PATH`"))
    judgement = Judgement(policy, sessions, findings, unchecked, problems, extra)
    judgement.skipped_files = report.counts["skipped"] if report else 0
    if baseline:
        _apply_baseline(judgement, baseline, [source.path for source in lookups.sources(store.views)], update)
    judgement.false_alarms = [finding for finding in judgement.findings if finding.review == "false-alarm"]
    judgement.findings = [finding for finding in judgement.findings if finding.review != "false-alarm"]
    return judgement


def _apply_baseline(judgement: Judgement, baseline: Baseline, paths: list[str], update: bool) -> None:
    beyond = baseline.beyond(judgement.policy.counts, judgement.sessions, paths)
    if update and not judgement.problems:
        baseline.write(judgement.findings, kept=beyond)
        judgement.baseline_updated = True
    judgement.findings, judgement.baselined, left_over = baseline.match(judgement.findings)
    # After an incomplete run, a finding may be missing only because it was not looked for.
    unjudged = set(left_over if judgement.problems else beyond)
    judgement.stale = [entry for entry in left_over if entry not in unjudged]
    judgement.beyond = [entry for entry in left_over if entry in unjudged]


def _masked(unchecked: list[Unchecked]) -> list[Unchecked]:
    if unchecked:
        from tracestore.secrets import mask

        masked = {reason: mask(reason) for reason in {case.reason for case in unchecked}}
        for case in unchecked:
            case.reason = masked[case.reason]
    return unchecked


def _failed_rules(unchecked: list[Unchecked], sessions: dict[str, lookups.Heading], is_stored: bool) -> list[Problem]:
    failed: dict[str, list[Unchecked]] = {}
    for case in unchecked:
        if case.failed:
            failed.setdefault(case.rule, []).append(case)
    problems = []
    for rule, (first, *others) in failed.items():
        where = sessions[first.session].name if first.session in sessions else first.session
        where += f" and {counted(len(others), 'other session')}" if others else ""
        advice = f"mend the rule, or leave it out with --ignore {rule}"
        advice += "; `tracestore rebuild` tries it again" if is_stored else ""
        problems.append(Problem(f"the rule `{rule}` failed on {where}:{first.reason.partition(':')[2]}", advice))
    return problems
