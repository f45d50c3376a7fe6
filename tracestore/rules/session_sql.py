"""One session as the `steps` and `sessions` tables of `tracestore sql`, in memory, for users' rules to query."""

from __future__ import annotations

import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import orjson

from tracestore.analysis.spending import Spending, has_placeholders
from tracestore.analysis.step_columns import step_columns
from tracestore.analysis.trace import Trace
from tracestore.errors import nearest_name
from tracestore.model import Session
from tracestore.sdk.values import as_text
from tracestore.util.paths import project_of
from tracestore.util.sql import Fault, QueryError, allow_reading_only

# The types are those of the views, since they decide whether `n = '3'` holds.
_SCHEMA = """
    create table step_rows (n integer primary key, turn integer, key text, item text, kind text, tool text,
        outcome text, inherited integer, dropped integer, time text, duration_ms integer, summary text, url text,
        confidence real, verdict text, primary_source_found integer, date_verified integer, page_read integer,
        file text, command text, tests text, not_run text, session text, path text, line integer);
    create table session_rows (id text, name text, format text, parent text, started text, steps integer,
        input_tokens integer, output_tokens integer, tags text, title text, ended text, status text, turns integer,
        calls integer, path text, project text, output_tokens_partial integer);
    create view steps as select session, n, turn, coalesce(item, 'turn ' || turn) as item, kind, tool, outcome,
        inherited, time, summary, input_of(n) as input, output_of(n) as output, url, confidence, verdict,
        primary_source_found, date_verified, page_read, duration_ms, dropped, key, path, line,
        file, command, tests, not_run, spent('model', n, kind) as model, spent('input_tokens', n, kind) as input_tokens,
        spent('output_tokens', n, kind) as output_tokens, spent('cost', n, kind) as cost from step_rows;
    create view sessions as select id, name, format, parent, started, steps, input_tokens, output_tokens,
        cost_of() as cost, tags, is_estimate() as cost_estimated, title, ended, status, turns, calls, path,
        project, output_tokens_partial from session_rows;
"""


# What a query may make, in one value and in all its rows. The bodies that it reads are allowed for on top.
_LONGEST_VALUE, _LARGEST_RESULT, _MOST_COLUMNS = 1 << 20, 64 << 20, 100


class OutOfTime(QueryError):
    pass


class SessionTables:
    def __init__(self, trace: Trace) -> None:
        session = trace.session
        self._database = database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, database.close)
        self._room = _Room(database)
        for name, (arguments, function) in _on_demand(session, self._room).items():
            database.create_function(name, arguments, function, deterministic=True)
        database.executescript(_SCHEMA)
        rows = ((*step_columns(step), session.id, step.path, step.line) for step in session.steps)
        database.executemany(f"insert into step_rows values ({', '.join('?' * 25)})", rows)
        database.execute(f"insert into session_rows values ({', '.join('?' * 17)})", _session_row(session))
        database.commit()
        database.set_authorizer(allow_reading_only)
        database.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, _MOST_COLUMNS)
        self._room.allow(0, "".join(str(step.summary) for step in session.steps) + str(_session_row(session)))

    def columns(self, query: str, seconds: float) -> list[str]:
        """Runs the query to its end, so that this is also a test of it."""
        columns: list[str] = []
        for _ in self._run(query, seconds, columns):
            pass
        return columns

    def rows(self, query: str, seconds: float) -> Iterator[dict[str, Any]]:
        columns: list[str] = []
        return (dict(zip(columns, row, strict=True)) for row in self._run(query, seconds, columns))

    def _run(self, query: str, seconds: float, columns: list[str]) -> Iterator[tuple[Any, ...]]:
        # Processor time, so that a busy machine does not fail a rule.
        deadline = time.thread_time() + seconds
        self._database.set_progress_handler(lambda: time.thread_time() > deadline, 2000)
        try:
            cursor = self._database.execute(query)
            columns += [column[0].lower() for column in cursor.description or ()]
            size = 0
            for row in cursor:
                size += 100 + sum(len(value) for value in row if isinstance(value, (str, bytes)))
                if size > _LARGEST_RESULT + self._room.for_bodies:
                    raise QueryError(f"its rows pass the limit of {_LARGEST_RESULT >> 20} MiB", "select less")
                yield row
        except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
            self._database.set_progress_handler(None, 0)
            if (fault := Fault.of(error)) is not Fault.INTERRUPTED:
                raise self._explain(fault, str(error)) from None
            if time.thread_time() <= deadline:
                raise KeyboardInterrupt from None
            raise OutOfTime(f"it ran past its limit of {seconds:g} s", "simplify it, or raise its `timeout`") from None

    def _explain(self, fault: Fault, problem: str) -> QueryError:
        wrong = problem.rpartition(": ")[2].rpartition(".")[2]
        if fault is Fault.WRITES:
            return QueryError("it would change something, and rules are read-only", "use a SELECT")
        if fault is Fault.TOO_BIG:
            return QueryError(f"it makes a value past the limit of {_LONGEST_VALUE >> 20} MiB", "make it shorter")
        if fault is Fault.NOT_JSON:
            return QueryError(f"{problem}: some steps hold plain text, so test json_valid() first")
        if fault is Fault.NO_TABLE:
            return QueryError(problem, "a rule can read `steps` and `sessions`")
        if fault is Fault.NO_COLUMN:
            if wrong in self.columns("select * from sessions limit 0", 1):
                return QueryError(problem, f"that is a session's column: write (select {wrong} from sessions)")
            names = set(self.columns("select * from steps limit 0", 1)) - {wrong}
            return QueryError(problem, nearest_name(wrong, names) + " (text needs 'quotes')")
        return QueryError(problem, "`tracestore sql --help` lists the columns of `steps` and `sessions`")


class _Room:
    """SQLite's limit on a value's length, raised for each text of the session's own that a query reads."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.for_bodies = 0
        self._database = database
        self._read: set[object] = set()

    def allow(self, which: object, text: str | None) -> str | None:
        if which not in self._read:
            self._read.add(which)
            self.for_bodies += 4 * len(text or "")
            self._database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(_LONGEST_VALUE + self.for_bodies, 2**31 - 1))
        return text


def _on_demand(session: Session, room: _Room) -> dict[str, tuple[int, Callable[..., Any]]]:
    """Bodies and prices are worked out only for a rule that names them."""
    spending = lru_cache(lambda: Spending(session.spends))
    return {
        "input_of": (1, lambda n: room.allow(-n, as_text(session.steps[n - 1].input))),
        "output_of": (1, lambda n: room.allow(n, session.steps[n - 1].output)),
        "spent": (3, lambda *cell: spending().column(*cell)),
        "cost_of": (0, lru_cache(lambda: session.cost)),
        "is_estimate": (0, lru_cache(lambda: session.cost_estimated)),
    }


def _session_row(session: Session) -> tuple[Any, ...]:
    own = [step for step in session.steps if not step.inherited]
    return (
        *(session.id, session.name, session.format, session.parent, session.started, len(own)),
        *(session.input_tokens, session.output_tokens, orjson.dumps(session.tags).decode(), session.title),
        *(session.ended, session.status, session.steps[-1].turn if session.steps else 0),
        *(
            sum(step.tool is not None for step in own),
            session.path,
            project_of(session.tags),
            has_placeholders(session),
        ),
    )
