"""The views file: opening it, telling whether it matches the log, and throwing it away."""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from hashlib import sha256
from typing import Any

from tracestore.log.backend import Log
from tracestore.log.events import FORGOTTEN_STREAM
from tracestore.settings import NO_SETTINGS, Settings
from tracestore.util.connections import PerThread, connect
from tracestore.util.locks import exclusive

# Raise it with any change to schema.py. Views of another version are simply remade.
SCHEMA = 9
# Of `session_rows`: the MCP server's own session, once the host's log has all its calls.
LIVE_COPY = "(steps = 0 and length > 0 and instr(blind, 'answers'))"
_FILE = re.compile(r"views(\.[0-9a-f]{12})?\.db")
# Views of other settings are dropped past this many, once nobody has written to them for so long.
_MOST_FILES, _IDLE_SECONDS = 4, 3600


class Views:
    def __init__(self, folder: str, log: Log, settings: Settings) -> None:
        """Each set of settings has a file of its own, so that no command can change another's findings."""
        is_plain = settings.projected == NO_SETTINGS.projected
        digest = "" if is_plain else "." + sha256(settings.projected.encode()).hexdigest()[:12]
        self.path = os.path.join(folder, f"views{digest}.db")
        self.log = log
        self.in_memory: sqlite3.Connection | None = None
        self._lock = os.path.join(folder, "views.lock")
        self._readers = PerThread(lambda: self.connect(read_only=True))
        self._writers = PerThread(self.connect)
        self._file: int | None = None

    def connect(self, read_only: bool = False) -> sqlite3.Connection:
        if self.in_memory:
            return self._connect_to_memory()
        connection = connect(self.path, read_only=read_only)
        # A power cut may cost the views their last commits, which the log gives back.
        connection.execute("pragma synchronous = normal")
        connection.execute("pragma temp_store = memory")
        return connection

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        return self._readers.get().execute(query, parameters).fetchall()

    def has_stale_entries(self) -> bool:
        return bool(self.rows("select 1 from stale_topics union all select 1 from entry_rows where stale limit 1"))

    def meta(self) -> dict[str, str]:
        return dict(self.rows("select key, value from meta"))

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Many `rows` under one read lock, and of one state."""
        with self._readers.get() as connection:
            connection.execute("begin")
            yield

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One short transaction. Long work is done before it, so that no process waits long."""
        with nullcontext() if self.in_memory else exclusive(self._lock), self._writers.get() as connection:
            connection.execute("begin immediate")
            yield connection

    def was_replaced(self) -> bool:
        """Whether the file was deleted or remade since the last call. Open connections then read the old one."""
        before, self._file = self._file, os.stat(self.path).st_ino if os.path.exists(self.path) else None
        return before != self._file and not self.in_memory

    def is_usable(self) -> bool:
        """Whether the file is there, of this schema, and made from this very log."""
        if not (self.in_memory or os.path.exists(self.path)):
            return False
        try:
            if self.rows("pragma user_version")[0][0] != SCHEMA:
                return False
            meta = self.meta()
            position = int(meta["position"])
            if self.rows("select count(*) from sqlite_master")[0][0] < int(meta["objects"]):
                return False
        except (sqlite3.DatabaseError, KeyError, ValueError):
            return False
        # After a log is restored from a backup, another event may stand at the position.
        same_event = position == 0 or (self.log.hash_at(position) or b"").hex() == meta.get("hash")
        return same_event and meta.get("store") == self._log_state()

    def remake(self, unless_usable: bool = False) -> None:
        """Starts again from empty views."""
        self.close()
        if self.in_memory:
            self.move_to_memory()
            return
        with exclusive(self._lock):
            if unless_usable and self.is_usable():
                return
            self.close()
            unfinished = self.path + ".new"
            for path in (self.path, unfinished, *self._outworn()):
                for suffix in ("", "-wal", "-shm", "-journal"):
                    with suppress(FileNotFoundError):
                        os.remove(path + suffix)
            os.close(os.open(unfinished, os.O_WRONLY | os.O_CREAT, 0o600))
            with closing(connect(unfinished)) as connection:
                connection.executescript(
                    "pragma page_size = 16384; pragma synchronous = off; pragma journal_mode = memory"
                )
                self._create(connection)
                connection.execute("pragma journal_mode = wal")
            os.replace(unfinished, self.path)
            self._file = os.stat(self.path).st_ino

    def move_to_memory(self) -> None:
        """For a store that can be read and not written. The views are then made anew by each process."""
        self.close()
        if self.in_memory:
            self.in_memory.close()
        self.in_memory = self._connect_to_memory()
        self._create(self.in_memory)

    def close(self) -> None:
        self._readers.close()
        self._writers.close()

    def _outworn(self) -> Iterator[str]:
        """Others' files that hold what has since been forgotten, or are too many."""
        folder = os.path.dirname(self.path)
        paths = [os.path.join(folder, name) for name in os.listdir(folder) if _FILE.fullmatch(name)]
        others = sorted(((os.path.getmtime(path), path) for path in paths if path != self.path), reverse=True)
        for rank, (written, path) in enumerate(others, start=2):
            state = None
            with suppress(sqlite3.Error), closing(connect(path, read_only=True)) as connection:
                state = get_meta(connection, "store")
            if state != self._log_state() or (rank > _MOST_FILES and time.time() - written > _IDLE_SECONDS):
                yield path

    def _create(self, connection: sqlite3.Connection) -> None:
        from tracestore.views.schema import create_schema

        create_schema(connection)
        (objects,) = connection.execute("select count(*) from sqlite_master").fetchone()
        set_meta(connection, store=self._log_state(), objects=objects, position=0, clock=0)
        connection.execute(f"pragma user_version = {SCHEMA}")

    def _log_state(self) -> str:
        """Changes with each `forget` too, since the views hold parts of what it erases."""
        tombstone = self.log.last(FORGOTTEN_STREAM)
        return f"{self.log.identity()} {tombstone.version if tombstone else 0}"

    def _connect_to_memory(self) -> sqlite3.Connection:
        uri = f"file:/views-{id(self)}?vfs=memdb"
        return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def set_meta(connection: sqlite3.Connection, **values: object) -> None:
    connection.executemany("replace into meta (key, value) values (?, ?)", values.items())


def get_meta(connection: sqlite3.Connection, key: str) -> str | None:
    found = connection.execute("select value from meta where key = ?", (key,)).fetchone()
    return found[0] if found else None


def tick(connection: sqlite3.Connection) -> int:
    """Advances the clock by which a session's rows are known to be older than a reason to redo them."""
    connection.execute("update meta set value = value + 1 where key = 'clock'")
    return int(get_meta(connection, "clock") or 0)
