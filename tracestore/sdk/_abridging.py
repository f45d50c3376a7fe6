"""Shortens a huge indented JSON object, so that recognising its format does not mean parsing all of it."""

from __future__ import annotations

import re
from typing import Any

from tracestore.sdk.content import START_BYTES, Content
from tracestore.sdk.values import parse_json

_OPENS_INDENTED = re.compile(rb'\s*\{\r?\n([ \t]+)"')
_CLOSERS = {b"{": b"}", b"[": b"]"}
_MOST_IN_ALL = 4 * START_BYTES


def abridged(content: Content) -> dict[str, Any] | None:
    """The object with only the start of each long member. None where it is short, unfinished or laid out otherwise."""
    opening = _OPENS_INDENTED.match(content.head)
    if opening is None or b"\n}" in content.head or b"\n}" in content.start():
        return None
    member = opening[1] + b'"'
    kept = bytearray()
    unclosed: list[bytes] = []
    start, passing = 0, False
    for line in content.lines():
        if line.startswith(b"}"):
            break
        if line.startswith(member):
            _close(kept, unclosed, depth=1)
            kept += b"" if kept.endswith(b"{") else b","
            start, passing = len(kept), False
        elif passing:
            continue
        line = line.strip()
        if line.startswith((b"}", b"]")):
            del unclosed[-1:]
        if closer := _CLOSERS.get(line[-1:]):
            unclosed.append(closer)
        kept += line
        passing = len(kept) - start > START_BYTES
        if len(kept) > _MOST_IN_ALL:
            break
    else:
        return None
    _close(kept, unclosed, depth=0)
    value = parse_json(kept.decode(errors="replace"))
    return value if isinstance(value, dict) else None


def _close(kept: bytearray, unclosed: list[bytes], depth: int) -> None:
    if kept.endswith(b","):
        del kept[-1]
    while len(unclosed) > depth:
        kept += unclosed.pop()
