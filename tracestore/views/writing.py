"""Writes sessions' rows to the views, in transactions short enough that no other process waits long."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, islice
from typing import TypeVar

import orjson

from tracestore.views.across import drop_entries, file_entries, unchanged_entries
from tracestore.views.database import Views, get_meta, set_meta, tick
from tracestore.views.rows import INSERT_FINDING, INSERT_SESSION, INSERT_STEP, Projected, StepRow

T = TypeVar("T")
ROWS_PER_TRANSACTION = 10_000


def write_sessions(views: Views, ready: list[Projected], clock: int) -> bool:
    """Returns whether sessions became dirty again, because they turned out to own or borrow other steps."""
    staged = {
        rows.id: _stage(views, rows) for rows in ready if rows.new_steps > ROWS_PER_TRANSACTION and not rows.kept_steps
    }
    with views.writing() as database:
        writer = _Writer(database, clock)
        for rows in ready:
            writer.write(rows, staged.get(rows.id))
        writer.finish(ready)
    for sid, marks in writer.abandoned:
        for some in _in_pieces(marks):
            with views.writing() as database:
                _delete_marks(database, sid, some)
        with views.writing() as database:
            database.execute("delete from step_rows where sid = ?", (sid,))
    return bool(writer.redo)


def _stage(views: Views, rows: Projected) -> int:
    """Writes a long session's steps and marks under a new number. Nobody sees them until its own row points there."""
    with views.writing() as database:
        sid = int(get_meta(database, "sid") or 0) + 1
        set_meta(database, sid=sid)
    for steps in _in_pieces(rows.steps):
        with views.writing() as database:
            _insert_steps(database, sid, steps)
    for marks in _in_pieces(sorted(rows.marks)):
        with views.writing() as database:
            _insert_marks(database, sid, rows, marks)
    return sid


class _Writer:
    def __init__(self, database: sqlite3.Connection, clock: int) -> None:
        self._database = database
        self._clock = clock
        self._last_sid = int(get_meta(database, "sid") or 0)
        self.redo: set[str] = set()
        self.abandoned: list[tuple[int, Collection[int]]] = []

    def write(self, rows: Projected, staged: int | None) -> None:
        database = self._database
        query = "select sid, clock, marks from session_rows join session_extras using (sid) where id = ?"
        sid, clock, packed_marks = database.execute(query, (rows.id,)).fetchone() or (None, 0, b"")
        if clock > self._clock:  # Another process wrote a later state.
            self.abandoned += [(staged, rows.marks)] if staged else []
            return
        old_marks = array("q", packed_marks)
        kept = rows.kept_marks.intersection(old_marks)
        kept_entries = unchanged_entries(database, sid, rows.entries) if sid and rows.kept_steps else 0
        if sid is not None:
            drop_entries(database, sid, kept_entries)
            for table in ("session_rows", "session_extras", "finding_rows", "unchecked_rows"):
                database.execute(f"delete from {table} where sid = ?", (sid,))
            if staged:
                self.abandoned.append((sid, old_marks))
            else:
                _delete_marks(database, sid, [mark for mark in old_marks if mark not in kept])
                database.execute("delete from step_rows where sid = ? and n > ?", (sid, rows.kept_steps))
        sid = staged or sid or self._new_sid()
        if rows.session is not None:
            self._insert_session(sid, rows)
            file_entries(database, sid, rows.entries, kept_entries)
            if not staged:
                _insert_steps(database, sid, rows.steps)
                _insert_marks(database, sid, rows, [mark for mark in rows.marks if mark not in kept])
        if rows.marks or old_marks:
            self._settle_owners(
                sid, [*rows.marks, *(mark for mark in old_marks if mark not in rows.marks)], rows.borrowed
            )

    def finish(self, ready: list[Projected]) -> None:
        database = self._database
        set_meta(database, sid=self._last_sid)
        database.executemany("delete from dirty where session = ? and clock <= ?", [(r.id, self._clock) for r in ready])
        if self.redo:
            later = tick(database)
            database.executemany("replace into dirty (session, clock) values (?, ?)", [(id, later) for id in self.redo])

    def _new_sid(self) -> int:
        # Never reused, since a process that was killed may have left staged rows.
        self._last_sid += 1
        return self._last_sid

    def _insert_session(self, sid: int, rows: Projected) -> None:
        database = self._database
        database.execute(INSERT_SESSION, (sid, *(rows.session or ()), self._clock))
        extras = sid, rows.spends, array("q", rows.marks).tobytes()
        database.execute("insert into session_extras (sid, spends, marks) values (?, ?, ?)", extras)
        database.executemany(INSERT_FINDING, [(sid, number, *row) for number, row in enumerate(rows.findings)])
        database.executemany(
            "insert into unchecked_rows (sid, number, rule, step, reason, failed) values (?, ?, ?, ?, ?, ?)",
            [(sid, number, *row) for number, row in enumerate(rows.unchecked)],
        )

    def _settle_owners(self, sid: int, marks: list[int], borrowed: Collection[int]) -> None:
        database = self._database
        shared = (
            "select mark from json_each(?) cross join marks on mark = value cross join session_rows using (sid)"
            " where sid != ?"
        )
        contested = {*borrowed, *(mark for (mark,) in database.execute(shared, (orjson.dumps(marks).decode(), sid)))}
        if not contested:
            return
        holders = database.execute(
            "select mark, sid, s.id, yields, borrowed from json_each(?) cross join marks on mark = value"
            " cross join session_rows s using (sid) order by mark, yields, claim",
            (orjson.dumps([*contested]).decode(),),
        ).fetchall()
        previous = None
        for mark, holder, session, yields, was_borrowed in holders:
            is_borrowed = bool(yields) and mark == previous
            if is_borrowed != was_borrowed:
                database.execute(
                    "update marks set borrowed = ? where mark = ? and sid = ?", (is_borrowed, mark, holder)
                )
                self.redo.add(session)
            previous = mark


def _insert_steps(database: sqlite3.Connection, sid: int, steps: Iterable[StepRow]) -> None:
    database.executemany(INSERT_STEP, [(sid, *row) for row in steps])


def _insert_marks(database: sqlite3.Connection, sid: int, rows: Projected, marks: list[int]) -> None:
    insert = "insert into marks (mark, sid, yields, borrowed) select value, ?, ?, 0 from json_each(?)"
    for yields, some in groupby(marks, rows.marks.__getitem__):
        database.execute(insert, (sid, yields, orjson.dumps([*some]).decode()))
    borrowed = [(mark, sid) for mark in rows.borrowed.intersection(marks)]
    database.executemany("update marks set borrowed = 1 where mark = ? and sid = ?", borrowed)


def _delete_marks(database: sqlite3.Connection, sid: int, marks: list[int]) -> None:
    database.executemany("delete from marks where mark = ? and sid = ?", [(mark, sid) for mark in marks])


def _in_pieces(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while piece := list(islice(rest, ROWS_PER_TRANSACTION)):
        yield piece
