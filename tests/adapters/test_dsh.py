import json
import sqlite3
from contextlib import closing

import pytest
import zstandard
from agent_logs import calls, failures_of, outline, sessions_of, warnings_of, write
from decoded import lines as jsonl
from harness import ingested, write_lines

ONE, TWO = (f"0000000{n}-aaaa-4bbb-8ccc-dddddddddddd" for n in (1, 2))
START = 1788253200000
PAGE = "https://tides.example/table"
USAGE = {"inputTokens": 10, "outputTokens": 5, "cacheReadTokens": 100, "cacheWriteTokens": 20, "reasoningTokens": 2}
FAILURE = {"type": "finish", "reason": {"kind": "error", "failure": {"code": "SERVER", "message": "busy"}}}
STEP = {"turn": 1, "step": 1}


def log(version, *events, id=ONE, **header):
    lines = [{"type": "session", "version": version, "id": id, "createdAt": START} | header]
    return lines + [
        {"type": kind, "seq": n, "time": START + n * 500, "data": data} for n, (kind, data) in enumerate(events)
    ]


def text(value):
    return [{"type": "text", "text": value}]


def user(value, kind="user", **source):
    return "user/message", {"id": f"u-{value}", "content": text(value), "source": {"kind": kind, **source}}


def says(value, *blocks):
    message = {"id": f"m-{value}{len(blocks)}", "content": [*text(value), *blocks], "source": {"model": "scripted"}}
    return "assistant/message", STEP | {"message": message, "usage": USAGE}


def call(id, name, **arguments):
    return {"type": "tool-call", "id": id, "name": name, "arguments": json.dumps(arguments)}


def result(version, id, value, failed=False, **data):
    body = {"content": text(value), "isError": failed}
    message = body | {"role": "tool"} if version == 4 else {"role": "user", "content": [body | {"type": "tool-result"}]}
    return "tool/result", {"message": message | {"source": {"callId": id}}, **data}


def chunk(value):
    return "assistant/chunk", STEP | {"chunk": value}


def research(version):
    fetch = call("c1", "web_fetch", url=PAGE)
    return [
        ("agent/inbox/spliced", {"inserted": [user("満潮はいつ？")[1]]}),
        user("満潮はいつ？"),
        says("", fetch),
        ("tool/call", {"callId": "c1", "name": "web_fetch", "arguments": fetch["arguments"]}),
        result(version, "c1", "6時10分", meta={"url": PAGE, "statusCode": 200}),
        says("6時10分です。"),
    ]


RESEARCH_OUTLINE = [("prompt", "満潮はいつ？"), ("fetch", "6時10分"), ("answer", "6時10分です。")]


@pytest.fixture
def read(tmp_path):
    def read(version, *events, **header):
        (session,) = sessions_of(write(tmp_path / "session.jsonl", log(version, *events, **header)))
        return session

    return read


@pytest.mark.parametrize("version", range(5))
def test_every_format_in_many_frames(tmp_path, version):
    path = tmp_path / f"session.v{version}.jsonl.zstd"
    path.write_bytes(b"".join(zstandard.compress(jsonl(line)) for line in log(version, *research(version))))
    (session,) = sessions_of(path)
    assert outline(session) == RESEARCH_OUTLINE
    assert (session.input_tokens, session.output_tokens) == (260, 10)


@pytest.mark.parametrize("id", [ONE, "chosen-by-the-user"])
def test_only_the_highest_format_counts(tmp_path, id):
    write(tmp_path / "session.jsonl", log(0, user("only in the old file"), *research(0), id=id))
    write(tmp_path / "session.v4.jsonl", log(4, *research(4), id=id))
    (session,) = sessions_of(tmp_path)
    assert (session.name, outline(session)) == (id, RESEARCH_OUTLINE)


def test_a_newer_format_is_refused_without_falling_back(tmp_path):
    old = write(tmp_path / "session.v4.jsonl", log(4, *research(4)))
    new = write(tmp_path / "session.v10.jsonl", log(10, *research(4)))
    assert "format 10" in failures_of(new)
    assert "replaced it with session.v10.jsonl" in failures_of(old)


@pytest.mark.parametrize("version", [0, 3])
def test_usage_counts_once_for_each_attempt(read, version):
    usage = {"type": "usage", "usage": USAGE}
    stream = [{"type": "chunk", "chunk": value} for value in (usage, FAILURE)]
    failed = [("assistant/attempt", STEP | {"stream": stream})] if version else [chunk(usage), chunk(FAILURE)]
    session = read(version, user("go"), *failed, ("llm/retry", STEP), *([] if version else [chunk(usage)]), says("ok"))
    assert outline(session)[1:] == [("error", "SERVER: busy"), ("answer", "ok")]
    assert session.output_tokens == 10


def test_a_compaction_repeats_nothing(read):
    summary = ("compaction/summary", {"summary": text("so far"), "usage": USAGE})
    session = read(4, *research(4)[:5], result(4, "c1", "6時…"), summary, user("so far", "plugin", compactionId="x"))
    assert outline(session) == [*RESEARCH_OUTLINE[:2], ("compaction", "so far")]
    assert session.output_tokens == 10


@pytest.mark.parametrize(("version", "family"), [(0, "code"), (4, "ptc")])
def test_calls_inside_code_are_steps(read, version, family):
    inner = {"subCallId": "c1:1", "parentCallId": "c1", "name": "web_fetch", "arguments": {"url": PAGE}}
    session = read(
        version,
        says("", call("c1", "run_code", code="go()")),
        (f"tool/{family}-dispatch-start", inner),
        (f"tool/{family}-dispatch", inner | {"isError": True, "content": text("blocked")}),
        result(version, "c1", "caught"),
    )
    assert calls(session) == [("run_code", "ok"), ("web_fetch", "error")]
    assert session.steps[1].within == session.steps[0].key


def test_a_404_is_no_failed_call_but_no_page_either(read):
    (step,) = read(4, research(4)[2], result(4, "c1", "gone", meta={"url": PAGE, "statusCode": 404})).steps
    assert (step.outcome, step.facts.pages[0].read) == ("ok", False)


def test_a_call_that_never_started_and_one_with_broken_arguments(read):
    session = read(
        4,
        says("", call("c1", "read"), call("c2", "read") | {"arguments": '{"file'}),
        result(4, "c1", "not started", failed=True, error={"code": "TOOL_NOT_STARTED"}),
        ("turn/end", {"reason": {"kind": "aborted"}}),
    )
    assert calls(session) == [("read", "error"), ("read", "cancelled")]
    assert (session.steps[1].input, session.status) == ('{"file', "aborted")


@pytest.mark.parametrize(("version", "header"), [(0, {"seedLength": 8}), (4, {"isSeeded": True})])
def test_a_fork_inherits_up_to_its_last_seed_and_not_up_to_a_resume(read, version, header):
    seed = ("session/end-seed", {"inherited": True} if version else {})
    events = [*research(version)[:2], seed, *research(version)[2:], seed, user("check"), says("fine")]
    session = read(version, *events, ("session/end-seed", {}), parentSession=TWO, **header)
    assert [step.inherited for step in session.steps] == [True, True, True, False, False]
    assert (session.parent, session.output_tokens) == (None, 5)


def test_events_without_numbers_go_by_position(tmp_path):
    packed = ("text-chunks", {"texts": ["a", "b", "c"]})
    lines = log(0, user("old"), packed, user("new"), id="{{sessionId}}", seedLength=4)
    bare = [{name: value for name, value in line.items() if name not in ("seq", "time")} for line in lines]
    (session,) = sessions_of(write(tmp_path / "session.jsonl", bare))
    assert [step.inherited for step in session.steps] == [True, False]


@pytest.mark.parametrize("id", [ONE, "chosen-by-the-user"])
def test_a_subagent_is_linked_by_its_label(tmp_path, id):
    asks = says("", call("c1", "subagent", description="other"), call("c2", "subagent", description="check"))
    write(tmp_path / "a/session.jsonl", log(3, asks, ("subagent/catalog", {"childId": TWO, "label": "check"}), id=id))
    write(tmp_path / "b/session.jsonl", log(3, user("check"), id=TWO, parentSession=id, origin="subagent"))
    parent, child = sorted(sessions_of(tmp_path), key=lambda session: session.id == TWO)
    assert ([step.child for step in parent.steps], child.parent) == ([None, TWO], parent.id)


def test_two_writers_and_a_plugin_stop_nothing(tmp_path):
    path = write(tmp_path / "session.jsonl", log(0, ("tides/tick", {}), user("one")) + log(0, user("two"))[1:])
    assert "goes back to 0" in warnings_of(path)
    assert outline(sessions_of(path)[0]) == [("prompt", "one"), ("prompt", "two")]


def database(path, schema):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            f"""pragma application_id = 1146308688; pragma user_version = {schema};
            create table sessions(id, version, created_at, parent_session, seed_length, origin);
            create table events(session_id, seq, type, time, data, source_event_seqs, surface_op);
            insert into sessions values ('{ONE}', 0, {START}, '{TWO}', 2, 'subagent');"""
        )
        for line in log(0, *research(0))[1:]:
            data = json.dumps(line["data"])
            stored = (zstandard.compress(data.encode()), b"\x01") if schema == 17 else (data, "[1]")
            row = (ONE, line["seq"], line["type"], line["time"], *stored, '"append"')
            db.execute("insert into events values (?, ?, ?, ?, ?, ?, ?)", row)
    return path


@pytest.mark.parametrize("schema", [15, 17])
def test_sqlite(tmp_path, schema):
    (session,) = sessions_of(database(tmp_path / "sessions.db", schema))
    assert (outline(session), session.parent) == (RESEARCH_OUTLINE, TWO)
    assert [step.inherited for step in session.steps] == [True, False, False]


def test_another_schema_is_refused(tmp_path):
    assert "dsh schema 21" in failures_of(database(tmp_path / "sessions.db", 21))


def test_dshs_placeholder_gives_way_to_the_real_result_only():
    repaired = result(4, "c", "Unknown.", failed=True, error={"code": "TOOL_OUTCOME_UNKNOWN"})
    events = (
        user("Tides?"),
        says("", call("c", "bash")),
        repaired,
        result(4, "c", "High at six."),
        result(4, "c", "Hi…"),
    )
    step = ingested(write_lines("session.jsonl", *log(4, *events)))[0].steps[-1]
    assert (step.outcome, step.output, step.details) == ("ok", "High at six.", None)
