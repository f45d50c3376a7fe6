import json
import sqlite3
from contextlib import closing

import pytest
from agent_logs import calls, outline, sessions_of, write

ONE, TWO = "20260901_090000_aaaaaa", "20260901_091000_bbbbbb"
START = 1788253200
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] The table was read."
MERGED = f"[PRIOR CONTEXT — old]\n\n[END OF PRIOR CONTEXT — below]\n{SUMMARY}\n--- END OF CONTEXT SUMMARY — go on ---"
TOKENS = {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 100, "cache_write_tokens": 20}


def user(content):
    return {"role": "user", "content": content}


def says(content):
    return {"role": "assistant", "content": content}


def call(id, output, tool="web_extract", content=None):
    function = {"name": tool, "arguments": json.dumps({"urls": ["https://tides.example/table"]})}
    return [
        says(content) | {"tool_calls": [{"id": id, "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": output},
    ]


def rows(messages, at=0, apart=5, **fields):
    return [{"timestamp": START + at + n * apart, "active": 1} | fields | row for n, row in enumerate(messages)]


def session(id, messages, **fields):
    return {
        "id": id,
        "source": "cli",
        "model": "scripted",
        "started_at": START,
        **TOKENS,
        "messages": messages,
    } | fields


def database(path, *sessions, usage=()):
    tables = {
        "sessions": [{name: value for name, value in row.items() if name != "messages"} for row in sessions],
        "messages": [
            {"id": None, "session_id": row["id"], "tool_calls": None} | message
            for row in sessions
            for message in row["messages"]
        ],
        "session_model_usage": usage,
    }
    with closing(sqlite3.connect(path)) as db, db:
        for table, records in tables.items():
            if names := sorted({name for row in records for name in row} | ({"system_prompt"} if records else set())):
                keyed = [
                    f"{name} integer primary key" if (table, name) == ("messages", "id") else name for name in names
                ]
                db.execute(f"create table {table}({', '.join(keyed)})")
            for row in records:
                values = [json.dumps(value) if isinstance(value, list) else value for value in map(row.get, names)]
                db.execute(f"insert into {table} values ({', '.join('?' * len(names))})", values)
    return path


RESEARCH = [user("満潮はいつ？"), *call("call_0", "6時10分"), says("6時10分です。")]
RESEARCH_OUTLINE = [("prompt", "満潮はいつ？"), ("fetch", "6時10分"), ("answer", "6時10分です。")]


@pytest.fixture(params=["database", "export"])
def read(request, tmp_path):
    def read(*sessions):
        if request.param == "database":
            return sessions_of(database(tmp_path / "state.db", *sessions))
        return sessions_of(write(tmp_path / "export.jsonl", reversed(sessions)))

    return read


def test_tokens_include_the_cache_and_an_unknown_cost_is_not_free(read):
    (found,) = read(session(ONE, rows(RESEARCH), estimated_cost_usd=0.0, cost_status="unknown"))
    assert (outline(found), found.input_tokens, found.output_tokens, found.cost) == (RESEARCH_OUTLINE, 130, 5, None)


def test_side_tasks_count_and_the_main_loop_only_once(tmp_path):
    usage = [{"session_id": ONE, "task": task, "actual_cost_usd": 0.25, **TOKENS} for task in ("", "compression")]
    (found,) = sessions_of(database(tmp_path / "state.db", session(ONE, rows(RESEARCH)), usage=usage))
    assert (found.input_tokens, found.cost) == (260, 0.5)


def test_failure_is_in_the_result(read):
    wrapped = '<untrusted_tool_result source="x">\nBeware.\n\n{"success": false}\n</untrusted_tool_result>'
    failures = ['{"error": "no"}', '{"exit_code": 2, "error": null}\n[a hint]', wrapped]
    successes = ['{"exit_code": 0, "error": null}', '{"results": [{"error": "404"}]}', 'see {"error": "no"}']
    (found,) = read(session(ONE, rows([row for output in failures + successes for row in call("call_0", output)])))
    assert [outcome for _, outcome in calls(found)] == ["error"] * 3 + ["ok"] * 3


@pytest.mark.parametrize("merged", [False, True])
def test_compactions_copy_nothing_and_a_reused_id_is_still_a_call(tmp_path, merged):
    copies = [
        RESEARCH[0],
        *([] if merged else [user(SUMMARY)]),
        *call("call_0", "6時…", content=MERGED if merged else ""),
    ]
    messages = [
        *rows(RESEARCH[:3], active=0, compacted=1),
        *rows(copies, at=20, apart=0.001, active=0, compacted=1),
        *rows(call("call_0", "again"), at=30, active=0, compacted=1),
        *rows([RESEARCH[0], user("[CONTEXT SUMMARY]: twice"), *call("call_0", "ag…")], at=50, apart=0.001),
        *rows(RESEARCH[3:], at=60),
    ]
    (found,) = sessions_of(database(tmp_path / "state.db", session(ONE, messages)))
    compactions = [("compaction", SUMMARY), ("fetch", "again"), ("compaction", "[CONTEXT SUMMARY]: twice")]
    assert outline(found) == [*RESEARCH_OUTLINE[:2], *compactions, RESEARCH_OUTLINE[2]]
    assert not found.blind
    assert not any(step.dropped for step in found.steps)


def test_undone_messages_are_dropped(tmp_path):
    messages = rows([user("go"), says("first")], active=0, compacted=0) + rows([user("go"), says("second")], at=20)
    (found,) = sessions_of(database(tmp_path / "state.db", session(ONE, messages)))
    assert [step.dropped for step in found.steps] == [True, True, False, False]


def test_a_continuation_inherits_its_copies(read):
    parent = session(ONE, rows(RESEARCH[:3]), end_reason="compression", ended_at=START + 20)
    messages = rows([RESEARCH[0], user(SUMMARY), *RESEARCH[1:]], at=20)
    _, child = read(parent, session(TWO, messages, parent_session_id=ONE, started_at=START + 20))
    assert [step.inherited for step in child.steps] == [True, False, True, False]
    assert (child.parent, child.blind) == (None, {"searches", "fetches"})


def test_a_branch_inherits_only_what_came_before_it(read):
    branch = session(TWO, rows([*RESEARCH, RESEARCH[0]], at=60), parent_session_id=ONE, started_at=START + 60)
    _, child = read(session(ONE, rows(RESEARCH)), branch | {"model_config": json.dumps({"_branched_from": ONE})})
    assert (child.parent, [step.inherited for step in child.steps]) == (None, [True, True, True, False])


def test_a_subagent_of_a_session_that_was_later_compacted(read):
    parent = session(ONE, rows(RESEARCH), end_reason="compression", ended_at=START + 90)
    _, child = read(parent, session(TWO, rows(RESEARCH), parent_session_id=ONE, started_at=START + 10))
    assert (child.parent, any(step.inherited for step in child.steps)) == (ONE, False)


def test_parts_and_injected_messages(read):
    parts = [{"type": "text", "text": "Which port?"}, {"type": "image_url", "image_url": {"url": "data:,AAAA"}}]
    (found,) = read(session(ONE, rows([user("\0json:" + json.dumps(parts)), user("[System: carry on]")])))
    assert outline(found) == [("prompt", "Which port?\n[image]"), ("context", "[System: carry on]")]


def test_the_database_wins_over_its_copies(tmp_path):
    snapshot = {"session_id": ONE, "platform": "cli", "session_start": "2026-09-01T18:00:00", "messages": [user("old")]}
    write(tmp_path / f"sessions/session_{ONE}.json", [snapshot])
    write(tmp_path / f"sessions/{ONE}.jsonl", [{"role": "session_meta"}, user("older")])
    write(tmp_path / "export.jsonl", [session(ONE, rows(RESEARCH[:1]))])
    database(tmp_path / "state.db", session(ONE, rows(RESEARCH)))
    (found,) = sessions_of(tmp_path)
    assert (outline(found), found.output_tokens) == (RESEARCH_OUTLINE, 5)


def test_a_gateway_transcript_goes_by_its_name(tmp_path):
    (found,) = sessions_of(write(tmp_path / f"{ONE}.jsonl", [{"role": "session_meta"}, *RESEARCH]))
    assert (found.id, outline(found), found.input_tokens) == (ONE, RESEARCH_OUTLINE, None)


def test_a_session_exported_twice_counts_once(tmp_path):
    path = write(tmp_path / "export.jsonl", [session(ONE, rows(RESEARCH[:2])), session(ONE, rows(RESEARCH))])
    (found,) = sessions_of(path)
    assert (outline(found), found.output_tokens) == (RESEARCH_OUTLINE, 5)
