"""Turns a session into rows of the views, and writes them."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from tracestore.classify.classifier import NO_FACTS
from tracestore.log.compression import compress
from tracestore.model import Finding, Session, Step, Unchecked
from tracestore.views.assemble import Assembled

_STEP_COLUMNS = (
    "sid n turn key item kind tool outcome inherited dropped time duration_ms summary url confidence verdict"
    " primary_source_found date_verified page_read stream version source line"
)
_PLAIN_STEP_COLUMNS = "sid n turn key kind tool outcome inherited dropped time duration_ms summary stream version line"
_SESSION_COLUMNS = (
    "sid id name title format parent started ended status tags blind path claim"
    " steps length turns calls input_tokens output_tokens logged_cost clock"
)


def _insert(table: str, columns: str) -> str:
    names = columns.split()
    return f"replace into {table} ({', '.join(names)}) values ({', '.join('?' * len(names))})"


_INSERT_STEP = _insert("step_rows", _STEP_COLUMNS)
_INSERT_PLAIN_STEP = _insert("step_rows", _PLAIN_STEP_COLUMNS)
_INSERT_SESSION = _insert("session_rows", _SESSION_COLUMNS)
_INSERT_FINDING = _insert(
    "finding_rows", "sid number rule severity stage message help subject evidence key path step line"
)


class Projected(NamedTuple):
    """A session's rows, ready to write. `session` is None for one that no longer exists."""

    id: str
    session: tuple[Any, ...] | None = None
    steps: tuple[tuple[Any, ...], ...] = ()
    first_new_step: int = 1
    unpriced: bytes | None = None
    findings: tuple[tuple[Any, ...], ...] = ()
    unchecked: tuple[tuple[Any, ...], ...] = ()
    marks: tuple[tuple[int, bool], ...] = ()
    borrowed: frozenset[int] = frozenset()
    kept_marks: frozenset[int] = frozenset()  # Known to be in the views already.


def project(assembled: Assembled, findings: list[Finding], unchecked: list[Unchecked], unchanged: int = 0) -> Projected:
    """The first `unchanged` steps are known to be in the views already."""
    session = assembled.session
    paid = list(session._paid())
    unpriced = [spend._to_price() for spend in paid if spend.logged_cost is None]
    logged_cost = sum(spend.logged_cost or 0 for spend in paid) if paid else session.cost
    own = [step for step in session.steps if not step.inherited]
    row = (
        *(session.id, session.name, session.title, session.format, session.parent, session.started, session.ended),
        *(session.status, _json(session.tags), " ".join(sorted(session.blind)), session.path, _claim(session)),
        *(len(own), len(session.steps), session.steps[-1].turn if session.steps else 0),
        *(sum(step.tool is not None for step in own), session.input_tokens, session.output_tokens, logged_cost),
    )
    return Projected(
        session.id,
        row,
        tuple(_step_rows(assembled, unchanged)),
        unchanged + 1,
        compress(orjson.dumps(unpriced)) if unpriced else None,
        tuple(
            (
                f.rule,
                f.severity,
                f.stage,
                f.message,
                f.help,
                f.subject,
                _json(f.evidence),
                f.key,
                f.path,
                f.step,
                f.line,
            )
            for f in sorted(findings, key=lambda finding: (finding.step, finding.rule))
        ),
        tuple((u.rule, u.step, u.reason) for u in unchecked),
        tuple(assembled.marks.items()),
        frozenset(assembled.borrowed),
    )


def step_columns(step: Step) -> tuple[Any, ...]:
    """From `n` to `page_read`."""
    facts = step.facts
    page = facts.pages[0] if facts.pages else None
    return (
        *(step.n, step.turn, step.key, facts.item, step.kind, step.tool, step.outcome, step.inherited, step.dropped),
        *(step.time, _duration_ms(step) if step.ended else None, step.summary, page and page.url, facts.confidence),
        *(facts.verdict, facts.primary_source_found, facts.date_verified, page and page.read),
    )


def _step_rows(assembled: Assembled, skip: int) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each with its statement. Python binds None and booleans slowly, so most steps take one with fewer columns."""
    for step, (_, told, stream) in zip(assembled.session.steps[skip:], assembled.places[skip:], strict=True):
        source = told.place[2] if len(told.place) > 2 else None
        if source or step.facts is not NO_FACTS:
            yield _INSERT_STEP, (*step_columns(step), stream, told.version, source, step.line)
            continue
        what = step.n, step.turn, step.key, step.kind, step.tool, step.outcome, +step.inherited, +step.dropped
        duration = _duration_ms(step) if step.ended else None
        yield _INSERT_PLAIN_STEP, (*what, step.time, duration, step.summary, stream, told.version, step.line)


def _duration_ms(step: Step) -> int | None:
    try:
        return round(
            (datetime.fromisoformat(step.ended or "") - datetime.fromisoformat(step.time or "")).total_seconds() * 1000
        )
    except (ValueError, TypeError):
        return None


def _claim(session: Session) -> str:
    """Of the sessions that hold one step, the lowest claim owns it: a main session, and the one that ended first."""
    span = f"{session.started or '~'} {session.ended or '~'}"
    return f"{session.parent is not None:d} {span} {len(session.steps):09} {session.id}"


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def write(database: sqlite3.Connection, rows: Projected, clock: int) -> set[str]:
    """Returns the sessions that must be redone, because they turned out to own or borrow other steps."""
    known = database.execute("select sid, clock from session_rows where id = ?", (rows.id,)).fetchone()
    if known and known[1] > clock:
        return set()  # Another process wrote a later state.
    sid, old_marks, kept = None, array("q"), frozenset[int]()
    if known:
        sid = known[0]
        old_marks.frombytes(database.execute("select marks from session_extras where sid = ?", (sid,)).fetchone()[0])
        kept = rows.kept_marks.intersection(old_marks)
        stale = [(mark, sid) for mark in old_marks if mark not in kept]
        database.executemany("delete from marks where mark = ? and sid = ?", stale)
        database.execute("delete from step_rows where sid = ? and n >= ?", (sid, rows.first_new_step))
        for table in ("session_rows", "session_extras", "finding_rows", "unchecked_rows"):
            database.execute(f"delete from {table} where sid = ?", (sid,))
    marks = array("q", [mark for mark, _ in rows.marks])
    if rows.session is not None:
        sid = database.execute(_INSERT_SESSION, (sid, *rows.session, clock)).lastrowid
        extras = sid, rows.unpriced, marks.tobytes()
        database.execute("insert into session_extras (sid, unpriced, marks) values (?, ?, ?)", extras)
        for statement, steps in groupby(rows.steps, itemgetter(0)):
            database.executemany(statement, [(sid, *row) for _, row in steps])
        database.executemany(_INSERT_FINDING, [(sid, number, *row) for number, row in enumerate(rows.findings)])
        database.executemany(
            "insert into unchecked_rows (sid, number, rule, step, reason) values (?, ?, ?, ?, ?)",
            [(sid, number, *row) for number, row in enumerate(rows.unchecked)],
        )
        database.executemany(
            "insert into marks (mark, sid, yields, borrowed) values (?, ?, ?, ?)",
            [(mark, sid, +yields, +(mark in rows.borrowed)) for mark, yields in rows.marks if mark not in kept],
        )
    return _settle_owners(database, sid, {*old_marks, *marks}, rows.borrowed) if marks or old_marks else set()


def _settle_owners(
    database: sqlite3.Connection, sid: int | None, marks: set[int], borrowed: frozenset[int]
) -> set[str]:
    shared = "select mark from json_each(?) join marks on mark = value where sid != ?"
    contested = {mark for (mark,) in database.execute(shared, (_json([*marks]), sid))} | borrowed
    if not contested:
        return set()
    holders = database.execute(
        "select mark, sid, s.id, yields, borrowed from json_each(?) join marks on mark = value"
        " join session_rows s using (sid) order by mark, yields, claim",
        (_json([*contested]),),
    ).fetchall()
    changed, previous = set(), None
    for mark, holder, session, yields, was_borrowed in holders:
        is_borrowed = bool(yields) and mark == previous
        if is_borrowed != was_borrowed:
            database.execute("update marks set borrowed = ? where mark = ? and sid = ?", (is_borrowed, mark, holder))
            changed.add(session)
        previous = mark
    return changed
