"""A log that was not understood is never clean, whatever its shape."""

import json
from pathlib import Path

import pytest
from agent_logs import warnings_of, write
from decoded import decode, lines
from harness import FIXTURES, run

import tracestore
from tracestore.adapters.pydantic_ai import PydanticAi

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PASSED = {"status": "PASS", "primary_source_found": False}
CALL = {"name": "verify", "arguments": PASSED}
ASKED, SAID = {"role": "user", "content": "始発は?"}, {"role": "assistant", "content": "6:40"}


def reply(**fields):
    return [ASKED, {"role": "assistant", "content": "Checking.", **fields}, SAID]


def actions(*records):
    return [{"run_id": "r", **record} for record in ({"type": "prompt", "text": "始発は?"}, *records)]


def not_understood(format, values):
    session = decode(format, {"log.jsonl": lines(*values)}).only
    return [*session._unread, *session._lost_calls()]


@pytest.mark.parametrize(
    ("format", "values", "what"),
    [
        ("messages", reply(content=[{"toolUse": CALL}]), "a `toolUse` block"),
        ("messages", reply(content={"parts": [{"use": "verify"}]}), "a `content` that is an object"),
        ("messages", reply(content="<tool_call>\nverify()\n</tool_call>"), "a call written as `<tool_call>` text"),
        ("messages", reply(did=[{"verify": PASSED}]), "a message's `did`"),
        ("messages", reply(tool="verify", tool_input="PASS"), "a call of `verify`"),
        ("messages", reply(metadata={"trace": json.dumps([CALL])}), "a call of `verify`"),
        ("messages", reply(content=[{"type": "text", "text": "So.", "used": [CALL]}]), "a call of `verify`"),
        ("messages", [{"messages": [ASKED, SAID], "tools": [CALL]}], "a call of `verify`"),
        ("messages", reply(role="tool_call"), "a message from `tool_call`"),
        ("messages", reply(tool_calls=[{"name": "verify", "with": PASSED}]), "the arguments of a call"),
        ("messages", reply(tool_calls=[{"function": "verify"}]), "a message of an unexpected shape"),
        ("messages", [ASKED, SAID, {"role": "tool", "content": "ok"}], "the call that a result answers"),
        ("messages", [ASKED, {"type": "agent_step"}], "a `agent_step` item"),
        ("messages", [{"messages": [ASKED, SAID], "log": [{"op": "verify", "with": PASSED}]}], "a call of `verify`"),
        ("decision-log", actions({"type": "response", "parts": [{"say": "6:40"}]}), "a record's `parts`"),
        ("decision-log", actions({"type": "answer", "text": "6:40", "used": [CALL]}), "a call of `verify`"),
        ("decision-log", actions({"type": "tool_call", "data": CALL}), "a call of `verify`"),
        ("decision-log", [{"steps": actions(), "spans": [CALL]}], "a call of `verify`"),
        ("decision-log", [{"id": "n", "verify": "PASS", "calls": [{"name": "ls", "args": {}}]}], "a call of `ls`"),
        ("langchain", [{"type": "ai", "content": [{"type": "new_use"}]}], "a `new_use` block"),
        ("pydantic-ai", [{"kind": "response", "parts": [{"part_kind": "new"}]}], "a `new` part"),
        (
            "pydantic-ai",
            [{"kind": "response", "parts": [{"part_kind": "tool-call"}]}],
            "a record of an unexpected shape",
        ),
        ("codex", [{"type": "thread.started", "thread_id": "t"}, {"type": "new", "call": CALL}], "a call of `verify`"),
    ],
)
def test_what_was_not_understood_is_named(format, values, what):
    assert not_understood(format, values) == [what]


@pytest.mark.parametrize(
    ("format", "values"),
    [
        ("messages", reply(usage={"prompt_tokens": 1, "prompt_tokens_details": {"a": 0}}, took={"ms": 2}, tags=["a"])),
        ("messages", reply(tool_calls=[{"id": "1", "function": CALL}], raw={"tool_calls": [CALL]})),
        ("messages", [{"messages": reply(), "tools": [{"name": "verify", "parameters": {}}]}]),
        ("messages", reply(content="Write:\n```\n<tool_call>\n```")),
        ("messages", [{"role": "tool", "content": "from before the cut"}, SAID]),
        ("messages", [{"messages": reply(), "offered": [{"name": "verify", "parameters": {"properties": {}}}]}]),
        ("decision-log", actions({"type": "answer", "text": "6:40", "sources": [{"url": "https://pier.example/"}]})),
        (
            "decision-log",
            [{"run": "r", "steps": [{"action": "search", "input": "a"}, {"action": "answer", "input": "b"}]}],
        ),
    ],
)
def test_notes_and_copies_are_no_loss(format, values):
    assert not_understood(format, values) == []


@pytest.fixture
def log():
    return write(Path("run.jsonl"), reply(content=[{"toolUse": CALL}]))


def test_check_says_so_and_fails_where_a_warning_would(log):
    checked = run("check", log, "--select", "stuck-loop")
    assert (checked.status, "no findings." in checked.out) == (0, False)
    assert "Only partly read, so not known to be clean: 1 session." in checked.out
    (case,) = [
        case for case in run("check", log, "--format", "json").json["unchecked"] if case["rule"] == "partly-read"
    ]
    assert "a `toolUse` block" in case["reason"]
    assert run("check", log, "--fail-on", "warning").status == 1
    assert run("check", log, "--fail-on", "warning", "--ignore", "partly-read").status == 0


def test_the_assertion_fails_with_the_reason_also_after_an_export(log):
    run("ingest", log)
    Path("copy.jsonl").write_text(run("export", "--format", "native").out)
    for path in (log, "copy.jsonl"):
        with pytest.raises(AssertionError, match="only partly read; not understood: a `toolUse` block"):
            tracestore.assert_no_findings(path)
    tracestore.assert_no_findings(log, ignore=["partly-read"])


def test_a_fetch_that_was_not_understood_is_not_reported_missing():
    url = "https://pier.example/timetable"
    search = {"type": "function_call", "call_id": "c", "name": "web_search", "arguments": "{}"}
    run = [ASKED, search, {"type": "function_call_output", "call_id": "c", "output": url}]
    cites = {"role": "assistant", "content": f"6:40, says {url}"}
    assert {f.rule for f in tracestore.check([*run, cites])} == {"cites-unread-source", "unsupported-figure"}
    assert tracestore.check([*run, {"type": "page_visit"}, cites]) == []
    failed = [search | {"name": "web_fetch", "arguments": json.dumps({"url": url})}, run[-1] | {"status": "failed"}]
    assert [finding.rule for finding in tracestore.check([*failed, {"type": "new"}, cites])] == ["cites-failed-fetch"]


def test_a_log_without_steps_is_reported():
    path = write(Path("empty.jsonl"), [{"role": "user", "content": ""}])
    assert "it holds no step of an agent" in warnings_of(path)
    with pytest.raises(tracestore.TracestoreError, match="holds no step"):
        tracestore.assert_no_findings(path)


@pytest.mark.parametrize(
    ("flags", "format"), [((), "pydantic-ai"), (("--input-format", "decision-log"), "decision-log")]
)
def test_a_reread_recognises_afresh_unless_the_format_was_named(monkeypatch, flags, format):
    history = json.loads((FIXTURES / "formats/pydantic-ai/two-turns.json").read_text())
    history = [message | {"run_id": "r"} for message in history]
    with monkeypatch.context() as earlier:
        earlier.setattr(PydanticAi, "sniff", lambda *_: False)
        for length in (4, len(history)):
            Path("run.json").write_text(json.dumps(history[:length]))
            run("ingest", "run.json", *flags)
    Path("run.json").unlink()
    assert [row["format"] for row in run("sessions", "--json").json] == ["decision-log"]
    assert run("rebuild", "--reread").status == 0
    assert [row["format"] for row in run("sessions", "--json").json] == [format]
    assert ("pass-without-primary-source" in run("check").out) == (not flags)
    assert "0 changed" in run("rebuild", "--reread").out
