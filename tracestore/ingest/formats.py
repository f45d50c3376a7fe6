"""Which of the installed adapters a source belongs to."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import EntryPoint
from typing import Any

from tracestore.errors import TracestoreError, UnreadableLog
from tracestore.sdk import SHAPE_ERRORS, Adapter, Sample, registry
from tracestore.settings import Settings
from tracestore.util.content import HEAD_BYTES

# The one format that is configured: it is tried once for each table under [mappings].
MAPPING = "mapping"
# The built-in formats whose `order` is at most this. Their logs are read without importing the others.
LAST_EARLY_ORDER = 20
EARLY = frozenset({MAPPING, "qwen-code", "claude-code", "dsh", "openclaw"})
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


class NotYetALog(NotALog):
    """The agent has only begun to write it."""


NOT_YET = "ingest it again once the agent has written more"


class Formats:
    """The adapters to try, in order."""

    def __init__(self, settings: Settings, only: str | None = None) -> None:
        self._settings, self._only = settings, only
        self.forced = only is not None
        self.broken: list[TracestoreError] = []
        if only is None:
            self._late = [name for name, entry in registry.installed().items() if _is_late(entry)]
            names = [name for name in registry.installed() if name not in self._late]
        else:
            self._late, names = [], [MAPPING if only in settings.table("mappings") else only]
        # The mappings, other packages' adapters, and the built-in ones that are tried first.
        self.early = _in_order(self._load(names))
        if not self.early and self.forced:
            raise settings.error(
                "no mapping is defined", "add a [mappings.NAME] table; docs/formats/mapping.md shows one"
            )

    @cached_property
    def adapters(self) -> list[Adapter]:
        return _in_order([*self.early, *self._load(self._late)])

    def _load(self, names: list[str]) -> Iterator[Adapter]:
        for name in names:
            try:
                kind = registry.adapter_class(name)
            except TracestoreError as error:
                if self.forced:
                    raise
                self.broken.append(error)
                continue
            if name != MAPPING:
                yield kind()
                continue
            for label, table in self._settings.table("mappings").items():
                if self._only in (None, MAPPING, label):
                    yield _mapped(kind, label, table, self._settings)

    def _each(self) -> Iterator[Adapter]:
        """All of `adapters`. The late ones are imported only once the early ones have declined."""
        yield from (adapter for adapter in self.early if adapter.order <= LAST_EARLY_ORDER)
        yield from (adapter for adapter in self.adapters if adapter.order > LAST_EARLY_ORDER)

    def detect(self, sample: Sample) -> Adapter:
        if self.forced and len(self.adapters) == 1:
            return self.adapters[0]
        if len(head := sample.content.head) < HEAD_BYTES and not head.strip():
            raise NotYetALog("the file is empty", "ingest it again once the agent has written to it")
        if any(map(set(sample.first).issuperset, _OUR_REPORTS)):
            raise NotALog("not a log: a report that tracestore wrote", "`export --format native` writes a log")
        for adapter in self._each():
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
        for adapter in self._each():
            if adapter.sniff_database(database):
                return adapter
        failure, whose = (
            (UnreadableLog, f"not {self.adapters[0].name}'s") if self.forced else (NotALog, "no known agent's")
        )
        raise failure(
            f"a SQLite file, but {whose} (its tables: {', '.join(tables[:8]) or 'none'})",
            "`tracestore formats` lists what is read; export other databases as JSON Lines or CSV",
        )


def _is_late(entry: EntryPoint) -> bool:
    return entry.module.startswith("tracestore.adapters.") and entry.name not in EARLY


def _in_order(adapters: Iterable[Adapter]) -> list[Adapter]:
    return sorted(adapters, key=lambda adapter: (adapter.order, adapter.name))


def _mapped(kind: type[Adapter], label: str, table: Any, settings: Settings) -> Adapter:
    if not isinstance(table, dict):
        raise settings.error(f"`mappings.{label}` must be a table", f"write it as [mappings.{label}]")
    with settings.within(f"[mappings.{label}]"):
        return kind({"name": label, "mapping": table})
