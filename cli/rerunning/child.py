"""Runs an agent's command behind the proxy, for `record` and `rerun`."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tracestore.adapters.live.capture import Capture
from tracestore.adapters.live.model_proxy.journal import Journal
from tracestore.adapters.model_calls import ModelCalls
from tracestore.cli.options import given_options
from tracestore.cli.output import echo, print_warning
from tracestore.cli.rerunning.director import Rerun
from tracestore.cli.rerunning.runs import Proxied, source_name
from tracestore.errors import TracestoreError

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
# After a rerun has stopped, the agent has this long to end by itself, and as long again after TERM.
_GRACE_SECONDS = 3.0


def run_agent(
    command: Sequence[str], journal: Journal, rerun: Rerun | None, port: int, upstream: str | None, out: Path | None
) -> int:
    """Returns its exit status, as a shell would give it."""
    if out:
        _require_writable(out)
    # A call must not wait the usual 5 ms each time that the journal's thread has the interpreter.
    sys.setswitchinterval(0.0005)
    proxied, status = Proxied(journal, print_warning, rerun, upstream), None
    with Capture(given_options().get("--store"), source_name(journal), ModelCalls.name, {}, print_warning) as capture:
        journal.store = capture.write
        try:
            with proxied.serving(port) as (address, variables):
                echo(
                    f"tracestore: this is session {journal.id[:8]}" + f", listening on {address}" * bool(port), err=True
                )
                status = _run(command, variables, lambda: bool(rerun and rerun.stop))
        finally:
            journal.end(status)
    # A rerun that was stopped is half a run, which must not replace a whole one.
    if out and journal.requests and not (rerun and rerun.stop):
        journal.save(out)
    return status


def _require_writable(out: Path) -> None:
    """Before the run, which may cost money."""
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise TracestoreError(f"{out} cannot be written", f"check {folder}, or choose another --out")


def _run(command: Sequence[str], variables: dict[str, str], is_stopped: Callable[[], bool]) -> int:
    try:
        child = subprocess.Popen(command, env=os.environ | variables)
    except OSError as error:
        message = f"`{command[0]}` cannot be started: {error.strerror}"
        raise TracestoreError(message, "give the program and its arguments as separate words after --") from None
    with _passing_signals(child):
        while child.poll() is None and not is_stopped():
            time.sleep(0.02)
        for end in (child.terminate, child.kill):
            try:
                child.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                end()
        status = child.wait()
    return status if status >= 0 else 128 - status


@contextmanager
def _passing_signals(child: subprocess.Popen[bytes]) -> Iterator[None]:
    def pass_on(number: int, _: object) -> None:
        with suppress(OSError):
            # The terminal sends Ctrl-C to the child too, and many agents take a second one as "quit at once".
            if number in (signal.SIGINT, signal.SIGQUIT) and os.tcgetpgrp(0) == os.getpgrp():
                return
        child.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in _PASSED_ON}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
