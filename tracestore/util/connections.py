"""SQLite connections to the store's own files."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable

BUSY_SECONDS = 60


def connect(path: str, *, read_only: bool = False) -> sqlite3.Connection:
    """With `read_only`, this works in a folder that cannot be written and on a full disk too."""
    if not read_only:
        return _open(path, "mode=rwc")
    connection = _open(path, "mode=ro") if not os.access(path, os.W_OK) else _open(path, "mode=rw")
    try:
        connection.execute("pragma schema_version")
    except sqlite3.OperationalError:
        # Reading a WAL database means creating its index file. Without unmerged pages the main file is all there is.
        connection.close()
        if os.path.exists(path + "-wal") and os.path.getsize(path + "-wal"):
            connection = _open(path, "mode=ro&vfs=unix-none")
            connection.execute("pragma locking_mode = exclusive")
        else:
            connection = _open(path, "immutable=1")
    connection.execute("pragma query_only = on")
    return connection


def file_uri(path: str) -> str:
    return "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")


def _open(path: str, options: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{file_uri(path)}?{options}", uri=True, isolation_level=None, timeout=BUSY_SECONDS, check_same_thread=False
    )


class PerThread:
    """One connection for each thread, all closed together. They open again on the next use."""

    def __init__(self, opener: Callable[[], sqlite3.Connection]) -> None:
        self._opener = opener
        self._open: dict[int, sqlite3.Connection] = {}

    def get(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        connection = self._open.get(thread)
        if connection is None:
            connection = self._open[thread] = self._opener()
        return connection

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
