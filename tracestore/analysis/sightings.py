"""Whose words a step's texts are, and the record of meeting a value in one."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tracestore.model import Session, Step

Origin = Literal["page", "user", "tool", "context", "snippet", "link", "opened", "failed", "subagent", "agent"]
ORIGINS: dict[Origin, str] = {
    "page": "page read",
    "user": "the user",
    "tool": "tool result",
    "context": "given context",
    "snippet": "search snippet",
    "link": "link on a page",
    "opened": "opened, result not logged",
    "failed": "fetch failed",
    "subagent": "a subagent's report",
    "agent": "only the agent's own words",
}
OWN_WORDS = frozenset({"plan", "think", "reasoning", "message", "answer"})


class Sighting(NamedTuple):
    origin: Origin
    step: int  # What a subagent saw is put at the step that started it.
    excerpt: str = ""
    spelled: str = ""  # The value as that step has it.
    subagent: str | None = None
    subagent_step: int | None = None

    @classmethod
    def at(cls, origin: Origin, outer: Step, inner: Step, excerpt: str = "", spelled: str = "") -> Sighting:
        """`inner` is `outer`, or a step of a subagent that it started."""
        if inner is outer:
            return cls(origin, outer.n, excerpt, spelled)
        return cls(origin, outer.n, excerpt, spelled, inner.session, inner.n)

    @property
    def order(self) -> tuple[int, float]:
        """A subagent's steps come before the result of the step that started it."""
        return self.step, self.subagent_step or float("inf")

    def __str__(self) -> str:
        inside = f" (its subagent's step {self.subagent_step})" if self.subagent else ""
        return f"{ORIGINS[self.origin]}, step {self.step}{inside}"


def origin_of(step: Step, session: Session) -> Origin:
    """Of a prompt's text or a step's result, as `session` sees it. Arguments are always the agent's words."""
    if step.kind == "prompt":
        return "agent" if step.session != session.id else "context" if session.parent else "user"
    if step.kind == "context":
        return "context"
    if step.kind in OWN_WORDS:
        return "agent"
    if step.kind == "delegate" or step.facts.report:
        return "subagent"
    if step.kind == "search":
        return "snippet"
    if step.facts.pages:
        return "page" if any(page.read is not False for page in step.facts.pages) else "failed"
    return "tool"
