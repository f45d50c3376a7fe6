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
