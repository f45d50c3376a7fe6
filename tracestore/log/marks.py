"""A reader's verdicts on the stories that a session told. They are events in its notes stream."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tracestore.log.backend import Log
from tracestore.log.chain import head_of
from tracestore.log.events import STORY_MARKED
from tracestore.log.notes import add_note, notes_stream

Verdict = Literal["right", "wrong", "duplicate"]
StoryKey = tuple[str, str]  # The step's key, and a digest of the story's text.


class Mark(NamedTuple):
    verdict: Verdict | None = None
    note: str = ""


def add_mark(log: Log, session: str, key: StoryKey, mark: Mark) -> None:
    add_note(
        log, session, {"key": key[0], "story": key[1], "mark": mark.verdict or "", "note": mark.note}, STORY_MARKED
    )


def marks_of(log: Log, session: str) -> dict[StoryKey, Mark]:
    """The latest of each story. That goes by time, since `push` may append an older mark after a newer one."""
    events = log.read(notes_stream(session))
    heads = [head_of(event) for event in events if event.topic == STORY_MARKED and not event.erased]
    heads.sort(key=lambda head: head["time"])
    return {(head["key"], head["story"]): Mark(head["mark"] or None, head["note"]) for head in heads}
