"""What a session knew after each step, as a fold over its steps."""

from __future__ import annotations

import copy
from bisect import bisect_right
from typing import NamedTuple

from tracestore.analysis.items import assign_items
from tracestore.analysis.pages import Pages
from tracestore.model import Session, Step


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
    verified: bool = False  # The verdict is verify's.
    primary_source_found: bool | None = None
    date_verified: bool | None = None


_NO_BELIEF = Belief()
_MOST_FACTS = 500  # For one item. Without a bound, a very long session would take quadratic time.


class Ledger:
    """Starts before step 1. Give `apply` the session's steps in order, and `copy` it for a checkpoint.

    It reads no step's body. A reset empties it.
    """

    def __init__(self, session: Session) -> None:
        self.items = assign_items(session.steps)  # Step n's item is at n - 1.
        self.subagents = place_subagents(session)
        self.step = 0
        self.item: str | None = None
        self.sources = Pages()
        self.beliefs: dict[str, Belief] = {}
        self.last_plan: Step | None = None  # A plan often covers many items.

    @property
    def belief(self) -> Belief:
        """About the item of the last step applied. For a step about several items, about the one spoken of last."""
        return self.beliefs.get(self.item or "", _NO_BELIEF)

    def copy(self) -> Ledger:
        """Costs two flat dictionary copies, since all the values are immutable."""
        twin = copy.copy(self)
        twin.sources, twin.beliefs = self.sources.copy(), self.beliefs.copy()
        return twin

    def apply(self, step: Step) -> None:
        self.step = step.n
        if step.kind != "answer" or step.facts.item or self.item is None:
            self.item = self.items[step.n - 1]
        if step.kind == "reset":
            self.sources, self.beliefs, self.last_plan = Pages(), {}, None
        elif step.kind in ("plan", "think", "verify", "review"):
            self.beliefs[self.item] = _revised(self.belief, step)
            self.last_plan = step if step.facts.plan else self.last_plan
        gather(self.sources, step, self.subagents)


def gather(sources: Pages, step: Step, subagents: dict[int, list[Session]]) -> None:
    if step.facts.hits or step.facts.pages:
        sources.add(step, step.n)
    for subagent in subagents.get(step.n, ()):
        sources.add_subagent(subagent, step.n)


def place_subagents(session: Session) -> dict[int, list[Session]]:
    """The subagents that each step started: as the log names them, else by time, else in order of delegation."""
    if not session.subagents or not session.steps:
        return {}
    named = {step.child: step.n for step in reversed(session.steps) if step.child}
    calls = [step for step in session.steps if step.kind == "delegate" and not step.child]
    timed = sorted((step.time, step.n) for step in calls or session.steps if step.time and step.kind != "answer")
    placed: dict[int, list[Session]] = {}
    unnamed = 0
    for subagent in session.subagents:
        n = named.get(subagent.id)
        if n is None and subagent.started and timed:
            n = timed[max(0, bisect_right(timed, subagent.started, key=lambda entry: entry[0]) - 1)][1]
        elif n is None:
            n = calls[min(unnamed, len(calls) - 1)].n if calls else session.steps[0].n
            unnamed += 1
        placed.setdefault(n, []).append(subagent)
    return placed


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
    # A final review has its say only on an item that verify has not judged.
    if said.verdict and (step.kind == "verify" or not belief.verified):
        belief = belief._replace(
            verdict=said.verdict,
            verdict_step=step.n,
            verified=step.kind == "verify",
            primary_source_found=said.primary_source_found,
            date_verified=said.date_verified,
        )
    return belief
