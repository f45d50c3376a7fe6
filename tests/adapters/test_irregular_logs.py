"""Logs that start late, or name no session."""

import pytest
from decoded import decode, lines
from harness import write_lines

import tracestore


def loaded(*records):
    (session,) = tracestore.load(write_lines("run.jsonl", *records))
    return session


def test_a_tool_log_with_no_session_key_is_one_session():
    session = loaded(*({"tool_name": name, "args": {"berth": 2}, "result": "ok"} for name in ("moor", "refuel")))
    assert [step.tool for step in session.steps] == ["moor", "refuel"]


CALLED = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "moor"}}]}
ASKED = {"role": "user", "content": "Go on."}


def claude(parent):
    return [{"type": "user", "uuid": "u", "parentUuid": parent, "sessionId": "s", "message": ASKED}]


def openclaw(parent):
    return [
        {"type": "session", "version": 3, "id": "s"},
        {"type": "message", "id": "e", "parentId": parent, "message": ASKED},
    ]


@pytest.mark.parametrize(
    ("format", "records", "is_late"),
    [
        ("claude-code", claude("gone"), True),
        ("claude-code", claude(None), False),
        ("openclaw", openclaw("gone"), True),
        ("openclaw", openclaw(None), False),
        ("messages", [{"role": "tool", "tool_call_id": "gone", "content": "Moored."}, ASKED], True),
        ("messages", [ASKED, CALLED, {"role": "tool", "tool_call_id": "other", "content": "Moored."}], False),
    ],
)
def test_a_log_that_starts_in_the_middle(format, records, is_late):
    assert ("start" in decode(format, {"run.jsonl": lines(*records)}).only.blind) == is_late
