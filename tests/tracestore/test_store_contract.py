"""What a store promises, on SQLite and on PostgreSQL alike."""

import shutil
from pathlib import Path

import pytest
from harness import DEMO, everything_in, run, write_lines
from logs import OTHER_RUN, RUN, call, calls, claude_turn, false_pass, keys, pending, prompt, topics

from tracestore.admin.audit import audit
from tracestore.ingest.forget import forget
from tracestore.ingest.run import ingest
from tracestore.log.backend import Conflict
from tracestore.log.chain import Tip
from tracestore.store import Store, notes


@pytest.fixture
def store(either_store):
    return either_store


def take(store, path, *records):
    (result,) = ingest(store, [write_lines(path, *records)]).results
    return result.status


def sessions(store, columns="name, steps"):
    store.refresh()
    return store.read.table(f"select {columns} from sessions order by path, id")[1]


def test_ingesting_again_appends_nothing(store):
    assert take(store, "run.jsonl", *calls(3)) == "new"
    end = store.log.end()
    assert take(store, "run.jsonl", *calls(3)) == "unchanged"
    assert store.log.end() == end


def test_a_late_result_revises_its_step_alone(store):
    take(store, "run.jsonl", pending("a"), call("b"))
    end = store.log.end()
    assert take(store, "run.jsonl", pending("a"), call("b"), call("a")) == "updated"
    assert topics(store, end) == ["evidence.captured.v1", "step.revised.v1", "source.read.v1"]
    assert store.read.table("select key, outcome from steps order by n")[1] == [("a", "ok"), ("b", "ok")]


def test_two_arms_that_log_the_same_id_stay_apart(store):
    take(store, "a/run.jsonl", prompt("q", "news-01"), call("x", "news-01"))
    take(store, "b/run.jsonl", prompt("q", "news-01"), call("y", "news-01"), call("z", "news-01"))
    assert sessions(store) == [("news-01", 2), ("news-01", 3)]


def test_a_uuid_is_one_session_in_every_source(store):
    take(store, "one.jsonl", call("a"), call("b"))
    take(store, "two.jsonl", call("b"), call("c"))
    assert keys(store) == ["a", "b", "c"]


def test_a_moved_file_is_the_same_source(store):
    take(store, "here/run.jsonl", call("a", "news-01"))
    ((id,),) = sessions(store, "id")
    shutil.rmtree("here")
    assert take(store, "there/run.jsonl", call("a", "news-01"), call("b", "news-01")) == "updated"
    assert sessions(store, "id, steps, path") == [(id, 2, str(Path("there/run.jsonl").resolve()))]


def test_a_rotated_log_is_not_counted_twice(store):
    take(store, "logs/run.jsonl", call("a", "monday"))
    Path("logs/run.jsonl").rename("logs/run.jsonl.1")
    write_lines("logs/run.jsonl", call("a", "tuesday"))
    ingest(store, ["logs"])
    assert sessions(store) == [("tuesday", 1), ("monday", 1)]


def test_an_older_copy_at_another_path_withdraws_nothing(store):
    take(store, "run.jsonl", *calls(27))
    take(store, "backup/run.jsonl", *calls(8), pending("c8"))
    assert store.read.table("select count(*), min(outcome = 'ok') from steps")[1] == [(27, 1)]


@pytest.mark.parametrize(
    "shorter",
    [[call("a"), pending("b")], [call("c")], [call("a", output="edited"), pending("b")], []],
    ids=["cut tail", "cut head", "edited and cut", "emptied"],
)
def test_a_file_that_got_shorter_withdraws_nothing(store, shorter):
    take(store, "run.jsonl", call("a"), pending("b"), call("b"), call("c"))
    ingest(store, [write_lines("run.jsonl", *shorter)])
    assert store.read.table("select key, outcome from steps order by n")[1] == [("a", "ok"), ("b", "ok"), ("c", "ok")]


def test_a_step_removed_from_a_rewritten_file_is_withdrawn(store):
    take(store, "run.jsonl", call("a"), call("b"), call("c"))
    take(store, "run.jsonl", call("a"), call("c"))
    assert keys(store) == ["a", "c"]


def test_a_path_that_now_holds_another_session_keeps_the_first(store):
    take(store, "run.jsonl", call("a"))
    take(store, "run.jsonl", call("b", OTHER_RUN))
    Path("run.jsonl").unlink()
    assert run("rebuild", "--reread").status == 0
    assert (keys(store), keys(store, OTHER_RUN)) == (["a"], ["b"])
    assert '"id": "a"' in store.read.raw_record(RUN, 1)


@pytest.mark.parametrize("order", [("origin", "fork"), ("fork", "origin")])
def test_a_fork_inherits_whichever_is_ingested_first(store, order):
    # The fork's id sorts first, so that the tie-break has to look at more than ids.
    logs = {"origin": claude_turn(OTHER_RUN, 1), "fork": claude_turn(RUN, 1) + claude_turn(RUN, 2, tokens=7)}
    for name in order:
        take(store, f"{name}.jsonl", *logs[name])
    assert sessions(store, "id, steps, input_tokens") == [(RUN, 2, 7), (OTHER_RUN, 2, 100)]
    assert [step.inherited for step in store.read.session(RUN).steps] == [True, True, False, False]


def test_an_inserted_step_revises_no_other(store):
    take(store, "run.jsonl", *calls(20), false_pass())
    notes.review(store, store.read.findings()[0], "false-alarm")
    end = store.log.end()
    take(store, "run.jsonl", call("c0"), prompt("inserted"), *calls(20)[1:], false_pass())
    assert [topic for topic in topics(store, end) if topic.startswith("step")] == [
        "step.recorded.v1",
        "steps.arranged.v1",
    ]
    (finding,) = store.read.findings()
    assert (finding.step, finding.line, finding.review) == (22, 22, "false-alarm")


def test_a_file_that_changes_its_session_id_leaves_no_phantom(store):
    take(store, "run.jsonl", claude_turn(RUN, 1)[0])
    take(store, "run.jsonl", claude_turn(RUN, 1)[0], claude_turn(OTHER_RUN, 1)[1])
    assert sessions(store, "id, steps") == [(OTHER_RUN, 2)]


def test_deleting_the_views_loses_nothing(store):
    ingest(store, [DEMO])
    notes.review(store, store.read.findings()[0], "confirmed")
    notes.tag(store, store.read.resolve("sound-run"), "arm", "b")
    before = everything_in(store)
    store.close()
    Path(store.views.path).unlink()
    assert everything_in(store) == before


def test_rereading_needs_no_files_and_changes_nothing(store, tmp_path):
    ingest(store, [shutil.copytree(DEMO, tmp_path / "logs")])
    before, end = everything_in(store), store.log.end()
    shutil.rmtree(tmp_path / "logs")
    assert run("rebuild", "--reread").status == 0
    assert (everything_in(store), store.log.end()) == (before, end)


def test_rereading_applies_a_better_adapter_to_every_generation(store, monkeypatch):
    from tracestore.sdk import SessionDraft

    add = SessionDraft.add
    with monkeypatch.context() as older:
        older.setattr(SessionDraft, "add", lambda self, key, action: action if key == "b" else add(self, key, action))
        take(store, "run.jsonl", call("a"), call("b"), call("c"))
        take(store, "run.jsonl", call("a", OTHER_RUN), call("b", OTHER_RUN))
    assert keys(store) == ["a", "c"]
    run("rebuild", "--reread")
    assert (keys(store), keys(store, OTHER_RUN)) == (["a", "b", "c"], ["a", "b"])


def test_the_slower_of_two_writers_to_a_stream_gets_a_conflict_and_writes_nothing(store):
    store.log.append([Tip("s").seal("note.added.v1", {"session": "first"})])
    with pytest.raises(Conflict):
        store.log.append([Tip(stream).seal("note.added.v1", {"session": "second"}) for stream in ("t", "s")])
    assert store.log.read("t") == []


def test_forgetting_keeps_the_chains_whole_and_the_session_away(store):
    take(store, "runs.jsonl", call("a"), call("a", OTHER_RUN))
    digest = audit(store.log).digest
    forget(store, [RUN])
    take(store, "runs.jsonl", call("a"), call("a", OTHER_RUN), call("b"), call("b", OTHER_RUN))
    assert sessions(store, "id, steps") == [(OTHER_RUN, 2)]
    assert audit(store.log, digest).damage == []


def test_a_backup_is_a_store_with_the_same_events(store, tmp_path):
    ingest(store, [DEMO])
    assert run("backup", "copy").status == 0
    with Store(tmp_path / "copy") as copy:
        assert audit(copy.log) == audit(store.log)
        assert everything_in(copy) == everything_in(store)
    assert "holds no store yet" in run("backup", "copy").err


def test_pushing_copies_everything_once(store, tmp_path):
    with Store(tmp_path / "laptop") as laptop:
        ingest(laptop, [DEMO])
        take(laptop, "run.jsonl", call("a", "news-01"))
        take(laptop, "run.jsonl", call("b", "news-02"))
        notes.review(laptop, laptop.read.findings()[0], "false-alarm")
        for records in ([], [call("c", "news-02")]):
            take(laptop, "run.jsonl", call("b", "news-02"), *records)
            assert run("push", store.location, "--store", laptop.location).status == 0
            assert everything_in(store) == everything_in(laptop)
        end = store.log.end()
        assert "0 new, 0 updated" in run("push", store.location, "--store", laptop.location).out
        assert store.log.end() == end


def test_search_reads_the_log(store):
    take(store, "run.jsonl", prompt("東京の天気"), call("a", output="Rain in KYOTO"))
    assert [(hit["step"], hit["snippet"]) for hit in run("search", "kyoto", "--json").json] == [(2, "Rain in KYOTO")]


def test_moved_files_that_open_alike_are_each_known(store):
    for number in range(5):
        take(store, f"old/{number}.jsonl", prompt("same", "news-01"), *calls(number + 1, "news-01"))
    before = sorted(sessions(store, "id, steps"))
    Path("old").rename("new")
    assert ingest(store, ["new"]).counts == {"updated": 5}
    assert sorted(sessions(store, "id, steps")) == before
