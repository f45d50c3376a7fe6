"""Users' own words about a session. They are events in the log, so they survive a rebuild."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from tracestore.log.notes import add_note, add_notes
from tracestore.model import Finding
from tracestore.store import Store


def review(store: Store, finding: Finding, verdict: Literal["confirmed", "false-alarm"] | None) -> None:
    """None takes an earlier review back."""
    fields = {"key": finding.key, "rule": finding.rule, "subject": finding.subject, "review": verdict or ""}
    add_note(store.log, finding.session, fields)
    store.refresh()


def note(store: Store, session: str, text: str, step_key: str | None = None) -> None:
    add_note(store.log, session, {"key": step_key, "text": text})
    store.refresh()


def tag(store: Store, session: str, name: str, value: str) -> None:
    set_tags(store, [session], {name: value})


def set_tags(store: Store, sessions: Iterable[str], tags: Mapping[str, str | None]) -> None:
    """None takes a tag away."""
    add_notes(store.log, {session: {"tags": tags} for session in sessions})
    store.refresh()
