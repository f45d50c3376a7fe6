import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from agent_logs import calls, outline, sessions_of, warnings_of, write
from decoded import decode, steps
from decoded import lines as jsonl

from tracestore.adapters.openclaw import OpenClaw

ONE, TWO, THREE = (f"0000000{n}-aaaa-4bbb-8ccc-dddddddddddd" for n in (1, 2, 3))
PAGE = "https://tides.example/table"
USAGE = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 20, "cost": {"total": 0.002}}


def log(id, *entries, **header):
    """A transcript. Entries get the ids e1, e2... and follow one another unless they name a parent."""
    lines = [
        {"type": "session", "version": 3, "id": id, "timestamp": "2026-09-01T09:00:00.000Z", "cwd": "/srv"} | header
    ]
    for n, entry in enumerate(entries, start=1):
        parent = lines[-1]["id"] if n > 1 else None
        lines.append({"id": f"e{n}", "parentId": parent, "timestamp": f"2026-09-01T09:00:{n:02}.000Z"} | entry)
    return lines


def message(role, **fields):
    return {"type": "message", "message": {"role": role, **fields}}


def user(text, **fields):
    return message("user", content=text, **fields)


def says(*blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return message("assistant", **{"content": content, "model": "scripted", "usage": USAGE} | fields)


def call(id, name, **arguments):
    return {"type": "toolCall", "id": id, "name": name, "arguments": arguments}


def wrapped(id, tool, **arguments):
    return {"type": "toolCall", "id": id, "name": "tool_call", "arguments": {"id": tool, "args": arguments}}


def payload(text, details=None):
    return {"content": [{"type": "text", "text": text}], "details": details}


def result(id, text="done", details=None, failed=False):
    return message("toolResult", toolCallId=id, isError=failed, **payload(text, details))


def nested(parent, tool, arguments, text="done", failed=False):
    details = {"parentToolCallId": parent, "toolCallId": f"{parent}:{tool}", "toolName": tool, "input": arguments}
    details |= {"result": payload(text), "isError": failed}
    return message("custom", customType="openclaw.nested-tool.v1", content="", details=details)


def exported(lines, key="agent:main:tides"):
    common = {"traceSchema": "openclaw-trajectory", "sessionId": lines[0]["id"], "sessionKey": key}
    events = [common | {"source": "runtime", "type": "tool.call", "data": {"toolCallId": "c1", "name": "web_fetch"}}]
    for entry in lines[1:]:
        data = {name: entry[name] for name in ("message", "summary", "reason") if name in entry}
        kind = f"{entry['message']['role']}.message" if "message" in entry else f"session.{entry['type']}"
        fields = {"source": "transcript", "type": kind, "ts": entry["timestamp"], "entryId": entry["id"], "data": data}
        events.append(common | fields)
    return events


def cold(lines):
    rows = [{"kind": "event", "row": {"seq": seq, "event_json": json.dumps(line)}} for seq, line in enumerate(lines)]
    header = {"kind": "header", "version": 1, "sessionId": lines[0]["id"], "generation": "g"}
    return zstandard.compress(jsonl(header, *rows, {"kind": "identity", "row": {}}))


def database(path, *windows, compressed=True):
    """Each window is a transcript, its key, its time of creation and the key that spawned it."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            f"""create table transcript_events(session_id, seq, event_json{", event_zstd" * compressed});
            create table session_windows(session_id, session_key, created_at, spawned_by);
            create table session_nodes(session_key, label);
            create table session_transcript_archives(session_id, generation, session_key, archive_blob);
            create table session_transcript_cold_archives(session_id, generation, archive_name, archive_blob);
            create table auth_profile_store(secret);
            insert into auth_profile_store values ('tangerine-credential');"""
        )
        for lines, *window in windows:
            db.execute("insert into session_windows values (?, ?, ?, ?)", (lines[0]["id"], *window))
            for seq, line in enumerate(lines):
                text = json.dumps(line)
                body = (
                    [text] if not compressed else [None, zstandard.compress(text.encode())] if seq % 2 else [text, None]
                )
                db.execute(
                    f"insert into transcript_events values (?, ?{', ?' * len(body)})", (lines[0]["id"], seq, *body)
                )
    return path


def execute(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, parameters)


RESEARCH = (
    user("満潮はいつ？"),
    says(call("c1", "web_fetch", url=PAGE)),
    result("c1", "6時10分"),
    says("6時10分です。"),
)
RESEARCH_OUTLINE = [("prompt", "満潮はいつ？"), ("fetch", "6時10分"), ("answer", "6時10分です。")]


@pytest.fixture
def read(tmp_path):
    def read(*entries):
        (session,) = sessions_of(write(tmp_path / "log.jsonl", log(ONE, *entries)))
        return session

    return read


def test_input_tokens_include_the_cache(read):
    session = read(*RESEARCH)
    assert outline(session) == RESEARCH_OUTLINE
    assert (session.input_tokens, session.output_tokens, session.cost) == (260, 10, 0.004)


def test_a_cost_of_zero_is_unknown(read):
    assert read(user("hi"), says("hello", usage=USAGE | {"cost": {"total": 0}})).cost is None


def test_a_wrapper_and_its_inner_record_are_one_call(read):
    session = read(
        says(wrapped("c1", "verify", status="PASS")),
        nested("c1", "desk__verify", {"status": "PASS"}, "inner"),
        result("c1", "wrapped again"),
        says(wrapped("c2", "openclaw:core:web_fetch", url=PAGE), call("c3", "tool_search", query="tides")),
    )
    assert calls(session) == [("desk__verify", "ok"), ("web_fetch", "pending"), ("tool_search", "pending")]
    assert [step.kind for step in session.steps] == ["verify", "fetch", "tool"]
    assert (session.steps[0].input, session.steps[0].output) == ({"status": "PASS"}, "inner")


@pytest.mark.parametrize("stubbed", [False, True])
def test_a_wrapper_without_an_inner_record_is_unwrapped(read, stubbed):
    details = {"tool": {"name": "desk__verify"}, "result": payload("no such status", {"status": "error"})}
    text = f"SECURITY NOTICE: external\n\n{json.dumps(details)}\n<<<END>>>"
    answer = result("c1", text, {"persistedDetailsTruncated": True} if stubbed else details)
    session = read(says(wrapped("c1", "verify")), answer)
    assert calls(session) == [("desk__verify", "error")]
    assert session.steps[0].output == "no such status"


def test_code_mode_counts_the_script_and_each_call_in_it(read):
    session = read(
        says(call("c1", "exec", code="await go()")),
        nested("c1", "web_search", {"query": "tides"}),
        nested("c1", "web_fetch", {"url": PAGE}, "404", failed=True),
        result("c1"),
    )
    assert calls(session) == [("exec", "ok"), ("web_search", "ok"), ("web_fetch", "error")]
    assert [step.within for step in session.steps[1:]] == [session.steps[0].key] * 2


def test_failures_that_only_the_details_mark(read):
    failures = [{"status": "error"}, {"status": "timeout"}, {"ok": False}, {"error": "no"}, {"exitCode": 2}]
    successes = [{"status": 200}, {"error": ""}, {"exitCode": 0}, {"status": "completed", "exitCode": 1}, "[Truncated]"]
    pairs = [(says(call("c", "run")), result("c", details=details)) for details in failures + successes]
    session = read(*(entry for pair in pairs for entry in pair))
    assert [step.outcome for step in session.steps] == ["error"] * 5 + ["ok"] * 5


def test_oversized_details_come_from_the_text(read):
    page = {"url": PAGE, "finalUrl": f"{PAGE}/2026", "status": 200}
    answer = result("c1", json.dumps(page | {"text": "long"}), {"persistedDetailsTruncated": True})
    assert read(says(call("c1", "web_fetch", url=PAGE)), answer).steps[0].details == page


def test_what_neither_user_nor_model_wrote_is_context(read):
    session = read(
        user("go"),
        says("started"),
        user("report", provenance={"kind": "inter_session"}),
        says("echo", provider="openclaw", model="delivery-mirror"),
        {"type": "compaction", "summary": "so far"},
        {"type": "reset", "reason": "new"},
    )
    assert [step.kind for step in session.steps[2:]] == ["context", "context", "compaction", "reset"]
    assert session.output_tokens == 5


def test_failed_and_aborted_responses(read):
    session = read(says(stopReason="error", errorMessage="overloaded"), says(call("c1", "run"), stopReason="aborted"))
    assert outline(session)[0] == ("error", "overloaded")
    assert (calls(session), session.status) == ([("run", "cancelled")], "interrupted")


@pytest.mark.parametrize(
    "rewind", [[says("second") | {"parentId": "e1"}], [{"type": "leaf", "targetId": "e1"}, says("second")]]
)
def test_a_branch_that_was_left_is_dropped(read, rewind):
    session = read(user("go"), says("first"), *rewind)
    assert [(step.text, step.dropped) for step in session.steps] == [("go", False), ("first", True), ("second", False)]


def test_a_lost_line_drops_nothing(read):
    assert not any(step.dropped for step in read(user("go"), says("ok") | {"parentId": "gone"}).steps)


def test_a_branch_that_rewrites_messages_adds_none(read):
    answer = says("6時10分です。", timestamp=1788253204000, responseId="r2")
    session = read(*RESEARCH[:3], answer, result("c1", "6時…") | {"parentId": "e2"}, answer)
    assert outline(session) == RESEARCH_OUTLINE
    assert (session.output_tokens, [step.dropped for step in session.steps]) == (10, [False] * 3)


def test_copies_and_exports_merge_under_the_header_id(tmp_path):
    lines = log(ONE, *RESEARCH)
    write(tmp_path / f"{TWO}.jsonl.reset.2026-09-02T00-00-00.000Z", lines)
    write(tmp_path / f"{TWO}.checkpoint.{THREE}.jsonl", lines[:3])
    write(tmp_path / "export/events.jsonl", exported(log(ONE, user("[redacted]"), *RESEARCH[1:])))
    write(tmp_path / f"{TWO}.trajectory.jsonl", exported(log(TWO)))
    (session,) = sessions_of(tmp_path)
    assert (session.id, session.name, session.output_tokens) == (ONE, "agent:main:tides", 10)
    assert outline(session) == RESEARCH_OUTLINE


def test_an_export_keeps_its_resets(tmp_path):
    (session,) = sessions_of(write(tmp_path / "events.jsonl", exported(log(ONE, *RESEARCH, {"type": "reset"}))))
    assert [step.kind for step in session.steps] == ["prompt", "fetch", "answer", "reset"]


def test_a_file_without_its_header_goes_by_its_name(tmp_path):
    (session,) = sessions_of(write(tmp_path / f"{ONE}.jsonl", log(ONE, *RESEARCH)[1:]))
    assert (session.id, outline(session)) == (ONE, RESEARCH_OUTLINE)


def test_a_fork_counts_only_its_own_steps(tmp_path):
    write(tmp_path / "a.jsonl", log(ONE, *RESEARCH, user("干潮は？"), says("12時です。"), parentSession="/b.jsonl"))
    write(tmp_path / "b.jsonl", log(TWO, *RESEARCH))
    fork, origin = sessions_of(tmp_path)
    assert [step.inherited for step in fork.steps] == [True, True, True, False, False]
    assert (fork.parent, fork.output_tokens, origin.output_tokens) == (None, 5, 10)


@pytest.mark.parametrize(("parent_started", "parent"), [(1, ONE), (9, None)])
def test_the_index_names_and_links_sessions_but_adds_none(tmp_path, parent_started, parent):
    write(tmp_path / "one.jsonl", log(ONE, *RESEARCH))
    write(tmp_path / "two.jsonl", log(TWO, user("check")))
    child = {"sessionId": TWO, "sessionStartedAt": 5, "spawnedBy": "agent:main:main", "label": "checker"}
    index = {
        "agent:main:main": {"sessionId": ONE, "updatedAt": 9, "sessionStartedAt": parent_started, "outputTokens": 999},
        "agent:main:subagent:x": child,
        "agent:main:gone": {"sessionId": THREE},
    }
    write(tmp_path / "sessions.json", [index])
    found = [(session.name, session.parent, session.output_tokens) for session in sessions_of(tmp_path)]
    assert found == [("agent:main:main", None, 10), ("checker", parent, None)]


SPAWN = (says(call("c1", "sessions_spawn", task="check")), result("c1", details={"childSessionKey": "sub"}))


def test_a_report_links_a_subagent_without_the_index(tmp_path):
    report = user(f"session_key: sub\nsession_id: {TWO}\n", provenance={"kind": "inter_session"})
    write(tmp_path / "one.jsonl", log(ONE, *SPAWN, report))
    write(tmp_path / "two.jsonl", log(TWO, user("check")))
    parent, child = sessions_of(tmp_path)
    assert (parent.steps[0].child, child.parent) == (TWO, ONE)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_subagent_belongs_to_the_session_that_held_the_key(tmp_path, compressed):
    windows = [
        (log(ONE, *SPAWN), "main", 1, None),
        (log(TWO, *RESEARCH), "sub", 2, "main"),
        (log(THREE), "main", 3, None),
    ]
    path = database(tmp_path / "agent.sqlite", *windows, compressed=compressed)
    execute(path, "insert into session_nodes values ('sub', 'checker')")
    parent, child, *_ = sessions_of(path)
    assert (parent.name, parent.steps[0].child, child.name, child.parent) == ("main", TWO, "checker", ONE)
    assert outline(child) == RESEARCH_OUTLINE


def test_archives_and_cold_storage(tmp_path):
    path = database(tmp_path / "agent.sqlite")
    archive = zstandard.compress(jsonl(*log(ONE, *RESEARCH)))
    execute(path, "insert into session_transcript_archives values (?, 'g', 'old', ?)", ONE, archive)
    (tmp_path / f"{ONE}.jsonl.deleted.2026-09-02T00-00-00.000Z.zst").write_bytes(archive)
    execute(
        path, "insert into session_transcript_cold_archives values (?, 'g', 'a', ?)", TWO, cold(log(TWO, *RESEARCH))
    )
    execute(path, "insert into session_transcript_cold_archives values (?, 'g', 'b.jsonl.zst', null)", THREE)
    assert "sessions/cold/b.jsonl.zst" in warnings_of(path)
    (tmp_path / "b.jsonl.zst").write_bytes(cold(log(THREE, *RESEARCH)))
    sessions = sessions_of(tmp_path)
    assert [outline(session) for session in sessions] == [RESEARCH_OUTLINE] * 3
    assert sessions[0].name == "old"


def test_a_damaged_row_is_reported_and_stops_nothing(tmp_path):
    path = database(tmp_path / "agent.sqlite", (log(ONE, *RESEARCH), "main", 1, None))
    execute(path, "update transcript_events set event_zstd = substr(event_zstd, 1, 20) where seq = 1")
    assert ":2" in warnings_of(path)
    assert outline(sessions_of(path)[0]) == RESEARCH_OUTLINE[1:]


def test_a_session_keeps_its_id_when_its_header_row_is_lost(tmp_path):
    path = database(tmp_path / "agent.sqlite", (log(ONE, *RESEARCH), "main", 1, None))
    execute(path, "delete from transcript_events where seq = 0")
    assert [(session.id, session.name) for session in sessions_of(path)] == [(ONE, "main")]


def test_a_subagent_is_titled_by_its_task(read):
    assert (
        read(user("[Subagent Context] Mind the [Subagent Task].\n\n[Subagent Task]\n\n潮を調べる\n\nGo.")).title
        == "潮を調べる"
    )


def test_credentials_are_not_captured(tmp_path):
    with closing(
        sqlite3.connect(database(tmp_path / "agent.sqlite", (log(ONE, user("tides")), "main", 1, None)))
    ) as db:
        captured = repr([list(rows) for _, rows in OpenClaw().database_parts(db)])
    assert "tides" in captured
    assert "tangerine" not in captured


def test_the_demo_tells_its_story():
    sessions = {session.name: session for session in sessions_of(Path(__file__).parents[2] / "fixtures/demo")}
    assert sessions.keys() == {"sound-run", "wrong-figure", "false-pass", "failed-fetch", "search-loop"}
    assert [step.facts.confidence for step in sessions["sound-run"].steps if step.kind == "think"] == [0.62, 0.91]
    (verify,) = (step.facts for step in sessions["false-pass"].steps if step.kind == "verify")
    assert (verify.verdict, verify.primary_source_found) == ("PASS", False)


def test_arguments_beside_a_wrappers_id_are_kept():
    block = {"type": "toolCall", "id": "c", "name": "tool_call", "arguments": {"id": "verify", "status": "PASS"}}
    entry = {"type": "message", "id": "e", "message": {"role": "assistant", "content": [block]}}
    (call,) = steps(decode("openclaw", {"log.jsonl": jsonl(entry)}).only)
    assert (call.tool, call.input) == ("verify", {"status": "PASS"})
