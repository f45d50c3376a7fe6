"""Tool calls, which dsh logs up to three times: in the model's message, when they start and when they end."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from tracestore.adapters.dialects import parse_arguments, text_of
from tracestore.sdk import SessionDraft, Transcript

# The rest of `meta` is for dsh's own screens, and repeats the text.
_DETAILS = ("url", "statusCode", "sources", "answer", "exitCode")
# Crash repair closes an open call with one of these, and the real result may still follow.
_PLACEHOLDERS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
_STARTED = re.compile(r"started subagent (\S+)")


class Calls:
    def __init__(self, out: Transcript, session: SessionDraft) -> None:
        self._out, self._session = out, session
        self._uses: Counter[str] = Counter()
        self._unanswered: dict[str, None] = {}
        self._repaired: set[str] = set()

    def __contains__(self, id: str) -> bool:
        return id in self._uses

    def is_open(self, id: str) -> bool:
        return self._key(id) in self._unanswered

    def request(self, id: str, call: dict[str, Any], time: object) -> str:
        tool, arguments = call["name"], parse_arguments(call.get("arguments"))
        self._uses[id] += 1
        key = self._key(id)
        action = self._session.call(key, tool, arguments, time)
        if call.get("parentCallId") in self._uses:
            action.within = self._key(call["parentCallId"])
        self._unanswered[key] = None
        return key

    def answer(self, id: str, result: dict[str, Any], data: dict[str, Any], time: object) -> None:
        if id in self and not self.is_open(id) and self._key(id) not in self._repaired:
            return  # Pruning appends a shortened copy of a result.
        meta = data.get("meta")
        details = {name: meta[name] for name in _DETAILS if name in meta} if type(meta) is dict else {}
        if data.get("error"):
            details["error"] = data["error"]
        key, text = self._key(id), text_of(result.get("content"))
        action = self._session.result(key, text, "error" if result.get("isError") else "ok", time, details or None)
        self._unanswered.pop(key, None)
        self._repaired.discard(key)
        if type(error := data.get("error")) is dict and error.get("code") in _PLACEHOLDERS:
            self._repaired.add(key)
        if action and str(action.tool).startswith("subagent") and (started := _STARTED.match(text)):
            action.child = self._out.identify(started[1])

    def link_child(self, label: object, child: str) -> None:
        """No field joins a subagent to its call, but its label is the call's description."""
        for action in filter(None, map(self._session.get, self._unanswered)):
            if not action.child and type(action.input) is dict and action.input.get("description") == label:
                action.child = child
                return

    def cancel_open(self) -> None:
        for action in filter(None, map(self._session.get, self._unanswered)):
            action.outcome = "cancelled"

    def _key(self, id: str) -> str:
        uses = self._uses[id]
        return id if uses < 2 else f"{id}.{uses}"
