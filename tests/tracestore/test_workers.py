"""In a process of their own, since the test runner has threads and must not fork."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, signal
from tracestore.errors import StoreError, TracestoreError
from tracestore.util.workers import spread

def work(number):
    if number == 5:
        {fifth}
    return number, os.getpid(), "x" * 200_000

try:
    results = list(spread(work, range(9), 2, lambda: None))
    print([number for number, *_ in results], os.getpid() in [pid for _, pid, _ in results])
except (TracestoreError, RuntimeError) as error:
    print(type(error).__name__, error)
try:
    os.wait()
except ChildProcessError:
    print("no worker is left")
"""


@pytest.mark.parametrize(
    ("fifth", "printed"),
    [
        ("pass", "[0, 1, 2, 3, 4, 5, 6, 7, 8] False"),
        ("raise StoreError('the disk is full')", "StoreError the disk is full"),
        ("{}['key']", "RuntimeError KeyError('key')"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "TracestoreError a worker process was killed"),
    ],
)
def test_results_come_in_order_and_failures_reach_the_parent(fifth, printed):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(fifth=fifth)], capture_output=True, text=True)
    assert done.stdout.startswith(printed)
    assert (done.stdout.splitlines()[-1], done.stderr) == ("no worker is left", "")
