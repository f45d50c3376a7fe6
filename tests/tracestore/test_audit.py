import sqlite3
from contextlib import closing

import pytest
from harness import run, write_lines
from logs import OTHER_RUN, RUN, calls

from tracestore.log.chain import erased_state


@pytest.fixture
def tamper(store):
    run("ingest", write_lines("run.jsonl", *calls(3)))
    run("ingest", write_lines("other.jsonl", *calls(2, OTHER_RUN)))

    def execute(statement, *parameters):
        with closing(sqlite3.connect(store.log.path)) as database, database:
            assert database.execute(statement, parameters).rowcount > 0

    return execute


def events_of(store, topic):
    return [(position, event) for position, event in store.log.scan() if event.topic == topic]


def test_any_changed_byte_of_an_event_is_named(store, tamper):
    position, event = events_of(store, "step.recorded.v1")[1]
    for at in range(0, len(event.state), 8):
        changed = bytearray(event.state)
        changed[at] ^= 1
        tamper("update stored_events set state = ? where rowid = ?", bytes(changed), position)
        ran = run("audit", "--json")
        assert ran.status == 1
        assert [(damage["sessions"], damage["event"]) for damage in ran.json["damage"]] == [([RUN], event.version)]


@pytest.mark.parametrize(
    ("topic", "which"), [("step.recorded.v1", 1), ("step.recorded.v1", 2), ("evidence.captured.v1", 0)]
)
def test_a_removed_event_is_named_even_at_the_end_of_its_stream(store, tamper, topic, which):
    position, event = events_of(store, topic)[which]
    tamper("delete from stored_events where rowid = ?", position)
    ran = run("audit")
    assert ran.status == 1
    assert f"session {RUN}" in ran.out
    assert f"event {event.version} of stream {event.stream}: it was removed" in ran.out


def test_erasing_a_payload_without_forget_is_damage(store, tamper):
    position, event = events_of(store, "step.recorded.v1")[0]
    tamper("update stored_events set state = ? where rowid = ?", erased_state(event), position)
    assert "not by `forget`" in run("audit").out


def test_only_the_digest_shows_a_cut_off_end(store, tamper):
    digest = run("audit", "--json").json["digest"]
    tamper("delete from stored_events where rowid >= ?", events_of(store, "source.described.v1")[1][0])
    assert run("audit").status == 0
    assert run("audit", "--expect", digest).status == 1
    run("ingest", write_lines("longer.jsonl", *calls(9, "another")))
    assert "are not those that the digest covers" in run("audit", "--expect", digest).out


def test_a_digest_still_holds_after_the_log_has_grown(tamper):
    digest = run("audit", "--json").json["digest"]
    run("ingest", write_lines("more.jsonl", *calls(2, "another")))
    assert run("audit", "--expect", digest).status == 0
    assert run("audit", "--expect", "abc").status == 2


def test_a_file_that_is_no_database_is_damage(store, tamper):
    store.close()
    with open(store.log.path, "r+b") as file:
        file.write(b"garbage" * 100)
    assert run("audit").status == 1
    assert run("sessions").status == 2


def test_a_missing_store_is_not_whole():
    assert run("audit").status == 2
