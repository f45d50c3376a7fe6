from hashlib import sha256

import pytest
from coding_log import BEFORE, CALLS, coding_log
from harness import run, write_lines

from tracestore.replay.listing import nested


@pytest.fixture
def ferry():
    assert run("ingest", coding_log()).status == 0


def test_a_file_is_printed_exactly_or_not_at_all(ferry):
    taxed = BEFORE.replace("100", "110")
    printed = {n: run("file", "ferry", "fares.py", "--at", n) for n in (2, 3, 4, 5, 6)}
    assert [ran.out for ran in printed.values()] == [
        BEFORE,
        taxed,
        "",
        taxed + "\n",
        taxed.replace("()", "(age)") + "\n",
    ]
    assert printed[4].status == 2
    assert "between steps 3 and 6" in printed[4].err
    assert run("file", "ferry", "fare.py").status == 2


@pytest.mark.parametrize(
    "arguments",
    ["file ferry", "file ferry fares.py --log", "file ferry src/fares.py --diff 5 6", "show ferry", "show ferry --at 3",
     "show ferry --at 7", "show ferry --at 8", "replay ferry"],
)  # fmt: skip
def test_what_it_prints(ferry, arguments, snapshot):
    assert "\n".join(line for line in run(*arguments.split()).out.splitlines() if "ferry@" not in line) == snapshot


@pytest.mark.parametrize(
    "records",
    [
        [
            {"sessionId": "s", "projectHash": sha256(b"/w").hexdigest(), "startTime": "2026-09-01T09:00:00Z"},
            {"id": "m", "type": "gemini", "toolCalls": [{
                "id": "c", "name": "replace", "status": "success",
                "args": {"file_path": "/w/a.py", "old_string": "1", "new_string": "2"},
                "resultDisplay": {"originalContent": "x = 1\n", "newContent": "x = 2\n"},
            }]},
        ],
        [
            {"kind": "ActionEvent", "id": "e1", "source": "agent", "timestamp": "2026-09-01T09:00:00",
             "tool_name": "file_editor", "tool_call_id": "c",
             "action": {"command": "insert", "path": "/w/a.py", "new_str": "2"}},
            {"kind": "ObservationEvent", "id": "e2", "source": "environment", "action_id": "e1", "tool_call_id": "c",
             "observation": {"content": "Edited.", "old_content": "x = 1\n", "new_content": "x = 2\n"}},
        ],
    ],
    ids=["gemini-cli", "openhands"],
)  # fmt: skip
def test_other_agents_copies_of_a_file_are_found(records):
    ran = run("file", write_lines("log.jsonl", *records), "a.py", "--diff")
    assert ran.out.endswith("-x = 1\n+x = 2\n"), ran.err
    assert run("sessions", "log.jsonl", "--json").json[0]["project"] == ("/w" if "projectHash" in records[0] else None)


def test_replay_names_the_edits_since_the_last_green_run(ferry):
    state = run("replay", "ferry", "--break", "tests-failed", "--json").json
    assert state["files"] == [{"path": "src/fares.py", "steps": [3, 6], "deleted": False}]
    assert (state["tests"]["failing"], state["tests"]["last_green"]) == (["tests/test_fares.py::test_adult"], 2)
    assert [edit["step"] for edit in state["tests"]["edits_since_green"]] == [3, 6]
    for expression, hits in {"denied": [8], "file:src/*.py": [3, 6], "file:**/*fares.py": [3, 6, 8]}.items():
        state = run("replay", "ferry", "--break", expression, "--reverse", "--json").json
        assert (state["hits"], state["step"]) == (hits, hits[-1])


def test_spend_adds_up_whichever_way_it_is_cut(ferry):
    run("ingest", coding_log("b.jsonl", "b", calls=CALLS[:1], folder="/srv/ferry/.worktrees/b"))
    steps = run("sql", "select sum(input_tokens) tokens, sum(cost) cost from steps", "--json").json[0]
    (project,) = run("sql", "select project, sum(cost) cost from sessions group by 1", "--json").json
    spend = run("stats", "--json").json["spend"]
    assert (steps["tokens"], project["project"]) == (9000, "/srv/ferry")
    sums = [sum(group["cost"] for group in spend[f"by_{way}"]) for way in ("project", "model", "tool", "day")]
    assert [project["cost"], *sums] == pytest.approx([steps["cost"]] * 5)
    assert {group["tool"]: group["input_tokens"] for group in spend["by_tool"]}["Edit"] == 2000
    assert "placeholders" in run("stats").out
    assert [row["name"] for row in run("sessions", "--sort", "cost", "--json").json] == ["ferry", "b"]


def test_sessions_whose_prompts_begin_alike_are_told_apart():
    opening = "Carry out the plan that follows, one step at a time, and report when each of them is done: "
    logs = [
        coding_log(f"{id}.jsonl", id, opening + task, CALLS[:1]) for id, task in (("a", "add tax"), ("b", "運賃を直す"))
    ]
    titles = [line.split("  ")[0] for line in run("sessions", *logs).out.splitlines()]
    assert titles == ["title", "Carry out… 運賃を直す", "Carry out… add tax"]


def test_subagents_stand_under_their_parent():
    parents = {"leaf": "child", "other": None, "root": None, "child": "root", "orphan": "gone", "loop": "loop"}
    assert [*nested(parents)] == [("root", 0), ("child", 1), ("leaf", 2), ("other", 0), ("orphan", 0), ("loop", 0)]
