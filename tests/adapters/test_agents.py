"""The smaller agents' formats, beyond what their samples show."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from decoded import calls, decode, input_tokens, kinds, lines, steps, usages
from harness import FIXTURES, ingested, run, store_of, write_lines

from tracestore.ingest.discovery import default_folders
from tracestore.ingest.formats import EARLY, LAST_EARLY_ORDER
from tracestore.sdk.registry import adapter_class, format_names

FORMATS = FIXTURES / "formats"
SECRET = "tok-never-captured"


def records(name):
    text = (FORMATS / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)


def read(format, *values, path="run.jsonl"):
    return decode(format, {path: lines(*values)})


def database(path, **tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, rows in tables.items():
            connection.execute(f"create table {table} ({', '.join(rows[0])})")
            values = [[json.dumps(v) if isinstance(v, (dict, list)) else v for v in row.values()] for row in rows]
            connection.executemany(f"insert into {table} values ({', '.join('?' * len(rows[0]))})", values)
    return path


def captured(store):
    return b"".join(block for *_, content in store.read.evidence() for block in content.blocks()).decode()


def opencode_database():
    export = records("opencode/export.json")
    id, messages = export["info"]["id"], export["messages"]
    session = {"id": id, "parent_id": None, "directory": "/srv/desk", "title": "ダム", "share_url": SECRET}
    return database(
        "opencode.db",
        session=[session],
        message=[
            {"id": m["info"]["id"], "session_id": id, "time_created": n, "data": m["info"]}
            for n, m in enumerate(messages)
        ],
        part=[
            {"id": part["id"], "message_id": part["messageID"], "session_id": id, "data": part}
            for message in messages
            for part in reversed(message["parts"])
        ],
        credential=[{"value": SECRET}],
    )


def test_opencode_tells_one_session_three_ways_and_keeps_its_credentials():
    with store_of(FORMATS / "opencode", opencode_database()) as store:
        (session,) = store.read.sessions()
        assert SECRET not in captured(store)
        assert [step.kind for step in session.steps] == ["prompt", "reasoning", "fetch", "fetch", "answer"]
    assert (session.title, session.input_tokens, session.output_tokens) == ("ダム", 700, 60)


def opencode(*messages, **about):
    listed = [
        {
            "info": {"id": f"msg_{n}", "sessionID": "ses_1", **info},
            "parts": [{"id": f"prt_{n}{place}", **part} for place, part in enumerate(parts)],
        }
        for n, (info, *parts) in enumerate(messages)
    ]
    return decode("opencode", {"export.json": {"info": {"id": "ses_1", **about}, "messages": listed}}).only


def test_opencode_prompts_subagents_summaries_and_undo():
    task = {"status": "completed", "input": {}, "output": "済", "metadata": {"sessionId": "ses_2"}}
    session = opencode(
        (
            {"role": "user"},
            {"type": "text", "text": '"find \\"Aoba\\" dam"'},
            {"type": "text", "text": "x", "synthetic": True},
        ),
        ({"role": "assistant"}, {"type": "tool", "tool": "task", "state": task}),
        ({"role": "assistant", "summary": True}, {"type": "text", "text": "要約"}),
        (
            {"role": "assistant", "error": {"name": "APIError", "data": {"message": "overloaded"}}},
            {"type": "tool", "tool": "bash", "state": {"status": "running"}},
        ),
        parentID="ses_0",
        revert={"messageID": "msg_2"},
    )
    prompt, _, started, summary, running, error = steps(session)
    assert kinds(session) == ["prompt", "context", "task", "compaction", "bash", "error"]
    assert (prompt.input, started.child, session.parent) == ('find "Aoba" dam', "ses_2", "ses_0")
    assert (started.dropped, summary.dropped, running.outcome, error.output) == (False, True, "pending", "overloaded")


def test_opencode_counts_each_response_once():
    def tokens(given, **more):
        return {"tokens": {"input": given, "output": 5, "reasoning": 2, "cache": {"read": 10, "write": 1}, **more}}

    finishes = [{"type": "step-finish", **tokens(given)} for given in (100, 200)]
    session = opencode(
        ({"role": "assistant", **tokens(200)}, *finishes), ({"role": "assistant", **tokens(300, total=318)},)
    )
    assert [(usage.input_tokens, usage.output_tokens) for usage in usages(session)] == [(111, 5), (211, 5), (311, 7)]


def event(kind, agent=None, **data):
    return {"type": kind, "data": data, "id": f"{kind}{data}", "timestamp": "2026-09-01T00:01:00Z", "agentId": agent}


def test_copilot_never_adds_up_its_running_totals():
    saved = records("copilot-cli/events.jsonl")
    later = event("session.shutdown", modelMetrics={"gpt-4o": {"usage": {"inputTokens": 1500}}})
    more = event("session.usage_record", usage={"inputTokens": 800})
    resumed = read("copilot-cli", *saved, event("session.resume"), more, later).only
    older = read("copilot-cli", *(line for line in saved if line["type"] != "session.usage_record"), later).only
    assert input_tokens(resumed) == input_tokens(older) == 1500
    assert [resumed.get(usage.step).kind for usage in usages(resumed)[:2]] == ["reasoning", "text"]


def test_copilot_names_each_run_of_a_stream_by_its_last_line():
    *first, result = records("copilot-cli/stream.jsonl")
    again = event("user.message", content="続けて")
    decoded = read("copilot-cli", *first, result, again, result, again, result | {"sessionId": "other"}, again)
    assert [(session.name, len(session)) for session in decoded.sessions] == [
        (result["sessionId"], 6),
        ("other", 1),
        ("run", 1),
    ]


def test_a_copilot_subagent_is_a_session_under_its_call():
    main, child = read(
        "copilot-cli",
        event("session.start", sessionId="s"),
        event("assistant.message", toolRequests=[{"toolCallId": "t", "name": "task"}]),
        event("subagent.started", "a1", toolCallId="t"),
        event("tool.execution_start", "a1", toolCallId="c", toolName="grep"),
        event("assistant.message", parentToolCallId="t", content="あった"),
        event("tool.execution_complete", toolCallId="t", success=True, result={"content": "あった"}),
    ).sessions
    assert (kinds(main), kinds(child)) == (["task"], ["grep", "text"])
    assert (child.parent, calls(main)[0].child) == (main.id, child.id)


@pytest.mark.parametrize("format", ["copilot-cli", "qwen-code"])
def test_a_stream_adds_nothing_to_the_saved_session(format):
    (session,) = ingested(FORMATS / format)
    assert (len(session.steps), session.input_tokens) == (5, 700)


def test_cursor_cannot_show_results_and_raises_no_alarm():
    run("ingest", FORMATS / "cursor")
    report = run("check", "--format", "json").json
    assert report["findings"] == []
    gaps = [(gap["rule"], gap["step"]) for gap in report["unchecked"]]
    assert gaps == [("cites-failed-fetch", 5), ("unsupported-figure", 5)]
    assert {session.started for session in ingested(FORMATS / "cursor")} == {"2026-09-01T00:00:00.000Z", None}


def test_cursor_calls_are_parallel_only_within_a_message_and_take_results_where_there_are_any():
    def says(role, *blocks):
        return {"role": role, "message": {"content": blocks}}

    use = {"type": "tool_use", "name": "Read", "input": {}}
    asked = [says("assistant", use, use), says("assistant", use)]
    assert [call.parallel for call in calls(read("cursor", *asked).only)] == [False, True, False]
    answered = read("cursor", *asked, says("user", {"type": "tool_result", "content": "本文"})).only
    assert [call.output for call in calls(answered)] == [None, None, "本文"]
    assert not answered.blind


def test_cline_finds_failures_inside_results():
    document = records("cline/1788220800000_aoba1.messages.json")
    fine, failed = document["messages"][2]["content"]
    fine["content"] = [{"query": "a", "success": False}, {"query": "b", "success": True}]
    failed["content"] = json.dumps([{"query": "a", "error": "no such file", "success": False}])
    document["messages"].append({"role": "user", "content": "Use a tool to go on."})
    session = decode("cline", {"a.messages.json": document}).only
    assert [call.outcome for call in calls(session)] == ["ok", "error"]
    assert kinds(session)[-1] == "context"


def test_a_cline_stream_prices_each_response_at_its_first_step():
    session = read("cline", *records("cline/stream.jsonl")).only
    assert [(usage.model, usage.step) for usage in usages(session)] == [
        ("gpt-4o", "c1"),
        ("gpt-4o", list(session._entries)[-1]),
    ]


def test_qwen_rewinds_forks_and_cancelled_calls():
    chat = records("qwen-code/chat.jsonl")
    chat[0]["forkedFrom"] = {"sessionId": "earlier"}
    chat[4]["toolCallResult"]["status"] = "cancelled"
    rewind = chat[1] | {"uuid": "r", "parentUuid": "u4", "subtype": "rewind", "systemPayload": {}}
    session = read("qwen-code", *chat, rewind).only
    assert [step.inherited for step in steps(session)] == [True, False, False, False, False]
    assert [step.dropped for step in steps(session)] == [False, False, False, False, True]
    assert [call.outcome for call in calls(session)] == ["ok", "cancelled"]


def test_goose_reads_its_database_but_no_recipe():
    messages = records("goose/export.json")["conversation"]
    messages[3]["content"][1]["toolResult"] = {"status": "error", "error": "timed out"}
    for_each = [{"type": "text", "text": who, "annotations": {"audience": [who]}} for who in ("assistant", "user")]
    messages[3]["content"][0]["toolResult"]["value"] = for_each
    totals = {"accumulated_input_tokens": 700, "accumulated_output_tokens": 60, "input_tokens": 400}
    path = database(
        "sessions.db",
        sessions=[
            {"id": id, "working_dir": "/srv", "parent_session_id": parent, "recipe_json": SECRET, **totals}
            for id, parent in (("20260901_1", None), ("20260901_2", "20260901_1"))
        ],
        messages=[
            {
                "id": n,
                "session_id": id,
                "role": m["role"],
                "content_json": m["content"],
                "created_timestamp": m["created"],
            }
            for id in ("20260901_1", "20260901_2")
            for n, m in enumerate(messages)
        ],
    )
    with store_of(path) as store:
        main, child = sorted(store.read.sessions(roots_only=False), key=lambda session: session.name)
        assert SECRET not in captured(store)
        assert [(step.outcome, step.output) for step in child.steps if step.tool] == [
            ("ok", "assistant"),
            ("error", "timed out"),
        ]
    assert (child.parent, child.input_tokens) == (main.id, 700)


def test_goose_reads_its_older_json_lines():
    header = {"working_dir": "/srv", "description": "ダム", "message_count": 5, "accumulated_input_tokens": 700}
    (session,) = ingested(write_lines("20250101_1.jsonl", header, *records("goose/export.json")["conversation"]))
    assert (session.format, session.name, session.input_tokens, len(session.steps)) == ("goose", "20250101_1", 700, 5)


def test_pi_streams_of_one_session_join_and_yield_to_the_saved_one():
    stream = records("openclaw/pi-stream.jsonl")
    again = json.loads(json.dumps(stream).replace("17882208", "17882209"))
    printed = write_lines("stream.jsonl", *stream, *again)
    assert [len(session.steps) for session in ingested(printed)] == [6]
    entries = [{"type": "message", "id": f"e{n}", "message": m} for n, m in enumerate(stream[-1]["messages"])]
    assert [len(session.steps) for session in ingested(printed, write_lines("saved.jsonl", stream[0], *entries))] == [3]


@pytest.mark.parametrize(
    ("name", "known", "strange"),
    [
        ("opencode/export.json", '"type": "reasoning"', '"type": "handoff"'),
        ("copilot-cli/events.jsonl", '"assistant.turn_start"', '"assistant.handoff"'),
        ("cline/1788220800000_aoba1.messages.json", '"tool_use"', '"handoff"'),
        ("cline/stream.jsonl", '"contentType":"tool"', '"contentType":"handoff"'),
        ("qwen-code/chat.jsonl", '"functionCall"', '"handoff"'),
        ("goose/export.json", '"toolRequest"', '"handoff"'),
        ("openclaw/pi-stream.jsonl", '"toolCall"', '"handoff"'),
    ],
)
def test_what_is_not_understood_leaves_the_session_partly_read(name, known, strange):
    changed = (FORMATS / name).read_text().replace(known, strange).encode()
    (unread,) = decode(Path(name).parent.name, {name: changed}).only._unread
    assert "handoff" in unread


def test_discovery_finds_the_logs_and_not_the_credentials_beside_them():
    home = Path.home()
    places = {
        ".copilot/session-state/a/events.jsonl": "copilot-cli/events.jsonl",
        ".cline/data/sessions/1788220800000_aoba1/a.messages.json": "cline/1788220800000_aoba1.messages.json",
        ".qwen/projects/desk/chats/a.jsonl": "qwen-code/chat.jsonl",
        ".local/share/goose/sessions/a.json": "goose/export.json",
        ".pi/agent/sessions/--desk--/a.jsonl": "openclaw/pi-stream.jsonl",
    }
    for place, name in places.items():
        write_lines(home / place).write_bytes((FORMATS / name).read_bytes())
    write_lines(
        home / ".cursor/projects/desk/agent-transcripts/a/a.jsonl",
        {"role": "user", "message": {"content": [{"type": "text", "text": "いつ?"}]}},
    )
    write_lines(
        home / ".cline/data/sessions/1788220800000_aoba1/1788220800000_aoba1.json",
        {"session_id": "a", "prompt": "いつ?"},
    )
    keys = [".local/share/opencode/auth.json", ".pi/agent/auth.json", ".qwen/oauth_creds.json", ".copilot/config.json"]
    keys = [write_lines(home / place, {"key": SECRET}) for place in keys]
    Path(opencode_database()).rename(home / ".local/share/opencode/opencode.db")

    assert run("ingest", "--discover").status == 0
    found = sorted(row["format"] for row in run("sql", "select format from sessions", "--json").json)
    assert found == ["cline", "copilot-cli", "cursor", "goose", "openclaw", "opencode", "qwen-code"]
    assert not any(key.is_relative_to(folder) for key in keys for folder in default_folders())


def test_the_early_formats_are_those_of_low_order_and_load_no_others():
    assert {name for name in format_names() if adapter_class(name).order <= LAST_EARLY_ORDER} == EARLY
    program = (
        "import sys; from tracestore.ingest.formats import Formats; from tracestore.settings import NO_SETTINGS;"
        "from tracestore.sdk import Content, Sample;"
        "print(Formats(NO_SETTINGS).detect(Sample('a', Content(sys.stdin.buffer.read()))).name, *sys.modules)"
    )
    log = lines({"uuid": "u", "parentUuid": None, "sessionId": "s", "message": {"content": "いつ?"}})
    name, *modules = subprocess.check_output([sys.executable, "-c", program], input=log).decode().split()
    assert name == "claude-code"
    assert not {"tracestore.adapters.otlp", "tracestore.adapters.cline"} & set(modules)
