"""Finds the sessions in `openclaw-agent.sqlite`. Only the session tables are read: others hold credentials."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import blob_lines

# The record that follows a session's entries, with what the other tables say of it.
DESCRIPTION = "session_window"
_ARCHIVES, _COLD = "session_transcript_archives", "session_transcript_cold_archives"

Row = dict[str, Any]


def session_parts(database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[Row | bytes]]]:
    directory = _Directory(database)
    for (id,) in database.execute("select distinct session_id from transcript_events order by 1").fetchall():
        yield id, chain(_entries(database, id), [directory.describe(id)])
    for table, place in ((_ARCHIVES, "archive"), (_COLD, "cold")):
        for archive in _table(database, table):
            id = archive["session_id"]
            name, description = f"{id}.{place}.{archive.get('generation', '')}", directory.describe(id)
            if "archive_blob" in archive:
                yield name, chain(blob_lines(archive["archive_blob"]), [description])
            else:
                yield name, [description | {"coldFile": archive["archive_name"]}]


def _entries(database: sqlite3.Connection, id: str) -> Iterator[bytes]:
    packed = "event_zstd" if "event_zstd" in columns(database, "transcript_events") else "null"
    query = f"select cast(event_json as blob), {packed} from transcript_events where session_id = ? order by seq"
    for plain, compressed in database.execute(query, (id,)):
        if compressed:
            yield from blob_lines(compressed)
        else:
            yield plain or b"a damaged row: it is empty"


def _table(database: sqlite3.Connection, table: str, *wanted: str) -> Iterator[Row]:
    present = columns(database, table)
    if names := sorted(present.intersection(wanted) if wanted else present):
        yield from rows(database, f"select {', '.join(names) if wanted else '*'} from {table}")


class _Directory:
    """Joins session keys, by which OpenClaw names and links sessions, to the ids that its transcripts carry."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._nodes = {
            node["session_key"]: node
            for node in _table(database, "session_nodes", "session_key", "label", "spawned_by")
        }
        # An archive's `created_at` is when its session ended, so it is not read.
        archived = _table(database, _ARCHIVES, "session_id", "session_key")
        self._windows = {row["session_id"]: row for row in chain(archived, _table(database, "session_windows"))}
        self._by_key: defaultdict[str, list[Row]] = defaultdict(list)
        for window in sorted(self._windows.values(), key=lambda window: window.get("created_at", 0)):
            self._by_key[window.get("session_key", "")].append(window)
        self._parents: dict[str, str] = {}
        self._children: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for id, window in self._windows.items():
            if parent := self._spawner(window):
                self._parents[id] = parent
                self._children[parent].setdefault(window.get("session_key", ""), id)

    def describe(self, id: str) -> Row:
        window = self._windows.get(id, {})
        fields = {
            "type": DESCRIPTION,
            "sessionId": id,
            "sessionKey": window.get("session_key"),
            "label": self._node(window).get("label"),
            "displayName": window.get("display_name"),
            "status": window.get("status"),
            "previousSessionId": window.get("previous_session_id"),
            "parentSessionId": self._parents.get(id),
            "children": self._children.get(id),
        }
        return {name: value for name, value in fields.items() if value}

    def _node(self, window: Row) -> Row:
        return self._nodes.get(window.get("session_key"), {})

    def _spawner(self, child: Row) -> str | None:
        """The session that held the spawning key when the child began. A key passes from session to session."""
        key = child.get("spawned_by") or self._node(child).get("spawned_by")
        holders = self._by_key.get(key, []) if key else []
        earlier = [row["session_id"] for row in holders if row.get("created_at", 0) <= child.get("created_at", 0)]
        return earlier[-1] if earlier else None
