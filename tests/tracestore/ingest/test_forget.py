from pathlib import Path

import pytest
from harness import everything_in, run, write_lines
from logs import OTHER_RUN, RUN, call, claude_turn, files_holding, prompt

from tracestore.log.chain import Tip
from tracestore.log.notes import notes_stream
from tracestore.store import notes

SECRET = "zq-private-4471"


def names():
    return sorted(row["name"] for row in run("sessions", "--json").json)


def holding(store, marker=SECRET):
    store.close()
    return files_holding(Path(store.folder), marker.encode())


def test_no_byte_of_a_forgotten_session_stays_on_disk(store):
    kept = [prompt("keep me", "b"), call("x", "b")]
    run(
        "ingest",
        write_lines(
            "runs.jsonl", prompt(SECRET, "a"), prompt(SECRET + " draft", "a"), call("x", "a", output=SECRET), *kept
        ),
    )
    run("ingest", write_lines("runs.jsonl", kept[0], prompt(SECRET, "a"), kept[1], call("x", "a", output=SECRET * 900)))
    notes.note(store, store.read.resolve("a"), SECRET)
    assert sorted(holding(store)) == ["log.db", "views.db"]

    assert run("forget", "a", "--yes").status == 0

    assert holding(store) == []
    assert run("audit").status == 0
    before = everything_in(store)
    assert before["steps"][0]["summary"] == "keep me"
    assert run("rebuild", "--reread").status == 0
    assert everything_in(store) == before
    assert '"id": "x"' in run("show", "b", "--at", 2, "--raw").out


def test_a_forgotten_session_stays_away_when_its_log_grows_or_moves(store):
    records = [prompt(SECRET, "a"), prompt("keep me", "b")]
    run("ingest", write_lines("runs.jsonl", *records))
    run("forget", "a", "--yes")
    Path("runs.jsonl").unlink()
    assert (
        run("ingest", write_lines("moved.jsonl", *records, call("y", "a", output=SECRET), call("y", "b"))).status == 0
    )
    assert [(row["name"], row["steps"]) for row in run("sessions", "--json").json] == [("b", 2)]
    assert holding(store) == []


def test_steps_under_a_superseded_id_go_too(store):
    question, answer = claude_turn(RUN, 1)[0], claude_turn(OTHER_RUN, 1)[1]
    run("ingest", write_lines("run.jsonl", question))
    run("ingest", write_lines("run.jsonl", question, answer))
    run("forget", OTHER_RUN, "--yes")
    assert holding(store, "question 1") == []


def test_a_repeated_forget_falls_on_no_other_session():
    run("ingest", write_lines("runs.jsonl", prompt("q", "run-1"), prompt("q", "run-10"), prompt("q")))
    for reference in ("run-1", RUN[:8]):
        assert reference in run("forget", "--yes", reference).out
        again = run("forget", "--yes", reference)
        assert (again.status, "already forgotten" in again.out) == (0, True)
    assert names() == ["run-10"]


@pytest.mark.parametrize("prefix", ["night", "nightly-r", RUN[:7]])
def test_any_other_prefix_needs_the_question(prefix):
    run("ingest", write_lines("runs.jsonl", prompt("q", "nightly-run"), prompt("q")))
    assert run("forget", "--yes", prefix).status == 2
    assert run("forget", "--dry-run", prefix).out.endswith("Would forget 1 session.\n")
    assert len(names()) == 2
    assert run("forget", prefix, stdin=b"y\n").status == 0
    assert len(names()) == 1


def test_a_notes_stream_is_erased_whatever_its_topics(store):
    run("ingest", write_lines("run.jsonl", prompt("q")))
    store.log.append([Tip(notes_stream(RUN)).seal("later.topic.v1", {"said": SECRET})])
    run("forget", RUN, "--yes")
    assert holding(store) == []


def test_before_goes_by_the_last_step_and_takes_subagents_along():
    write_lines(
        "runs.jsonl",
        prompt("q", "old", time="2026-01-01T00:00:00Z"),
        {"session": "helper", "kind": "session", "parent": "old"},
        prompt("q", "helper"),
        prompt("q", "long", time="2026-01-01T00:00:00Z"),
        call("x", "long", time="2026-03-01T00:00:00Z"),
        prompt("q", "undated"),
    )
    run("ingest", "runs.jsonl")
    assert run("forget", "--before", "2026-02-01", "--yes").out.endswith("Forgot 2 sessions.\n")
    assert names() == ["long", "undated"]


@pytest.mark.parametrize(("typed", "status", "left"), [(b"", 2, ["a"]), (b"n\n", 2, ["a"]), (b"y\n", 0, [])])
def test_it_asks_first(typed, status, left):
    run("ingest", write_lines("run.jsonl", prompt("q", "a")))
    assert run("forget", "a", stdin=typed).status == status
    assert names() == left


def test_redact_masks_before_anything_is_stored_and_stays_on(store):
    key = "sk-ant-api03-" + "Zq81xT4vLm" * 6
    run("ingest", "--redact", write_lines("run.jsonl", prompt(f"use {key}")))
    run("ingest", write_lines("run.jsonl", prompt(f"use {key}"), call("a", output=key)))
    assert run("sql", "select count(*) n from steps", "--json").json == [{"n": 2}]
    assert holding(store, key[-30:]) == []


def test_redacting_too_late_says_so():
    run("ingest", write_lines("run.jsonl", prompt("q")))
    assert "is still there" in run("ingest", "--redact", "run.jsonl").err
