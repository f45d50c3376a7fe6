"""A model's verdicts on what a session told its readers. They are events in its notes stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tracestore.log.backend import Log
from tracestore.log.chain import head_of
from tracestore.log.events import STORY_JUDGED
from tracestore.log.notes import add_note
from tracestore.model import Opinion


def add_opinions(log: Log, session: str, opinions: Iterable[Opinion]) -> None:
    add_note(log, session, {"opinions": [opinion._asdict() for opinion in opinions]}, STORY_JUDGED)


def opinions_in(records: Iterable[dict[str, Any]]) -> list[Opinion]:
    """Keys that a later release adds are passed over."""
    return [Opinion._make(record[name] for name in Opinion._fields) for record in records]


def all_opinions(log: Log) -> Iterator[tuple[str, Opinion]]:
    """Each with its session, oldest first. That goes by time, since `push` may append an older one after a newer."""
    events = (event for stream in log.streams_under("notes/") for event in log.read(stream))
    heads = [head_of(event) for event in events if event.topic == STORY_JUDGED and not event.erased]
    for head in sorted(heads, key=lambda head: head["time"]):
        yield from ((head["session"], opinion) for opinion in opinions_in(head["opinions"]))
