"""Finds the JSON values in a source: one a line, pretty-printed back to back, or in one big array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from tracestore.sdk._abridging import abridged
from tracestore.sdk.values import LENIENT, parse_json, tame
from tracestore.util.content import MAX_RECORD_BYTES, UTF8, Content, decode_line, too_large

MAX_NESTING = 250
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING}"
_GAP = re.compile(r"[\s,\x1a\x1e\ufeff]*")
_OPENS_ARRAY = re.compile(r"[\s\ufeff]*\[\s*(?:[\[{\]]|$)")
_OPENS_JSON = re.compile(rb'[\s\x1e]*(?:\[\s*){0,3}\{\s*"')


class Torn(str):
    """A problem that mends itself when the agent writes more. Adapters give `TORN` as a record's problem."""


TORN = Torn("the last record is unfinished; it will be read once it is complete")


@dataclass(slots=True)
class Record:
    """One line, row or value of a source. With a `problem` and no `value` it is reported, and not decoded."""

    value: Any
    line: int
    problem: str | None = None
    text: str | None = None  # What could not be parsed.
    array: int | None = None  # The line of the top-level array that it is an element of.
    # Filled in by ingest.
    path: str = ""
    source: int = 0
    index: int = 0


class NotJson(Record):
    __slots__ = ()


class TooDeep(Record):
    __slots__ = ()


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
                    yield from _whole_line(value, line, number)
        number, line = number + 1, following
    if line and not spread.active and (value := strict_json(line)) is not None:
        yield from _whole_line(value, line, number)
    elif line or spread.active:
        yield from spread.finish(line, number)


def opening_records(content: Content) -> Iterator[Record]:
    """`json_records` for recognising a format: of a file that does not open as JSON, only the start is read."""
    if (value := abridged(content)) is not None:
        return iter([Record(value, content.first_line)])
    if _OPENS_JSON.match(content.head) or _OPENS_JSON.match(content.start().lstrip()):
        return json_records(content)
    start = content.start()
    return json_records(Content(start, content.first_line, UTF8)) if b"{" in start else iter(())


def _whole_line(value: Any, line: bytes, number: int) -> Iterator[Record]:
    if type(value) is list and (not value or type(value[0]) is list or any(type(inner) is dict for inner in value)):
        for element in value:
            yield _element(element, number, number)
    elif isinstance(value, (dict, list)):
        yield Record(value, number)
    else:
        yield Record(None, number, "not a JSON object", line.decode().strip())


def _element(value: Any, number: int, array: int | None) -> Record:
    if isinstance(value, (dict, list)):
        return Record(value, number, array=array)
    return Record(None, number, "an element of the array is not a JSON object", orjson.dumps(value).decode())


class _SpreadValues:
    """The slow path: values that span lines, share a line, or are not strict JSON."""

    def __init__(self) -> None:
        self.active = False
        self._lines: list[str] = []
        self._start = self._size = self._depth = 0
        self._array: int | None = None
        self._too_deep = False
        # An indented object is gathered unread and parsed at once. Only if that fails are its lines looked into.
        self._block: list[bytes] = []
        self._inside: tuple[bytes, ...] = ()

    def add(self, raw: bytes, number: int) -> Iterable[Record]:
        if self._block:
            self._block.append(raw)
            self._size += len(raw) + 1
            if self._size > MAX_RECORD_BYTES:
                raise too_large(self._start)
            return () if raw.startswith(self._inside) else self._end_block()
        if self._too_deep:
            # Following its brackets would be slow, so lines are passed over until a record starts in the first column.
            if not raw.startswith(b"{") or not (raw.strip() == b"{" or raw.rstrip().endswith(b"}")):
                return ()
            self._too_deep = False
        if len(raw) < 20 and raw.strip() == b"{" and not self._lines:
            indent = raw[: raw.index(b"{")]
            self._block, self._inside = [raw], (indent + b" ", indent + b"\t")
            self._start, self._size, self.active = number, 0, True
            return ()
        return self._scan(raw, number)

    def finish(self, last: bytes, number: int) -> Iterator[Record]:
        """Takes the text after the last newline, where a writer may have been stopped half way."""
        if self._block and (value := strict_json(b"\n".join([*self._block, last]))) is not None:
            self._block, last = [], b""
            self.active = self._array is not None
            yield Record(value, self._start, array=self._array)
        elif self._block:
            yield from self._end_block()
        records = list(self.add(last, number)) if last.strip() else []
        cut = self._depth > 0 and any(record.text and record.text.lstrip().startswith(("{", "[")) for record in records)
        if cut or (self.active and not self._too_deep):
            yield from (record for record in records if record.value is not None)
            yield Record(None, self._start if self._lines or self._block else number, TORN)
        else:
            yield from records

    def _end_block(self) -> Iterator[Record]:
        block, self._block = self._block, []
        value = strict_json(b"\n".join(block).rstrip(b", \t\r"))
        if value is None:
            for number, raw in enumerate(block, self._start):
                yield from self._scan(raw, number)
        else:
            self.active = self._array is not None
            yield Record(value, self._start, array=self._array)

    def _scan(self, raw: bytes, number: int) -> Iterator[Record]:
        if not self._lines and raw.startswith(b"\0"):
            # A crash leaves zeros where the disk never got the data, and the next record follows them directly.
            yield Record(None, number, "zero bytes stand where a record should be")
            raw = raw.lstrip(b"\0")
        line, warning = decode_line(raw)
        if warning:
            yield Record(None, number, warning)
        if self._lines and self._starts_afresh(line):
            yield Record(None, self._start, "the JSON value that starts here is never closed", self._take())
        if not self._lines:
            self._start, self._size, self._depth = number, 0, 0
            if self._array is None and _OPENS_ARRAY.match(line):
                self._array = number
                line = line.partition("[")[2]
        self._lines.append(line)
        self._size += len(raw) + 1
        if self._size > MAX_RECORD_BYTES:
            raise too_large(self._start)
        if len(self._lines) == 1 and not self._opens_value(line):
            yield from self._parse()
        else:
            yield from self._follow_depth(line)
        self.active = bool(self._lines) or self._array is not None or self._too_deep

    def _follow_depth(self, line: str) -> Iterator[Record]:
        pieces = line.replace("\\\\", "").replace('\\"', "").split('"')
        bare, in_string = "".join(pieces[::2]), len(pieces) % 2 == 0
        self._depth += bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")
        if self._depth > MAX_NESTING:
            self._too_deep, self._lines, self._array = True, [], None
            yield TooDeep(None, self._start, f"{TOO_DEEP}; reading goes on at the next record that starts a line")
        elif self._depth <= 0 or (in_string and len(self._lines) == 1):
            yield from self._parse()

    def _opens_value(self, line: str) -> bool:
        """Whether more lines may belong to this one. `[info] ready` is text."""
        start = line[_skip_gap(line, 0) :][:1]
        return start == "{" or (self._array is not None and (start == "[" or line.rstrip().endswith("{")))

    def _starts_afresh(self, line: str) -> bool:
        """Whether a new value starts in the first column, which a writer does after it was cut off."""
        if not line.startswith("{"):
            return False
        last = self._lines[-1].rstrip()
        if len(self._lines) == 1 and self._array is None and not last.endswith("["):
            return isinstance(parse_json(line), dict)
        return not last.endswith((",", "[", ":"))

    def _take(self) -> str:
        text, self._lines = "\n".join(self._lines), []
        return text

    def _parse(self) -> Iterator[Record]:
        text = self._take()
        position, counted, number = 0, 0, self._start
        while (position := _skip_gap(text, position)) < len(text):
            number, counted = number + text.count("\n", counted, position), position
            if text[position] == "]" and self._array is not None:
                self._array, position = None, position + 1
            elif self._array is None and _OPENS_ARRAY.match(text, position):
                self._array, position = number, position + 1
            elif self._array is None and text[position] not in "{[":
                yield Record(None, number, "not a JSON object", text[position:])
                return
            else:
                try:
                    value, end = LENIENT.raw_decode(text, position)
                    strict = strict_json(text[position:end])
                    record = _element(tame(value) if strict is None else strict, number, self._array)
                except (RecursionError, ValueError) as error:
                    yield self._failure(error, number, text[position:])
                    return
                yield record
                position = end

    def _failure(self, error: Exception, number: int, text: str) -> Record:
        if isinstance(error, json.JSONDecodeError):
            problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
            return NotJson(None, self._start + error.lineno - 1, problem, text)
        if isinstance(error, RecursionError):
            return TooDeep(None, number, TOO_DEEP, text)
        return NotJson(None, number, "not valid JSON (a number is too long)", text)


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def strict_json(text: str | bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
