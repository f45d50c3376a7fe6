"""Opens a file as content or as a database, seeing through gzip and zstd."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO
from urllib.parse import quote

import zstandard

from tracestore.errors import UnreadableLog
from tracestore.sdk import Content

BLOCK = 1 << 20
IN_MEMORY = 8 << 20
SQLITE_MAGIC = b"SQLite format 3\0"
# Logs shrink 5 to 30 times. Past both of these limits, a file is taken for a decompression bomb.
MAX_EXPANSION, ALWAYS_ALLOWED = 200, 256 << 20
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > ALWAYS_ALLOWED and unpacked > packed * MAX_EXPANSION:
        raise UnreadableLog(
            f"it unpacks past the limit of {MAX_EXPANSION} times its size and {ALWAYS_ALLOWED >> 20} MiB",
            "if it really is a log, unpack it yourself and ingest the result",
        )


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


class Decompressed(Content):
    """All the frames of a gzip or zstd file. An unfinished last frame is normal while an agent writes."""

    def __init__(self, packed: Content) -> None:
        super().__init__(self._unpack)
        self._packed = packed
        self.damage: str | None = None

    def check_size(self) -> None:
        """Refuses a bomb at the speed of unpacking, which is far above that of decoding."""
        for _ in self.blocks():
            pass

    def _unpack(self) -> Iterator[bytes]:
        gzip = self._packed.head.startswith(_GZIP)
        begin = (lambda: zlib.decompressobj(31)) if gzip else zstandard.ZstdDecompressor().decompressobj
        frame, open_frame, read, written = begin(), False, 0, 0
        # The decoders cannot cap their output, so small sips of input bound it instead.
        for sip in _slices(self._packed.blocks(), 16384 if gzip else 1024):
            read += len(sip)
            while sip and (open_frame or sip.strip(b"\0")):
                try:
                    data = frame.decompress(sip)
                except (zlib.error, zstandard.ZstdError) as error:
                    if not written:
                        raise UnreadableLog(f"cannot be decompressed ({error})", "check that it is whole") from None
                    self.damage = f"the compressed data is damaged near byte {read:,}; what follows was not read"
                    return
                written += len(data)
                check_expansion(read, written)
                yield from _slices([data], BLOCK)
                sip, open_frame = b"", not frame.eof
                if frame.eof:
                    sip, frame = frame.unused_data, begin()
        if open_frame:
            self.damage = "the last compressed block is unfinished; it will be read once it is complete"


def is_compressed(content: Content) -> bool:
    return content.head.startswith((_GZIP, _ZSTD))


def _slices(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for block in blocks:
        for offset in range(0, len(block), size):
            yield block[offset : offset + size]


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
    with tempfile.TemporaryDirectory(prefix="tracestore-") as scratch:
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
