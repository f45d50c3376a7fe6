"""Writes messages to a session, finding keys for text without ids and pairing call ids that repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tracestore.adapters.dialects.endings import bad_ending
from tracestore.sdk import Action, ActionKind, Kind, Outcome, SessionDraft, Usage


class Conversation:
    """For logs where a call id may come again for a new call. Where it marks a copy instead, skip the copy first."""

    def __init__(self, session: SessionDraft) -> None:
        self.session = session
        # Set these before writing a message, where the log has them.
        self.time: object = None
        self.inherited = self.dropped = False
        self.first_key: str | None = None  # Of the steps since `begin_message`: where a response's usage belongs.
        self._uses: dict[str, int] = {}
        self._unanswered: dict[str, list[tuple[int, str]]] = {}
        self._round = 0
        self._has_text = self._has_call = False  # Since `begin_message`.

    def begin_message(self, time: object = None) -> None:
        self.time, self.first_key = time, None
        self._has_text = self._has_call = False
        self._round += 1

    def say(self, kind: ActionKind, text: str, citations: Sequence[str] = ()) -> str | None:
        """Adds a step of text, unless it is blank, and gives its key."""
        if not text or text.isspace():
            return None
        key = self._text_key(kind, text)
        action = self.session.say(key, kind, text, self.time)
        if citations:
            action.details = {"citations": list(citations)}
        return self._added(key, action)

    def call(self, call_id: object, tool: str, arguments: Any, kind: Kind | None = None) -> str:
        """Adds a pending call and gives its key: the id, then `ID.2` and so on, or a digest where there is no id."""
        if name := _id_text(call_id):
            uses = self._uses[name] = self._uses.get(name, 0) + 1
            key = name if uses == 1 else f"{name}.{uses}"
        else:
            key = self.session.key_for(tool, arguments)
        action = self.session.call(key, tool, arguments, self.time, kind)
        self._unanswered.setdefault(name, []).append((self._round, key))
        return self._added(key, action)

    def result(
        self, call_id: object, output: Any, outcome: Outcome = "ok", details: Any = None, time: object = None
    ) -> Action | None:
        """Completes the nearest unanswered call with this id; of several made at once, the first.

        A result that no call awaits is kept as context, since the model did see it.
        """
        name = _id_text(call_id)
        waiting = self._unanswered.get(name)
        if not waiting:
            self.say("context", output if type(output) is str else "")
            return self.session.result("", output)  # Reports it.
        latest = waiting[-1][0]
        _, key = waiting.pop(next(place for place, (round, _) in enumerate(waiting) if round == latest))
        if not waiting:
            del self._unanswered[name]
        self._round += 1
        return self.session.result(key, output, outcome, time or self.time, details)

    def end_reply(self, reason: object) -> None:
        """Call it after a model's message, with why it stopped. It adds a step if that was empty or cut short."""
        if not self._has_call and (action := bad_ending(reason, self._has_text, self.time)):
            key = self.session.key_for("ending")
            self._added(key, self.session.add(key, action))

    def awaits(self, call_id: object) -> bool:
        return _id_text(call_id) in self._unanswered

    def awaited_key(self, call_id: object) -> str | None:
        """The key of the latest unanswered call with this id."""
        waiting = self._unanswered.get(_id_text(call_id))
        return waiting[-1][1] if waiting else None

    def add_usage(self, usage: Usage) -> None:
        """Counts the usage of the response that was just written."""
        usage.step = self.first_key
        self.session.spend(usage.step or self.session.key_for("usage"), usage)

    def _text_key(self, kind: ActionKind, text: str) -> str:
        return self.session.key_for(kind, text)

    def _added(self, key: str, action: Action) -> str:
        action.inherited, action.dropped = self.inherited, self.dropped
        self.first_key = self.first_key or key
        self._has_call |= action.tool is not None
        self._has_text |= action.kind in ("text", "message", "answer")
        return key


def _id_text(call_id: object) -> str:
    return "" if call_id is None else str(call_id)
