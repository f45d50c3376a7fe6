"""Reading logs from Python, with no store to manage."""

from __future__ import annotations

import os

from tracestore.errors import TracestoreError
from tracestore.ingest.report import Report
from tracestore.ingest.run import ingest
from tracestore.model import Finding, Session
from tracestore.rules.engine import RuleSet
from tracestore.settings import load_settings
from tracestore.store import Store


def load(*paths: str | os.PathLike[str]) -> list[Session]:
    """The sessions in these logs or folders, oldest first. Subagents are under their parents' `subagents`.

    Raises TracestoreError if a path cannot be read. Bad lines are reported through `warnings`.
    """
    with Store.temporary(load_settings()) as store:
        require_read(ingest(store, paths))
        return list(store.read.sessions())


def check(session: Session) -> list[Finding]:
    """What the rules find in a session and its subagents, under the nearest tracestore.toml."""
    rules = RuleSet(load_settings())
    return [finding for member in session.family() for finding in rules.run(member)[0]]


def require_read(report: Report) -> None:
    import warnings

    for failure in report.failures:
        raise TracestoreError(f"{failure.path}: {failure.message}", failure.help)
    for warning in report.warnings:
        warnings.warn(warning, stacklevel=3)
