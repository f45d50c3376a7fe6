"""Reading logs from Python, with no store to manage."""

from __future__ import annotations

import os
import warnings
from pathlib import Path

from tracestore.errors import TracestoreError
from tracestore.ingest.files.listing import Candidate
from tracestore.ingest.report import Report
from tracestore.ingest.run import ingest
from tracestore.model import Finding, Session
from tracestore.objects.runs import as_log, is_whole_run
from tracestore.rules.engine import RuleSet
from tracestore.settings import load_settings
from tracestore.store import Store
from tracestore.util.scratch import scratch_folder

_PATH = (str, os.PathLike)
_WHAT_TO_PASS = "pass the run's messages or its framework's result; docs/frameworks.md has the lines for each"


def load(*paths: object) -> list[Session]:
    """The sessions in these logs, folders or runs, oldest first. Subagents are under their parents' `subagents`.

    A run in memory is a list of messages, or a framework's result. Raises TracestoreError if one cannot be read.
    Bad lines are reported through `warnings`.
    """
    with Store.temporary(load_settings()) as store, scratch_folder() as folder:
        runs = [run for given in paths for run in _separate(given)]
        sources = [run if isinstance(run, _PATH) else _saved(run, folder, number) for number, run in enumerate(runs, 1)]
        report = ingest(store, sources)
        for failure in report.failures:
            if any(isinstance(source, Candidate) and source.path == failure.path for source in sources):
                raise TracestoreError(f"{failure.path}: {failure.message}", _WHAT_TO_PASS)
        require_read(report)
        return list(store.read.sessions())


def check(session: object) -> list[Finding]:
    """What the rules find in a session and its subagents, or in whatever `load` takes.

    The settings are those of the nearest tracestore.toml.
    """
    rules = RuleSet(load_settings())
    return [finding for root in sessions_of(session) for member in root.family() for finding in rules.run(member)[0]]


def sessions_of(run: object) -> list[Session]:
    """An empty run is refused, since every assertion would hold for it."""
    runs = _separate(run)
    sessions = [one for one in runs if isinstance(one, Session)]
    if len(sessions) < len(runs):
        sessions += load(*(one for one in runs if not isinstance(one, Session)))
    if not sessions:
        raise TracestoreError("the run holds no session", "check that the agent wrote its log")
    return sessions


def require_read(report: Report) -> None:
    for failure in report.failures:
        raise TracestoreError(f"{failure.path}: {failure.message}", failure.help)
    for warning in (*report.warnings, *report.guesses):
        warnings.warn(warning, stacklevel=3)


def _separate(given: object) -> list[object]:
    """A list holds either several runs or the messages of one."""
    if isinstance(given, (list, tuple)) and all(isinstance(one, _PATH) or is_whole_run(one) for one in given):
        return list(given)
    return [given]


def _saved(run: object, folder: str, number: int) -> Candidate:
    file = Path(folder, str(number))
    size = file.write_bytes(as_log(run))
    return Candidate("run" if number == 1 else f"run-{number}", str(file), size, "", named=True)
