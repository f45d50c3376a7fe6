"""Takes transcript entries out of their containers, and applies what the indexes say of their sessions."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import Any

from tracestore.adapters.openclaw.database import DESCRIPTION
from tracestore.adapters.openclaw.entries import Entries
from tracestore.adapters.openclaw.pi_stream import add_printed, is_printed
from tracestore.sdk import Decoder, Record, SessionDraft, Transcript, parse_json

TRAJECTORY = "openclaw-trajectory"
# Ranks, from the least trusted. An export is redacted, and a copy stops where it was taken.
_EXPORT, _COPY, _FILE, _DATABASE = range(4)
_COPY_NAME = re.compile(r"\.checkpoint\.|\.bak|\.imported-")
_BAD_ENDINGS = ("failed", "killed", "timeout")


def is_index(value: dict[str, Any]) -> bool:
    """Whether this is `sessions.json`, which maps each session key to its current session."""
    return all(type(entry) is dict for entry in value.values()) and any(
        "sessionId" in entry and "updatedAt" in entry for entry in value.values()
    )


class OpenClawDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._sessions: dict[str, Entries] = {}
        self._current: str | None = None
        self._has_header = False

    def feed(self, record: Record) -> None:
        value = record.value
        if "traceSchema" in value:
            self._exported(value)
        elif value.get("type") == DESCRIPTION:
            self._window(value)
        elif "type" in value:
            self._entry(value, record.path)
        elif "kind" in value:
            self._cold(value, record.path)
        elif is_index(value):
            self._index(value)
        else:
            raise KeyError("type")

    def flush(self) -> None:
        for entries in self._sessions.values():
            entries.branches.mark_dropped(entries.session)

    def _entries(self, id: str, rank: int) -> Entries:
        session = self.out.session(id)
        if id not in self._sessions:
            session.rank, session.sharing, session.describes_only = rank, "lends", False
            self._sessions[id] = Entries(self.out, session)
        return self._sessions[id]

    def _entry(self, entry: dict[str, Any], path: str) -> None:
        if entry["type"] == "session":
            self._header(entry, path)
            return
        if self._current is None:
            # Only the header is to be trusted, but without one the file's name is all there is.
            self._current = PurePath(path).name.partition(".")[0] or "session"
        entries = self._entries(self._current, _FILE)
        if is_printed(entry):
            add_printed(entries, entry)
        else:
            entries.add(entry)

    def _header(self, header: dict[str, Any], path: str) -> None:
        id = header["id"]
        self.out.identify(id)  # Refuses an id that is not text before anything is changed.
        if self._current is not None and not self._has_header and id not in self._sessions:
            self._sessions[id] = self._sessions.pop(self._current)
            self.out.rename(self._sessions[id].session, id)
        session = self._entries(id, _COPY if _COPY_NAME.search(PurePath(path).name) else _FILE).session
        self._current, self._has_header = id, True
        session.started = header.get("timestamp")
        if header.get("cwd") and isinstance(header["cwd"], str):
            session.tags["cwd"] = header["cwd"]
        if header.get("parentSession"):
            session.sharing = "borrows"

    def _cold(self, line: dict[str, Any], path: str) -> None:
        if line["kind"] == "header":
            self._header({"id": line["sessionId"]}, path)
        elif line["kind"] == "event":
            self._entry(parse_json(line["row"]["event_json"]), path)
        elif line["kind"] not in ("identity", "active", "index", "fts"):
            self.out.unknown(line["kind"])

    def _exported(self, event: dict[str, Any]) -> None:
        entries = self._entries(event["sessionId"], _EXPORT)
        _name(entries.session, event)
        # Runtime events and `tool.call` repeat what the messages hold.
        if event["source"] != "transcript" or event["type"] == "tool.call":
            return
        data = event.get("data") or {}
        kind = "message" if "message" in data else event["type"].removeprefix("session.")
        kind = "session_info" if kind == "info" else kind
        # No parent is passed on, since an export holds the active branch only.
        entries.add({**data, "type": kind, "id": event.get("entryId"), "timestamp": event.get("ts")})

    def _window(self, window: dict[str, Any]) -> None:
        if self._current is not None and not self._has_header:
            self._header({"id": window["sessionId"]}, "")
        session = self._describe(window, window.get("parentSessionId"))
        if "coldFile" in window:
            self.out.warn(f"the session is in cold storage, and is read from sessions/cold/{window['coldFile']}")
        if entries := self._sessions.get(window["sessionId"]):
            session.rank = _DATABASE
            if window.get("previousSessionId"):
                session.sharing = "borrows"
            for key, id in window.get("children", {}).items():
                entries.calls.link_child(key, self.out.identify(id))

    def _index(self, index: dict[str, Any]) -> None:
        for key, entry in index.items():
            if "sessionId" not in entry:
                continue
            spawner = index.get(entry.get("spawnedBy"), {})
            # After a reset the spawning key holds a newer session, which is not the parent.
            replaced = spawner.get("sessionStartedAt", 0) > entry.get("sessionStartedAt", entry.get("updatedAt", 0))
            self._describe(entry | {"sessionKey": key}, None if replaced else spawner.get("sessionId"))

    def _describe(self, facts: dict[str, Any], parent: str | None) -> SessionDraft:
        session = self.out.session(facts["sessionId"])
        session.describes_only = facts["sessionId"] not in self._sessions
        _name(session, facts)
        if parent and parent != facts["sessionId"]:
            session.parent = self.out.identify(parent)
        if facts.get("status") in _BAD_ENDINGS:
            session.status = facts["status"]
        return session


def _name(session: SessionDraft, facts: dict[str, Any]) -> None:
    session.name = str(facts.get("label") or facts.get("sessionKey") or session.name)
    if facts.get("displayName") not in (None, "", session.name):
        session.title = str(facts["displayName"])
