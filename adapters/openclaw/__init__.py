"""OpenClaw's transcripts, in each place that it keeps them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from tracestore.adapters.openclaw.database import DESCRIPTION, session_parts
from tracestore.adapters.openclaw.decoder import TRAJECTORY, OpenClawDecoder, is_index
from tracestore.adapters.sqlite_rows import columns
from tracestore.sdk import Adapter, Sample


class OpenClaw(Adapter):
    name = "openclaw"
    description = (
        "OpenClaw: its SQLite store, JSONL sessions, archives and trajectory exports; Pi's sessions and stream"
    )
    order = 20
    decoder = OpenClawDecoder
    database_parts = staticmethod(session_parts)

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if first.get("type") == "session":
            return isinstance(first.get("timestamp"), str) and "id" in first and ("cwd" in first or "version" in first)
        if first.get("kind") == "header":
            return {"sessionId", "generation"} <= first.keys()
        if first.get("type") == DESCRIPTION:
            return "sessionId" in first
        lost_its_header = {"type", "id", "parentId", "timestamp"} <= first.keys() and any(
            entry.get("type") == "message" and "role" in entry["message"] for entry in sample.objects()
        )
        return lost_its_header or first.get("traceSchema") == TRAJECTORY or is_index(first)

    def ignores(self, sample: Sample) -> str | None:
        name = PurePath(sample.path).name
        if name.startswith(("openclaw.json", "clawdbot.json", "auth-profiles.json")) and ".jsonl" not in name:
            return "OpenClaw's settings"
        first = sample.first
        if {"header", "leafId", "entries"} <= first.keys():
            return "a shortened copy of an OpenClaw export's events.jsonl"
        if not str(first.get("traceSchema")).startswith(TRAJECTORY):
            return None
        if "source" not in first or "type" not in first:
            return "a side file of an OpenClaw trajectory"
        if name != "events.jsonl" and all(event.get("source") != "transcript" for event in sample.objects()):
            return "OpenClaw's runtime trajectory, which repeats the session's own file"
        return None

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return {"session_id", "seq", "event_json"} <= columns(database, "transcript_events")

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        pi = Path(environment.get("PI_CODING_AGENT_DIR") or home / ".pi" / "agent")
        if state := environment.get("OPENCLAW_STATE_DIR"):
            states = [Path(state)]
        else:
            home = Path(environment.get("OPENCLAW_HOME") or home)
            states = [home / ".openclaw", *sorted(home.glob(".openclaw-*")), home / ".clawdbot"]
        # The rest of a state folder is credentials and the agent's workspace.
        return [*(state / "agents" for state in states), pi / "sessions"]
