"""Many writers, a full disk, a read-only store and damaged views."""

import ctypes
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import DEMO, TRACESTORE, everything_in, run, write_lines
from logs import OTHER_RUN, call, calls, keys

from tracestore.admin.audit import audit
from tracestore.ingest.run import ingest
from tracestore.store import Store

WRITER = """
import sys, tracestore
from tracestore.cli.main import run
with tracestore.Recorder(f"live-{sys.argv[1]}") as recorder:
    for number in range(25):
        recorder.search(str(number))
sys.exit(run(["ingest", "common.jsonl", f"own-{sys.argv[1]}.jsonl"]))
"""


def command(*arguments, limit):
    done = subprocess.run([TRACESTORE, *map(str, arguments)], capture_output=True, text=True, preexec_fn=limit)
    assert "Traceback" not in done.stderr
    return done


def sessions_under(limit):
    done = command("sql", "select count(*) n from sessions", "--json", limit=limit)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]["n"]


def test_eight_writers_and_a_reader_lose_and_double_nothing():
    write_lines("common.jsonl", *calls(40, "common"))
    for number in range(8):
        write_lines(f"own-{number}.jsonl", *calls(40, f"own-{number}"))
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(number)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for number in range(8)
    ]
    with Store() as reader:
        totals = []
        while any(writer.poll() is None for writer in writers):
            reader.refresh()
            totals.append(reader.read.table("select count(*) from steps")[1][0][0])
        assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 8
        assert totals == sorted(totals)
        assert len(everything_in(reader)["steps"]) == 9 * 40 + 8 * 25
        assert audit(reader.log).damage == []


@pytest.mark.parametrize("room", [0, 200_000])
def test_a_full_disk_is_named_and_reading_goes_on(room):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    run("ingest", DEMO)
    noise = random.Random(1).randbytes(400_000).hex()
    done = command("ingest", write_lines("big.jsonl", call("a", output=noise)), limit=full_disk)
    assert done.returncode == 2
    assert "the disk may be full" in done.stderr
    assert sessions_under(full_disk) == 5
    assert command("audit", limit=full_disk).returncode == 0
    assert run("ingest", "big.jsonl").status == 0


def without_override():
    """Root obeys file permissions once it has dropped CAP_DAC_OVERRIDE from its bounding set."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0


@pytest.mark.parametrize("views", ["current", "deleted"])
def test_a_read_only_store_can_be_read_and_says_why_it_cannot_be_written(views):
    run("ingest", DEMO)
    folder = Path(os.environ["TRACESTORE_STORE"])
    if views == "deleted":
        (folder / "views.db").unlink()
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o500)
    try:
        assert sessions_under(without_override) == 5
        assert command("check", limit=without_override).returncode == 1
        done = command("ingest", write_lines("new.jsonl", call("a")), limit=without_override)
    finally:
        folder.chmod(0o700)
    assert done.returncode == 2
    assert "read-only" in done.stderr


def damage_views(store, damage):
    path = Path(store.views.path)
    ((page,),) = store.views.rows("select rootpage from sqlite_master where name = 'step_rows'")
    ((size,),) = store.views.rows("pragma page_size")
    store.close()
    data = path.read_bytes()
    if damage == "table":
        with closing(sqlite3.connect(path)) as database:
            database.execute("drop table step_rows")
    else:
        hole = data[: (page - 1) * size] + b"\xff" * size + data[page * size :]
        path.write_bytes({"garbage": b"junk" * 999, "cut": data[:20_000], "page": hole, "empty": b""}[damage])


@pytest.mark.parametrize("damage", ["garbage", "cut", "page", "table", "empty"])
def test_damaged_views_rebuild_themselves(store, damage):
    ingest(store, [DEMO])
    before = everything_in(store)
    damage_views(store, damage)
    assert run("sql", "select * from steps order by session, n", "--json").json == before["steps"]


def test_an_ingest_remakes_damaged_views(store):
    ingest(store, [write_lines("first.jsonl", *calls(2))])
    damage_views(store, "page")
    assert run("ingest", write_lines("later.jsonl", *calls(3, OTHER_RUN))).status == 0
    with closing(sqlite3.connect(store.views.path)) as database:
        assert database.execute("select count(*) from step_rows").fetchall() == [(5,)]


def test_views_that_are_ahead_of_a_restored_log_are_remade(store):
    ingest(store, [write_lines("first.jsonl", *calls(2))])
    run("backup", "backup")
    ingest(store, [write_lines("lost.jsonl", *calls(5, "lost"))])
    store.close()
    # The backup grows past the views' position, so that only the event's hash tells the two logs apart.
    run("ingest", write_lines("later.jsonl", *calls(17, OTHER_RUN)), "--store", "backup")
    shutil.copyfile("backup/log.db", store.log.path)
    assert len(keys(store, OTHER_RUN)) == 17
    assert store.read.table("select count(*) from sessions")[1] == [(2,)]


def test_a_backup_taken_while_a_writer_runs_is_whole():
    script = "import tracestore\nrun = tracestore.Recorder()\nprint(flush=True)\nwhile True: run.search('q')"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            statuses = [run("backup", f"copy-{number}").status for number in range(3)]
        finally:
            writer.kill()
    assert statuses + [run("audit", "--store", f"copy-{number}").status for number in range(3)] == [0] * 6
