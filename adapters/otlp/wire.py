"""Finds the spans and log records in OTLP's protobuf encoding, for opentelemetry-proto to read one by one.

The library cannot take a whole file: it may hold requests of several signals, or be cut short by its writer.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple


class Unfinished(ValueError):
    """The bytes end inside a field."""


class Item(NamedTuple):
    """A span, log record or metric, with what it was sent under. Metrics are not decoded."""

    signal: str  # "Spans", "Logs" or "Metrics", as in `resourceSpans`.
    resource: dict[str, Any]
    scope: dict[str, Any]
    value: dict[str, Any]


def protobuf_items(data: bytes) -> Iterator[Item]:
    """The items of one request, or of several back to back. Those before any damage come before the ValueError."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
    from opentelemetry.proto.resource.v1.resource_pb2 import Resource

    def header(kind: Any, group: memoryview) -> dict[str, Any]:
        return next((MessageToDict(kind.FromString(bytes(part))) for whole, part in _parts(group, 1) if whole), {})

    try:
        for _, group in _parts(memoryview(data), 1):
            resource = header(Resource, group)
            for _, scoped in _parts(group, 2):
                scope = header(InstrumentationScope, scoped)
                for signal, item in (_parsed(part) for whole, part in _parts(scoped, 2) if whole):
                    value = {} if signal == "Metrics" else MessageToDict(item, use_integers_for_enums=True)
                    yield Item(signal, resource, scope, value)
    except DecodeError as error:
        raise ValueError(str(error)) from None


def protobuf_signal(head: bytes) -> str | None:
    """What the file that starts so holds, or None if it is not OTLP protobuf. There is no magic number to go by."""
    if head.startswith((b"\n", b"\0")):
        with suppress(ValueError):
            for _, group in _parts(memoryview(head), 1):
                for _, scoped in _parts(group, 2):
                    for whole, item in _parts(scoped, 2):
                        return _parsed(item)[0] if whole else "Spans"
    return None


def _parsed(item: memoryview) -> tuple[str, Any]:
    """Requests of all three signals nest alike, so an item is of the first kind that its fields fit."""
    from google.protobuf.message import DecodeError
    from google.protobuf.unknown_fields import UnknownFieldSet
    from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
    from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric
    from opentelemetry.proto.trace.v1.trace_pb2 import Span

    data = bytes(item)
    for signal, kind in (("Logs", LogRecord), ("Metrics", Metric)):
        with suppress(DecodeError):
            message = kind.FromString(data)
            # A field with a known number and another type is kept as unknown.
            if not any(field.field_number in kind.DESCRIPTOR.fields_by_number for field in UnknownFieldSet(message)):
                return signal, message
    try:
        return "Spans", Span.FromString(data)
    except DecodeError:
        raise ValueError("a span is damaged, or nested deeper than the limit of 100") from None


def _parts(data: memoryview, wanted: int) -> Iterator[tuple[bool, memoryview]]:
    """Each embedded message of this number, and whether it is whole. Unfinished follows one that is not."""
    position = 0
    while position < len(data):
        if data[position] == 0 and wanted == 1:
            position += 4  # The Collector's file exporter puts a big-endian length before each request.
            continue
        tag, position = _varint(data, position)
        # Above the items, every field is a message or a string, whose wire type is 2.
        if tag & 7 != 2:
            raise ValueError(f"{tag:#x} is not the tag of a field")
        size, position = _varint(data, position)
        if tag >> 3 == wanted:
            yield position + size <= len(data), data[position : position + size]
        position += size
    if position > len(data):
        raise Unfinished("it ends inside a field")


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    number = 0
    for count, byte in enumerate(data[position : position + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, position + count + 1
    raise Unfinished("it ends inside a number")
