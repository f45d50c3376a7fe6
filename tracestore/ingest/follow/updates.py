"""What a follower has not told its user yet: sessions that grew, new findings, and new problems."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tracestore.ingest.report import Ongoing, Report
from tracestore.model import Finding
from tracestore.sdk.records import Torn
from tracestore.store import Store


class Growth(NamedTuple):
    session: str
    first: int  # Step numbers.
    last: int


class News:
    """Whatever the store held when this was made is old. `covers` says which sources' paths are of interest."""

    def __init__(self, store: Store, covers: Callable[[str], bool]) -> None:
        self._read = store.read
        self._covers = covers
        self._sessions = {one.id: (one.version, one.length) for one in self._read.headings()}
        self._findings = set(self._read.rows("select session, rule, key, subject from findings"))
        self._problems: set[object] = set()

    def in_views(self) -> tuple[list[Growth], list[Finding]]:
        grown: list[Growth] = []
        findings: list[Finding] = []
        for one in self._read.headings():
            id, clock, length, path = one.id, one.version, one.length, one.path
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
            # A torn record counts as said too, since the log keeps its warning as plain text.
            unsaid = (w for w in result.warnings if self._first_time(w.about if isinstance(w, Ongoing) else w))
            fresh = tuple(warning for warning in unsaid if not isinstance(warning, Torn))
            problem = None if result.is_early else (result.path, result.message)
            is_old = result.status == "failed" and not self._first_time(problem)
            is_guess = result.is_guess and self._first_time((result.path, result.encoding))
            results.append(
                result._replace(warnings=fresh, is_guess=is_guess, status="skipped" if is_old else result.status)
            )
        return Report(results)

    def _is_new(self, finding: Finding) -> bool:
        identity = finding.session, finding.rule, finding.key, finding.subject
        is_new = identity not in self._findings
        self._findings.add(identity)
        return is_new and finding.review != "false-alarm"

    def _first_time(self, identity: object) -> bool:
        if identity is None or identity in self._problems:
            return False
        self._problems.add(identity)
        return True
