"""Gives the rows of dsh's SQLite store the shape of its log lines."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tracestore.adapters.sqlite_rows import rows
from tracestore.sdk import UnreadableLog, blob_lines, parse_json

APPLICATION_ID = 1146308688
_SCHEMAS = (15, 17)
_HEADER_FIELDS = {
    "version": "version",
    "id": "id",
    "created_at": "createdAt",
    "cwd": "cwd",
    "parent_session": "parentSession",
    "seed_length": "seedLength",
    "origin": "origin",
    "delegation_depth": "delegationDepth",
    "agent_preset": "agentPreset",
}


def session_parts(database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[dict[str, Any] | bytes]]]:
    (schema,) = database.execute("pragma user_version").fetchone()
    if schema not in _SCHEMAS:
        raise UnreadableLog(
            f"dsh schema {schema} is not one that this release reads ({', '.join(map(str, _SCHEMAS))})",
            "upgrade tracestore, or export the sessions from dsh and ingest the export",
        )
    for session in list(rows(database, "select * from sessions order by id")):
        yield session["id"], _lines(database, session)


def _lines(database: sqlite3.Connection, session: dict[str, Any]) -> Iterator[dict[str, Any] | bytes]:
    yield {"type": "session"} | {field: session[name] for name, field in _HEADER_FIELDS.items() if name in session}
    for row in rows(database, "select * from events where session_id = ? order by seq", session["id"]):
        event: dict[str, Any] = {name: row[name] for name in ("type", "seq", "time", "ignorable") if name in row}
        if "surface_op" in row:
            event["surfaceOp"] = parse_json(row["surface_op"], row["surface_op"])
        if type(seqs := row.get("source_event_seqs")) is bytes:
            event["sourceEventVarints"] = seqs.hex()
        elif seqs:
            event["sourceEventSeqs"] = parse_json(seqs)
        # Passed on unparsed, so that a damaged row is kept and reported like any bad line.
        event["data"] = orjson.Fragment(b" ".join(blob_lines(row.get("data", "{}"))))
        yield orjson.dumps(event)
