"""Users' own words about a session. They are events in the log, so they survive a rebuild."""

from __future__ import annotations

from typing import Literal

from tracestore.log.notes import add_note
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
    add_note(store.log, session, {"tags": {name: value}})
    store.refresh()
