"""`ingest --redact`: a source's bytes with the secrets overwritten that an export of it would mask."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from tracestore.sdk import Content
from tracestore.sdk.tables import find_header
from tracestore.secrets import is_secret_name, mask_bytes, starred
from tracestore.util.content import UTF8, from_utf8

_BINARY = re.compile(rb"[\0-\x08\x0e-\x19]")


def without_secrets(content: Content, named_encoding: str | None = None) -> Iterable[bytes]:
    is_text = bool(content.wide_encoding or not _BINARY.search(content.head))
    if is_text and (
        content.encoding != UTF8 or not content.start().startswith(content.head.removeprefix(codecs.BOM_UTF8))
    ):
        content = Content(b"\n".join(content.lines()), encoding=UTF8)  # Names are known in UTF-8.
    return from_utf8(_masked(content, is_text), named_encoding if is_text else None)


def _masked(content: Content, is_text: bool) -> Iterator[bytes]:
    header = find_header(content) if is_text else None
    if header and (columns := {at for at, name in enumerate(header.names) if is_secret_name(name)}):
        *top, rows = b"\n".join(content.lines()).split(b"\n", header.lines)
        content = Content(b"\n".join([*top, b"".join(_cells(rows, header.separator.encode(), columns))]))
    unfinished = b""
    for block in content.blocks():
        # A secret may lie across two blocks, and never across two lines.
        whole, newline, rest = block.rpartition(b"\n")
        if newline:
            yield mask_bytes(unfinished + whole + newline)
            unfinished = b""
        unfinished += rest
    yield mask_bytes(unfinished)


def _cells(rows: bytes, separator: bytes, hidden: set[int]) -> Iterator[bytes]:
    """Not through `csv`, which would respell the other cells."""
    cell = re.compile(rb'(?: *+"((?:[^"]|"")*+)"?)?([^%b\r\n]*+)(%b|\r?\n|\r|\Z)' % ((re.escape(separator),) * 2))
    column = 0
    for found in cell.finditer(rows):
        quoted, bare, end = found.groups()
        yield (b'"%b"' % starred(quoted) if quoted else b"") + starred(bare) + end if column in hidden else found[0]
        column = column + 1 if end == separator else 0
