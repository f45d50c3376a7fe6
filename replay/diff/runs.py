"""The difference between two recorded runs: their steps, findings and spend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import PARTLY_READ, Finding, Session
from tracestore.replay.diff.align import Alignment, align
from tracestore.replay.diff.options import Options
from tracestore.replay.diff.outline import KIND_OF_BLIND_SPOT, outline
from tracestore.store import Store
from tracestore.util.amounts import known_sum, seconds_between


@dataclass(slots=True)
class Run:
    """One side. Its figures include its subagents', and are None where the log does not tell."""

    label: str
    session: Session
    findings: Sequence[Finding] = ()
    unchecked: frozenset[str] = frozenset()  # The rules that could not be applied everywhere.

    @classmethod
    def read(cls, store: Store, id: str, label: str) -> Run:
        session = store.read.session(id)
        ids = [member.id for member in session.family()]
        findings = [finding for id in ids for finding in store.read.findings(id) if finding.review != "false-alarm"]
        return cls(label, session, findings, frozenset(gap.rule for id in ids for gap in store.read.unchecked(id)))

    def of_item(self, item: str) -> Run:
        """Only the steps of one item, which keep their numbers, and their subagents, findings and spend."""
        whole, trace = self.session, Trace(self.session)
        items = [*map(trace.item, whole.steps)]
        steps = [step for step, own in zip(whole.steps, items, strict=True) if own == item]
        if not steps:
            raise TracestoreError(
                f"{self.label} has no item `{item}`", nearest_name(item, [*dict.fromkeys(items)][:200])
            )
        numbers = {step.n for step in steps}
        times = [time for step in steps for time in (step.time, step.ended) if time]
        part = replace(
            whole,
            steps=steps,
            spends=[spend for spend in whole.spends if spend.step in numbers],
            subagents=[one for n, started in trace.subagents.items() if n in numbers for one in started],
            started=min(times, default=None),
            ended=max(times, default=None),
        )
        inner = {member.id for member in part.family()} - {whole.id}
        findings = [f for f in self.findings if f.session in inner or (f.session == whole.id and f.step in numbers)]
        return Run(f"{self.label}, item {item}", part, findings, self.unchecked)

    @property
    def totals(self) -> dict[str, float | None]:
        family = list(self.session.family())
        return {
            "steps": sum(len(member.steps) for member in family),
            "input_tokens": known_sum([member.input_tokens for member in family]),
            "output_tokens": known_sum([member.output_tokens for member in family]),
            "seconds": _seconds(family),
        }

    def count(self, rule: str) -> int | None:
        found = sum(finding.rule == rule for finding in self.findings)
        return None if not found and self.unchecked & {rule, PARTLY_READ} else found

    @property
    def blind(self) -> frozenset[str]:
        """What its log cannot show, less the kinds of step that it has all the same."""
        family = list(self.session.family())
        kinds = {step.kind for member in family for step in member.steps}
        return frozenset(
            spot for member in family for spot in member.blind if KIND_OF_BLIND_SPOT.get(spot) not in kinds
        )


@dataclass(slots=True)
class Diff:
    a: Run
    b: Run
    options: Options
    alignment: Alignment
    not_compared: list[str]  # What one of the logs cannot show.

    @property
    def findings(self) -> dict[str, tuple[int | None, int | None]]:
        """For each rule that found anything, how often it did on each side."""
        rules = {finding.rule for finding in (*self.a.findings, *self.b.findings)}
        return {rule: (self.a.count(rule), self.b.count(rule)) for rule in sorted(rules)}


def diff_runs(a: Run, b: Run, options: Options) -> Diff:
    blind = a.blind | b.blind
    alignment = align(outline([a.session], options, blind), outline([b.session], options, blind))
    beyond_level = {"kinds": {"arguments", "results", "search_results"}, "actions": {"results", "search_results"}}
    return Diff(a, b, options, alignment, sorted(blind - beyond_level.get(options.level, set())))


def _seconds(family: list[Session]) -> float | None:
    times = [time for member in family if member.ended for time in (member.started, member.ended) if time]
    return seconds_between(min(times), max(times)) if times else None
