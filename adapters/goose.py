"""Goose: its session database, its exports, and the JSON Lines that it kept before the database."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.anthropic import Result, add_blocks
from tracestore.adapters.dialects.labels import file_stem
from tracestore.adapters.dialects.mcp import mcp_result
from tracestore.adapters.dialects.speaker import Speaker
from tracestore.adapters.documents import unfolded
from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import ActionKind, Adapter, Content, Decoder, Record, Sample, Transcript, Usage, parse_json

Json = dict[str, Any]

# A recipe or an extension's settings, in the other columns, can hold keys.
_SESSION_COLUMNS = ("id", "name", "description", "working_dir", "created_at", "session_type", "parent_session_id")
_NOT_STEPS = ("toolConfirmationRequest", "actionRequired", "redactedThinking")
_NOTICES: dict[str, ActionKind] = {
    "systemNotification": "context",
    "contextLengthExceeded": "error",
    "summarizationRequested": "compaction",
    "conversationCompacted": "compaction",
    "error": "error",
}


def _as_exported(database: sqlite3.Connection, row: Json) -> Iterator[Json]:
    yield {"id": row["id"], "working_dir": row.get("working_dir"), "conversation": []}
    for message in rows(database, "select * from messages where session_id = ? order by id", row["id"]):
        yield {
            "id": message.get("message_id"),
            "role": message.get("role"),
            "created": message.get("created_timestamp"),
            "content": parse_json(message.get("content_json", "")),
            "metadata": parse_json(message.get("metadata_json", "")),
        }
    about = {name: value for name, value in row.items() if name in _SESSION_COLUMNS or name.startswith("accumulated_")}
    yield about | {"model_config": {"model_name": parse_json(row.get("model_config_json", ""), {}).get("model_name")}}


class GooseDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._speakers: dict[str, Speaker] = {}
        self._id: str | None = None

    def feed(self, record: Record) -> None:
        value = record.value
        if "role" not in value:
            self._id = value.get("id")
        session = self.out.session(self._id or file_stem(record.path))
        speaker = self._speakers.setdefault(session.id, Speaker(session))
        if "role" in value:
            _add_message(speaker, value)
            return
        session.title = text_of(value.get("name") or value.get("description")) or None
        session.started = value.get("created_at")
        if value.get("working_dir"):
            session.tags["cwd"] = value["working_dir"]
        if parent := value.get("parent_session_id"):
            session.parent = self.out.identify(parent)
        if usage := _total(value):
            session.spend("total", usage)


def _total(session: Json) -> Usage | None:
    """`usage` is the last response's alone. An export nests the totals, where the database has columns."""
    flat = {name.removeprefix("accumulated_"): n for name, n in session.items() if name.startswith("accumulated_")}
    counts = session.get("accumulated_usage") or flat
    if counts.get("input_tokens") is None:
        return None
    read, written = (counts.get(f"cache_{x}_input_tokens", counts.get(f"cache_{x}_tokens")) for x in ("read", "write"))
    model, cost = (session.get("model_config") or {}).get("model_name"), flat.get("cost")
    return Usage(counts["input_tokens"], counts.get("output_tokens"), read, written, model, cost, total=True)


def _add_message(speaker: Speaker, message: Json) -> None:
    speaker.begin(message.get("id"), message.get("created"))
    words: ActionKind = "prompt" if message["role"] == "user" else "text"
    # Goose writes summaries and reminders under either role, and hides them from the user.
    if (message.get("metadata") or {}).get("userVisible") is False:
        words = "context"
    said: list[Json] = []
    for block in message["content"]:
        kind = block["type"]
        if kind in ("toolRequest", "frontendToolRequest", "toolResponse"):
            add_blocks(speaker, said, words)
            said, words = [], "context" if kind == "toolResponse" else words
            _add_call(speaker, block)
        elif kind in _NOTICES:
            speaker.say(_NOTICES[kind], text_of(block.get("msg") or block.get("message")))
        elif kind not in _NOT_STEPS:
            said.append({"type": "thinking", "thinking": block.get("text")} if kind == "reasoning" else block)
    add_blocks(speaker, said, words)


def _add_call(speaker: Speaker, block: Json) -> None:
    if block["type"] == "toolResponse":
        speaker.result(block["id"], *_result_of(block["toolResult"]))
    elif call := block["toolCall"].get("value"):
        speaker.call(block["id"], call["name"], call.get("arguments"))
    else:
        speaker.say("error", text_of(block["toolCall"].get("error")) or "the model's call could not be parsed")


def _result_of(result: Json) -> Result:
    if result.get("status") == "error":
        return Result(text_of(result.get("error")), "error")
    return mcp_result(result["value"] if type(result["value"]) is dict else {"content": result["value"]})


class Goose(Adapter):
    name = "goose"
    description = "Goose: sessions.db, session exports and older JSON Lines sessions"
    decoder = GooseDecoder

    def sniff(self, sample: Sample) -> bool:
        return "working_dir" in sample.first and not sample.first.keys().isdisjoint(("conversation", "message_count"))

    def records(self, content: Content) -> Iterator[Record]:
        return unfolded(content, "conversation")

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        messages = {"id", "session_id", "role", "content_json", "created_timestamp"}
        return {"id", "working_dir"} <= columns(database, "sessions") and messages <= columns(database, "messages")

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[Json | bytes]]]:
        for row in list(rows(database, "select * from sessions where id in (select session_id from messages)")):
            yield str(row["id"]), _as_exported(database, row)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        root, data = environment.get("GOOSE_PATH_ROOT"), environment.get("XDG_DATA_HOME") or home / ".local" / "share"
        folder = (Path(root) / "data" if root else Path(data) / "goose") / "sessions"
        # The database took over the older files, which stay beside it.
        return [folder / "sessions.db" if (folder / "sessions.db").exists() else folder]
