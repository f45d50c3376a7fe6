"""One session's messages as steps, without the copies that a compaction makes."""

from __future__ import annotations

import json
import re
from collections import Counter
from datetime import datetime
from hashlib import sha256
from typing import Any

from tracestore.adapters.dialects import text_of, turn_text
from tracestore.adapters.dialects.chat import calls_in, reasoning_in, text_kind
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.hermes.lineage import Row
from tracestore.sdk import Action, ActionKind, SessionDraft, Transcript, parse_json, timestamp

# A summary is a message of its own, or is merged into a copied one, before or after its text.
_SUMMARY = re.compile(
    r"\s*(?:\[PRIOR CONTEXT[^\]]*\](?P<before>.*?)\[END OF PRIOR CONTEXT[^\]]*\]\s*)?"
    r"(?P<summary>\[CONTEXT (?:COMPACTION|SUMMARY\]:).*?)(?:--- END OF CONTEXT SUMMARY[^\n]*(?P<after>.*))?",
    re.DOTALL,
)
_INJECTED = (
    "[System:",
    "[System note:",
    "[SYSTEM:",
    "[IMPORTANT: Background",
    "[ASYNC DELEGATION",
    "[Your active task",
)
# A compaction writes its copies at once, while a model needs time for a new message.
_BURST_SECONDS = 1.0
# Providers that use a call id again number their calls, as in `call_0`. An id this long is random.
_RANDOM_ID = re.compile(r"[0-9A-Za-z-]{20}")


class Messages:
    """Steps are named by content or call id, since row ids change when Hermes rewrites a session."""

    def __init__(self, out: Transcript, session: SessionDraft) -> None:
        self.session = session
        self.lacks_its_start = False
        self._out = out
        self._uses: Counter[str] = Counter()
        self._keys: list[str] = []
        self._calls: dict[str, str] = {}
        self._row: Row = {}
        self._seconds = 0.0
        self._compacted = self._in_copies = False
        self._repeats: list[str] = []  # The latest burst of repeated steps. If a summary follows, they were copies.

    def begin(self, system_prompt: object, time: object) -> None:
        self._row = {"timestamp": time}
        self._say("context", text_of(system_prompt))

    def add(self, row: Row) -> None:
        self._advance(row)
        content = row.get("content")
        if type(content) is str and content.startswith("\0json:"):
            content = parse_json(content[6:], content[6:])
        if row["role"] == "tool":
            self._result(text_of(content))
            return
        text = turn_text(self.session, content)
        if summary := _SUMMARY.fullmatch(text):
            self._summary(summary["summary"])
            text = (summary["before"] or summary["after"] or "").strip()
        self._say("reasoning", reasoning_in(row))
        self._say("context" if row["role"] == "user" and text.startswith(_INJECTED) else text_kind(row), text)
        calls = row.get("tool_calls")
        if not calls and (broken := bad_ending(row.get("finish_reason"), bool(text.strip()))):
            self._add(_digest(f"ending{text}"), broken)
        for id, tool, arguments in calls_in(
            {"tool_calls": parse_json(calls, [calls]) if type(calls) is str else calls}
        ):
            name = str(id or _digest(f"{tool}{arguments}"))
            if key := self._add(name, Action(None, str(tool), arguments, outcome="pending")):
                self._calls[str(id or "")] = key

    def inherit_from(self, parent: SessionDraft) -> None:
        """Marks the opening steps that were copied from the session which this one forks or continues."""
        opening = True
        for key in self._keys:
            copied = key in parent and (opening or bool(_RANDOM_ID.search(key)))
            if (opening or copied) and (action := self.session.get(key)):
                action.inherited = copied
                opening = opening and (copied or action.kind in ("context", "compaction"))

    def withdraw(self) -> None:
        for key in self._keys:
            self.session.remove(key)

    def _advance(self, row: Row) -> None:
        time = timestamp(row.get("timestamp"))
        seconds = datetime.fromisoformat(time).timestamp() if time else 0.0
        if seconds - self._seconds > _BURST_SECONDS:
            self._in_copies, self._repeats = False, []
        if self._row.get("compacted") and not row.get("compacted"):
            self._in_copies = True
        # Copies can keep their first times, so only a step forward counts as a pause.
        self._row, self._seconds = row, max(seconds, self._seconds)
        self._compacted |= bool(row.get("compacted"))

    def _summary(self, text: str) -> None:
        if self._compacted:
            for key in self._repeats:
                self.session.remove(key)
        else:
            # Exports, snapshots and continuations leave out what was summarised.
            self.lacks_its_start = True
            self.session.blind |= {"searches", "fetches"}
        self._say("compaction", text)
        self._in_copies, self._repeats = self._compacted, []

    def _say(self, kind: ActionKind, text: str) -> None:
        if text := text.strip():
            given = kind in ("prompt", "context")
            self._add(_digest(kind + text), Action(kind, input=text) if given else Action(kind, output=text))

    def _add(self, name: str, action: Action) -> str | None:
        """Adds a step and gives its key, unless it is a copy."""
        repeated = name in self._uses
        if repeated and (self._in_copies or (self._compacted and action.tool and _RANDOM_ID.search(name))):
            return None
        self._uses[name] += 1
        key = f"{name}.{self._uses[name]}" if repeated else name
        if repeated:
            self._repeats.append(key)
        elif action.kind not in ("context", "compaction"):
            self._in_copies, self._repeats = False, []
        action.time = timestamp(self._row.get("timestamp"))
        action.dropped = self._row.get("active") == 0 and not self._row.get("compacted")
        self.session.add(key, action)
        self._keys.append(key)
        return key

    def _result(self, text: str) -> None:
        key = self._calls.get(str(self._row.get("tool_call_id") or ""))
        if key is None:
            self._out.warn("a result whose call is not in this log")
            self._say("context", text)
        elif (action := self.session.get(key)) and action.outcome == "pending":
            # Releases without the `active` column write a whole turn at its end, so their times give no durations.
            ended = self._row.get("timestamp") if "active" in self._row else None
            self.session.result(key, text, "error" if _marks_failure(text) else "ok", ended)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def _marks_failure(text: str) -> bool:
    if not text.lstrip().startswith(("{", "<untrusted_tool_result")):
        return False
    try:
        # A wrapper or a hint may stand around the JSON.
        result: dict[str, Any] = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return False
    return bool(result.get("error") or result.get("success") is False or result.get("exit_code"))
