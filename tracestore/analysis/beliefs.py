"""What the agent believed of each item, after any step."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from tracestore.model import Step
from tracestore.util.cancel import paced

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace
    from tracestore.analysis.verdicts import Ruling


class Belief(NamedTuple):
    """What the agent has said of one item. Facts add up; anything else stands until a later step restates it."""

    goal: str | None = None
    plan: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    uncertainties: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    unsupported: tuple[str, ...] = ()
    next_action: str | None = None
    confidence: float | None = None
    confidence_step: int | None = None
    verdict: str | None = None
    verdict_step: int | None = None
    verified: bool = False  # Verify has judged it.
    primary_source_found: bool | None = None
    date_verified: bool | None = None


_MOST_FACTS = 500  # For one item. Without a bound, a very long session would take quadratic time.


class Held(NamedTuple):
    """The item that a step is about, and the belief in it around that step."""

    item: str
    before: Belief
    after: Belief
    confidences: tuple[float, ...]  # Those stated so far.
    last_plan: tuple[str, ...]  # A plan often covers many items.


class _History:
    """The history of one item's belief. Facts only add up, so each moment keeps a count and not a copy."""

    def __init__(self) -> None:
        self._steps = [0]
        self._moments = [(Belief(), 0, 0)]
        self.latest = Belief()
        self._confidences: list[float] = []

    def record(self, n: int, belief: Belief) -> None:
        if belief.confidence_step == n > self._steps[-1] and belief.confidence is not None:
            self._confidences.append(belief.confidence)
        self._steps.append(n)
        self._moments.append((belief._replace(facts=()), len(belief.facts), len(self._confidences)))
        self.latest = belief

    def after(self, n: int) -> tuple[Belief, tuple[float, ...]]:
        belief, facts, confidences = self._moments[bisect_right(self._steps, n) - 1]
        return belief._replace(facts=self.latest.facts[:facts]), tuple(self._confidences[:confidences])


class Beliefs:
    """One pass over the session makes every step a look-up. It reads no step's body."""

    def __init__(self, trace: Trace) -> None:
        self._at: list[tuple[str, _History, tuple[str, ...]]] = []
        histories: defaultdict[str, _History] = defaultdict(_History)
        item = ""
        plan: tuple[str, ...] = ()
        for step in paced(trace.steps):
            # An answer about several items stays with the one spoken of last.
            if step.kind != "answer" or step.facts.item or not item:
                item = trace.item(step)
            if step.kind == "reset":
                histories, plan = defaultdict(_History), ()
            elif step.kind in ("plan", "think", "verify", "review"):
                histories[item].record(step.n, _revised(histories[item].latest, step))
                plan = step.facts.plan or plan
            for ruling in trace.verdicts.rulings.get(step.n, ()):
                history = histories[ruling.step.facts.item or item]
                history.record(step.n, _judged(history.latest, ruling))
            self._at.append((item, histories[item], plan))

    def at(self, n: int) -> Held:
        item, history, plan = self._at[n - 1]
        return Held(item, history.after(n - 1)[0], *history.after(n), plan)


def _revised(belief: Belief, step: Step) -> Belief:
    said = step.facts
    belief = belief._replace(
        goal=said.goal or belief.goal,
        plan=said.plan or belief.plan,
        facts=tuple(dict.fromkeys(belief.facts + said.confirmed))[-_MOST_FACTS:] if said.confirmed else belief.facts,
        uncertainties=belief.uncertainties if said.uncertainties is None else said.uncertainties,
        conflicts=belief.conflicts if said.conflicts is None else said.conflicts,
        missing=belief.missing if said.missing is None else said.missing,
        unsupported=belief.unsupported if said.unsupported is None else said.unsupported,
        next_action=said.next_action or belief.next_action,
    )
    if said.confidence is not None:
        belief = belief._replace(confidence=said.confidence, confidence_step=step.n)
    return belief


def _judged(belief: Belief, ruling: Ruling) -> Belief:
    step = ruling.step
    if ruling.verdict != belief.verdict or step.kind == "verify" or not belief.verified:
        belief = belief._replace(verdict=ruling.verdict, verdict_step=ruling.at)
    # A final review does not restate what verify found.
    if step.kind == "verify" or not belief.verified:
        found, dated = step.facts.primary_source_found, step.facts.date_verified
        belief = belief._replace(verified=step.kind == "verify", primary_source_found=found, date_verified=dated)
    return belief
