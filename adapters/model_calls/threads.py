"""Finds the conversation that a request continues, and what is new in it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from tracestore.model_requests import Part


@dataclass(eq=False)
class Thread:
    """One conversation of a run."""

    rank: tuple[bool, int]
    keys: list[str] = field(default_factory=list)  # Of its steps.
    seen: set[Hashable] = field(default_factory=set)
    pending: dict[str, Part] = field(default_factory=dict)  # Calls, by their steps' keys.
    latest: set[Hashable] = field(default_factory=set)  # The signs of the last reply, until a request takes it up.

    def take_pending(self, result: Part, call: Part | None) -> str | None:
        """The key of the call that a result answers. `call` is that call as the agent sent it back, if it did."""

        def likeness(key: str) -> int:
            made = self.pending[key]
            return 2 * (call is not None and made.mark == call.mark) + (made.id == result.id)

        key = max(self.pending, key=likeness, default=None)
        if key is None or not likeness(key):
            return None
        del self.pending[key]
        return key


class Threads:
    """A request continues the conversation in which the model said the last of its parts that a model said.

    So it is known again after the agent has changed its instructions, or dropped or shortened old messages.
    """

    def __init__(self) -> None:
        self.all: list[Thread] = []
        self._authors: dict[Hashable, dict[Thread, None]] = {}

    def continued(self, parts: Sequence[Part], links: Sequence[str]) -> tuple[Thread | None, int]:
        """The conversation, and where the agent's additions begin."""
        for at in reversed(range(len(parts))):
            if thread := self._author(_signs(parts[at]), parts):
                return thread, at + 1
        answered = [("id", part.id) for part in parts if part.kind == "result"]
        return self._author([("id", link) for link in links], parts) or self._author(answered, parts), 0

    def begin(self, rank: tuple[bool, int]) -> Thread:
        self.all.append(Thread(rank))
        return self.all[-1]

    def replied(self, thread: Thread, parts: Sequence[Part], links: Sequence[str]) -> None:
        thread.latest = {sign for part in parts for sign in _signs(part)} | {("id", link) for link in links}
        for sign in thread.latest:
            self._authors.setdefault(sign, {})[thread] = None

    def _author(self, signs: Sequence[Hashable], parts: Sequence[Part]) -> Thread | None:
        def fit(thread: Thread) -> tuple[int, int]:
            return sum(part.mark in thread.seen for part in parts), len(thread.latest.intersection(signs))

        threads = list({thread: None for sign in signs for thread in self._authors.get(sign, ())})
        return max(threads, key=fit) if len(threads) > 1 else next(iter(threads), None)


def _signs(part: Part) -> list[Hashable]:
    if part.kind == "call":
        return [part.mark, ("id", part.id)] if part.id else [part.mark]
    return [part.mark] if part.kind in ("text", "message", "answer", "reasoning") else []
