"""DeepSeek Harness: an event log for each session, as JSON Lines or in SQLite."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from tracestore.adapters.dsh.database import APPLICATION_ID, session_parts
from tracestore.adapters.dsh.decoder import NEWEST_FORMAT, DshDecoder
from tracestore.sdk import Adapter, Sample

_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")


class Dsh(Adapter):
    name = "dsh"
    description = "DeepSeek Harness: session logs of formats 0 to 4, plain or zstd, and its SQLite store"
    order = 20
    decoder = DshDecoder
    database_parts = staticmethod(session_parts)

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        return first.get("type") == "session" and {"version", "id", "createdAt"} <= first.keys()

    def ignores(self, sample: Sample) -> str | None:
        record = sample.first.get("record")
        if type(record) is dict and {"identity", "rows"} <= record.keys():
            return "one of dsh's caches"
        if not self.sniff(sample):
            return None
        if sample.path.endswith(".tmp"):
            return "a file that dsh has not finished writing"
        path = Path(sample.path)
        if _format_named(path) is not None and sample.first["version"] <= NEWEST_FORMAT:
            # This file stopped at the upgrade, and would pass for the whole session.
            for sibling in path.parent.glob("session.v*"):
                if (_format_named(sibling) or 0) > NEWEST_FORMAT:
                    return f"dsh has replaced it with {sibling.name}, which this release cannot read"
        return None

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return bool(database.execute("pragma application_id").fetchone()[0] == APPLICATION_ID)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        yield Path(environment.get("DSH_HOME") or home / ".dsh") / "sessions"
        if root := environment.get("DSH_SESSION_ROOT"):
            yield Path(root)


def _format_named(path: Path) -> int | None:
    name = _LOG_NAME.fullmatch(path.name)
    return int(name[1] or 0) if name else None
