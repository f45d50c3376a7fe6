"""The second kind of rule, which holds a step against steps of earlier sessions.

It makes entries for each session by itself, and files each entry under some topics. The views then show it each entry
with a few of those before it under the same topics, so the work grows with the store and not with its square.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from tracestore.analysis.trace import Trace
from tracestore.model import Step
from tracestore.rules.rule import Check, Rule

# Under each topic: the latest entries, and the first ones, which many reruns would otherwise hide.
LOOK_BACK, FIRST_FEW = 8, 2


class Entry(NamedTuple):
    """What such a rule yields for a session."""

    step: Step
    time: str
    topics: Iterable[str]
    data: Any  # JSON.
    subject: str = ""


class Filed(NamedTuple):
    """An entry as it comes back."""

    session: str
    name: str
    step: int
    time: str
    data: Any


# Given an entry and the earlier ones, oldest first, it returns the one at odds with it and the finding's message.
Judge = Callable[..., tuple[Filed, str] | None]


@dataclass(frozen=True)
class RuleAcross(Rule):
    judge: Judge = field(kw_only=True)

    def entries(self, trace: Trace) -> Iterable[Entry]:
        return cast("Iterable[Entry]", self(trace))

    def against(self, entry: Filed, earlier: list[Filed]) -> tuple[Filed, str] | None:
        return self.judge(entry, earlier, **self._keywords)


def across(judge: Judge, make: Callable[[Check], Rule]) -> Callable[[Callable[..., Iterable[Entry]]], RuleAcross]:
    """As `make`, which is a call of `rule`, for a function that yields entries. `judge` is given its settings too."""
    return lambda check: RuleAcross(**vars(make(cast(Check, check))), judge=judge)
