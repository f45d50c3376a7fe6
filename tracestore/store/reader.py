"""Everything that commands and screens read from a store."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import orjson

from tracestore.errors import TracestoreError
from tracestore.log.events import source_of
from tracestore.model import Finding, Session, Step, Unchecked, nests_deeper_than
from tracestore.util.paths import folder_of
from tracestore.views import lookups
from tracestore.views.querying import Queries

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace
    from tracestore.log.sources import Source
    from tracestore.sdk import Content
    from tracestore.store import Store
    from tracestore.views.assemble import Assembler

_MOST_LEVELS = 250
_UUID_START = re.compile("[0-9a-f]{8}-[0-9a-f]{4}-")
_FINDING_COLUMNS = ", ".join(field.name for field in fields(Finding))


def _short_forms(id: str, name: str) -> list[str]:
    # A word before a UUID, such as `session-`, tells no id from another.
    word = found.start() if (found := _UUID_START.search(id, 0, 32)) else 0
    return [name] * (0 < len(name) <= 32) + [id[: word + length] for length in (8, 13, 24)]


class Reader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.queries = Queries(store.views)

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
        """Rows of a read-only query. `input`, `output` and `cost` are computed only where the query names them."""
        columns, rows = self.table(query, parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def table(
        self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = (), seconds: float | None = None
    ) -> tuple[list[str], list[Any]]:
        """Column names and rows as tuples."""

        def run() -> tuple[list[str], list[Any]]:
            with self.queries.cursor(query, parameters, seconds) as cursor:
                return [column[0] for column in cursor.description or ()], cursor.fetchall()

        return self._store.healing(run)

    def rows(
        self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = (), seconds: float | None = None
    ) -> list[Any]:
        return self.table(query, parameters, seconds)[1]

    def resolve(self, reference: str) -> str:
        """The id of the session that has this id, this name, or an id that starts so."""
        for where in ("id = ?1", "name = ?1", "id >= ?1 and id < ?1 || x'f5'"):
            found = self.rows(
                f"select id, path from session_rows where {where} order by started, id limit 9", [reference]
            )
            if len(found) == 1 and reference:
                return str(found[0][0])
            if found:
                choices = "".join(f"\n  {id}  {path}" for id, path in found[:8]) + "\n  …" * (len(found) > 8)
                raise TracestoreError(f"`{reference}` fits more than one session", f"give one of these ids:{choices}")
        raise TracestoreError(
            f"there is no session or file `{reference}`", "`tracestore sessions` lists the sessions in the store"
        )

    def short_id(self, id: str) -> str:
        """The shortest convenient reference that `resolve` takes to this session."""
        name = self.rows("select name from session_rows where id = ?", [id])
        for candidate in _short_forms(id, name[0][0] if name else ""):
            try:
                if self.resolve(candidate) == id:
                    return str(candidate)
            except TracestoreError:
                continue
        return id

    def short_ids(self) -> Callable[[str], str]:
        """`short_id` for many sessions: it reads their ids and names once, and looks nothing up."""
        names = dict(self.rows("select id, name from session_rows"))
        ids, bearers = sorted(names), Counter(names.values())

        def leads_to(reference: str, id: str) -> bool:
            if reference in names:
                return reference == id
            if bearers[reference]:
                return bearers[reference] == 1 and names[id] == reference
            first = bisect_left(ids, reference)
            return [other for other in ids[first : first + 2] if other.startswith(reference)] == [id]

        return lambda id: next((short for short in _short_forms(id, names[id]) if leads_to(short, id)), id)

    def session_ids(self, roots_only: bool = False) -> list[str]:
        """Oldest first. A subagent whose parent was never ingested counts as a root."""
        where = "where parent is null or parent not in (select id from session_rows)" if roots_only else ""
        return [id for (id,) in self.rows(f"select id from session_rows {where} order by started, path, id")]

    def family_tags(self, sessions: list[str]) -> dict[str, dict[str, Any]]:
        """The tags by id, of these sessions and all their subagents."""
        query = """with recursive family(id) as (
                select value from json_each(?) union select s.id from sessions s join family on s.parent = family.id)
            select id, tags from sessions where id in family order by started, id"""
        return {id: orjson.loads(tags) for id, tags in self.rows(query, [orjson.dumps(sessions).decode()])}

    def headings(self, ids: Collection[str] | None = None) -> list[lookups.Heading]:
        return self._store.healing(lambda: lookups.headings(self._store.views, ids))

    def session(self, id: str) -> Session:
        """The whole session with its subagents. It stays usable after the store is closed."""
        family = self._store.healing(lambda: self._assembler.family(id))
        if not family:
            raise TracestoreError(
                f"there is no session `{id}`", "`tracestore sessions` lists the sessions in the store"
            )
        self.queries.load_rates()
        return family[0].session

    def tree(self, id: str) -> Session:
        """`session`, for a caller that recurses through the subagents."""
        session = self.session(id)
        if nests_deeper_than(session, _MOST_LEVELS):
            raise TracestoreError(
                f"the subagents of `{id}` nest deeper than the limit of {_MOST_LEVELS} levels",
                "name a session further down, or leave this one out",
            )
        return session

    def trace(self, id: str) -> Trace:
        """The session as `check` read it, under the same settings."""
        from tracestore.analysis.trace import Trace

        return Trace(self.session(id), self._store.settings)

    def sessions(self, roots_only: bool = True) -> Iterator[Session]:
        return map(self.session, self.session_ids(roots_only))

    def steps(self, session: str, first: int = 1, count: int = 1) -> list[Step]:
        """A few whole steps, at a cost that does not grow with the session."""
        from tracestore.log.session_streams import Told

        query = (
            "select n, turn, kind, inherited, r.key, stream, version, line, (select path from sources"
            " where sources.id = coalesce(source, substr(stream, 1, 12)))"
            " from session_rows s join step_rows r using (sid) where s.id = ? and n >= ? order by n limit ?"
        )
        steps, folder = [], self.folder(session)
        for n, turn, kind, inherited, key, stream, version, line, path in self.rows(query, [session, first, count]):
            frame = self._store.log.get(stream, version).parts()[1]
            step = self._assembler.unnumbered_step(session, key, Told(version, [], frame), stream, folder)[0]
            steps.append(replace(step, n=n, turn=turn, kind=kind, inherited=bool(inherited), path=path, line=line))
        return steps

    def folder(self, session: str) -> str:
        """Where it worked, or "" where the log does not say."""
        found = self.rows("select tags from session_rows where id = ?", [session])
        return folder_of(orjson.loads(found[0][0])) if found else ""

    def findings(self, session: str | None = None) -> list[Finding]:
        """By session, oldest first, then by step. Those marked as false alarms are included, with their `review`."""
        where, parameters = ("where session = ?", [session]) if session else ("", [])
        order = "(select started from session_rows where id = session), path, session, step, rule"
        rows = self.rows(f"select {_FINDING_COLUMNS} from findings {where} order by {order}", parameters)
        findings = [Finding(*row) for row in rows]
        for finding, row in zip(findings, rows, strict=True):
            finding.evidence = tuple(orjson.loads(row[5]))
        return findings

    def unchecked(self, session: str | None = None) -> list[Unchecked]:
        where, parameters = ("where session = ?", [session]) if session else ("", [])
        query = f"select rule, session, step, reason, failed from unchecked {where} order by session, step, rule"
        return [Unchecked(rule, id, n, why, bool(failed)) for rule, id, n, why, failed in self.rows(query, parameters)]

    def raw_record(self, session: str, n: int) -> str | None:
        """The captured record that a step was read from: its line, or as JSON where it is not one line of text."""
        from tracestore.log.session_streams import SessionStream
        from tracestore.log.sources import Source
        from tracestore.sdk.registry import adapter_class
        from tracestore.sdk.values import parse_json
        from tracestore.util.content import decode_line

        query = "select r.key, stream from session_rows s join step_rows r using (sid) where s.id = ? and n = ?"
        for key, stream in self.rows(query, [session, n]):
            generation, line, *other = SessionStream(stream).catch_up(self._store.log).steps[key].place
            source = Source(self._store.log, other[0] if other else source_of(stream))
            content = source.evidence.content(generation)
            text = decode_line(next(islice(content.lines(), max(0, line - 1), None), b""))[0].rstrip("\r")
            if isinstance(parse_json(text), dict):
                return text
            records = adapter_class(source.described.format)(source.described.options).records(content)
            values = [record.value for record in records if record.line == line and record.value is not None]
            return "\n".join(orjson.dumps(value).decode() for value in values) or text or None
        return None

    def evidence(self, session: str | None = None) -> Iterator[tuple[str, int, bool, Content]]:
        """Path, generation, whether that is the latest, and bytes: of every source, or of those that tell `session`.

        The path of a database's session ends in `#name`, and that of an archive's member has `!/` before its name.
        """
        for path, source in self.sources(session):
            evidence = source.evidence
            for generation, content in evidence.generations().items():
                yield path, generation, generation == evidence.generation, content

    def sources(self, session: str | None = None) -> Iterator[tuple[str, Source]]:
        """Every source with its path, or those that tell `session`."""
        from tracestore.log.sources import Source

        where = (
            "where id in (select substr(stream, 1, 12) from tellings where session = ?1 union"
            " select source from session_rows s join step_rows using (sid) where s.id = ?1)"
        )
        query = f"select id, path from sources {where if session else ''} order by path, id"
        for id, path in self.rows(query, [session] if session else []):
            yield path, Source(self._store.log, id)

    @cached_property
    def _assembler(self) -> Assembler:
        from tracestore.views.assemble import Assembler

        return Assembler(self._store.views, self._store.settings)
