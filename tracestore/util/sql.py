"""What every place that runs a user's SQL needs."""

from __future__ import annotations

import sqlite3

from tracestore.errors import TracestoreError

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class QueryError(TracestoreError):
    """A user's SQL is wrong, tries to write, or ran out of time."""


def allow_reading_only(action: int, first: str | None, *_: object) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and first in ("table_info", "table_xinfo", "table_list")
    # SQLite asks for this when a query first names a table-valued function, such as json_each.
    declares = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or describes or declares else sqlite3.SQLITE_DENY
