"""The OpenAI Agents SDK: a SQLiteSession's file, and the traces and spans that a processor exports."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from tracestore.adapters.dialects import openai_usage
from tracestore.adapters.messages.thread import Thread
from tracestore.adapters.openai_agents.traces import Traces
from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import Adapter, Decoder, Record, Sample, Transcript, parse_json

# Names the session in the rows made of a database, and of a run in memory.
_SESSION = "openai_agents_session"
_ITEMS = "select message_data, created_at from agent_messages where session_id = ? order by id"


def _item_row(session: str, row: dict[str, Any]) -> dict[str, Any]:
    return {_SESSION: session, "time": row.get("created_at"), "item": parse_json(row["message_data"], "a damaged row")}


class OpenAiAgentsDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._threads: dict[str, Thread] = {}
        self._traces = Traces(out)

    def feed(self, record: Record) -> None:
        row = record.value
        if _SESSION not in row:
            self._traces.add(record)
            return
        session = self.out.session(row[_SESSION])
        if session.id not in self._threads:
            self._threads[session.id] = Thread(session)
        if "usage" in row:
            usage = openai_usage(row["usage"])
            usage.total = True
            session.spend("total", usage)
        else:
            self._threads[session.id].add({"timestamp": row.get("time"), **row["item"]})

    def flush(self) -> None:
        self._traces.write()


class OpenAiAgents(Adapter):
    name = "openai-agents"
    description = "OpenAI Agents SDK: SQLiteSession files, and exported traces"
    decoder = OpenAiAgentsDecoder

    def sniff(self, sample: Sample) -> bool:
        return _SESSION in sample.first or sample.first.get("object") in ("trace", "trace.span")

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return {"id", "session_id", "message_data", "created_at"} <= columns(database, "agent_messages")

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[dict[str, Any] | bytes]]]:
        for (id,) in database.execute("select distinct session_id from agent_messages order by 1").fetchall():
            yield id, [_item_row(id, row) for row in rows(database, _ITEMS, id)]
