"""One usage for each model response, out of counts that repeat, restart and come in two kinds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tracestore.adapters.dialects.usage import openai_usage
from tracestore.sdk import SessionDraft

Tokens = tuple[object, object]


class Meter:
    def __init__(self, session: SessionDraft) -> None:
        self.model: str | None = None
        self._session = session
        self._total: object = None
        self._turn: str | None = None
        self._uncounted: list[Tokens] = []  # Of records whose count is yet to come.
        self._last_count: tuple[str, Tokens] | None = None
        self._first_step: str | None = None
        self._counts_lead = False
        self._awaits_step: str | None = None

    def begin_turn(self, turn: str | None) -> None:
        self._turn, self._uncounted, self._last_count = turn, [], None
        self._first_step, self._counts_lead, self._awaits_step = None, False, None

    def see_step(self, key: str) -> None:
        """Takes each step that the model wrote."""
        if self._awaits_step and (usage := self._session.usage(self._awaits_step)):
            self._session.spend(self._awaits_step, replace(usage, step=key))
            self._awaits_step = None
        elif not self._counts_lead:
            self._first_step = self._first_step or key

    def count(self, info: dict[str, Any] | None, inherited: bool) -> None:
        """A `token_count` event. It is news only when the running total has moved."""
        total = info and info.get("total_token_usage")
        if not info or not total or total == self._total:
            return
        self._total, last = total, info["last_token_usage"]
        if (tokens := _tokens(last)) in self._uncounted:
            del self._uncounted[: self._uncounted.index(tokens) + 1]
            return
        if not any(tokens):
            return
        key = self._session.key_for("usage", self._turn, total)
        # The versions without turn ids include those that write the count before the response's items.
        if self._turn is None and self._first_step is None:
            self._counts_lead, self._awaits_step = True, key
        self._last_count = key, tokens
        self._spend(key, last, self.model, inherited)

    def record(self, payload: dict[str, Any], inherited: bool) -> None:
        """A `token_usage_record`. Most responses have a count too, before it or after it, and some only a count."""
        key = payload.get("response_id") or self._session.key_for(payload)
        tokens = _tokens(payload["usage"])
        if self._last_count and self._last_count[1] == tokens and self._first_step is None:
            key = self._last_count[0]
        else:
            self._uncounted.append(tokens)
        self._last_count = None
        self._spend(key, payload["usage"], payload.get("model") or self.model, inherited)

    def _spend(self, key: str, counts: dict[str, Any], model: str | None, inherited: bool) -> None:
        self._session.spend(key, replace(openai_usage(counts, model), step=self._first_step, inherited=inherited))
        self._first_step = None


def _tokens(usage: dict[str, Any]) -> Tokens:
    return usage.get("input_tokens"), usage.get("output_tokens")
