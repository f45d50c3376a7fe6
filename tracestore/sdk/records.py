"""Finds the JSON values in a source: one a line, pretty-printed back to back, or in one big array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from tracestore.sdk.content import MAX_RECORD_BYTES, Content, decode_line, too_large
from tracestore.sdk.values import LENIENT, parse_json, tame

MAX_NESTING = 250
TORN = "the last record is unfinished; it will be read once it is complete"
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_GAP = re.compile(r"[\s,\x1e\ufeff]*")
_OPENS_ARRAY = re.compile(r"[\s\ufeff]*\[\s*(?:[\[{\]]|$)")


@dataclass(slots=True)
class Record:
    """One line, row or value of a source. With a `problem` and no `value` it is reported, and not fed to the decoder."""

    value: Any
    line: int
    problem: str | None = None
    text: str | None = None  # What could not be parsed.
    array: int | None = None  # The line of the top-level array that it is an element of.
    # Filled in by ingest.
    path: str = ""
    source: int = 0
    index: int = 0


def json_records(content: Content) -> Iterator[Record]:
    """Every JSON value, with a top-level array given as its elements. Other text comes as a problem."""
    spread = _SpreadValues()
    loads = orjson.loads
    lines = content.lines()
    number, line = content.first_line, next(lines)
    for following in lines:
        if spread.active:
            yield from spread.add(line, number)
        elif line:
            try:
                value = loads(line)
            except orjson.JSONDecodeError:
                yield from spread.add(line, number)
            else:
                if type(value) is dict:
                    yield Record(value, number)
                else:
                    yield from spread.add(line, number)
        number, line = number + 1, following
    yield from spread.finish(line, number)


class _SpreadValues:
    """The slow path: values that span lines, share a line, or are not strict JSON."""

    def __init__(self) -> None:
        self.active = False
        self._lines: list[str] = []
        self._start = self._size = self._depth = 0
        self._array: int | None = None

    def add(self, raw: bytes, number: int) -> Iterator[Record]:
        line, warning = decode_line(raw)
        if warning:
            yield Record(None, number, warning)
        if self._lines and self._starts_afresh(line):
            yield self._give_up("the JSON value that starts here is never closed")
        if not self._lines:
            self._start, self._size, self._depth = number, 0, 0
            if self._array is None and _OPENS_ARRAY.match(line):
                self._array = number
                line = line.partition("[")[2]
        self._lines.append(line)
        self._size += len(raw)
        if self._size > MAX_RECORD_BYTES:
            raise too_large(self._start)
        bare = _STRING.sub("", line)
        self._depth += bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")
        is_text = len(self._lines) == 1 and ('"' in bare or not line.lstrip(" \t,\x1e\ufeff").startswith(("{", "[")))
        if self._depth <= 0 or is_text or (len(self._lines) == 1 and self._is_bracketed_text(line)):
            yield from self._parse()
        self.active = bool(self._lines) or self._array is not None

    def finish(self, last: bytes, number: int) -> Iterator[Record]:
        """Takes the text after the last newline, where a writer may have been stopped half way."""
        records = list(self.add(last, number)) if last.strip() else []
        whole = [record for record in records if record.value is not None]
        cut = any(record.text and record.text.lstrip().startswith(("{", "[")) for record in records)
        if cut or self.active:
            yield from whole
            yield Record(None, self._start if self._lines else number, TORN)
        else:
            yield from records

    def _is_bracketed_text(self, line: str) -> bool:
        return self._array is None and line.lstrip().startswith("[")

    def _starts_afresh(self, line: str) -> bool:
        """Whether a new value starts in the first column, which a writer does after it was cut off."""
        if not line.startswith("{"):
            return False
        last = self._lines[-1].rstrip()
        if len(self._lines) == 1 and self._array is None and not last.endswith("["):
            return isinstance(parse_json(line), dict)
        return not last.endswith((",", "[", ":"))

    def _give_up(self, problem: str) -> Record:
        text, self._lines = "\n".join(self._lines), []
        return Record(None, self._start, problem, text)

    def _parse(self) -> Iterator[Record]:
        text, self._lines = "\n".join(self._lines), []
        position, counted, number = 0, 0, self._start
        while (position := _skip_gap(text, position)) < len(text):
            number, counted = number + text.count("\n", counted, position), position
            if text[position] == "]" and self._array is not None:
                self._array, position = None, position + 1
                continue
            if text[position] not in "{[":
                yield Record(None, number, "not a JSON object", text[position:])
                return
            try:
                _, end = LENIENT.raw_decode(text, position)
                value = _strict(text[position:end])
            except RecursionError:
                yield Record(None, number, f"nested deeper than the limit of {MAX_NESTING}", text[position:])
                return
            except ValueError as error:
                if isinstance(error, json.JSONDecodeError):
                    number = self._start + error.lineno - 1
                    problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
                else:
                    problem = "not valid JSON (a number is too long)"
                yield Record(None, number, problem, text[position:])
                return
            yield Record(value, number, array=self._array)
            position = end


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _strict(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return tame(json.loads(text))
