"""`ingest --follow`: the loop, and what it prints."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import click

from tracestore.cli.opening import print_problems
from tracestore.cli.output import echo, nearby, print_json, print_warning
from tracestore.cli.reports.check_json import finding_as_json
from tracestore.cli.reports.full import flat, masked_summary, print_findings
from tracestore.cli.reports.progress import progress_bar
from tracestore.errors import TracestoreError
from tracestore.ingest.follow import Follower
from tracestore.ingest.follow.updates import Growth, News
from tracestore.ingest.follow.watch import Watcher
from tracestore.ingest.report import Options, Report
from tracestore.model import Finding
from tracestore.secrets import mask
from tracestore.store import Store
from tracestore.util.text import counted, one_line

_SESSIONS_LISTED, _FIRST_FINDINGS_SHOWN = 8, 10


def follow_paths(store: Store, paths: Sequence[str], options: Options, as_json: bool) -> int:
    _check(paths)
    follower, watcher = Follower(store, paths, options), Watcher(paths, store.folder, print_warning)
    with _on_signal(None), suppress(KeyboardInterrupt):
        printer = _Printer(store, News(store, follower.covers), as_json)
        with progress_bar() as progress:
            report = follower.read(progress=progress)
        printer.first(report)
        store.jobs = 1  # Watching starts threads, which rules out forking.
        follower.warm()
        with _on_signal(watcher):
            echo(flat(f"Following {', '.join(map(nearby, paths))}. Ctrl-C stops."), err=True)
            for changed in watcher.changes():
                printer.later(follower.read(changed))
                follower.warm()
            printer.later(follower.read())
            follower.close()
    return 0


def _check(paths: Sequence[str]) -> None:
    for path in paths:
        if path == "-" or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
            raise TracestoreError(
                f"{path}: only files and folders can be followed", "write it to a file, and follow that"
            )
        if not os.path.exists(path):
            print_warning(f"{path} does not exist yet; waiting for it")


@contextmanager
def _on_signal(watcher: Watcher | None) -> Iterator[None]:
    """A first signal lets the watcher finish. Any other interrupts, which leaves the store whole."""

    def stop(*_: object) -> None:
        if watcher is None or watcher.stopped:
            raise KeyboardInterrupt
        watcher.stopped = True

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Printer:
    def __init__(self, store: Store, news: News, as_json: bool) -> None:
        self._store = store
        self._news = news
        self._as_json = as_json

    def first(self, report: Report) -> None:
        """What was there before following began may be a long history."""
        print_problems(self._news.problems_in(report))
        for summary in filter(None, (tagged.summary for tagged in report.tagged)):
            echo(flat(summary), err=True)
        grown, findings = self._news.in_views()
        shown = findings if self._as_json else findings[-_FIRST_FINDINGS_SHOWN:]
        self._findings(shown)
        if grown:
            _print_total(grown)
        if left_out := len(findings) - len(shown):
            echo(f"{counted(left_out, 'earlier finding')} not shown; `tracestore check` lists all.", err=True)

    def later(self, report: Report) -> None:
        if not report.results:
            return
        print_problems(self._news.problems_in(report))
        grown, findings = self._news.in_views()
        if len(grown) > _SESSIONS_LISTED:
            _print_total(grown)
        else:
            for growth in grown:
                self._steps(growth)
        self._findings(findings)

    def _steps(self, growth: Growth) -> None:
        session, first, last = growth
        numbers = f"step {last}" if first == last else f"steps {first}-{last}"
        for step in self._store.read.steps(session, last):
            name, summary = self._store.read.short_id(session), one_line(mask(masked_summary(step)), 70)
            _print_line(f"{name}  {numbers}  {step.kind}  {summary}")

    def _findings(self, findings: list[Finding]) -> None:
        if self._as_json:
            for finding in findings:
                print_json(finding_as_json(finding), one_line=True)
        elif findings:
            print_findings(self._store, findings)
        sys.stdout.flush()


def _print_total(grown: list[Growth]) -> None:
    steps = sum(growth.last - growth.first + 1 for growth in grown)
    _print_line(f"{counted(steps, 'new step')} in {counted(len(grown), 'session')}")


def _print_line(text: str) -> None:
    echo(f"{click.style(time.strftime('%H:%M:%S'), dim=True)}  {flat(text).rstrip()}", err=True)
