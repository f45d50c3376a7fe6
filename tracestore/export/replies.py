"""Groups steps as chat formats want them: a model's reply holds its reasoning, its text and its calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tracestore.model import PARENT_TAG, Session, Spend, Step
from tracestore.sdk.values import as_text


@dataclass(slots=True)
class Message:
    """A reply of the model's, or one step that it was sent."""

    steps: list[Step]
    spends: list[Spend] = field(default_factory=list)

    @property
    def first(self) -> Step:
        return self.steps[0]

    @property
    def is_reply(self) -> bool:
        return _place(self.first) is not None

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.tool is not None]

    @property
    def model(self) -> str | None:
        return next((spend.model for spend in self.spends if spend.model), None)

    def text(self, reasoning: bool = False) -> str:
        said = (step for step in self.steps if step.tool is None and (step.kind == "reasoning") == reasoning)
        return "\n".join(step.text or as_text(step.input) or "" for step in said)


def messages_of(session: Session) -> list[Message]:
    """Usage that belongs to no reply, such as a session's total, goes to the next reply or else to the last."""
    spends: defaultdict[int | None, list[Spend]] = defaultdict(list)
    for spend in session.spends:
        if not spend.inherited:
            spends[spend.step].append(spend)
    messages: list[Message] = []
    waiting = spends[0]
    for step in session.steps:
        if messages and not spends[step.n] and _continues(messages[-1].steps[-1], step):
            messages[-1].steps.append(step)
            continue
        messages.append(Message([step]))
        waiting += spends[step.n]
        if messages[-1].is_reply and not step.inherited:
            messages[-1].spends, waiting = waiting, []
    for last in [message for message in messages if message.is_reply and not message.first.inherited][-1:]:
        last.spends += waiting + spends[None]
    return messages


def total(spends: Iterable[Spend], figure: str) -> int | float | None:
    """The sum of one of `Spend`'s figures. A cost is unknown as soon as a part of it is."""
    figures: list[int | float | None] = [getattr(spend, figure) for spend in spends]
    known = [value for value in figures if value is not None]
    return sum(known) if known and (figure != "logged_cost" or known == figures) else None


def tags_with_parent(session: Session) -> dict[str, Any]:
    """For a session that the format cannot place inside its parent."""
    return session.tags | ({PARENT_TAG: session.parent} if session.parent else {})


def result_text(call: Step) -> str | None:
    return as_text(call.details) if call.output is None else call.output


def _place(step: Step) -> int | None:
    """Where in a reply a step stands."""
    return 2 if step.tool is not None else {"reasoning": 0, "think": 1, "message": 1, "answer": 1}.get(step.kind)


def _continues(previous: Step, step: Step) -> bool:
    before, place = _place(previous), _place(step)
    if before is None or place is None or previous.inherited != step.inherited:
        return False
    return before < place or (before == place == 2 and step.time is not None and step.time == previous.time)
