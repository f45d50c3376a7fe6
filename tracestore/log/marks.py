"""A reader's verdicts on the stories that a session told. They are events in its notes stream."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from tracestore.log.backend import Log
from tracestore.log.chain import head_of, short_digest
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


def ids_with_marks(session: str, path: str) -> set[str]:
    """Its id, and the one that it has when its log is read as a path, which leaves the host out of the scope."""
    files = {path, path.rpartition("#")[0]} - {""}  # A database's parts share its scope.
    scopes = (short_digest("", file, "0", length=8) for file in files)
    return {session, *(re.sub(r"@[0-9a-f]{8}$", f"@{scope}", session) for scope in scopes)}


def marks_of(log: Log, session: str, path: str) -> dict[StoryKey, Mark]:
    """The latest of each story. That goes by time, since `push` may append an older mark after a newer one."""
    events = (event for id in sorted(ids_with_marks(session, path)) for event in log.read(notes_stream(id)))
    heads = [head_of(event) for event in events if event.topic == STORY_MARKED and not event.erased]
    heads.sort(key=lambda head: head["time"])
    return {(head["key"], head["story"]): Mark(head["mark"] or None, head["note"]) for head in heads}
