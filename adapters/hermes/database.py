"""Finds the sessions in `state.db`."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tracestore.adapters.hermes.decoder import TABLE
from tracestore.adapters.hermes.lineage import Row, copies_parent
from tracestore.adapters.sqlite_rows import columns, rows


def family_parts(database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[Row | bytes]]]:
    """A part for each session, with its forks and continuations: their copies are told only by comparing."""
    sessions = {id: {"id": id} for (id,) in database.execute("select distinct session_id from messages")}
    for session in rows(database, "select * from sessions"):
        session.pop("system_prompt", None)
        sessions[session["id"]] = session
    families = defaultdict(list)
    for session in sorted(sessions.values(), key=lambda row: (row.get("started_at", 0), row["id"])):
        families[_origin(session, sessions)].append(session)
    for origin, family in families.items():
        yield origin, _family_rows(database, family)


def _origin(session: Row, sessions: dict[str, Row]) -> str:
    passed = set()
    while session["id"] not in passed:
        passed.add(session["id"])
        parent = sessions.get(session.get("parent_session_id", ""))
        if parent and copies_parent(session, parent):
            session = parent
    return str(session["id"])


def _family_rows(database: sqlite3.Connection, family: list[Row]) -> Iterator[Row]:
    for session in family:
        query = "select id, started_at, system_prompt from sessions where id = ?"
        yield from _tagged("opening", rows(database, query, session["id"]))
        query = "select * from messages where session_id = ? order by id"
        yield from _tagged("messages", rows(database, query, session["id"]))
    for session in family:
        if columns(database, "session_model_usage"):
            query = "select * from session_model_usage where session_id = ? order by rowid"
            yield from _tagged("session_model_usage", rows(database, query, session["id"]))
        yield from _tagged("sessions", [session])


def _tagged(table: str, found: Iterable[Row]) -> Iterator[Row]:
    for row in found:
        plain = {name: value.decode(errors="replace") if type(value) is bytes else value for name, value in row.items()}
        yield {TABLE: table} | plain
