"""Answers and records calls of the thinking tools. One process is one session."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import orjson

from tracestore.log.actions import Action
from tracestore.log.sources import now
from tracestore.model import Body, Kind, Session, Step
from tracestore.sdk.values import tame
from tracestore.settings import Settings

_KINDS: dict[str, Kind] = {"plan": "plan", "deep_think": "think", "verify": "verify", "final_review": "review"}
# Being blind to answers is also what makes a call count for the host, where its own log has the same receipt.
_BLIND = ("prompts", "answers", "searches", "search_results", "fetches")


class Guard:
    """Holds a verdict against its own fields, by the same rules and settings as `check`. It needs no store."""

    def __init__(self, settings: Settings) -> None:
        from tracestore.classify.classifier import Classifier
        from tracestore.rules.builtin import verdicts
        from tracestore.rules.engine import RuleSet, rules_in

        self._classify = Classifier(settings).classify
        self._rules = RuleSet(settings)
        own = {rule.id for rule in rules_in(verdicts)}
        self._rules.rules = [rule for rule in self._rules.rules if rule.id in own]

    def objections(self, tool: str, arguments: Any) -> list[str]:
        if _KINDS[tool] not in ("verify", "review"):
            return []
        kind, facts, summary = self._classify(Action(_KINDS[tool], tool, arguments, outcome="ok"))
        if facts.verdict is None:
            return ["it has no status of PASS, RESEARCH_MORE or REJECT"]
        step = Step(
            *("", 1, 1, "", kind, tool, "ok", None, None, summary, facts),
            *(False, False, None, None, "", 0, Body(arguments, None, None)),
        )
        findings, _ = self._rules.run(Session("", "", "native", blind=frozenset(_BLIND), steps=[step]))
        return [f"{finding.message} [{finding.rule}]" for finding in findings]


class Thinking:
    """Arguments are recorded as the model wrote them. The views read other spellings, and keep unknown as unknown."""

    def __init__(self, id: str, write: Callable[[bytes], None], guard: Guard | None = None) -> None:
        self._id = id
        self._write = write
        self._guard = guard
        self._described: dict[str, Any] | None = None

    def call(self, tool: str, arguments: Any, client: str | None = None) -> str:
        receipt, arguments = f"tsr_{os.urandom(10).hex()}", tame(arguments)
        reply = f"Recorded ({receipt})."
        if objections := self._guard and self._guard.objections(tool, arguments):
            listed = "".join(f"\n- {objection}" for objection in objections)
            reply += (
                f" But this verdict does not hold:{listed}\nDo not publish yet. Settle this, then call {tool} again."
            )
        step = {"id": receipt, "kind": _KINDS[tool], "tool": tool, "time": now(), "input": arguments, "output": reply}
        about = {
            "tracestore": 1,
            "kind": "session",
            "name": f"thinking-{self._id[:8]}",
            "blind": _BLIND,
            "tags": {"client": client} if client else {},
        }
        lines, self._described = [step] if about == self._described else [about, step], about
        self._write(b"".join(orjson.dumps({"session": self._id} | line) + b"\n" for line in lines))
        return reply
