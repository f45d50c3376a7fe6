"""A path that is written again: emptied while its session goes on, reused by another run, or edited."""

import json
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, everything_in, run, store_of, write_lines
from logs import RUN, call, false_pass, pending, prompt

from tracestore.admin.push import push
from tracestore.ingest.follow import Follower
from tracestore.ingest.linked import reread_everything
from tracestore.ingest.report import Options
from tracestore.ingest.run import ingest
from tracestore.store import Store

LINE_LOGS = [log for folder in sorted((FIXTURES / "formats").iterdir()) for log in sorted(folder.rglob("*.jsonl"))[:1]]
WITH_HEADER = FIXTURES / "formats/codex/ferry/rollout-parent.jsonl"


def answer(text, session=RUN, **more):
    return {"session": session, "kind": "answer", "text": text, **more}


def take(store, *records):
    report = ingest(store, [write_lines("run.jsonl", *records)])
    assert report.failures == []
    return report


def told(store):
    store.refresh()
    return sorted([step.text or step.tool for step in session.steps] for session in store.read.sessions())


def outline(store):
    store.refresh()
    return sorted(
        (s.name, [(step.kind, step.outcome, step.summary) for step in s.steps]) for s in store.read.sessions(False)
    )


def assert_it_rereads_and_pushes_the_same(store):
    before, end = everything_in(store), store.log.end()
    reread_everything(store)
    assert (everything_in(store), store.log.end()) == (before, end)
    with Store.temporary() as team:
        push(store, team)
        assert everything_in(team) == before


@pytest.mark.parametrize("session", [RUN, "news"])
def test_a_session_goes_on_in_a_log_that_was_emptied(store, session):
    described = {"session": session, "kind": "session", "title": "週報", "tags": {"arm": "a"}}
    take(store, described, prompt("monday", session, id="1"), false_pass(session), pending("x", session))
    take(store, call("x", session), prompt("tuesday", session, id="4"))
    take(store, answer("sent", session, id="5"))
    take(store, answer("sent", session, id="5"), prompt("wednesday", session, id="6"))
    assert told(store) == [["monday", "verify", "done", "tuesday", "sent", "wednesday"]]
    assert store.read.table("select title, tags from sessions")[1] == [("週報", '{"arm":"a"}')]
    assert "pass-without-primary-source" in [finding.rule for finding in store.read.findings()]
    assert_it_rereads_and_pushes_the_same(store)


@pytest.mark.parametrize("log", LINE_LOGS, ids=lambda log: log.relative_to(FIXTURES).parts[1])
def test_no_format_loses_a_step_when_its_log_is_emptied_half_way(store, log):
    lines, path = log.read_bytes().splitlines(keepends=True), Path(log.name)
    for part in (lines[: len(lines) // 2], lines[len(lines) // 2 :]):
        path.write_bytes(b"".join(part))
        ingest(store, [path])
    path.write_bytes(b"".join(lines))
    with store_of(path) as whole:
        wanted = [step for _, steps in outline(whole) for step in steps]
    assert sorted(map(str, (step for _, steps in outline(store) for step in steps))) == sorted(map(str, wanted))


def test_logrotate_copies_and_empties_a_log_whose_header_names_the_session(store):
    lines, path = WITH_HEADER.read_bytes().splitlines(keepends=True), Path("logs/agent.jsonl")
    path.parent.mkdir()
    for number, part in enumerate((lines[:4], lines[4:8], lines[8:])):
        if number:
            shutil.copy(path, f"{path}.{number}")
        path.write_bytes(b"".join(part))
        ingest(store, ["logs"])
    with store_of(WITH_HEADER) as whole:
        assert outline(store) == outline(whole)
    assert_it_rereads_and_pushes_the_same(store)


def test_the_rest_of_an_emptied_log_does_not_bring_back_a_forgotten_session(store):
    lines = WITH_HEADER.read_bytes().splitlines(keepends=True)
    for part in (lines[:4], lines[4:]):
        Path("agent.jsonl").write_bytes(b"".join(part))
        ingest(store, ["agent.jsonl"])
    run("forget", "--yes", *store.read.session_ids())
    assert ingest(store, ["agent.jsonl"]).failures == []
    assert (outline(store), list(store.read.evidence())) == ([], [])


RERUNS = {
    "no ids or times": lambda n: [prompt("go", "job"), call("x", "job"), answer(f"run {n}", "job")],
    "another prompt": lambda n: [prompt(f"go {n}", "job"), answer(f"run {n}", "job")],
    "numbered steps": lambda n: [prompt("go", "job", id="1"), answer(f"run {n}", "job", id="2")],
    "other times": lambda n: [
        prompt("go", "job", time=f"2026-01-0{n}T09:00:00Z"),
        answer("same", "job", time=f"2026-01-0{n}T09:00:01Z"),
    ],
    "a fixed UUID": lambda n: [prompt("go", id="1", time=f"2026-01-0{n}T09:00:00Z"), answer(f"run {n}", id="2")],
    "rows": lambda n: [{"id": "a", "verify": "PASS", "primary_source_found": True, "title": f"story {n}"}],
}


@pytest.mark.parametrize("log", RERUNS)
def test_each_run_over_one_path_stays_a_session_of_its_own(store, log):
    wanted = []
    for number in (1, 2, 3):
        take(store, *RERUNS[log](number))
        with store_of("run.jsonl") as alone:
            wanted += told(alone)
    assert told(store) == sorted(wanted)
    assert_it_rereads_and_pushes_the_same(store)


def test_each_run_keeps_the_tags_that_it_was_ingested_with(store):
    for number in (1, 2, 3):
        run("ingest", "--tag", f"try={number}", write_lines("run.jsonl", *RERUNS["another prompt"](number)))
    assert {session.title: session.tags["try"] for session in store.read.sessions()} == {f"go {n}": n for n in "123"}
    assert_it_rereads_and_pushes_the_same(store)


def test_a_rerun_takes_its_subagent_along(store):
    for number in (1, 2):
        helper = {"session": "helper", "kind": "session", "parent": "job"}, call("y", "helper")
        take(store, prompt("go", "job"), *helper, answer(f"run {number}", "job"))
    assert [len(session.subagents) for session in store.read.sessions()] == [1, 1]


def test_a_follower_sees_a_rerun_that_begins_like_the_first_run(tmp_path):
    first = prompt("go", "job"), call("x", "job"), answer("one", "job")
    with Store(tmp_path / "store", following=True) as store:
        follower = Follower(store, ["run.jsonl"], Options())
        for records in (
            first,
            (first[0], pending("x", "job")),
            (first[0], pending("x", "job"), first[1], answer("two", "job")),
        ):
            write_lines("run.jsonl", *records)
            follower.read()
            while follower.warm():
                pass
        assert sorted(steps[-1] for steps in told(store)) == ["one", "two"]


def test_a_corrected_or_inserted_row_is_an_edit(store):
    def row(title, verdict="PASS"):
        return {"verify": verdict, "primary_source_found": True, "title": title}

    take(store, row("a"), row("b"), row("c"))
    assert "it was edited" in take(store, row("a"), row("b", "REJECT"), row("c")).warnings[0]
    assert take(store, row("new"), row("a"), row("b", "REJECT"), row("c")).warnings == []
    assert store.read.table("select title from sessions order by id")[1] == [("new",), ("a",), ("b",), ("c",)]


@pytest.mark.parametrize("log", [name for name in RERUNS if "UUID" not in name and name != "no ids or times"])
def test_another_run_where_one_was_forgotten_is_stored(store, log):
    take(store, *RERUNS[log](1))
    run("forget", "--yes", *store.read.session_ids())
    take(store, *RERUNS[log](2))
    with store_of("run.jsonl") as alone:
        assert told(store) == told(alone)


def test_a_forgotten_session_in_a_document_that_is_saved_again_stays_away_and_is_mentioned(store):
    def save(*ids):
        Path("r.json").write_text(json.dumps({"results": [{"id": id, "verify": "PASS"} for id in ids]}))
        return run("ingest", "r.json")

    save("a", "b")
    run("forget", "a", "--yes")
    assert "left out 1 session" in save("c", "a", "b").err
    assert sorted(name for name, _ in outline(store)) == ["b", "c"]


@pytest.mark.parametrize("keeps_its_header", [True, False])
def test_a_session_with_no_uuid_goes_on_beside_its_rotated_copies(store, keeps_its_header):
    for number, day in enumerate(("monday", "tuesday", "wednesday")):
        if number:
            shutil.copy("logs/run.jsonl", f"logs/run.jsonl.{number}")
        steps = [prompt(day, "news", id=f"p{number}"), answer("sent", "news", id=f"a{number}")]
        mark = {"tracestore": 1} if keeps_its_header or not number else {}
        write_lines("logs/run.jsonl", *(mark | step | {"time": f"2026-09-0{number + 1}T09:00:00Z"} for step in steps))
        assert ingest(store, ["logs"]).failures == []
    assert told(store) == [["monday", "sent", "tuesday", "sent", "wednesday", "sent"]]
    assert_it_rereads_and_pushes_the_same(store)


def test_a_run_that_was_put_aside_under_another_name_does_not_go_on(store):
    take(store, call("x", "news"))
    Path("run.jsonl").rename("baseline.jsonl")
    ingest(store, ["baseline.jsonl"])
    take(store, call("y", "news") | {"tool": "other"})
    assert len(told(store)) == 2


def test_another_run_beside_a_rotated_copy_is_another_session(store):
    for day in ("monday", "tuesday"):
        write_lines("logs/run.jsonl", prompt(day, "news", id="1"), answer(day, "news", id="2"))
        ingest(store, ["logs"])
        shutil.copy("logs/run.jsonl", "logs/run.jsonl.1")
    assert told(store) == [["monday", "monday"], ["tuesday", "tuesday"]]


def test_an_openclaw_log_that_is_emptied_between_turns_stays_one_session(store):
    time = "2026-09-01T09:00:00Z"
    said = [
        {"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": time}
        | {"message": {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": text}]}}
        for n, text in enumerate("abcd")
    ]
    take(store, {"type": "session", "version": 3, "id": RUN, "timestamp": time}, *said[:2])
    take(store, *said[2:])
    assert told(store) == [list("abcd")]
    assert_it_rereads_and_pushes_the_same(store)


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("abcd", "bcd", "bcd"),
        ("abcdefg", "adefg", "adefg"),
        ("abbb", "bbb", "bbb"),
        ("abcd", "abc", "abcd"),
        ("aaa", "a", "aaa"),
    ],
)
def test_deleting_a_row_with_no_id_doubles_no_other(store, before, after, kept):
    for titles in (before, after):
        Path("items.csv").write_text("verify,title\n" + "".join(f"PASS,{title}\n" for title in titles))
        ingest(store, ["items.csv"])
    assert sorted(title for (title,) in store.read.table("select title from sessions")[1]) == list(kept)
    assert_it_rereads_and_pushes_the_same(store)
