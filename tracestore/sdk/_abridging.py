"""Shortens a huge indented JSON object, so that recognising its format does not mean parsing all of it.

It pays where the file is no log, as with a data set in a folder of logs. For one of 49 MB, `ingest` takes a third of
the CPU time and a sixth of the memory. One past the limit on a record is skipped, where it would be an error.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tracestore.sdk.values import parse_json
from tracestore.util.content import MAX_RECORD_BYTES, START_BYTES, Content

_OPENS_INDENTED = re.compile(rb'\s*\{\r?\n([ \t]+)"')
_CLOSERS = {b"{": b"}", b"[": b"]"}
_MOST_IN_ALL = 4 * START_BYTES


def abridged(content: Content) -> dict[str, Any] | None:
    """The object with only the start of each long member. None where it is short, unfinished or laid out otherwise."""
    opening = _OPENS_INDENTED.match(content.head)
    if opening is None or b"\n}" in content.head or b"\n}" in content.start():
        return None
    members, size = [], 0
    for start in _member_starts(content, b"\n" + opening[1] + b'"'):
        if start is None:
            return None
        members.append(_closed(start))
        if (size := size + len(start)) > _MOST_IN_ALL:
            break
    value = parse_json((b"{" + b",".join(members) + b"}").decode(errors="replace"))
    return value if isinstance(value, dict) else None


def _member_starts(content: Content, mark: bytes) -> Iterator[bytes | None]:
    """The start of each member's text, and last None if the object is never closed."""
    boundary = re.compile(b"\n(?:}|%s)" % re.escape(mark[1:]))
    start, carried = None, b""
    for block in chain(content.blocks(), [b"\n"]):
        # Only whole lines are searched, so that no boundary lies between two blocks.
        text = carried + block
        end = text.rfind(b"\n")
        carried, position = text[end:], 0
        if len(carried) > MAX_RECORD_BYTES:
            break
        for found in boundary.finditer(text, 0, end):
            if start is not None:
                yield _extended(start, text[position : found.start()])
            if found[0] == b"\n}":
                return
            start, position = b"", found.start()
        if start is not None:
            start = _extended(start, text[position:end])
    yield None


def _extended(start: bytes, lines: bytes) -> bytes:
    """Whole lines are added until there are enough."""
    if len(start) >= START_BYTES:
        return start
    end = lines.find(b"\n", START_BYTES - len(start))
    return start + (lines if end < 0 else lines[:end])


def _closed(start: bytes) -> bytes:
    lines = [line.strip() for line in start.split(b"\n")]
    unclosed: list[bytes] = []
    for line in lines:
        if line.startswith((b"}", b"]")):
            del unclosed[-1:]
        if closer := _CLOSERS.get(line[-1:]):
            unclosed.append(closer)
    return b"".join(lines).removesuffix(b",") + b"".join(reversed(unclosed))
