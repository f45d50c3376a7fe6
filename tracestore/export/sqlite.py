"""A plain SQLite file, for Datasette and any other client."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sqlite_utils import Database

from tracestore.export.masked_sessions import Family
from tracestore.export.tables import columns_of, rows_of

_KEYS = {"sessions": "id", "steps": ("session", "n"), "findings": None}


def write(families: Iterable[Family], path: Path) -> None:
    with closing(Database(path, execute_plugins=False)) as database:
        # The file takes its name only once it is whole, so it needs no journal.
        database.executescript("pragma journal_mode = off; pragma synchronous = off")
        for table, key in _KEYS.items():
            links = None if table == "sessions" else [("session", "sessions", "id")]
            database.table(table).create(columns_of(table), pk=key, foreign_keys=links)
        for family in families:
            for table, rows in rows_of(family):
                database.table(table).insert_all(rows)
        database.table("findings").create_index(["session", "step"])
