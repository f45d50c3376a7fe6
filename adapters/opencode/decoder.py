"""Messages and their parts. Each has the same id in the database, an export and a stream, so those merge."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.sdk import ActionKind, Decoder, Outcome, Record, SessionDraft, Transcript, Usage

Json = dict[str, Any]

# Marks a session's description as the database's own.
ROW = "fromDatabase"
# Ranks, from the least trusted. A stream has no prompts, and an export stops where it was taken.
_STREAM, _EXPORT, _DATABASE = range(3)
_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "error": "error"}
_NOT_STEPS = ("step-start", "snapshot", "patch", "agent", "compaction")
# `opencode run` puts an argument that has spaces in quotes.
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')


class OpenCodeDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._steps: dict[str, list[tuple[str, str]]] = defaultdict(list)  # Message and key, by session.
        self._reverted: dict[str, Json] = {}
        # Of the message being read: its steps since the last response ended, and how many responses have.
        self._message = ""
        self._response: list[str] = []
        self._responses = 0

    def feed(self, record: Record) -> None:
        value = record.value
        if "parts" in value:
            self._whole_message(value["info"], value["parts"])
        elif "info" in value:
            self._describe(value["info"], _DATABASE if value.get(ROW) else _EXPORT)
        else:
            self._printed(value)

    def flush(self) -> None:
        """`/undo` leaves what it took back in place until the next prompt. Ids rise with time."""
        for id, revert in self._reverted.items():
            since = str(revert.get("messageID")), str(revert.get("partID") or "")
            session = self.out.session(id, unique=True)
            for message, key in self._steps[id]:
                if (message, key) >= since and (action := session.get(key)):
                    action.dropped = True

    def _session(self, id: str, rank: int) -> SessionDraft:
        session = self.out.session(id, unique=True)
        session.rank = max(session.rank, rank)
        return session

    def _describe(self, info: Json, rank: int) -> None:
        session = self._session(info["id"], rank)
        session.title, session.started = text_of(info.get("title")) or None, (info.get("time") or {}).get("created")
        tags = {"cwd": info.get("directory"), "version": info.get("version")}
        session.tags |= {tag: value for tag, value in tags.items() if value}
        if parent := info.get("parentID"):
            session.parent = self.out.identify(parent, unique=True)
        if (info.get("revert") or {}).get("messageID"):
            self._reverted[session.id] = info["revert"]

    def _printed(self, line: Json) -> None:
        session = self._session(line["sessionID"], _STREAM)
        session.blind.add("prompts")
        if "part" in line:
            self._part(session, {"id": line["part"]["messageID"]}, line["part"], line.get("timestamp"))
        elif line["type"] == "error":
            _add_failure(session, f"{self._message}.error", line["error"], line.get("timestamp"))
        else:
            self.out.unknown(line["type"])

    def _whole_message(self, info: Json, parts: list[Json]) -> None:
        session, time = self._session(info["sessionID"], _EXPORT), info.get("time") or {}
        self._begin(info["id"])
        for part in parts:
            self._part(session, info, part, time.get("created"))
        if not self._responses:
            self._spend(session, info, info)
        if info["role"] == "assistant":
            session.status = None
        if error := info.get("error"):
            _add_failure(session, f"{info['id']}.error", error, time.get("completed") or time.get("created"))

    def _begin(self, message: str) -> None:
        self._message, self._response, self._responses = message, [], 0

    def _part(self, session: SessionDraft, message: Json, part: Json, time: object) -> None:
        if message["id"] != self._message:
            self._begin(message["id"])
        key, kind = part["id"], part["type"]
        time = (part.get("time") or {}).get("start") or time
        if kind == "tool":
            self._tool(session, part, time)
        elif kind == "step-finish":
            said_so_far = [action for key in self._response if (action := session.get(key))]
            has_text = any(action.kind in ("text", "compaction") for action in said_so_far)
            is_last = not any(action.tool for action in said_so_far)
            if is_last and (broken := bad_ending(part.get("reason"), has_text, time)):
                session.add(key, broken)
            self._spend(session, message, part)
        elif said := self._words(message, part):
            if said[1].strip():
                session.say(key, *said, time)
        elif kind not in _NOT_STEPS:
            session.leave_unread(f"a `{kind}` part")
        if key in session:
            self._response.append(key)
            self._steps[session.id].append((str(self._message), key))

    def _words(self, message: Json, part: Json) -> tuple[ActionKind, str] | None:
        kind, text = part["type"], text_of(part.get("text"))
        if kind == "text" and message.get("role") != "user":
            return "compaction" if message.get("summary") is True else "text", text
        if kind == "text" and (part.get("synthetic") or part.get("ignored")):
            return "context", text
        if kind == "text":
            quoted = _QUOTED.fullmatch(text.strip()) if " " in text else None
            return "prompt", quoted[1].replace('\\"', '"') if quoted else text
        if kind == "reasoning":
            return "reasoning", text
        if kind == "subtask":
            return "prompt", text_of(part.get("prompt"))
        if kind == "file":
            return "context", f"[file] {part.get('filename') or ''}".strip()
        return ("error", _error_text(part["error"])) if kind == "retry" else None

    def _tool(self, session: SessionDraft, part: Json, time: object) -> None:
        """The one part is the call and its result."""
        key, state = part["id"], part["state"]
        times, about = state.get("time") or {}, state.get("metadata") or {}
        action = session.call(key, part["tool"], state.get("input"), times.get("start") or time)
        before = session.get(self._response[-1]) if self._response and self._response[-1] != key else None
        action.parallel = bool(before and before.tool)
        if outcome := _OUTCOMES.get(state["status"]):
            output = text_of(state.get("output" if outcome == "ok" else "error"))
            details = {"exit_code": about["exit"]} if about.get("exit") else None
            session.result(key, output, "cancelled" if about.get("interrupted") else outcome, times.get("end"), details)
        if part["tool"] == "task" and about.get("sessionId"):
            action.child = self.out.identify(about["sessionId"], unique=True)

    def _spend(self, session: SessionDraft, message: Json, counted: Json) -> None:
        """A message restates its last `step-finish`, so it counts only where it has none."""
        tokens = counted.get("tokens") or {}
        if tokens.get("input") or tokens.get("output"):
            cache = tokens.get("cache") or {}
            read, written, output = cache.get("read"), cache.get("write"), tokens.get("output") or 0
            given = (tokens.get("input") or 0) + (read or 0) + (written or 0)
            # Newer releases take the reasoning out of `output`, as their `total` shows.
            if (tokens.get("total") or 0) > given + output:
                output += tokens.get("reasoning") or 0
            cost = counted.get("cost") or None  # 0 means that the model has no known price.
            usage = Usage(given, output, read, written, message.get("modelID"), cost, next(iter(self._response), None))
            session.spend(counted["id"] if self._responses else message["id"], usage)
        self._response, self._responses = [], self._responses + 1


def _add_failure(session: SessionDraft, key: str, error: Json, time: object) -> None:
    if error.get("name") == "MessageAbortedError":
        session.status = "interrupted"
    else:
        session.say(key, "error", _error_text(error), time)


def _error_text(error: Json) -> str:
    return text_of((error.get("data") or {}).get("message") or error.get("name"))
