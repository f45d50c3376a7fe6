"""What the rules made of an arm's steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from tracestore.analysis.opinions import current_opinions
from tracestore.analysis.told import Told, told_stories
from tracestore.analysis.trace import Trace
from tracestore.model import Finding, Session, Step
from tracestore.rules.engine import RuleSet
from tracestore.store import Store
from tracestore.views.across import earlier_apart_from


def unjudged(trace: Trace) -> list[Told] | None:
    """The stories on which `judge` has stored no verdict, as they now stand. None if it never read the session."""
    if not trace.session._opinions:
        return None
    judged = {told.key for told, _ in current_opinions(trace)}
    return [told for told in trace.shared(told_stories) if told.key not in judged]


class Verdicts:
    """Without the findings that were marked as false alarms, or that rest on one of the sessions in `apart`."""

    def __init__(self, store: Store, apart: Collection[str] = ()) -> None:
        self._findings: dict[tuple[str, int], list[Finding]] = defaultdict(list)
        self._unchecked: dict[tuple[str, int | None], list[str]] = defaultdict(list)
        rules = None
        for finding in store.read.findings():
            if finding.other_session in apart and finding.session not in apart:
                # A finding names only the first telling, and this arm may have had one of its own since.
                rules = rules or RuleSet(store.settings)
                if not (other := earlier_apart_from(store.views, rules, finding, apart)):
                    continue
                finding = replace(finding, other_session=other[0], other_step=other[1])
            if finding.review != "false-alarm":
                self._findings[finding.session, finding.step].append(finding)
        for gap in store.read.unchecked():
            self._unchecked[gap.session, gap.step].append(gap.rule)

    def findings(self, steps: Iterable[Step]) -> list[Finding]:
        return [finding for step in steps for finding in self._findings.get((step.session, step.n), ())]

    def unchecked(self, steps: Iterable[Step], members: Iterable[Session] = ()) -> frozenset[str]:
        """The rules that could not be applied to one of the steps, or to one of the sessions as a whole."""
        places = [*((step.session, step.n) for step in steps), *((member.id, None) for member in members)]
        return frozenset(rule for place in places for rule in self._unchecked.get(place, ()))
