"""SIGKILL at seeded random moments. `make durability` kills 200 times."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import TRACESTORE, everything_in, write_lines
from logs import call, claude_turn, false_pass

from tracestore.admin.audit import audit
from tracestore.ingest.run import ingest
from tracestore.store import Store

KILLS = range(100 if os.environ.get("LONG_TESTS") else 3)
RECORDING = """
import itertools, tracestore
with tracestore.Recorder("killed") as run:
    for number in itertools.count():
        run.search(f"query {number}")
        print(number, flush=True)
"""


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    """Enough for workers to be forked, with a session that takes several transactions, and forks among the rest."""
    logs = tmp_path_factory.mktemp("logs")
    write_lines(logs / "long.jsonl", *(call(f"c{number}", "long") for number in range(4500)), false_pass("long"))
    for number in range(3):
        write_lines(logs / f"wide-{number}.jsonl", call("a", "wide", output="x " * 2_200_000), false_pass("wide"))
    for number in range(60):
        session = f"5b1d2c3e-0000-4000-8000-{number:012}"
        write_lines(logs / f"short-{number}.jsonl", *claude_turn(session, number // 2), *claude_turn(session, 59))
    with Store(tmp_path_factory.mktemp("clean")) as clean:
        started = time.monotonic()
        ingest(clean, [logs])
        return logs, time.monotonic() - started, everything_in(clean)


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("it never happened")


def is_gone(group):
    """Whether no process of the group still runs. An orphan may stay a zombie in a container."""
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout.splitlines()
    return not any(line.split()[0] == str(group) and "Z" not in line for line in listed)


def interrupted_ingest(logs, delay, interrupt):
    process = subprocess.Popen(
        [TRACESTORE, "ingest", logs],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    wait_for(Path(os.environ["TRACESTORE_STORE"], "log.db").exists)
    time.sleep(delay)
    interrupt(process)
    said = process.communicate()[1]
    wait_for(lambda: is_gone(process.pid))
    return process.returncode, said


def assert_whole_and_can_finish(logs, expected):
    with Store() as store:
        assert audit(store.log).damage == []
        assert ingest(store, [logs]).failures == []
        assert everything_in(store) == expected
        assert audit(store.log).damage == []


@pytest.mark.parametrize("seed", KILLS)
def test_a_killed_ingest_is_finished_by_the_next(workload, seed):
    logs, seconds, expected = workload
    interrupted_ingest(logs, random.Random(seed).uniform(0, seconds), subprocess.Popen.kill)
    assert_whole_and_can_finish(logs, expected)


def test_ctrl_c_says_so_and_leaves_a_whole_store(workload):
    logs, _, expected = workload
    status, said = interrupted_ingest(logs, 0.05, lambda process: os.killpg(process.pid, signal.SIGINT))
    assert (status, said.splitlines()[-2]) == (130, "error: interrupted; what was stored so far is whole")
    assert "Traceback" not in said
    assert_whole_and_can_finish(logs, expected)


@pytest.mark.parametrize("seed", KILLS)
def test_a_killed_recorder_loses_no_acknowledged_step(seed):
    process = subprocess.Popen([sys.executable, "-c", RECORDING], stdout=subprocess.PIPE)
    first = process.stdout.readline()
    time.sleep(random.Random(seed).uniform(0, 0.1))
    process.kill()
    acknowledged = (first + process.stdout.read()).count(b"\n")
    process.communicate()
    with Store() as store:
        assert audit(store.log).damage == []
        (session,) = store.read.sessions()
    assert 0 < acknowledged <= len(session.steps) <= acknowledged + 1
    assert [step.input["query"] for step in session.steps] == [f"query {n}" for n in range(len(session.steps))]
    assert session.status.startswith("interrupted")
