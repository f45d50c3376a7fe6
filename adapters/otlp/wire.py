"""Reads OTLP's protobuf encoding into its JSON encoding, so that a plain install needs no protobuf library."""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MAX_NESTING = 96  # Of messages. Three go to each level of an attribute, and protobuf's own limit is 100.
_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5


class WireError(ValueError):
    """The bytes are not a protobuf message."""


class Unfinished(WireError):
    """The bytes end inside a field."""


class Item(NamedTuple):
    """A span, log record or metric, with what it was sent under. Metrics are not decoded."""

    signal: str  # "Spans", "Logs" or "Metrics", as in `resourceSpans`.
    resource: dict[str, Any]
    scope: dict[str, Any]
    value: dict[str, Any]


class Field(NamedTuple):
    name: str
    wire_type: int
    read: Callable[[Any], Any] | str  # A conversion, or the name of a message.
    repeated: bool = False


def _double(bits: int) -> float | str:
    number: float = struct.unpack("<d", bits.to_bytes(8, "little"))[0]
    return number if math.isfinite(number) else {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(number)]


def _text(name: str) -> Field:
    return Field(name, _BYTES, lambda data: str(data, "utf-8", "replace"))


def _id(name: str) -> Field:
    return Field(name, _BYTES, memoryview.hex)


def _time(name: str) -> Field:
    return Field(name, _FIXED64, str)


def _count(name: str) -> Field:
    return Field(name, _VARINT, int)


_ATTRIBUTES = Field("attributes", _BYTES, "pair", True)
_DROPPED = _count("droppedAttributesCount")
_FLAGS = Field("flags", _FIXED32, int)
_MESSAGES: dict[str, dict[int, Field]] = {
    "resource": {1: _ATTRIBUTES, 2: _DROPPED},
    "scope": {1: _text("name"), 2: _text("version"), 3: _ATTRIBUTES, 4: _DROPPED},
    "Spans": {
        1: _id("traceId"),
        2: _id("spanId"),
        3: _text("traceState"),
        4: _id("parentSpanId"),
        5: _text("name"),
        6: _count("kind"),
        7: _time("startTimeUnixNano"),
        8: _time("endTimeUnixNano"),
        9: _ATTRIBUTES,
        10: _DROPPED,
        11: Field("events", _BYTES, "event", True),
        12: _count("droppedEventsCount"),
        13: Field("links", _BYTES, "link", True),
        14: _count("droppedLinksCount"),
        15: Field("status", _BYTES, "status"),
        16: _FLAGS,
    },
    "event": {1: _time("timeUnixNano"), 2: _text("name"), 3: _ATTRIBUTES, 4: _DROPPED},
    "link": {1: _id("traceId"), 2: _id("spanId"), 3: _text("traceState"), 4: _ATTRIBUTES, 5: _DROPPED, 6: _FLAGS},
    "status": {2: _text("message"), 3: _count("code")},
    "Logs": {
        1: _time("timeUnixNano"),
        2: _count("severityNumber"),
        3: _text("severityText"),
        5: Field("body", _BYTES, "value"),
        6: _ATTRIBUTES,
        7: _DROPPED,
        8: _FLAGS,
        9: _id("traceId"),
        10: _id("spanId"),
        11: _time("observedTimeUnixNano"),
        12: _text("eventName"),
    },
    "Metrics": {1: _text("name")},
    "pair": {1: _text("key"), 2: Field("value", _BYTES, "value")},
    "value": {
        1: _text("stringValue"),
        2: Field("boolValue", _VARINT, bool),
        3: Field("intValue", _VARINT, lambda number: str(number - (number >> 63 << 64))),
        4: Field("doubleValue", _FIXED64, _double),
        5: Field("arrayValue", _BYTES, "array"),
        6: Field("kvlistValue", _BYTES, "pairs"),
        7: Field("bytesValue", _BYTES, lambda data: base64.b64encode(data).decode()),
    },
    "array": {1: Field("values", _BYTES, "value", True)},
    "pairs": {1: Field("values", _BYTES, "pair", True)},
}


def protobuf_items(data: bytes) -> Iterator[Item]:
    """The items of one request, or of several back to back. Those before any damage come before the WireError."""
    for resource, scope, item in _walk(memoryview(data)):
        if item is None:
            raise Unfinished("it ends inside a span")
        signal = _signal(item) or "Logs"
        yield Item(signal, resource, scope, _decode(item, signal, 0))


def protobuf_signal(head: bytes) -> str | None:
    """What the file that starts so holds, or None if it is not OTLP protobuf. There is no magic number to go by."""
    if not head.startswith((b"\n", b"\0")):
        return None
    try:
        for _, group in _parts(memoryview(head), 1):
            for _, scoped in _parts(group, 2):
                for _, item in _parts(scoped, 2):
                    return _signal(item)
    except WireError:
        pass
    return None


def _walk(data: memoryview) -> Iterator[tuple[dict[str, Any], dict[str, Any], memoryview | None]]:
    for _, group in _parts(data, 1):
        resource = _header(group, "resource")
        for _, scoped in _parts(group, 2):
            scope = _header(scoped, "scope")
            for whole, item in _parts(scoped, 2):
                yield resource, scope, item if whole else None


def _header(data: memoryview, message: str) -> dict[str, Any]:
    return next((_decode(part, message, 0) for _, part in _parts(data, 1)), {})


def _parts(data: memoryview, wanted: int) -> Iterator[tuple[bool, memoryview]]:
    """Each embedded message of this number, and whether it is whole. Unfinished follows one that is not."""
    position = 0
    while position < len(data):
        if data[position] == 0 and wanted == 1:
            position += 4  # The Collector's file exporter puts a big-endian length before each request.
            continue
        number, wire_type, value, position = _field(data, position)
        if number == wanted and wire_type == _BYTES:
            yield position <= len(data), value
    if position > len(data):
        raise Unfinished("it ends inside a field")


def _signal(item: memoryview) -> str | None:
    """Requests of all three signals nest alike, so only the wire types of an item's fields tell them apart."""
    seen: dict[tuple[int, int], Any] = {}
    position = 0
    while position < len(item) and (9, _BYTES) not in seen:
        number, wire_type, value, position = _field(item, position)
        seen[number, wire_type] = value
        if (number, wire_type) == (7, _FIXED64):
            return "Spans"
    if (1, _BYTES) in seen:
        if (len(seen[1, _BYTES]), len(seen.get((2, _BYTES), b""))) == (16, 8):
            return "Spans"
        return "Metrics" if any((number, _BYTES) in seen for number in (5, 7, 9, 10, 11)) else None
    return "Logs" if seen.keys() & {(1, _FIXED64), (11, _FIXED64), (5, _BYTES), (9, _BYTES)} else None


def _decode(data: memoryview, message: str, depth: int) -> dict[str, Any]:
    if depth > MAX_NESTING:
        raise WireError(f"it is nested deeper than the limit of {MAX_NESTING}")
    fields, position, size = _MESSAGES[message], 0, len(data)
    decoded: dict[str, Any] = {}
    while position < size:
        number, wire_type, value, position = _field(data, position)
        if position > size:
            raise WireError("a field is longer than the message that holds it")
        field = fields.get(number)
        if field is None or field.wire_type != wire_type:
            continue
        value = _decode(value, field.read, depth + 1) if isinstance(field.read, str) else field.read(value)
        if field.repeated:
            decoded.setdefault(field.name, []).append(value)
        else:
            decoded[field.name] = value
    return decoded


def _field(data: memoryview, position: int) -> tuple[int, int, Any, int]:
    """A field's number, wire type and value, and where it ends: past the data, if it is cut short."""
    tag, position = _varint(data, position)
    number, wire_type = tag >> 3, tag & 7
    if number and wire_type == _BYTES:
        size, position = _varint(data, position)
        return number, wire_type, data[position : position + size], position + size
    if number and wire_type == _VARINT:
        return number, wire_type, *_varint(data, position)
    if number and wire_type in (_FIXED64, _FIXED32):
        end = position + (8 if wire_type == _FIXED64 else 4)
        return number, wire_type, int.from_bytes(data[position:end], "little"), end
    raise WireError(f"{tag:#x} is not the tag of a field")


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    number = shift = 0
    try:
        while (byte := data[position]) > 0x7F:
            number |= (byte & 0x7F) << shift
            shift, position = shift + 7, position + 1
            if shift > 63:
                raise WireError("a number is longer than 64 bits")
    except IndexError:
        raise Unfinished("it ends inside a number") from None
    return (number | byte << shift) & (2**64 - 1), position + 1
