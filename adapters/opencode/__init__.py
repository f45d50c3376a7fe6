"""OpenCode: its database, `opencode export`, and what `opencode run --format json` prints."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tracestore.adapters.documents import unfolded
from tracestore.adapters.opencode.decoder import ROW, Json, OpenCodeDecoder
from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import Adapter, Content, Record, Sample, parse_json


class OpenCode(Adapter):
    name = "opencode"
    description = "OpenCode: opencode.db, session exports and `run --format json` output"
    decoder = OpenCodeDecoder

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if "info" in first:
            return str(first["info"].get("sessionID") or first["info"].get("id")).startswith("ses_")
        return {"type", "timestamp", "sessionID"} <= first.keys() and ("part" in first or "error" in first)

    def ignores(self, sample: Sample) -> str | None:
        if "sessionID" in sample.first and str(sample.first.get("id")).startswith(("msg_", "prt_")):
            return "a piece of a session in OpenCode's older storage, which `opencode export` puts together"
        return None

    def records(self, content: Content) -> Iterator[Record]:
        return unfolded(content, "messages")

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return (
            {"id", "directory"} <= columns(database, "session")
            and {"id", "session_id", "time_created", "data"} <= columns(database, "message")
            and {"id", "message_id", "session_id", "data"} <= columns(database, "part")
        )

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[Json | bytes]]]:
        for row in list(rows(database, "select * from session where id in (select session_id from message)")):
            yield str(row["id"]), _as_exported(database, row)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        folder = Path(environment.get("XDG_DATA_HOME") or home / ".local" / "share") / "opencode"
        # The rest of the folder is credentials, and snapshots of the user's projects.
        return [folder / (environment.get("OPENCODE_DB") or "opencode.db"), *sorted(folder.glob("opencode-*.db"))]


def _as_exported(database: sqlite3.Connection, session: Json) -> Iterator[Json | bytes]:
    """Only three tables are read, since others hold credentials. So may a session's `share_url`."""
    id = session["id"]
    parts: dict[str, list[Json]] = defaultdict(list)
    for row in rows(database, "select id, message_id, data from part where session_id = ? order by id", id):
        parts[row.get("message_id", "")].append(_fields(row))
    for row in rows(database, "select id, data from message where session_id = ? order by time_created, id", id):
        yield {"info": _fields(row) | {"sessionID": id}, "parts": parts.pop(row["id"], [])}
    about = {name: session.get(name) for name in ("id", "title", "directory", "version")}
    about |= {"parentID": session.get("parent_id"), "time": {"created": session.get("time_created")}}
    yield {"info": about | {"revert": parse_json(session.get("revert", ""))}, ROW: True}


def _fields(row: Json) -> Json:
    data = parse_json(row.get("data", ""))
    return (data if type(data) is dict else {"type": "damaged"}) | {"id": row["id"]}
