"""Runs a command that goes on until it is stopped."""

import subprocess
import threading
from contextlib import contextmanager

from harness import TRACESTORE


@contextmanager
def running(*arguments):
    """It is killed after a minute, so that a test which waits for a line that never comes fails."""
    command = [TRACESTORE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        deadline = threading.Timer(60, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def read_until(stream, text):
    """All the lines up to the first that holds `text`."""
    lines = ""
    for line in stream:
        lines += line
        if text in line:
            return lines
    raise AssertionError(f"{text!r} was never printed, only:\n{lines}")
