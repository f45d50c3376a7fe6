"""What a follower has not told its user yet: sessions that grew, new findings, and new problems."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from tracestore.ingest.report import Report
from tracestore.model import Finding
from tracestore.store import Store

# What an ingest says of a log that is in the middle of being written.
_MERELY_EARLY = re.compile(r"it will be read once it is complete$|^ingest it again once the agent")
_RUNNING_TOTAL = re.compile(r"[\d,]+ (?:records? (of unknown type)|more problems?, at lines).*")


class Growth(NamedTuple):
    session: str
    first: int  # Step numbers.
    last: int


class News:
    """Whatever the store held when this was made is old. `covers` says which sources' paths are of interest."""

    def __init__(self, store: Store, covers: Callable[[str], bool]) -> None:
        self._read = store.read
        self._covers = covers
        rows = self._read.table("select id, clock, length from session_rows")[1]
        self._sessions = {id: (clock, length) for id, clock, length in rows}
        self._findings = set(self._read.table("select session, rule, key, subject from findings")[1])
        self._problems: set[object] = set()

    def in_views(self) -> tuple[list[Growth], list[Finding]]:
        grown: list[Growth] = []
        findings: list[Finding] = []
        for id, clock, length, path in self._read.table(
            "select id, clock, length, path from session_rows order by started, id"
        )[1]:
            known = self._sessions.get(id, (None, 0))
            if known == (clock, length) or not self._covers(path):
                continue
            self._sessions[id] = clock, length
            if length > known[1]:
                grown.append(Growth(id, known[1] + 1, length))
            findings += filter(self._is_new, self._read.findings(id))
        return grown, findings

    def problems_in(self, report: Report) -> Report:
        """The report without what was said before, or will mend itself when the agent writes more."""
        results = []
        for result in report.results:
            fresh = tuple(w for w in result.warnings if self._first_time(w, _RUNNING_TOTAL.sub(r"\1", w)))
            is_old = result.status == "failed" and not self._first_time(
                result.help or "", (result.path, result.message)
            )
            is_guess = result.is_guess and self._first_time("", (result.path, result.encoding))
            results.append(
                result._replace(warnings=fresh, is_guess=is_guess, status="skipped" if is_old else result.status)
            )
        return Report(results)

    def _is_new(self, finding: Finding) -> bool:
        identity = finding.session, finding.rule, finding.key, finding.subject
        is_new = identity not in self._findings
        self._findings.add(identity)
        return is_new and finding.review != "false-alarm"

    def _first_time(self, text: str, identity: object) -> bool:
        if _MERELY_EARLY.search(text) or identity in self._problems:
            return False
        self._problems.add(identity)
        return True
