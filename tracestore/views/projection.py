"""The second half of projecting: redo the rows and findings of the sessions that changed."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from tracestore.log.events import source_of
from tracestore.log.session_streams import SessionStream
from tracestore.rules.across import Entry
from tracestore.rules.engine import RuleSet
from tracestore.settings import Settings
from tracestore.util.workers import in_groups, spread
from tracestore.views import rows
from tracestore.views.across import entry_row, judge_entries
from tracestore.views.assemble import Assembled, Assembler
from tracestore.views.database import Views
from tracestore.views.writing import write_sessions

_FAMILIES_PER_GROUP = 25
_STEPS_PER_TRANSACTION = 4000
# A root session, and those of its family that must be redone.
Family = tuple[str, set[str]]


class _Written(NamedTuple):
    clock: int
    steps: list[tuple[object, ...]]
    marks: dict[int, bool]


class Projection:
    def __init__(self, views: Views, settings: Settings, following: bool = False) -> None:
        """A follower keeps the latest sessions decoded, and rewrites only their last rows."""
        self._views = views
        self._assembler = Assembler(views, settings, remember=16 if following else 0)
        self._rules = RuleSet(settings)
        self._written: dict[str, _Written] | None = {} if following else None

    def run(self, jobs: int, before_fork: Callable[[], None], sources: Collection[str] | None = None) -> None:
        """With `sources`, leaves out others' long sessions and backlogs, so that one ingest never waits for another."""
        while True:
            clock = int(self._views.meta()["clock"])
            dirty = {session for (session,) in self._views.rows("select session from dirty")}
            if sources is not None:
                dirty -= self._long_sessions_of_others(sources)
            groups = in_groups(self._families(dirty), lambda _: 1, _FAMILIES_PER_GROUP)
            # Another round only for sessions whose copies changed hands, not for what writers add meanwhile.
            if not any([*spread(partial(self._project, clock), groups, jobs, before_fork)]):
                break
        judge_entries(self._views, self._rules)

    def run_fresh(self, tellings: dict[str, SessionStream]) -> None:
        """A subagent of an earlier session stays dirty, so that its parent is redone once and not for each."""
        clock = int(self._views.meta()["clock"])
        fresh = {telling.header["id"] for telling in tellings.values() if telling.header}
        families = [
            (root, stale)
            for root, stale in self._families(fresh)
            if root in fresh or not self._views.rows("select 1 from tellings where session = ?", root)
        ]
        self._assembler.fresh = tellings
        try:
            self._project(clock, families)
        finally:
            self._assembler.fresh = {}

    def _long_sessions_of_others(self, sources: Collection[str]) -> set[str]:
        told = self._views.rows("select session, stream from dirty join tellings using (session)")
        ours = {session for session, stream in told if source_of(stream) in sources}
        theirs = [(session, self._views.log.last(stream)) for session, stream in told if session not in ours]
        is_backlog = len(theirs) > _FAMILIES_PER_GROUP * 4
        return {session for session, last in theirs if is_backlog or (last and last.version > _STEPS_PER_TRANSACTION)}

    def _families(self, dirty: set[str]) -> list[Family]:
        families: dict[str, set[str]] = {}
        roots: dict[str, str] = {}
        query = "select distinct parent from tellings where session = ? and parent is not null"
        for session in sorted(dirty):
            # Each ancestor is looked up once, however many sessions lie below it.
            lineage, met, root = [session], {session}, None
            for member in lineage:
                if member in roots:
                    root = roots[member]
                    continue
                parents = [parent for (parent,) in self._views.rows(query, member) if parent not in met]
                lineage += parents
                met.update(parents)
            root = root or lineage[-1]
            roots.update((member, root) for member in lineage if member not in roots)
            families.setdefault(root, set()).update(met)
        return list(families.items())

    def _project(self, clock: int, families: list[Family]) -> bool:
        ready: list[rows.Projected] = []
        again, steps = False, 0
        for root, stale in families:
            # A member that the root does not reach (its parent was never ingested) is the root of its own family.
            for top in [root, *sorted(stale)]:
                if top not in stale:
                    continue
                with self._views.snapshot():
                    members = {member.session.id: member for member in self._assembler.family(top)}
                ready += [self._rows(members[id], clock) for id in members if id in stale] or [rows.Projected(top)]
                steps += sum(len(member.places) for member in members.values())
                stale -= {top, *members}
            if steps > _STEPS_PER_TRANSACTION:
                again |= self._write(ready, clock)
                ready, steps = [], 0
        return self._write(ready, clock) or again

    def _rows(self, assembled: Assembled, clock: int) -> rows.Projected:
        entries: list[tuple[str, Entry]] = []
        findings, unchecked = self._rules.run(assembled.session, entries)
        steps, marks = self._unchanged(assembled, clock)
        projected = rows.project(assembled, findings, unchecked, steps)
        return projected._replace(kept_marks=marks, entries=[entry_row(*entry) for entry in entries])

    def _unchanged(self, assembled: Assembled, clock: int) -> tuple[int, frozenset[int]]:
        """How many of the first steps are in the views already, and which marks."""
        if self._written is None:
            return 0, frozenset()
        id = assembled.session.id
        now: list[tuple[object, ...]] = [
            (told, step.kind, step.inherited, step.line)
            for step, (_, told, _) in zip(assembled.session.steps, assembled.places, strict=True)
        ]
        written_at, before, marks = self._written.pop(id, (None, [], {}))
        self._written[id] = _Written(clock, now, assembled.marks)
        if len(self._written) > 16:
            del self._written[next(iter(self._written))]
        if self._views.rows("select clock from session_rows where id = ?", id) != [(written_at,)]:
            return 0, frozenset()
        differences = (at for at, (old, new) in enumerate(zip(before, now, strict=False)) if old != new)
        kept = frozenset(mark for mark, yields in assembled.marks.items() if marks.get(mark) is yields)
        return next(differences, min(len(before), len(now))), kept

    def _write(self, ready: list[rows.Projected], clock: int) -> bool:
        return bool(ready) and write_sessions(self._views, ready, clock)
