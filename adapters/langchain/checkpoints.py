"""Finds a thread's messages in LangGraph's checkpoints: each one once, also those since trimmed or forked away.

Only messages are captured. The rest of a graph's state, and its metadata, often hold credentials.
"""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from tracestore.adapters.langchain.blobs import Blobs, Message
from tracestore.adapters.langchain.decoder import THREAD, as_item
from tracestore.adapters.messages.shapes import fingerprints, is_item
from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import SHAPE_ERRORS, parse_json

Row = dict[str, Any]

_CHECKPOINTS = """
    select checkpoint_ns as namespace, checkpoint_id as id, parent_checkpoint_id as parent, type, checkpoint, metadata
    from checkpoints where thread_id = ? order by checkpoint_id"""
_LINEAGE = """
    select checkpoint_id, parent_checkpoint_id from checkpoints
    where thread_id = ? and checkpoint_ns = '' order by checkpoint_id"""
_WRITES = """
    select channel, type, value from writes
    where thread_id = ? and checkpoint_ns = ? and checkpoint_id = ? order by task_id, idx"""


@dataclass(slots=True)
class _Conversation:
    """The messages of the main graph, or of a subgraph that began with none of its caller's."""

    about: Row
    seen: dict[object, Row] = field(default_factory=dict)
    # Messages taken from writes before they had an id, by their content.
    unnamed: Counter[bytes] = field(default_factory=Counter)


def thread_rows(database: sqlite3.Connection, thread: object) -> Iterator[bytes]:
    for row in _History(database, thread).read():
        yield orjson.dumps(row, default=str, option=orjson.OPT_NON_STR_KEYS)


class _History:
    def __init__(self, database: sqlite3.Connection, thread: object) -> None:
        self._database, self._thread = database, thread
        self._blobs = Blobs()
        self._has_writes = bool(columns(database, "writes"))
        self._conversations = {"": _Conversation({THREAD: str(thread), "subgraph": ""})}
        self._rows: list[Row] = []
        self._ids: set[object] = set()

    def read(self) -> list[Row]:
        current = self._current_line()
        childless: dict[str, Row] = {}
        for checkpoint in rows(self._database, _CHECKPOINTS, self._thread):
            about = parse_json(checkpoint.get("metadata", "{}")) or {}
            checkpoint["dropped"] = (about.get("parents") or {}).get("", checkpoint["id"]) not in current
            checkpoint["call"] = about.get("lc_tool_call_id")
            state = self._load(checkpoint.get("type"), checkpoint.pop("checkpoint", b"")) or {}
            checkpoint["time"], channels = state.get("ts"), state.get("channel_values") or {}
            # A delta channel is left out of most checkpoints, and has its messages in the writes that led to them.
            if parent := childless.pop(checkpoint.get("parent", ""), None):
                self._take_writes(parent | {"dropped": checkpoint["dropped"]}, but=channels)
            for name, value in channels.items():
                self._take_state(checkpoint, self._messages(name, value))
            childless[checkpoint["id"]] = checkpoint
        for checkpoint in childless.values():  # What finished in a step that failed or still runs.
            self._take_writes(checkpoint, but={})
        if not self._rows:
            self._leave_unread("a graph's state without messages")
        return self._without_second_results()

    def _current_line(self) -> set[Any]:
        """The main graph's newest checkpoint and its ancestors."""
        parents: dict[Any, Any] = dict(self._database.execute(_LINEAGE, (self._thread,)).fetchall())
        line, id = set(), next(reversed(parents), None)
        while id in parents:
            line.add(id)
            id = parents.pop(id)
        return line

    def _load(self, encoding: Any, blob: bytes) -> Any:
        try:
            return self._blobs.load(encoding, blob)
        except SHAPE_ERRORS:
            self._leave_unread(f"a value stored as {encoding}")
            return None

    def _leave_unread(self, what: str) -> None:
        if (row := self._conversations[""].about | {"unread": what}) not in self._rows[-1:]:
            self._rows.append(row)

    def _messages(self, channel: str, value: Any) -> list[Row]:
        """Those in a channel of any name. In one that is named for messages, all else is reported."""
        if channel.startswith("__") or not value:
            return []
        is_for_messages = channel.endswith("messages")
        found: list[Row] = []
        if type(value) is dict and value.keys() & {"value", "__overwrite__"}:
            value = value.get("value") or value.get("__overwrite__") or []
        for given in value if type(value) is list and as_item(value) is value else [value]:
            if type(given) is Message:
                found.append(given)
            elif is_for_messages and type(given) is str:
                found.append({"role": "user", "content": given})
            elif is_item(item := as_item(given)):
                found.append(item)
            elif is_for_messages:
                self._leave_unread(f"a value of the channel `{channel}`")
        return [message for message in found if message.get("type") != "remove"]

    def _take_state(self, checkpoint: Row, messages: list[Row]) -> None:
        repeats: Counter[bytes] = Counter()
        for message in messages:
            conversation = self._conversation(checkpoint, messages)
            if not (identity := message.get("id")):
                repeats[content := _content(message)] += 1
                identity = content, repeats[content]
            if identity not in conversation.seen and conversation.unnamed[content := _content(message)]:
                conversation.unnamed[content] -= 1
                conversation.seen[identity] = {}
            self._take(conversation, checkpoint, identity, message)

    def _take_writes(self, checkpoint: Row, but: dict[str, Any]) -> None:
        place = self._thread, checkpoint["namespace"], checkpoint["id"]
        for channel, encoding, blob in self._database.execute(_WRITES, place).fetchall() if self._has_writes else ():
            if channel == "__error__" and not checkpoint["dropped"]:
                error = {"time": checkpoint["time"], "error": self._load(encoding, blob)}
                self._rows.append(self._conversation(checkpoint, []).about | error)
            if channel in but or channel.startswith("__"):
                continue
            messages = self._messages(channel, self._load(encoding, blob))
            for message in messages:
                conversation = self._conversation(checkpoint, messages)
                if not message.get("id"):
                    conversation.unnamed[_content(message)] += 1
                self._take(conversation, checkpoint, message.get("id") or object(), message)

    def _take(self, conversation: _Conversation, checkpoint: Row, identity: object, message: Row) -> None:
        row = conversation.seen.get(identity)
        if row is None:
            if identity in self._ids:  # A subgraph's reply that was handed on. Its usage counts where it was made.
                message = {**message, "usage_metadata": None, "response_metadata": None}
            self._ids.add(identity)
            row = conversation.about | {"time": checkpoint["time"], "dropped": checkpoint["dropped"]}
            conversation.seen[identity] = row
            self._rows.append(row)
            row["message"] = message
        elif row and not checkpoint["dropped"]:
            row["dropped"] = False
            # A person may correct a call before it runs. A result is only ever shortened, after the model saw it.
            if message.get("tool_calls"):
                row["message"] = {**row["message"], "tool_calls": message["tool_calls"]}

    def _conversation(self, checkpoint: Row, messages: list[Row]) -> _Conversation:
        """A subgraph that starts from its caller's messages carries on that conversation, as in a handoff."""
        namespace = outer = checkpoint["namespace"]
        if namespace not in self._conversations:
            while outer not in self._conversations:
                outer = outer.rpartition("|")[0]
            caller = self._conversations[outer]
            about = {"subgraph": namespace, "parent": caller.about["subgraph"], "call": checkpoint["call"]}
            carries_on = any(message.get("id") in caller.seen for message in messages)
            self._conversations[namespace] = caller if carries_on else _Conversation(caller.about | about)
        return self._conversations[namespace]

    def _without_second_results(self) -> list[Row]:
        """A fork between a call and its result runs the call again. The step keeps the result that counts."""
        answered = {_call_of(row) for row in self._rows if not row.get("dropped")} - {None}
        return [row for row in self._rows if not (row.get("dropped") and _call_of(row) in answered)]


def _content(message: Row) -> bytes:
    return b"".join(fingerprints(message))


def _call_of(row: Row) -> str | None:
    call: str | None = row.get("message", {}).get("tool_call_id")
    return call
