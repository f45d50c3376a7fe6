"""Hermes Agent: its database, and the exports and snapshots that repeat it."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from tracestore.adapters.hermes.database import family_parts
from tracestore.adapters.hermes.decoder import TABLE, HermesDecoder
from tracestore.adapters.sqlite_rows import columns
from tracestore.sdk import Adapter, Sample


class Hermes(Adapter):
    name = "hermes"
    description = "Hermes Agent: state.db, session exports and snapshots"
    order = 40
    decoder = HermesDecoder
    database_parts = staticmethod(family_parts)

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        return (
            {"id", "source", "started_at", "messages"} <= first.keys()
            or {"session_id", "session_start", "platform", "messages"} <= first.keys()
            or first.get("role") == "session_meta"
            or TABLE in first
        )

    def ignores(self, sample: Sample) -> str | None:
        name = PurePath(sample.path).name
        if name.startswith("request_dump_") and "request" in sample.first:
            return "one of Hermes's debug dumps"
        if name in ("trajectory_samples.jsonl", "failed_trajectories.jsonl") and "conversations" in sample.first:
            return "Hermes's training data, which repeats state.db"
        return None

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        sessions, messages = columns(database, "sessions"), columns(database, "messages")
        return {"id", "source", "started_at"} <= sessions and {"session_id", "role", "tool_calls"} <= messages

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        local = environment.get("LOCALAPPDATA")
        root = Path(environment.get("HERMES_HOME") or (Path(local) / "hermes" if local else home / ".hermes"))
        # The rest of a home is credentials, skills and Hermes's own code.
        for profile in (root, *sorted(root.glob("profiles/*"))):
            yield from (profile / "state.db", profile / "sessions")
