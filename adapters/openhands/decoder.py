"""Gathers events into conversations, and writes each once its files are in order."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any
from uuid import UUID

from tracestore.adapters.dialects.labels import file_stem, scalar_tags
from tracestore.adapters.openhands.layout import Event, event_number, events_in, folder_of, is_state, parent_folder
from tracestore.adapters.openhands.v0 import V0Writer
from tracestore.adapters.openhands.v1 import V1Writer, abandoned
from tracestore.sdk import SHAPE_ERRORS, Decoder, Record, SessionDraft, Transcript


@dataclass
class _Run:
    first: Record
    folder: str | None = None
    events: list[Record] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)


class OpenHandsDecoder(Decoder):
    """Paths do not sort as the events do, and usage is in another file, so all is written in `flush`."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._runs: dict[object, _Run] = {}

    def feed(self, record: Record) -> None:
        value, folder = record.value, folder_of(record.path)
        if events := events_in(value):
            run = self._runs[record.source, "whole", record.index] = _Run(record, tags=scalar_tags(value))
            run.events = [replace(record, value=event) for event in events]
            return
        if not is_state(value) and not {"kind", "action", "observation"} & value.keys():
            self.out.warn("not an OpenHands event")
            return
        run = self._runs.setdefault((record.source, record.array) if folder is None else folder, _Run(record, folder))
        if is_state(value):
            run.state = value
        else:
            run.events.append(record)

    def flush(self) -> None:
        self.out.clear()
        ids: Counter[str] = Counter()
        sessions = {key: self._open(run, ids) for key, run in self._runs.items()}
        writers = {key: self._write(run, sessions[key]) for key, run in self._runs.items()}
        children: dict[object, list[V1Writer]] = {}
        for key, run in self._runs.items():
            if run.folder is not None and (above := parent_folder(run.folder)) is not None:
                sessions[key].parent = sessions[above].id if above in sessions else _uuid_of(above)
                children.setdefault(above, []).append(writers[key])
        for key, run in self._runs.items():
            self.out.at = run.first
            try:
                writers[key].settle(children.get(key, []))
            except SHAPE_ERRORS as error:
                self.out.warn(f"the usage figures have an unexpected shape ({error!r:.120})")

    def _open(self, run: _Run, ids: Counter[str]) -> SessionDraft:
        self.out.at = run.first
        if run.folder is not None:
            run.events.sort(key=lambda record: event_number(record.path) or 0)
            logged = str(run.state.get("id") or _uuid_of(run.folder) or run.folder.rpartition("/")[2])
            name = logged[:8] if _uuid_of(logged) else logged
        else:
            # A file has no id of its own. Its first event tells it from the next run that is saved to this path.
            opening = run.events[0].value if run.events else run.state
            marks = [opening.get("id"), opening.get("timestamp")] if type(opening) is dict else []
            logged = sha256(repr(marks).encode()).hexdigest()[:8]
            name = str(run.tags.get("instance_id") or file_stem(run.first.path))
        ids[logged] += 1
        session = self.out.session(logged if ids[logged] == 1 else f"{logged}.{ids[logged]}")
        session.name, session.tags = name, run.tags | scalar_tags(run.state.get("tags"))
        if folder := scalar_tags(run.state.get("workspace")).get("working_dir"):
            session.tags["cwd"] = folder
        return session

    def _write(self, run: _Run, session: SessionDraft) -> V1Writer:
        events: list[Event] = [record.value for record in run.events if type(record.value) is dict]
        old, new = V0Writer(session), V1Writer(session, self.out, run.state, abandoned(events, run.state))
        for record in run.events:
            self.out.at = record
            self.out.session(session.id, unique=True)
            try:
                (new if "kind" in record.value else old).add(record.value)
            except SHAPE_ERRORS as error:
                self.out.warn(f"an event has an unexpected shape ({error!r:.120})")
        return new


def _uuid_of(folder: str) -> str | None:
    try:
        return str(UUID(folder.rpartition("/")[2]))
    except ValueError:
        return None
