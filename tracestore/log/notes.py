"""What users say about a session, and which sessions they had forgotten."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tracestore.log.backend import Log, retrying
from tracestore.log.chain import Tip, head_of, short_digest
from tracestore.log.events import FORGOTTEN_STREAM, NOTE_ADDED
from tracestore.log.sources import now


def notes_stream(session: str) -> str:
    return "notes/" + short_digest(session, length=20)


def add_note(log: Log, session: str, fields: dict[str, Any], topic: str = NOTE_ADDED) -> None:
    add_notes(log, {session: fields}, topic)


def add_notes(log: Log, notes: Mapping[str, Mapping[str, Any]], topic: str = NOTE_ADDED) -> None:
    """One for each session, and all or none."""
    heads = {notes_stream(session): {"session": session, "time": now(), **fields} for session, fields in notes.items()}
    if heads:
        retrying(lambda: log.append([Tip(at, log.last(at)).seal(topic, head) for at, head in heads.items()]))


def forgotten_sessions(log: Log) -> dict[str, list[str]]:
    """Each with the marks by which it is told from a later run of the same id, where its tombstone has them."""
    forgotten: dict[str, list[str]] = {}
    for tombstone in map(head_of, log.read(FORGOTTEN_STREAM)):
        for session in tombstone["sessions"]:
            forgotten[session] = tombstone.get("marks", {}).get(session) or forgotten.get(session, [])
    return forgotten
