import subprocess
import threading

import pytest
from harness import TRACESTORE, run, write_lines
from logs import call, calls
from postgres import PASSWORD

from tracestore.admin.audit import audit
from tracestore.ingest.run import ingest
from tracestore.store import Store


def test_eight_writers_lose_and_double_nothing(postgres, tmp_path):
    url = postgres.new_database()
    write_lines("common.jsonl", *calls(50, "common"))
    for writer in range(8):
        write_lines(f"own-{writer}.jsonl", *calls(50, f"run-{writer}"))
    writers = [
        subprocess.Popen(
            [
                "env",
                f"HOME={tmp_path / str(writer)}",
                TRACESTORE,
                "ingest",
                f"own-{writer}.jsonl",
                "common.jsonl",
                "--store",
                url,
            ],
            stdout=subprocess.DEVNULL,
        )
        for writer in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    with Store(url) as reader:
        assert reader.read.table("select count(*), sum(steps) from sessions")[1] == [(9, 450)]
        assert audit(reader.log).damage == []


def test_a_writer_and_a_reader_outlast_a_server_restart(postgres):
    url = postgres.new_database()
    with Store(url) as store:
        ingest(store, [write_lines("run.jsonl", call("a"))])
        postgres.control("stop")
        starter = threading.Timer(0.5, postgres.control, ["start"])
        starter.start()
        assert ingest(store, [write_lines("run.jsonl", call("a"), call("b"))]).failures == []
        starter.join()
        assert store.read.table("select key from steps order by n")[1] == [("a",), ("b",)]
        assert audit(store.log).damage == []


@pytest.mark.parametrize(
    ("database", "password"),
    [
        ("postgres", "wrong-Zq81"),
        ("no_such_database", PASSWORD),
        ("postgres", "wrong%zzZq81"),
        ("postgres?nope=1", PASSWORD),
    ],
)
def test_no_message_shows_the_password(postgres, database, password):
    ran = run("sessions", "--store", postgres.url(database, password))
    assert ran.status == 2
    assert f"127.0.0.1:{postgres.port}" in ran.err
    assert password not in ran.out + ran.err


def connected(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


def with_role(url, *statements):
    """The URL of a new role that may use the table, and does not own it."""
    role = "member_" + url[-8:]
    with connected(url) as owner:
        owner.execute(f"create role {role} login password '{PASSWORD}'")
        for statement in (
            "grant all on all tables in schema public to {}",
            "grant all on all sequences in schema public to {}",
            *statements,
        ):
            owner.execute(statement.format(role))
    return url.replace("tester", role)


def files_hold(url, marker):
    query = """select bool_or(position(%s in pg_read_binary_file(pg_relation_filepath(oid))) > 0) from pg_class
        where oid = 'tracestore_events'::regclass"""
    with connected(url) as owner:
        owner.execute("checkpoint")
        return owner.execute(query, [marker]).fetchone()[0]


@pytest.fixture
def two_runs(postgres):
    url = postgres.new_database()
    titled = {"session": "a", "kind": "session", "title": "zq-private"}
    run("ingest", write_lines("run.jsonl", titled, call("x", "a"), call("x", "b")), "--store", url)
    return url


def test_forget_says_so_when_the_role_cannot_remove_the_old_pages(two_runs):
    ran = run("forget", "a", "--yes", "--store", with_role(two_runs))
    assert (ran.status, "only its owner" in ran.err, files_hold(two_runs, b"zq-private")) == (2, True, True)
    assert run("forget", "a", "--yes", "--store", two_runs).status == 0
    assert not files_hold(two_runs, b"zq-private")


def test_forget_says_so_when_an_older_snapshot_keeps_the_old_pages(two_runs, monkeypatch):
    monkeypatch.setattr("tracestore.log.postgres.SNAPSHOT_SECONDS", 0)
    with connected(two_runs) as idle:
        idle.execute("analyze tracestore_events")
        idle.execute("begin isolation level repeatable read; select 1")
        ran = run("forget", "a", "--yes", "--store", two_runs)
        assert (ran.status, "still on disk" in ran.err, files_hold(two_runs, b"zq-private")) == (2, True, True)
        idle.execute("commit")
        assert (
            idle.execute("select from pg_stats where tablename = 'tracestore_events' and attname = 'state'").rowcount
            == 0
        )
    assert run("forget", "a", "--yes", "--store", two_runs).status == 0
    assert not files_hold(two_runs, b"zq-private")


def test_a_role_with_a_schema_of_its_own_writes_where_it_reads(two_runs):
    url = with_role(two_runs, "create schema authorization {}")
    assert run("ingest", write_lines("more.jsonl", call("x", "c")), "--store", url).status == 0
    assert len(run("sessions", "--json", "--store", two_runs).json) == 3


def test_a_table_that_was_restored_without_its_type_can_be_written(two_runs):
    with connected(two_runs) as owner:
        owner.execute("drop type stored_event_text cascade")
    assert run("ingest", write_lines("more.jsonl", call("x", "c")), "--store", two_runs).status == 0


def test_a_schema_whose_name_needs_quotes_is_refused_by_name(postgres):
    url = postgres.new_database()
    with connected(url) as owner:
        owner.execute('create schema "Agents"')
    ran = run("sessions", "--store", url + "?options=-csearch_path%3D%22Agents%22")
    assert (ran.status, "`Agents` needs quotes" in ran.err) == (2, True)


def test_a_database_with_no_encoding_holds_japanese(postgres):
    with connected(postgres.url()) as owner:
        owner.execute("create database plain encoding 'SQL_ASCII' locale 'C' template template0")
    run("ingest", write_lines("run.jsonl", call("x", "速報")), "--store", postgres.url("plain"))
    assert [row["name"] for row in run("sessions", "--json", "--store", postgres.url("plain")).json] == ["速報"]
