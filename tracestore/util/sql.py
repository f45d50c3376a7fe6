"""What every place that runs a user's SQL needs."""

from __future__ import annotations

import re
import sqlite3
from enum import Enum

from tracestore.errors import TracestoreError

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


class Fault(Enum):
    """What SQLite found wrong. Most of these have the code SQLITE_ERROR, and only its words tell them apart."""

    INTERRUPTED = "^SQLITE_INTERRUPT"
    NO_TABLE = "^SQLITE_ERROR no such table"
    NO_COLUMN = "^SQLITE_ERROR no such column"
    NO_OTHER = "^SQLITE_ERROR no such"  # An index, a view or a function.
    WRITES = "^SQLITE_(?:AUTH|READONLY)|not authorized|it is a view"
    TOO_BIG = "^SQLITE_TOOBIG"
    NOT_JSON = "^SQLITE_ERROR malformed JSON$"
    EARLY_BRACKET = r'^SQLITE_ERROR near "\)"'
    OTHER = ""

    @classmethod
    def of(cls, error: BaseException | None) -> Fault:
        said = f"{getattr(error, 'sqlite_errorname', '')} {error}"
        return next(fault for fault in cls if re.search(fault.value, said))


class QueryError(TracestoreError):
    """A user's SQL is wrong, tries to write, or ran out of time."""

    @property
    def fault(self) -> Fault:
        return Fault.of(self.__cause__)


def allow_reading_only(action: int, first: str | None, *_: object) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and first in ("table_info", "table_xinfo", "table_list")
    # SQLite asks for this when a query first names a table-valued function, such as json_each.
    declares = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or describes or declares else sqlite3.SQLITE_DENY
