"""Opens a file as content or as a database."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO
from urllib.parse import quote

from tracestore.errors import UnreadableLog
from tracestore.sdk import Content
from tracestore.util.decompression import BLOCK
from tracestore.util.scratch import scratch_folder

IN_MEMORY = 8 << 20
SQLITE_MAGIC = b"SQLite format 3\0"


def file_content(file: IO[bytes]) -> Content:
    """The file as it is now. What is appended while it is being read waits for the next ingest."""
    size = file.seek(0, os.SEEK_END)
    if size <= IN_MEMORY:
        file.seek(0)
        return Content(file.read(size))

    def blocks() -> Iterator[bytes]:
        for offset in range(0, size, BLOCK):
            file.seek(offset)
            yield file.read(min(BLOCK, size - offset))

    return Content(blocks)


@contextmanager
def spooled(blocks: Iterable[bytes]) -> Iterator[Content]:
    """Blocks that can be produced only once, as content."""
    with tempfile.SpooledTemporaryFile(IN_MEMORY) as spool:
        for block in blocks:
            spool.write(block)
        yield file_content(spool)


@contextmanager
def open_database(path: str) -> Iterator[sqlite3.Connection]:
    """One snapshot of an agent's database, with the rows still in its WAL, and with nothing written beside it."""
    with scratch_folder() as scratch:
        mode = "mode=ro"
        if not any(os.path.exists(path + suffix) for suffix in ("-wal", "-journal")):
            # Nobody has it open. Merely reading a WAL database would create two files beside it.
            mode = "immutable=1"
        elif os.path.exists(path + "-wal") and not os.path.exists(path + "-shm"):
            copy = os.path.join(scratch, "copy")
            for suffix in ("", "-wal"):
                shutil.copyfile(path + suffix, copy + suffix)
            path = copy
        uri = f"file:{quote(os.fsencode(path))}?{mode}"
        try:
            with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                database.row_factory = sqlite3.Row
                database.execute("begin")
                yield database
        except sqlite3.Error as error:
            raise UnreadableLog(
                f"the database cannot be read ({error})", "check that it is whole, and copy its -wal file along with it"
            ) from None
