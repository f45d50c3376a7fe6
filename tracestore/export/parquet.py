"""Parquet files in folders by date, as DuckDB and Spark read them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from tracestore.errors import missing_extra
from tracestore.export.files import new_file, refuse_to_replace
from tracestore.export.masked_sessions import Family
from tracestore.export.tables import COLUMNS, Row, columns_of, rows_of
from tracestore.util.amounts import moment_of

try:
    import pyarrow
    import pyarrow.parquet
except ImportError:
    raise missing_extra("Parquet", "parquet") from None

NO_DATE = "__HIVE_DEFAULT_PARTITION__"
_CHARACTERS_A_FILE = 64 << 20
_TIMES = ("started", "ended", "time")
_ARROW = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}


def write(families: Iterable[Family], folder: Path, force: bool) -> None:
    """A session's steps, findings and subagents all go under the date in UTC on which it started."""
    earlier = [file for table in COLUMNS for file in folder.glob(f"{table}/date=*/part-*.parquet")]
    refuse_to_replace(earlier, force)
    parts: Counter[Path] = Counter()
    written: set[Path] = set()

    def flush(held: dict[str, list[Row]], date: str) -> None:
        for table, rows in held.items():
            if rows:
                partition = folder / table / f"date={date}"
                parts[partition] += 1
                written.add(path := partition / f"part-{parts[partition]}.parquet")
                with new_file(path, force=True) as unfinished:
                    pyarrow.parquet.write_table(_table(table, rows), unfinished, compression="zstd")
        held.clear()

    for date, of_that_date in groupby(families, _date):
        held: defaultdict[str, list[Row]] = defaultdict(list)
        size = 0
        for family in of_that_date:
            for table, rows in rows_of(family):
                held[table] += rows
                size += sum(500 + len(row.get("input") or "") + len(row.get("output") or "") for row in rows)
            if size > _CHARACTERS_A_FILE:
                flush(held, date)
                size = 0
        flush(held, date)
    # Left in place, they would be read as part of this export.
    for stale in set(earlier) - written:
        stale.unlink()


def _date(family: Family) -> str:
    started = moment_of(family.root.started)
    return started.date().isoformat() if started else NO_DATE


def _table(name: str, rows: list[Row]) -> Any:
    columns = {}
    for column, kind in columns_of(name).items():
        if column in _TIMES:
            columns[column] = pyarrow.array([moment_of(row[column]) for row in rows], pyarrow.timestamp("ms", "UTC"))
        else:
            columns[column] = pyarrow.array([row[column] for row in rows], _ARROW[kind])
    return pyarrow.table(columns)
