"""The installed adapters, and which of them a source belongs to."""

from __future__ import annotations

import sqlite3
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tracestore.errors import TracestoreError, UnreadableLog, nearest_name
from tracestore.sdk import Adapter, Sample
from tracestore.settings import Settings

# The one format that is configured: it is tried once for each table under [mappings].
MAPPING = "mapping"
# What damaged or foreign data makes an adapter raise.
SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
# Our own output names sessions and actions too, and would add phantom steps to the sessions that it is about.
_OUR_REPORTS = (
    {"findings", "unchecked"},  # check
    {"rule", "severity", "session", "step"},  # ingest --follow
    {"session", "step", "snippet", "start"},  # search
    {"session", "n", "turn", "inherited"},  # sql
    {"id", "format", "cost_estimated"},  # sessions and show
    {"step", "facts", "uncertainties", "sources"},  # replay
)


class NotALog(TracestoreError):
    """No adapter knows this file. That is normal in a folder, and an error for a file that was named."""


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="tracestore.adapters")}


def format_names() -> list[str]:
    return sorted(_entry_points())


@cache
def adapter_class(name: str) -> type[Adapter]:
    entry = _entry_points().get(name)
    if entry is None:
        raise TracestoreError(f"there is no input format `{name}`", nearest_name(name, _entry_points()))
    try:
        loaded: type[Adapter] = entry.load()
    except Exception as error:
        raise TracestoreError(
            f"the adapter `{name}` ({entry.value}) cannot be loaded: {error!r}", "mend or uninstall its package"
        ) from error
    return loaded


class Formats:
    """The adapters to try, in order."""

    def __init__(self, settings: Settings, only: str | None = None) -> None:
        mappings = settings.table("mappings")
        self.forced = only is not None
        self.broken: list[TracestoreError] = []
        self.adapters: list[Adapter] = []
        for name in _entry_points() if only is None else [MAPPING if only in mappings else only]:
            try:
                kind = adapter_class(name)
            except TracestoreError as error:
                if self.forced:
                    raise
                self.broken.append(error)
                continue
            if name != MAPPING:
                self.adapters.append(kind())
                continue
            for label, table in mappings.items():
                if only in (None, MAPPING, label):
                    self.adapters.append(_mapped(kind, label, table, settings))
        if not self.adapters and self.forced:
            raise settings.error("no mapping is defined", "add a [mappings.NAME] table; docs/formats.md shows one")
        self.adapters.sort(key=lambda adapter: (adapter.order, adapter.name))

    def detect(self, sample: Sample) -> Adapter:
        if self.forced and len(self.adapters) == 1:
            return self.adapters[0]
        if any(map(set(sample.first).issuperset, _OUR_REPORTS)):
            raise NotALog("not a log: a report that tracestore wrote", "`export --format native` writes a log")
        for adapter in self.adapters:
            try:
                if reason := adapter.ignores(sample):
                    raise NotALog(f"not a log: {reason}", "name the folder that holds the logs")
                if adapter.sniff(sample):
                    return adapter
            except SHAPE_ERRORS:
                continue
        raise NotALog("not a log in any format that tracestore reads")

    def detect_database(self, database: sqlite3.Connection) -> Adapter:
        tables = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        for adapter in self.adapters:
            if adapter.sniff_database(database):
                return adapter
        failure, whose = (
            (UnreadableLog, f"not {self.adapters[0].name}'s") if self.forced else (NotALog, "no known agent's")
        )
        raise failure(
            f"a SQLite file, but {whose} (its tables: {', '.join(tables[:8]) or 'none'})",
            "`tracestore formats` lists what is read; export other databases as JSON Lines or CSV",
        )


def _mapped(kind: type[Adapter], label: str, table: Any, settings: Settings) -> Adapter:
    if not isinstance(table, dict):
        raise settings.error(f"`mappings.{label}` must be a table", f"write it as [mappings.{label}]")
    with settings.within(f"[mappings.{label}]"):
        return kind({"name": label, "mapping": table})
