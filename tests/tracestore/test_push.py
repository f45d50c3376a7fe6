"""Stores with one host name and path, as CI jobs have, pushed into one."""

import shutil

import pytest
from harness import write_lines
from logs import RUN, call, prompt

from tracestore.admin.push import push
from tracestore.ingest.forget import forget
from tracestore.ingest.report import Options
from tracestore.ingest.run import ingest
from tracestore.log.chain import Tip
from tracestore.log.compression import compress
from tracestore.log.notes import notes_stream
from tracestore.store import Store, notes


@pytest.fixture
def jobs(tmp_path):
    with Store(tmp_path / "one") as one, Store(tmp_path / "two") as two:
        yield one, two


def take(store, *records, **options):
    ingest(store, [write_lines("run.jsonl", *records)], Options(**options))


def keys(store):
    store.refresh()
    return sorted([step.key for step in session.steps] for session in store.read.sessions())


def test_each_jobs_run_stays_and_goes_on_growing_with_its_notes(store, jobs):
    for length in (1, 2):
        for name, job in zip("ab", jobs, strict=True):
            take(job, call("start", "run"), *(call(f"{name}{n}", "run") for n in range(length)))
            notes.tag(job, job.read.resolve("run"), "job", name)
            push(job, store)
    assert keys(store) == [["start", "a0", "a1"], ["start", "b0", "b1"]]
    assert {session.tags["job"]: session.steps[-1].key for session in store.read.sessions()} == {"a": "a1", "b": "b1"}
    end = store.log.end()
    assert [push(job, store).counts for job in jobs] == [{"unchanged": 1}] * 2
    assert store.log.end() == end


def test_jobs_that_began_from_one_cached_store_stay_apart(store, tmp_path):
    with Store(tmp_path / "cached") as cached:
        take(cached, call("start", "run"))
    for name in "abc":
        with Store(shutil.copytree(tmp_path / "cached", tmp_path / name)) as job:
            take(job, call("start", "run"), call(name, "run"))
            push(job, store)
    assert keys(store) == [["start", "a"], ["start", "b"], ["start", "c"]]


@pytest.mark.parametrize(("tags", "sessions"), [("aa", 1), ("ab", 2)])
def test_equal_logs_are_one_run_unless_their_tags_differ(store, jobs, tags, sessions):
    for tag, job in zip(tags, jobs, strict=True):
        take(job, call("x", "run"), tags=(("job", tag),))
        push(job, store)
    assert len(keys(store)) == sessions


@pytest.mark.parametrize("side", ["here", "there", "both"])
def test_a_source_is_still_itself_after_a_forget(store, jobs, side):
    job = jobs[0]
    records = [call("x", "a"), call("x", "b"), call("x", "c")]
    take(job, *records)
    push(job, store)
    for where, name in {"here": [(job, "a")], "there": [(store, "a")], "both": [(job, "a"), (store, "c")]}[side]:
        forget(where, [where.read.resolve(name)])
    for more in ([], [call("y", "b")], [call("y", "b"), call("z", "b")]):
        take(job, *records, *more)
        push(job, store)
    assert keys(store) == [["x"]] * {"here": 2, "there": 1, "both": 1}[side] + [["x", "y", "z"]]
    raw = b"".join(block for *_, content in store.read.evidence() for block in content.blocks())
    assert {"here": b"-none-", "there": b'"a"', "both": b'"c"'}[side] not in raw


def test_a_notes_stream_is_carried_whatever_its_topics(store, jobs):
    take(jobs[0], prompt("q"))
    event = Tip(notes_stream(RUN)).seal("later.topic.v1", {"said": "x"}, compress(b"more"))
    jobs[0].log.append([event])
    for _ in range(2):
        push(jobs[0], store)
    assert store.log.read(notes_stream(RUN)) == [event]
