"""Keeps the entries of the rules across sessions, and judges those that a change may have touched."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import orjson

from tracestore.rules.across import LOOK_BACK, Entry, Filed
from tracestore.rules.engine import RuleSet
from tracestore.views.database import Views, tick

# Its rule, step, key, path, line, time, subject and data, and then its topics.
EntryRow = tuple[tuple[str, int, str, str, int, str, str, bytes], set[int]]
_PER_TRANSACTION = 500
_STALE = (
    "insert into stale_topics (topic, since) select topic, time from topic_rows where sid = ?"
    " on conflict do update set since = min(since, excluded.since)"
)
_MARK = """update entry_rows set stale = 1 where (sid, number) in (
    select sid, number from stale_topics s cross join topic_rows t on t.topic = s.topic and t.time >= s.since)"""
_FILED = "select id, name, step, time, data from entry_rows join session_rows using (sid) where (sid, number) = (?, ?)"
_BEFORE = "select sid, number from topic_rows where topic = ? and time < ? order by time desc limit ?"


def entry_row(rule: str, entry: Entry) -> EntryRow:
    step = entry.step
    digests = (blake2b(f"{rule} {topic}".encode(errors="replace"), digest_size=7).digest() for topic in entry.topics)
    row = rule, step.n, step.key, step.path, step.line, entry.time, entry.subject, orjson.dumps(entry.data)
    return row, set(map(int.from_bytes, digests))


def drop_entries(database: sqlite3.Connection, sid: int) -> None:
    if database.execute("delete from entry_rows where sid = ?", (sid,)).rowcount:
        database.execute(_STALE, (sid,))
        database.execute("delete from topic_rows where sid = ?", (sid,))


def file_entries(database: sqlite3.Connection, sid: int, entries: Sequence[EntryRow]) -> None:
    if not entries:
        return
    database.executemany(
        "insert into entry_rows (sid, number, rule, step, key, path, line, time, subject, data)"
        " values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(sid, number, *row) for number, (row, _) in enumerate(entries)],
    )
    database.executemany(
        "insert into topic_rows (topic, time, sid, number) values (?, ?, ?, ?)",
        [(topic, row[5], sid, number) for number, (row, topics) in enumerate(entries) for topic in topics],
    )
    database.execute(_STALE, (sid,))


def judge_entries(views: Views, rules: RuleSet) -> None:
    while views.has_stale_entries():
        with views.writing() as database:
            database.execute(_MARK)
            database.execute("delete from stale_topics")
            _judge_some(database, rules)
            tick(database)


def _judge_some(database: sqlite3.Connection, rules: RuleSet) -> None:
    @lru_cache(maxsize=4096)
    def filed(place: tuple[int, int]) -> Filed:
        session, name, step, time, data = database.execute(_FILED, place).fetchone()
        return Filed(session, name, step, time, orjson.loads(data))

    stale = database.execute("select sid, number, rule from entry_rows where stale limit ?", (_PER_TRANSACTION,))
    for sid, number, rule in stale.fetchall():
        entry = filed((sid, number))
        topics = database.execute("select topic from topic_rows where (sid, number) = (?, ?)", (sid, number))
        before = (database.execute(_BEFORE, (topic, entry.time, LOOK_BACK)) for (topic,) in topics.fetchall())
        places = {place for found in before for place in found}
        earlier = sorted(map(filed, sorted(places)), key=lambda other: (other.time, other.session))
        database.execute(
            "update entry_rows set stale = 0, (severity, stage, message, help, other_session, other_step)"
            " = (?, ?, ?, ?, ?, ?) where (sid, number) = (?, ?)",
            (*(rules.run_across(rule, entry, earlier) or (None,) * 6), sid, number),
        )
