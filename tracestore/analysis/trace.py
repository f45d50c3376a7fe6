"""A session as rules see it: with the indexes that they share, each made when first asked for."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from tracestore.analysis.beliefs import gather, place_subagents
from tracestore.analysis.drafts import Draft, published_drafts
from tracestore.analysis.effects import Effect, Effects, published_text
from tracestore.analysis.items import assign_items
from tracestore.analysis.pages import Pages
from tracestore.model import Kind, Session, Step

T = TypeVar("T")


class Trace:
    """`steps` includes inherited ones, which are evidence. The engine drops faults found on them."""

    def __init__(self, session: Session, effects: Effects | None = None) -> None:
        self.session = session
        self.steps = session.steps
        self.effects = effects or Effects()
        self._by_kind: dict[str, list[Step]] = {}
        self._shared: dict[object, Any] = {}
        for step in self.steps:
            self._by_kind.setdefault(step.kind, []).append(step)
        self._resets = [step.n for step in self.of_kind("reset")]

    def of_kind(self, *kinds: Kind) -> list[Step]:
        """The steps of these kinds, in order."""
        if len(kinds) == 1:
            return self._by_kind.get(kinds[0], [])
        return sorted((step for kind in kinds for step in self._by_kind.get(kind, ())), key=lambda step: step.n)

    def item(self, step: Step) -> str:
        """The item that a step names or works on, else its turn."""
        return self._items[step.n - 1]

    def last_reset(self, step: Step) -> int:
        """The number of the reset that this step comes after, or 0. No evidence crosses one."""
        passed = bisect_right(self._resets, step.n)
        return self._resets[passed - 1] if passed else 0

    def sources(self, step: Step) -> Pages:
        """All the sources between the resets around a step. `PageState.before` tells what was known by then."""
        return self._sources[self.last_reset(step)]

    def cannot_show(self, *needs: str) -> str | None:
        """A reason for `CannotCheck`, if this session or a subagent is blind to one of `needs`."""
        lacking = [need.replace("_", " ") for need in needs if need in self._blind]
        return f"the log does not show {' or '.join(lacking)}" if lacking else None

    def shared(self, derive: Callable[[Trace], T]) -> T:
        """`derive(self)`, worked out once for all rules."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        result: T = self._shared[derive]
        return result

    @cached_property
    def subagents(self) -> dict[int, list[Session]]:
        """By the number of the step that started them."""
        return place_subagents(self.session)

    @cached_property
    def acts(self) -> dict[int, Effect]:
        """The side effects, by step number."""
        return {step.n: effect for step in self.of_kind("tool") if (effect := self.effects.of(step))}

    @cached_property
    def statements(self) -> list[Step]:
        """Answers, and calls that publish or send text."""
        sent = [self.steps[n - 1] for n, effect in self.acts.items() if effect != "delete"]
        return sorted([*self.of_kind("answer"), *sent], key=lambda step: step.n)

    def said(self, step: Step) -> str:
        """The text of one of `statements`."""
        text = published_text(step, self.effects) or ""
        drafts = self.shared(_drafts).get(step.n, ()) if step.kind == "tool" else ()
        return "\n".join([text, *(draft.text for draft in drafts)])

    @cached_property
    def _items(self) -> list[str]:
        return assign_items(self.steps)

    @cached_property
    def _blind(self) -> frozenset[str]:
        return frozenset().union(*(member.blind for member in self.session.family()))

    @cached_property
    def _sources(self) -> dict[int, Pages]:
        sources = Pages()
        by_reset = {0: sources}
        for step in self.steps:
            if step.kind == "reset":
                sources = by_reset[step.n] = Pages()
            gather(sources, step, self.subagents)
        return by_reset


def is_script(trace: Trace, step: Step) -> bool:
    """Whether it only ran other calls, as in Code Mode. Those are steps of their own, and speak for it."""
    return step.kind == "tool" and step.key in trace.shared(_scripts)


def drafting_steps(trace: Trace) -> set[Step]:
    """The steps that saved a text which a later one published."""
    return {trace.steps[draft.saved_at - 1] for drafts in trace.shared(_drafts).values() for draft in drafts}


def _scripts(trace: Trace) -> set[str]:
    return {step.within for step in trace.steps if step.within}


def _drafts(trace: Trace) -> dict[int, list[Draft]]:
    steps = (step for step in trace.of_kind("tool", "reset") if not is_script(trace, step))
    return published_drafts(steps, trace.acts) if trace.acts else {}
