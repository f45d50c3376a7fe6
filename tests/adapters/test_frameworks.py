"""The fixtures were recorded from the real frameworks against scripted models, and then shortened."""

import json
import sqlite3
import struct
import sys
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import zstandard
from agent_logs import calls, failures_of, outline, sessions_of, write
from harness import FIXTURES, store_of

import tracestore

SAMPLES = FIXTURES / "formats"
URL = "https://pier.example/timetable"


def fixture(name):
    text = (SAMPLES / name).read_text()
    return [*map(json.loads, text.splitlines())] if name.endswith("jsonl") else json.loads(text)


def database(script, **tables):
    with closing(sqlite3.connect("agent.db")) as connection, connection:
        connection.executescript(script)
        for table, rows in tables.items():
            for row in rows:
                connection.execute(f"insert into {table} values ({','.join('?' * len(row))})", row)
    return Path("agent.db")


def evidence_of(path):
    with store_of(path) as store:
        return b"".join(block for *_, content in store.read.evidence() for block in content.blocks())


@pytest.mark.parametrize(
    "name",
    [
        *("langchain/messages.json", "langchain/thread-rows.jsonl", "pydantic-ai/two-turns.json", "adk/session.json"),
        *("openai-agents/session-rows.jsonl", "openai-agents/traces.jsonl"),
        *("smolagents/tool-calling.json", "smolagents/code.json"),
    ],
)
def test_the_false_pass_and_the_failed_page_are_found(name):
    rules = {finding.rule for finding in tracestore.check(SAMPLES / name)}
    assert {"pass-without-primary-source", "cites-failed-fetch"} <= rules


# LangGraph

CHECKPOINTS = """
    create table checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint,
        metadata);
    create table writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, value)"""


def message(kind, id, content="", **more):
    fields = {"type": kind, "id": id, "content": content, "additional_kwargs": {}, **more}
    return msgpack.ExtType(5, msgpack.packb(["not_to_be_imported", "Message", fields, "model_validate_json"]))


def checkpoint(id, parent, messages, namespace="", **about):
    state = {"ts": f"2026-03-01T09:00:0{id}Z", "channel_values": {"messages": messages, "key": "hunter2"}}
    if messages is None:
        del state["channel_values"]["messages"]
    metadata = json.dumps({"api_key": "hunter2", **about}).encode()
    return "t", namespace, id, parent, "msgpack", msgpack.packb(state), metadata


def written(id, value, channel="messages"):
    return "t", "", id, "task", 0, channel, "msgpack", msgpack.packb(value)


ASKED = message("human", "h", "始発は?")
CALLED = message("ai", "a", tool_calls=[{"name": "web_fetch", "args": {"url": URL}, "id": "c"}])
FAILED = message("tool", "r", "404", tool_call_id="c", status="error")
SAID = message("ai", "b", "6:40", usage_metadata={"input_tokens": 9, "output_tokens": 1})


def thread(*checkpoints, writes=()):
    return database(CHECKPOINTS, checkpoints=checkpoints, writes=writes)


def test_a_thread_keeps_trimmed_messages_and_nothing_else_of_its_state():
    path = thread(checkpoint("1", None, [ASKED, CALLED, FAILED]), checkpoint("2", "1", [SAID]))
    (session,) = sessions_of(path)
    assert outline(session) == [("prompt", "始発は?"), ("fetch", "404"), ("answer", "6:40")]
    assert b"hunter2" not in evidence_of(path)
    assert "not_to_be_imported" not in sys.modules


def test_a_fork_drops_the_abandoned_steps_and_keeps_the_result_that_counts():
    read = message("tool", "r2", "6:40", tool_call_id="c")
    (session,) = sessions_of(
        thread(
            checkpoint("1", None, [ASKED, CALLED]),
            checkpoint("2", "1", [ASKED, CALLED, FAILED, message("ai", "x", "Unknown")]),
            checkpoint("3", "1", [ASKED, CALLED, read, SAID]),
        )
    )
    assert calls(session) == [("web_fetch", "ok")]
    assert [step.text for step in session.steps if step.dropped] == ["Unknown"]


def test_a_delta_channel_and_a_crashed_step_are_read_from_the_writes():
    snapshot = msgpack.ExtType(7, msgpack.packb([ASKED, CALLED]))
    checkpoints = checkpoint("1", None, None), checkpoint("2", "1", None), checkpoint("3", "2", snapshot)
    writes = [written("1", [["user", "始発は?"]]), written("2", [CALLED]), written("3", FAILED)]
    (session,) = sessions_of(thread(*checkpoints, writes=[*writes, written("3", "OSError()", "__error__")]))
    assert outline(session) == [("prompt", "始発は?"), ("fetch", "404"), ("error", "OSError()")]


@pytest.mark.parametrize(("start", "lengths"), [(ASKED, [3]), (message("human", "own", "Look it up."), [2, 3])])
def test_a_subgraph_is_a_subagent_unless_it_starts_from_its_callers_messages(start, lengths):
    path = thread(
        checkpoint("1", None, [ASKED]),
        checkpoint("2", None, [start, CALLED, FAILED, SAID], "reader:1", parents={"": "1"}),
        checkpoint("3", "1", [ASKED, SAID]),
    )
    (root,) = tracestore.load(path)
    assert [len(session.steps) for session in root.family()] == lengths
    assert sum(session.input_tokens or 0 for session in root.family()) == 9


@pytest.mark.parametrize(
    ("row", "what"),
    [
        (("t", "", "1", None, "pickle", b"\x80\x04N.", b"{}"), "a value stored as pickle"),
        (("t", "", "1", None, "msgpack", b"\x85\xa2", b"{}"), "a value stored as msgpack"),
        (checkpoint("1", None, None), "a graph's state without messages"),
    ],
)
def test_a_thread_that_cannot_be_read_is_not_clean(row, what):
    assert sessions_of(thread(row))[0].unread == (what,)


def test_langchains_blocks_do_not_repeat_its_calls():
    use = {"id": "c", "name": "web_search"}
    content = [{"type": "thinking", "thinking": "Look."}, {"type": "tool_use", **use, "input": {}}]
    broken = {"id": "d", "name": "verify", "args": '{"status'}
    reply = {"type": "ai", "content": content, "tool_calls": [{**use, "args": {}}], "invalid_tool_calls": [broken]}
    (session,) = tracestore.load([("user", "When?"), reply])
    assert [step.tool or step.kind for step in session.steps] == ["prompt", "reasoning", "web_search", "verify"]


# The others


def test_pydantic_ais_turns_make_one_session_however_they_were_saved():
    history = fixture("pydantic-ai/two-turns.json")
    (whole,) = tracestore.load(history)
    for parts in ([history[:-2], history], [history[:-2], history[-2:]]):
        (session,) = sessions_of(write(Path("turns.jsonl"), parts))
        assert (outline(session), session.input_tokens) == (outline(whole), 600)
    (session,) = tracestore.load(history[:-2], history[-2:])
    assert ([step.kind for step in session.steps].count("answer"), session.input_tokens) == (2, 600)


def test_an_older_pydantic_ai_marks_a_retry_by_a_part_of_its_own():
    call = {"tool_name": "web_fetch", "tool_call_id": "c"}
    asked = {"kind": "response", "parts": [{"part_kind": "tool-call", "args": {"url": URL}, **call}]}
    refused = {"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "404", **call}]}
    (session,) = tracestore.load([asked | {"usage": {"request_tokens": 7}}, refused])
    assert (calls(session), session.input_tokens) == ([("web_fetch", "error")], 7)


def test_a_reply_that_stopped_at_the_token_limit_is_marked():
    pydantic = {"kind": "response", "parts": [{"part_kind": "text", "content": "6:"}], "finish_reason": "length"}
    adk = {"invocationId": "e", "author": "a", "actions": {}, "content": {"parts": [{"text": "6:"}]}}
    for reply in (pydantic, adk | {"finishReason": "MAX_TOKENS"}):
        assert tracestore.load([reply])[0].steps[-1].details == {"ending": "limit"}


def test_the_agents_sdks_session_file():
    items = [
        (n, "s", json.dumps(row["item"]), row["time"])
        for n, row in enumerate(fixture("openai-agents/session-rows.jsonl"))
    ]
    path = database("create table agent_messages (id, session_id, message_data, created_at)", agent_messages=items)
    assert outline(*sessions_of(path)) == outline(*sessions_of(SAMPLES / "openai-agents/session-rows.jsonl"))


def test_traces_of_the_responses_api_have_the_calls_and_cannot_show_the_answer():
    lines = fixture("openai-agents/traces.jsonl")
    for line in lines:
        if line.get("span_data", {}).get("type") == "generation":
            line["span_data"] = {"type": "response", "usage": line["span_data"]["usage"]}
    (session,), (with_text,) = tracestore.load(lines), tracestore.load(SAMPLES / "openai-agents/traces.jsonl")
    assert (calls(session), session.input_tokens) == (calls(with_text), with_text.input_tokens)
    assert session.blind == {"prompts", "answers"}
    assert calls(*session.subagents) == [("web_search", "ok")]


def test_adks_database_keeps_users_apart_and_their_state_out():
    events = fixture("adk/session.json")["events"]
    events[0]["actions"] = {"state_delta": {"token": "hunter2"}}
    rows = [("ferries", user, "s1", "", event["timestamp"], json.dumps(event)) for user in "ab" for event in events]
    path = database(
        "create table events (app_name, user_id, session_id, invocation_id, timestamp, event_data)", events=rows
    )
    first, second = sessions_of(path)
    assert outline(first) == outline(second) == outline(*sessions_of(SAMPLES / "adk/session.json"))
    assert [step.kind for step in first.steps if step.dropped] == ["prompt", "answer"]
    assert b"hunter2" not in evidence_of(path)


def test_adks_grounding_is_a_search_and_streamed_pieces_count_once():
    event = {
        "invocationId": "e",
        "author": "a",
        "actions": {},
        "content": {"role": "model", "parts": [{"text": "6:40"}]},
    }
    grounding = {"webSearchQueries": ["始発"], "groundingChunks": [{"web": {"uri": URL, "title": "Pier"}}]}
    (session,) = tracestore.load([event | {"partial": True}, event | {"groundingMetadata": grounding}])
    search, _ = session.steps
    assert (search.facts.queries, search.facts.hits[0].url) == (("始発",), URL)


def script(code, error=None):
    call = {"id": "c", "function": {"name": "python_interpreter", "arguments": code}}
    step = {"step_number": 1, "timing": {}, "model_output_message": {}, "code_action": code, "tool_calls": [call]}
    (session,) = sessions_of(write(Path("code.jsonl"), [step | {"error": error and {"message": error}}]))
    return session


def test_a_code_agents_calls_are_those_that_surely_ran():
    session = script(f"import re\nfrom os import getcwd\n住所 = '{URL}'\nprint(len(web_fetch(url=住所)), getcwd())")
    assert [(step.tool, step.input) for step in session.steps[1:]] == [("web_fetch", {"url": URL})]
    assert (session.unread, session.blind) == ((), set())
    assert "fetches" in script("web_fetch(hits[0])").blind
    assert "`web_fetch` in a script's loop" in script("for url in urls:\n    web_fetch(url)").unread[0]
    stopped = script(
        "web_search('始発')\nx = 1 / 0\nverify('PASS')", "Code execution failed at line 'x = 1 / 0' due to: …"
    )
    assert calls(stopped) == [("python_interpreter", "error"), ("web_search", "ok")]


def eval_archive(members):
    """`zipfile` cannot pack with zstd, so the members are packed first and their headers mended."""
    packed = {name: zstandard.compress(data[:50]) + zstandard.compress(data[50:]) for name, data in members.items()}
    with zipfile.ZipFile("run.eval", "w") as archive:
        for name, data in packed.items():
            archive.writestr(name, data)
            info = archive.getinfo(name)
            info.compress_type, info.CRC, info.file_size = 93, zlib.crc32(members[name]), len(members[name])
    return Path("run.eval")


def test_an_eval_archive_gives_its_samples_with_the_headers_tags():
    folder = SAMPLES / "inspect/unpacked"
    members = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.json")}
    summary = json.dumps([{"id": "q1", "epoch": 1, "input": "", "target": "", "messages": []}]).encode()
    path = eval_archive(members | {"summaries.json": summary})
    (session,) = tracestore.load(path)
    assert {"task": "agents", "id": "q1", "score": 1, "score.model_graded_qa": 1}.items() <= session.tags.items()
    assert [member.input_tokens for member in session.family()] == [300, 200, 300]
    assert session.subagents[0].steps[1].facts.queries[0].startswith("始発 フェリー x")
    checksum = struct.pack("<I", zlib.crc32(members["header.json"]))
    path.write_bytes(path.read_bytes().replace(checksum, b"\0\0\0\0"))
    assert "bad CRC-32 for header.json" in failures_of(path)
