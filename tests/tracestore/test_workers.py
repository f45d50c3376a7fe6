"""In a process of their own, since the test runner has threads and must not fork."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, time
from tracestore.errors import StoreError, TracestoreError
from tracestore.util.workers import spread

def work(number):
    if number == 5:
        {fifth}
    if number == 6:
        {sixth}
    return number, os.getpid(), "x" * 200_000

try:
    results = list(spread(work, range(9), 2, lambda: None))
    print([number for number, *_ in results], os.getpid() in [pid for _, pid, _ in results])
except (TracestoreError, KeyError) as error:
    print(type(error).__name__, error)
try:
    os.wait()
except ChildProcessError:
    print("no worker is left")
"""


def run(fifth, sixth="pass"):
    """Returns once no process holds the output open, so a worker that lives on is a timeout."""
    script = SCRIPT.format(fifth=fifth, sixth=sixth)
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=30)


@pytest.mark.parametrize(
    ("fifth", "printed"),
    [
        ("pass", "[0, 1, 2, 3, 4, 5, 6, 7, 8] False"),
        ("raise StoreError('the disk is full')", "StoreError the disk is full"),
        ("{}['key']", "KeyError 'key'"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "TracestoreError a worker process was killed"),
    ],
)
def test_results_come_in_order_and_failures_reach_the_parent(fifth, printed):
    done = run(fifth)
    assert done.stdout.startswith(printed)
    assert (done.stdout.splitlines()[-1], done.stderr) == ("no worker is left", "")


def test_a_failure_does_not_wait_for_the_other_workers():
    assert run("raise StoreError('full')", "time.sleep(40)").stdout == "StoreError full\nno worker is left\n"


def test_workers_die_with_their_parent():
    assert run("os.kill(os.getppid(), signal.SIGKILL); time.sleep(40)").returncode == -9
