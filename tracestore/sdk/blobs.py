"""Logs that an agent keeps inside one value of its database."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.errors import UnreadableLog
from tracestore.util.content import Content
from tracestore.util.decompression import Decompressed, is_compressed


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
