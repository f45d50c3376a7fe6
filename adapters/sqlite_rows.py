"""Reading agents' SQLite files, whose columns come and go between releases."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Any

from tracestore.ingest.files.opening import Decompressed, is_compressed
from tracestore.sdk import Content, UnreadableLog


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Empty where there is no such table."""
    return {name for (name,) in database.execute("select name from pragma_table_info(?)", (table,))}


def rows(database: sqlite3.Connection, query: str, *parameters: object) -> Iterator[dict[str, Any]]:
    """Rows by column name, without their NULLs."""
    cursor = database.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    for row in cursor:
        yield {name: value for name, value in zip(names, row, strict=True) if value is not None}


def blob_lines(blob: bytes | str) -> Iterator[bytes]:
    """The lines of a value that may be compressed. Damage comes as a line of text, which ingest then reports."""
    content = Content(blob.encode() if isinstance(blob, str) else blob)
    if is_compressed(content):
        content = Decompressed(content)
    try:
        yield from filter(None, content.lines())
    except UnreadableLog as error:
        yield f"a damaged row: {error.message}".encode()
    if isinstance(content, Decompressed) and content.damage:
        yield b"a damaged row: its compressed data is cut short"
