"""One session as the views hold it, read a page at a time, so that it opens at once however long it is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tracestore.errors import TracestoreError
from tracestore.model import Finding, Kind, Unchecked
from tracestore.store import Store

SEVERITIES = ("error", "warning", "note")
_PAGE = 128


class Line(NamedTuple):
    n: int
    kind: Kind
    tool: str | None
    outcome: str | None
    summary: str
    key: str
    inherited: bool
    dropped: bool
    page_read: bool | None
    file: str | None
    tests: str | None
    not_run: str | None


class Outline:
    def __init__(self, store: Store, id: str) -> None:
        self._store, self.id = store, id
        if not (found := store.read.headings([id])):
            raise TracestoreError(f"the session `{id}` is no longer in the store")
        own = found[0]
        self.name, self.title, self.format, self.tags = own.name, own.title, own.format, own.tags
        self.length, self.version = own.length, own.version
        self.folder = store.read.folder(id)
        parents = store.read.headings([own.parent]) if own.parent else []  # It may never have been ingested.
        self.parent = parents[0].id if parents else None
        self.parent_name = parents[0].name if parents else ""
        self.findings: dict[int, list[Finding]] = {}
        for finding in sorted(store.read.findings(id), key=gravity):
            self.findings.setdefault(finding.step, []).append(finding)
        self.flagged = {n: found[0].severity for n, found in sorted(self.findings.items()) if standing(found)}
        self.severities = Counter(f.severity for found in self.findings.values() for f in standing(found))
        self.notes: dict[str | None, list[str]] = {}  # By step key; None for those on the whole session.
        notes = "select key, text from notes where session = ? and text is not null order by version"
        for key, text in store.read.rows(notes, [id]):
            self.notes.setdefault(key, []).append(text)
        self._page = lru_cache(maxsize=64)(self._read_page)

    def line(self, n: int) -> Line | None:
        """None where the session has been cut short since this was made."""
        page, at = divmod(n - 1, _PAGE)
        lines = self._page(page)
        return lines[at] if at < len(lines) else None

    def all_findings(self) -> list[Finding]:
        """Gravest first."""
        return [*sorted((finding for found in self.findings.values() for finding in found), key=gravity)]

    def unchecked(self) -> list[Unchecked]:
        return self._store.read.unchecked(self.id)

    def opening_step(self, rule: str | None = None) -> int:
        """The first finding of `rule`, else the first of the gravest findings, else step 1."""
        findings = self.all_findings()
        chosen = [finding for finding in findings if finding.rule == rule] or standing(findings)
        return chosen[0].step if chosen else 1

    def _read_page(self, page: int) -> list[Line]:
        query = f"select {', '.join(Line._fields)} from steps where session = ? and n > ? order by n limit {_PAGE}"
        return [Line(*row) for row in self._store.read.rows(query, [self.id, page * _PAGE])]


def gravity(finding: Finding) -> tuple[bool, int, int]:
    return finding.review == "false-alarm", SEVERITIES.index(finding.severity), finding.step


def standing(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.review != "false-alarm"]
