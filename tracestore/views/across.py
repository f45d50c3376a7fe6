"""Keeps the entries of the rules across sessions, and judges those that a change may have touched."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any

import orjson

from tracestore.model import Finding
from tracestore.rules.across import FIRST_FEW, LOOK_BACK, Entry, Filed
from tracestore.rules.engine import RuleSet
from tracestore.views.database import Views, tick

# Its rule, step, key, path, line, time, subject and data, and then its topics.
EntryRow = tuple[tuple[str, int, str, str, int, str, str, bytes], set[int]]
Place = tuple[int, int]
Rows = Callable[..., list[Any]]
_PER_TRANSACTION = 2000
_COLUMNS = "rule, step, key, path, line, time, subject, data"
_STALE = (
    "insert into stale_topics (topic, since) select topic, time from topic_rows t where sid = ? and number >= ?"
    " and exists (select 1 from topic_rows where topic = t.topic and time > t.time)"
    " on conflict do update set since = min(since, excluded.since)"
)
_MARK = """update entry_rows set stale = 1 where (sid, number) in (
    select sid, number from stale_topics s cross join topic_rows t on t.topic = s.topic and t.time > s.since)"""
_FILED = "select id, name, step, time, data from entry_rows join session_rows using (sid) where (sid, number) = (?, ?)"
_OF_FINDING = (
    "select sid, number from entry_rows join session_rows using (sid) where (id, rule, step, subject) = (?, ?, ?, ?)"
)
_SHARED = """select topic, time from topic_rows t where (sid, number) = (?, ?)
    and exists (select 1 from topic_rows where topic = t.topic and time < t.time)"""
_UNDER_A_TOPIC = "select sid, number from topic_rows where topic = ?1 and time < ?2 order by time"
_BEFORE = f"select * from ({_UNDER_A_TOPIC} desc limit ?3) union all select * from ({_UNDER_A_TOPIC} limit ?4)"


def entry_row(rule: str, entry: Entry) -> EntryRow:
    step = entry.step
    digests = (blake2b(f"{rule} {topic}".encode(errors="replace"), digest_size=7).digest() for topic in entry.topics)
    row = rule, step.n, step.key, step.path, step.line, entry.time, entry.subject, orjson.dumps(entry.data)
    return row, set(map(int.from_bytes, digests))


def unchanged_entries(database: sqlite3.Connection, sid: int, entries: Sequence[EntryRow]) -> int:
    """How many of the first are filed already."""
    filed = database.execute(f"select {_COLUMNS} from entry_rows where sid = ? order by number", (sid,)).fetchall()
    differences = (at for at, (old, (new, _)) in enumerate(zip(filed, entries, strict=False)) if old != new)
    return next(differences, min(len(filed), len(entries)))


def drop_entries(database: sqlite3.Connection, sid: int, first: int) -> None:
    if database.execute("delete from entry_rows where sid = ? and number >= ?", (sid, first)).rowcount:
        database.execute(_STALE, (sid, first))
        database.execute("delete from topic_rows where sid = ? and number >= ?", (sid, first))


def file_entries(database: sqlite3.Connection, sid: int, entries: Sequence[EntryRow], first: int) -> None:
    if not (new := [*enumerate(entries[first:], first)]):
        return
    database.executemany(
        f"insert into entry_rows (sid, number, {_COLUMNS}, stale) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
        [(sid, number, *row) for number, (row, _) in new],
    )
    database.executemany(
        "insert into topic_rows (topic, time, sid, number) values (?, ?, ?, ?)",
        [(topic, row[5], sid, number) for number, (row, topics) in new for topic in topics],
    )
    database.execute(_STALE, (sid, first))


def judge_entries(views: Views, rules: RuleSet) -> None:
    while views.has_stale_entries():
        with views.writing() as database:
            database.execute(_MARK)
            database.execute("delete from stale_topics")
            _judge_some(database, rules)
            tick(database)


def earlier_apart_from(views: Views, rules: RuleSet, finding: Finding, apart: Collection[str]) -> tuple[Any, ...]:
    """The session and step that a finding would point at without the sessions in `apart`. Empty if it would be none."""
    filed = partial(_filed, views.rows)
    for place in views.rows(_OF_FINDING, finding.session, finding.rule, finding.step, finding.subject):
        earlier = [other for other in _earlier(views.rows, filed, place) if other.session not in apart]
        if found := rules.run_across(finding.rule, filed(place), earlier):
            return found[-2:]
    return ()


def _filed(rows: Rows, place: Place) -> Filed:
    session, name, step, time, data = rows(_FILED, *place)[0]
    return Filed(session, name, step, time, orjson.loads(data))


def _earlier(rows: Rows, filed: Callable[[Place], Filed], place: Place) -> list[Filed]:
    places = {other for topic in rows(_SHARED, *place) for other in rows(_BEFORE, *topic, LOOK_BACK, FIRST_FEW)}
    return sorted(map(filed, sorted(places)), key=lambda other: (other.time, other.session))


def _judge_some(database: sqlite3.Connection, rules: RuleSet) -> None:
    def rows(query: str, *parameters: object) -> list[Any]:
        return database.execute(query, parameters).fetchall()

    filed = lru_cache(maxsize=8192)(partial(_filed, rows))
    stale = database.execute("select sid, number, rule from entry_rows where stale limit ?", (_PER_TRANSACTION,))
    for sid, number, rule in stale.fetchall():
        entry = filed((sid, number))
        earlier = _earlier(rows, filed, (sid, number))
        database.execute(
            "update entry_rows set stale = 0, (severity, stage, message, help, other_session, other_step)"
            " = (?, ?, ?, ?, ?, ?) where (sid, number) = (?, ?)",
            (*(rules.run_across(rule, entry, earlier) or (None,) * 6), sid, number),
        )
