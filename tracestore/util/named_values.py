"""Finds the values of named fields in text that is, or quotes, JSON. It need not be whole, and is never parsed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

# Bare, inside a JSON string at any depth, doubled in a CSV cell, or Python's.
_QUOTE = rb"""\\*+(?:""|"|')"""
_TEXT = rb"""["']([^"'\n]{1,200}+)"""
# A key, or the name in a pair such as {"name": "Cookie", "value": ...}. OpenTelemetry wraps the value once more.
_NAME = _TEXT + rb"""["']{1,2}+(?:\s*+:|\s*+,\s*+%bvalue%b\s*+:(?:\s*+\{\s*+%bstringValue%b\s*+:)?)\s*+""" % (
    (_QUOTE,) * 4
)
_ATTRIBUTE = rb"\n[\x03-\x7f]([\w. -]{3,127}+)\x12[\x80-\xff]*[\0-\x7f]\n([\x80-\xff]{0,4}[\0-\x7f])"
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_NUMBER = re.compile(rb"-?[1-9]\d*+(?![.eE])")
_OPENS_LIST, _GOES_ON = re.compile(rb"\[\s*+"), re.compile(rb"\s*+,\s*+")
# Start and end of a value, and for a number what can stand in its place.
Span = tuple[int, int, bytes | None]


def named_values(data: bytes, is_wanted: Callable[[str], bool]) -> Iterator[Span]:
    """The texts, lists of texts and whole numbers under the wanted names, in order."""
    name = re.compile(_NAME)
    wanted = {raw for raw in set(name.findall(data)) if is_wanted(_unescaped(raw))}
    spans = [span for found in name.finditer(data) if found[1] in wanted for span in _value(found)] if wanted else []
    for found in re.compile(_ATTRIBUTE).finditer(data) if b"\x12" in data else ():  # OpenTelemetry's, in protobuf.
        if is_wanted(found[1].decode()):
            length = sum((byte & 127) << 7 * place for place, byte in enumerate(found[2]))
            spans.append((found.end(), min(found.end() + length, len(data)), None))
    return iter(sorted(spans, key=lambda span: span[0]))


def _unescaped(raw: bytes) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), raw.decode(errors="replace")).rstrip("\\")


def _value(name: re.Match[bytes]) -> Iterator[Span]:
    data, at = name.string, name.end()
    mark = data[name.end(1) : name.end(1) + 2]
    mark = mark if mark == b'""' else mark[:1]
    slashes = len(name[1]) - len(name[1].rstrip(b"\\"))
    quote = b"\\" * slashes + mark
    if number := _NUMBER.match(data, at):
        room = len(number[0]) - 2 * len(quote)
        yield *number.span(), quote + b"*" * room + quote if room > 0 else b"0".ljust(len(number[0]))
        return
    in_list = _OPENS_LIST.match(data, at)
    at = in_list.end() if in_list else at
    if mark == b"'" and data.startswith(b'"', at + slashes):
        quote, mark = quote[:-1] + b'"', b'"'  # As Python prints a text with an apostrophe.
    while data.startswith(quote, at):
        start = at + len(quote)
        end = _closing(data, start, mark, slashes)
        if end > start:
            yield start, end, None
        if not (in_list and (comma := _GOES_ON.match(data, end + len(quote)))):
            return
        at = comma.end()


def _closing(data: bytes, start: int, mark: bytes, slashes: int) -> int:
    """Each level of quoting doubles the backslashes before a quote and adds one, so their number tells its level."""
    stops = rb"(?<!\\)(\\*+)(%b|\"|[\0-\x08\n\r]|\Z)" % mark
    for found in re.compile(stops).finditer(data, start):
        count = len(found[1])
        if found[2] == mark and count % (2 * slashes + 2) == slashes:
            return found.end(1) - slashes
        is_inner_quote = (found[2] == mark and (count + 1) % (slashes + 1) == 0) or (mark + found[2] == b"'\"")
        if not is_inner_quote:
            return found.start()  # The text that quotes this value was cut short.
    raise AssertionError
