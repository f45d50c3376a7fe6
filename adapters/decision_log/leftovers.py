"""Accounts for what is nested in a record. Many frameworks' logs look like a hand-written one from outside."""

from __future__ import annotations

from typing import Any

from tracestore.sdk import SessionDraft

_BODY = ("input", "output", "text")


def account_for(session: SessionDraft, line: dict[str, Any], rest: dict[str, Any], is_call: bool) -> None:
    """For an action that names no tool: a prompt, an answer or the like, or a word that is not known."""
    fields = rest | {name: line.get(name) for name in _BODY}
    session.pass_over(list(fields.values()))
    if not is_call and not any(type(line.get(name)) is str for name in _BODY):
        for name in (name for name, value in fields.items() if _is_nested(value)):
            session.leave_unread(f"a record's `{name}`")


def _is_nested(value: Any) -> bool:
    inner = value.values() if type(value) is dict else value if type(value) is list else ()
    return any(type(each) is dict or _is_nested(each) for each in inner)
