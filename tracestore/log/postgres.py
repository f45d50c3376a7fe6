"""The log in PostgreSQL, for many machines at once."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from tracestore.errors import StoreError, missing_extra
from tracestore.log.backend import Conflict, Log
from tracestore.log.events import FORGOTTEN_STREAM, Event

try:
    import psycopg
    from eventsourcing import persistence
    from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise missing_extra("a PostgreSQL store", "postgres") from None

TABLE = "tracestore_events"
# How long a server that was reachable may stay away, as in a restart.
RECONNECT_SECONDS = 30
_SETUP_LOCK = 0x7472616365
# How long `forget` waits for others' queries to end.
SNAPSHOT_SECONDS = 5
# Payloads are compressed already, and the planner's statistics would keep samples of them.
_PAYLOAD_COLUMN = f"alter table {TABLE} alter state set storage external, alter state set statistics 0"
# Whatever may still see the table as it was before the last tombstone. A vacuum keeps the old rows for it, silently.
_OLDER_SNAPSHOTS = f"""
    select 1 from (
        select backend_xmin from pg_stat_activity where datname = current_database() or datname is null
        union all select xmin from pg_replication_slots
    ) held (since)
    where age(since) >= (
        select age(xmin) from {TABLE} where originator_id = ? order by originator_version desc limit 1)"""
_FAILURES = (psycopg.Error, persistence.PersistenceError)


class PostgresLog(Log):
    """There is no lock of ours: a stream's versions are unique, so the slower of two writers gets a Conflict."""

    shared = True
    _table = TABLE
    _position = "notification_id"

    def __init__(self, url: str) -> None:
        # The pool would log each failed attempt, which our own message covers.
        logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)
        self._secrets = _passwords_in(url)
        self.name = re.sub(r"://.*@", "://", url).partition("?")[0]
        try:
            self._parameters: dict[str, Any] = {
                "connect_timeout": 10,
                **conninfo_to_dict(url),
                "client_encoding": "UTF8",
            }
        except psycopg.Error:
            raise StoreError(
                f"{self.name}: not a valid PostgreSQL URL", "percent-encode special characters in the password"
            ) from None
        self._reading = threading.RLock()
        self._reader: psycopg.Connection[Any] | None = None
        self._recorder: PostgresApplicationRecorder | None = None
        self._was_reached = False
        if self._rows("select to_regclass(?)", TABLE)[0][0] is None or self.identity() is None:
            self._create()

    def append(self, events: Sequence[Event]) -> None:
        stored = [persistence.StoredEvent(*event) for event in events]
        deadline = time.monotonic() + RECONNECT_SECONDS
        while True:
            try:
                self._writer().insert_events(stored)
                return
            except persistence.IntegrityError:
                # The connection may have broken after our own commit, and before we heard of it.
                last = events[-1]
                if [event.hash for event in self.read(last.stream, last.version - 1, 1)] == [last.hash]:
                    return
                raise Conflict from None
            except _FAILURES as error:
                lost = isinstance(error, (persistence.OperationalError, persistence.InterfaceError))
                if not lost or time.monotonic() > deadline:
                    raise self._failure(error) from None

    def erase(self, states: Iterable[Event], then: Sequence[Event]) -> None:
        with self._explained(), self._connect() as connection, connection.transaction(), connection.cursor() as cursor:
            # The lock that eventsourcing takes, so that positions stay in order of commit.
            cursor.execute(f"lock table {TABLE} in exclusive mode")
            cursor.executemany(
                f"update {TABLE} set state = %s where originator_id = %s and originator_version = %s",
                [(event.state, event.stream, event.version) for event in states],
            )
            insert = f"insert into {TABLE} (originator_id, originator_version, topic, state) values (%s, %s, %s, %s)"
            cursor.executemany(insert, then)

    def purge(self) -> None:
        with self._explained(), self._connect() as connection:
            try:
                # Giving the column its own type again drops the statistics that there are of it.
                connection.execute(f"alter table {TABLE} alter state type bytea; {_PAYLOAD_COLUMN}")
            except psycopg.errors.InsufficientPrivilege:
                raise self._pages_stay(f"only its owner can rewrite {TABLE}", "connect as that role") from None
            deadline = time.monotonic() + SNAPSHOT_SECONDS
            while self._rows(_OLDER_SNAPSHOTS, FORGOTTEN_STREAM):
                if time.monotonic() > deadline:
                    raise self._pages_stay(
                        "the server keeps them for an older transaction or replication slot",
                        "let that end (see backend_xmin in pg_stat_activity)",
                    )
                time.sleep(0.1)
            connection.execute(f"vacuum full {TABLE}")

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.close()
            if self._recorder:
                self._recorder.datastore.close()
            self._reader = self._recorder = None

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        deadline = time.monotonic() + RECONNECT_SECONDS
        with self._reading, self._explained():
            while True:
                try:
                    self._reader = self._reader or self._connect()
                    rows = self._reader.execute(query.replace("?", "%s"), parameters, binary=True).fetchall()
                except psycopg.OperationalError:
                    self._reader = None
                    if not self._was_reached or time.monotonic() > deadline:
                        raise
                    time.sleep(0.2)
                else:
                    self._was_reached = True
                    return rows

    def _connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(**self._parameters, autocommit=True)

    def _writer(self) -> PostgresApplicationRecorder:
        with self._reading:
            if self._recorder is None:
                schema = self._schema()
                # enable_db_functions stays off: with it, events can commit out of order and a reader skips them.
                datastore = PostgresDatastore(
                    "", "", "", "", "", pre_ping=True, schema=schema, originator_id_type="text"
                )
                # The constructor takes five parts of a URL only, which would lose sslmode and the like.
                datastore.pool.kwargs = {**self._parameters, "row_factory": psycopg.rows.dict_row}
                datastore.pool.get_password_func = None
                self._recorder = PostgresApplicationRecorder(datastore, events_table_name=TABLE)
                # A dump of the table alone leaves out the type by which events are inserted.
                if self._rows("select to_regtype(?)", f"{schema}.{self._recorder.stored_event_type_name}") == [(None,)]:
                    self._recorder.create_table()
            return self._recorder

    def _schema(self) -> str:
        """Where reads find the table, or else where it is to be made."""
        of_table = (
            "select nspname from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = to_regclass(?)"
        )
        ((schema,),) = self._rows(f"select coalesce(({of_table}), current_schema())::text", TABLE)
        if schema is None:
            raise StoreError(f"{self.name}: the search path names no schema that you may use", "create or grant one")
        if not re.fullmatch(r"[a-z_][a-z0-9_]*", schema):
            raise StoreError(
                f"{self.name}: the name of the schema `{schema}` needs quotes, so events cannot be written to it",
                "use a schema named in lower-case letters, digits and _",
            )
        return str(schema)

    def _create(self) -> None:
        with self._explained(), self._connect() as connection:
            connection.execute("select pg_advisory_lock(%s)", (_SETUP_LOCK,))
            self._writer().create_table()
            if self.identity() is None:
                # Streams are looked up by prefix, which needs them sorted by byte.
                connection.execute(f'alter table {TABLE} alter originator_id type text collate "C"')
                connection.execute(_PAYLOAD_COLUMN)
                with suppress(Conflict):
                    self.append([self._first_event()])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.IntegrityError, persistence.IntegrityError):
            raise Conflict from None
        except _FAILURES as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> StoreError:
        cause = str(error).strip().partition("\n")[0]
        for secret in self._secrets:
            cause = cause.replace(secret, "***")
        return StoreError(f"{self.name}: {cause}", "check that the server is up, and the URL, the user and its rights")


def _passwords_in(url: str) -> list[str]:
    """Also the pieces of a password with a bare @ or /, since libpq then quotes them as host or port."""
    in_authority = re.findall(r"://[^:]*:(.*)@", url)
    whole = [*in_authority, *re.findall(r"password=([^&]*)", url)]
    pieces = [piece for password in in_authority for piece in re.split(r"[@/:?]", password) if len(piece) > 1]
    return sorted({form for text in (*whole, *pieces) for form in (text, unquote(text)) if form}, key=len, reverse=True)
