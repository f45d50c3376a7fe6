"""Substring search, by scanning the steps in the log. An index of words would find no Japanese."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple

import orjson

from tracestore.errors import TracestoreError
from tracestore.log.compression import decompress
from tracestore.log.events import PAYLOAD_START, STEP_RECORDED, STEP_REVISED, Event, damaged
from tracestore.store import Store
from tracestore.util.cancel import paced
from tracestore.util.text import printable
from tracestore.util.workers import spread

_BEFORE, _AFTER = 40, 60
_EVENTS_PER_PART = 4000
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
# By stream and version: the snippet, and where in it the text starts and ends.
Snippets = dict[str, dict[int, tuple[str, int, int]]]


class Match(NamedTuple):
    session: str
    step: int
    snippet: str  # One printable line.
    start: int  # Where the text found starts and ends in the snippet.
    end: int
    kind: str
    tool: str | None


def search(store: Store, text: str, limit: int | None = None) -> Iterator[Match]:
    """One match a step, newest session first, whatever the case. An inherited step is found in its origin."""
    if not text.strip():
        raise TracestoreError("there is nothing to search for", "give a word or a phrase")
    store.refresh()
    positions = range(1, store.log.end() + 1)
    parts = [positions[at : at + _EVENTS_PER_PART] for at in range(0, len(positions), _EVENTS_PER_PART)]
    found: Snippets = {}
    for in_part in spread(partial(_scan, store, text), parts, store.jobs, store.close):
        for stream, snippets in in_part.items():
            found.setdefault(stream, {}).update(snippets)
    query = (
        "select started, s.id, n, kind, tool, stream, version from tellings t join session_rows s on s.id = t.session"
        " join step_rows r using (sid, stream) where t.stream = ? and not inherited and version in"
        " (select value from json_each(?))"
    )
    steps = [
        row
        for stream, snippets in found.items()
        for row in store.healing(lambda: store.views.rows(query, stream, orjson.dumps([*snippets]).decode()))  # noqa: B023
    ]
    steps.sort(key=lambda row: row[1:3])
    steps.sort(key=lambda row: row[0] or "", reverse=True)
    matches = (Match(id, n, *found[stream][version], kind, tool) for _, id, n, kind, tool, stream, version in steps)
    return islice(matches, limit)


def _scan(store: Store, text: str, positions: range) -> Snippets:
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    plain, escaped = _sieves(text)
    found: Snippets = {}
    for stream, version, state in paced(store.log.states_of(positions, STEP_RECORDED, STEP_REVISED)):
        try:
            body = decompress(memoryview(state)[state.index(b"\n", PAYLOAD_START) + 1 :])
        except Exception:
            if Event(stream, version, "", state).erased:
                continue
            raise damaged(stream, version) from None
        lowered = body.lower()
        if (plain in lowered or (escaped and escaped in lowered)) and (snippet := _snippet(body, pattern)):
            found.setdefault(stream, {})[version] = snippet
    return found


def _sieves(text: str) -> tuple[bytes, bytes | None]:
    """Bytes that a matching step must hold once lowered: as JSON, and as JSON that escapes all but ASCII."""
    runs = groupby(text, lambda character: character.isascii() or character.lower() == character.upper())
    safe = max(("".join(run) for is_safe, run in runs if is_safe), key=len, default="")
    safe = safe.encode(errors="replace").decode()
    plain = orjson.dumps(safe)[1:-1].lower()
    if safe.isascii():
        return plain, None
    first = next(character for character in safe if not character.isascii())
    return plain, b"\\u" + first.encode("utf-16-be")[:2].hex().encode()


def _snippet(body: bytes, pattern: re.Pattern[str]) -> tuple[str, int, int] | None:
    _, tool, given, output, details, *_ = orjson.loads(body)
    for text in _strings([given, output, details, tool]):
        found = pattern.search(text)
        if not found and "\\u" in text:
            found = pattern.search(text := _ESCAPES.sub(_unescape, text))
        if found:
            start, end = found.span()
            before = "…" * (start > _BEFORE) + _flat(text[max(0, start - _BEFORE) : start]).lstrip()
            after = _flat(text[end : end + _AFTER]).rstrip() + "…" * (end + _AFTER < len(text))
            hit = _flat(found[0])
            return before + hit + after, len(before), len(before) + len(hit)
    return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
        if isinstance(value, dict):
            yield from value
    elif value is not None:
        yield value if isinstance(value, str) else orjson.dumps(value).decode()


def _unescape(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")


def _flat(text: str) -> str:
    return printable(re.sub(r"[ \t\r\n]+", " ", text))
