"""Reading agents' SQLite files, whose columns come and go between releases."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Any


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Empty where there is no such table."""
    return {name for (name,) in database.execute("select name from pragma_table_info(?)", (table,))}


def rows(database: sqlite3.Connection, query: str, *parameters: object) -> Iterator[dict[str, Any]]:
    """Rows by column name, without their NULLs."""
    cursor = database.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    for row in cursor:
        yield {name: value for name, value in zip(names, row, strict=True) if value is not None}
