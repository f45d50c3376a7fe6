"""The log in a SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from tracestore.errors import DamagedLog, StoreError, storage_failure
from tracestore.log.backend import Conflict, Log
from tracestore.log.events import FORMAT, Event
from tracestore.util.connections import BUSY_SECONDS, PerThread, connect, file_uri, is_damage
from tracestore.util.locks import exclusive

if TYPE_CHECKING:
    from eventsourcing.sqlite import SQLiteAggregateRecorder

FILE_NAME = "log.db"
# Without the first, SQLite leaves stray copies of rows when it moves them, and `forget` could not reach those.
# Without the second, macOS reports a commit while it is still in the drive's cache. It covers checkpoints too.
_CAREFUL_WRITES = "pragma secure_delete = on; pragma fullfsync = on"


class SqliteLog(Log):
    """Writers take turns under one lock: SQLite before 3.51.3 can lose a commit when two of them checkpoint at once."""

    _table = "stored_events"
    _position = "rowid"

    def __init__(self, folder: str, first: Event | None = None) -> None:
        self.name = folder
        self.path = os.path.join(folder, FILE_NAME)
        self._lock = os.path.join(folder, "log.lock")
        self._readers = PerThread(lambda: connect(self.path, read_only=True))
        self._recorder: SQLiteAggregateRecorder | None = None
        if not os.path.exists(self.path):
            self._create(first)
        self._refuse_newer(self._rows("pragma user_version")[0][0])

    def append(self, events: Sequence[Event]) -> None:
        with self._writing():
            self._recorder = self._recorder or _recorder(self.path)
            self._recorder.insert_events(events)  # type: ignore[arg-type]

    def erase(self, states: Iterable[Event], then: Sequence[Event]) -> None:
        update = (
            "update stored_events set state = ?4 where originator_id = ?1 and originator_version = ?2 and topic = ?3"
        )
        with self._writing(), closing(connect(self.path)) as database:
            database.executescript(_CAREFUL_WRITES)
            with database:
                database.execute("begin immediate")
                database.executemany(update, states)
                database.executemany("insert into stored_events values (?, ?, ?, ?)", then)

    def purge(self) -> None:
        with self._writing(), closing(connect(self.path)) as database:
            database.executescript(_CAREFUL_WRITES)
            if database.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                raise self._pages_stay("a reader holds them in log.db-wal", "close what has the store open")

    def copy_to(self, path: str) -> None:
        """One consistent snapshot, while writers carry on."""
        with closing(connect(path)) as copy:
            self._readers.get().backup(copy)

    def file_damage(self) -> list[str]:
        return [line for (line,) in self._rows("pragma integrity_check(5)") if line != "ok"]

    def close(self) -> None:
        self._readers.close()
        if self._recorder:
            self._recorder.datastore.close()
            self._recorder = None

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        try:
            return self._readers.get().execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise (DamagedLog if is_damage(error) else StoreError)(
                f"{self.path}: the log cannot be read ({error})", "check its permissions, or restore it from a backup"
            ) from None

    def _create(self, first: Event | None) -> None:
        from eventsourcing.sqlite import SQLiteApplicationRecorder

        with self._writing():
            if os.path.exists(self.path):
                return
            # Made under another name, so that nobody ever finds a log without its first event.
            unfinished = self.path + ".new"
            for suffix in ("-wal", "-shm", "-journal"):
                for leftover in (unfinished + suffix, self.path + suffix):
                    if os.path.exists(leftover):
                        os.remove(leftover)
            os.close(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
            with closing(connect(unfinished)) as database:
                # Larger pages would speed up ingest a little more, and slow down the commit of a single step.
                database.executescript(f"pragma page_size = 8192; pragma user_version = {FORMAT}")
            recorder = _recorder(unfinished)
            SQLiteApplicationRecorder(recorder.datastore).create_table()
            recorder.insert_events([first or self._first_event()])  # type: ignore[list-item]
            recorder.datastore.close()
            os.replace(unfinished, self.path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with exclusive(self._lock):
                yield
        except Exception as error:
            from eventsourcing.persistence import IntegrityError, PersistenceError

            if isinstance(error, (IntegrityError, sqlite3.IntegrityError)):
                raise Conflict from None
            if isinstance(error, (PersistenceError, sqlite3.Error, OSError)):
                raise storage_failure(self.name, error) from None
            raise


def _recorder(path: str) -> SQLiteAggregateRecorder:
    """It inserts a batch in one statement. The application recorder would insert row by row, to report positions."""
    from eventsourcing.sqlite import SQLiteAggregateRecorder, SQLiteDatastore

    datastore = SQLiteDatastore(file_uri(path), lock_timeout=BUSY_SECONDS, pool_size=1, originator_id_type="text")
    with datastore.get_connection(commit=True) as connection:
        for pragma in _CAREFUL_WRITES.split(";"):
            connection.cursor().execute(pragma)
    return SQLiteAggregateRecorder(datastore)
