"""Runs SQL over the views: read-only, within a time limit, with bodies and prices fetched on demand."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import orjson

from tracestore import prices
from tracestore.analysis.spending import Spending, paid
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import Spend
from tracestore.util.connections import PerThread, is_damage
from tracestore.util.sql import Fault, QueryError, allow_reading_only
from tracestore.views.database import Views

PUBLIC_TABLES = ("sessions", "steps", "findings", "unchecked", "notes")


class Queries:
    def __init__(self, views: Views) -> None:
        self._views = views
        self._connections = PerThread(self._connect)
        self._bodies = lru_cache(maxsize=4)(self._read_body)
        self._spending = lru_cache(maxsize=64)(self._read_spending)
        self._saved_rates: set[str] | None = None
        self._failure: BaseException | None = None

    @contextmanager
    def cursor(
        self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = (), seconds: float | None = None
    ) -> Iterator[sqlite3.Cursor]:
        connection = self._connections.get()
        self._spending.cache_clear()  # Sessions may have grown since the last query.
        deadline = time.monotonic() + seconds if seconds else float("inf")
        # Python code must run now and then, also so that Ctrl-C is noticed.
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
        cursor = connection.cursor()
        try:
            yield cursor.execute(query, parameters)
        except (sqlite3.Error, sqlite3.Warning, UnicodeError) as error:
            if isinstance(error, sqlite3.Error) and is_damage(error):
                raise
            fault = Fault.of(error)
            if fault is Fault.INTERRUPTED and time.monotonic() <= deadline:
                raise KeyboardInterrupt from None
            failure, self._failure = self._failure, None
            raise failure or self._explain(fault, str(error), query, seconds) from error
        finally:
            cursor.close()
        self.save_rates()

    def spending(self, session: str) -> Spending:
        return self._read_spending(self._views.rows("select sid from session_rows where id = ?", session)[0][0])

    def load_rates(self) -> None:
        if self._saved_rates is None:
            saved = {model: orjson.loads(tiers) for model, tiers in self._views.rows("select model, tiers from rates")}
            prices.known_rates.update(saved)
            self._saved_rates = set(saved)

    def save_rates(self) -> None:
        if self._saved_rates is not None and (new := prices.known_rates.keys() - self._saved_rates):
            self._saved_rates |= new
            # Only a cache, so a store that cannot be written does without.
            with suppress(sqlite3.Error, OSError), self._views.writing() as database:
                rates = [(model, orjson.dumps(prices.known_rates[model]).decode()) for model in new]
                database.executemany("replace into rates (model, tiers) values (?, ?)", rates)

    def close(self) -> None:
        self._connections.close()
        self._bodies.cache_clear()

    def _connect(self) -> sqlite3.Connection:
        connection = self._views.connect(read_only=True)
        connection.create_function("body", 3, self._body, deterministic=True)
        connection.create_function("priced", 1, self._priced, deterministic=True)
        connection.create_function("spent", 4, self._spent, deterministic=True)
        connection.set_authorizer(allow_reading_only)
        return connection

    def _body(self, stream: str, version: int, part: int) -> str | None:
        try:
            return self._bodies(stream, version)[part]
        except (TracestoreError, KeyboardInterrupt) as failure:
            self._failure = failure  # SQLite would report only that a function failed.
            raise

    def _read_body(self, stream: str, version: int) -> tuple[str | None, str | None]:
        from tracestore.log.session_streams import read_action
        from tracestore.sdk.values import as_text

        action = read_action(self._views.log, stream, version)
        return as_text(action.input), action.output

    def _read_spending(self, sid: int) -> Spending:
        from tracestore.log.compression import decompress

        self.load_rates()
        packed = self._views.rows("select spends from session_extras where sid = ? and spends is not null", sid)
        return Spending(Spend(*fields) for (spends,) in packed for fields in orjson.loads(decompress(spends)))

    def _priced(self, sid: int) -> float | None:
        costs = [spend.cost for spend in paid(self._spending(sid).spends)]
        return None if None in costs else round(sum(filter(None, costs), 0.0), 10)

    def _spent(self, sid: int, column: str, n: int, kind: str) -> str | float | None:
        return self._spending(sid).column(column, n, kind)

    def _explain(self, fault: Fault, problem: str, query: str, seconds: float | None) -> QueryError:
        wrong = problem.rpartition(": ")[2].rpartition(".")[2]
        if fault is Fault.INTERRUPTED:
            return QueryError(f"the query ran past its limit of {seconds:g} s", "narrow it, for instance by session")
        if fault is Fault.WRITES:
            return QueryError("the query would change something, and SQL here is read-only", "use a SELECT")
        if fault is Fault.NO_TABLE:
            return QueryError(f"wrong SQL: {problem}", nearest_name(wrong, PUBLIC_TABLES))
        if fault is Fault.NO_COLUMN:
            return QueryError(f"wrong SQL: {problem}", self._column_hint(wrong, query))
        return QueryError(f"wrong SQL: {problem}", "`tracestore sql --help` lists the tables and their columns")

    def _column_hint(self, wrong: str, query: str) -> str:
        run = self._connections.get().execute
        columns = {table: {row[1] for row in run(f"pragma table_info({table})")} for table in PUBLIC_TABLES}
        named = re.findall(r"(?:from|join|,)\s+(\w+)", query.lower())
        used = [table for table in PUBLIC_TABLES if table in named] or PUBLIC_TABLES
        if owners := [f"`{table}`" for table in PUBLIC_TABLES if wrong in columns[table] and table not in used]:
            return f"`{wrong}` is a column of {' and '.join(owners)}"
        at_hand = {column for table in used for column in columns[table]}
        return nearest_name(wrong, at_hand - {wrong}) + " (text needs 'quotes')"
