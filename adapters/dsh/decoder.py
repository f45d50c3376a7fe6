"""Reads a log's header, and keeps count of its events."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dsh.events import Events
from tracestore.sdk import Decoder, Record, SessionDraft, Transcript, UnreadableLog

NEWEST_FORMAT = 4
_PACKED = frozenset({"text-chunks", "reasoning-chunks", "tool-call-chunks"})


class DshDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._events: Events | None = None
        self._next_seq = self._seed_length = 0

    def feed(self, record: Record) -> None:
        event = record.value
        if event["type"] == "session":
            self._header(event)
            return
        if self._events is None:
            raise UnreadableLog("a dsh log must open with its header line", "check that the file is whole")
        # Upstream's own samples have no `seq`.
        seq = event.get("seq", event.get("seq0", self._next_seq))
        if seq < self._next_seq:
            self.out.warn(f"`seq` goes back to {seq}, as when two processes write one log; both parts are kept")
        self._next_seq = seq + 1
        if event["type"] in _PACKED:
            self._next_seq = seq + len(event["data"].get("texts") or event["data"]["args"])
        else:
            self._events.inherited = seq < self._seed_length
            self._events.add(event)

    def _header(self, header: dict[str, Any]) -> None:
        version = header["version"]
        if type(version) is not int or not 0 <= version <= NEWEST_FORMAT:
            raise UnreadableLog(
                f"dsh log format {version!r:.20} is not one that this release reads (0 to {NEWEST_FORMAT})",
                "upgrade tracestore, then ingest this file again",
            )
        session = self._session(header)
        session.generation, session.started = version, header.get("createdAt")
        if isinstance(header.get("cwd"), str):
            session.tags["cwd"] = header["cwd"]
        self._events = Events(self.out, session)
        self._next_seq, self._seed_length = 0, int(header.get("seedLength") or 0)
        if header.get("origin") == "subagent" and (parent := header.get("parentSession")):
            # A parent with an id of the user's choosing cannot be named from here; its own log claims the child.
            session.parent = parent if self.out.identify(parent) == parent else None

    def _session(self, header: dict[str, Any]) -> SessionDraft:
        id = header["id"]
        if self.out.identify(id) == id or "{{" in id or not header.get("createdAt"):
            return self.out.session(id)
        # An id such as "main" is not unique, yet its generations must meet. They share their time of creation.
        session = self.out.session(f"{id}@{header['createdAt']}", unique=True)
        session.name = id
        return session
