"""tracestore's own format: JSON Lines, one step a line."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.adapters.decision_log import DecisionDecoder
from tracestore.adapters.decision_log.fields import name_of
from tracestore.adapters.decision_log.reading import mended
from tracestore.adapters.native_lines import (
    CALL_KINDS,
    LINE_KINDS,
    OUTCOMES,
    STEP_KEYS,
    TOKEN_KEYS,
    VERSION,
    Line,
    LineWriter,
    as_id,
)
from tracestore.sdk import Adapter, Content, Decoder, Record, Sample, Transcript, UnreadableLog, json_records

_LOOSE_KEYS = frozenset(
    (*TOKEN_KEYS, "ts", "timestamp", "args", "arguments", "payload", "data", "result", "error", "arm")
)


def _is_native(line: Line) -> bool:
    if as_id(line.get("session")) is None:
        return False
    return line["kind"] in LINE_KINDS if line.get("kind") is not None else isinstance(line.get("tool"), str)


def _is_handwritten(line: Line) -> bool:
    """Whether a line spells something as only a decision log does."""
    if line.get("kind") in ("session", "usage"):
        return False
    if not _is_native(line) or line.get("outcome") not in (None, *OUTCOMES):
        return True
    is_text = not line.get("tool") and line.get("kind") not in CALL_KINDS
    if is_text and line.keys().isdisjoint(("text", "input", "output")):
        return True
    return any(name_of(key) in _LOOSE_KEYS for key in line.keys() - STEP_KEYS)


def _ids_name_items(sample: Sample) -> bool:
    """In a hand-written log, all the steps of a news story may have its id. Here they would replace each other."""
    actions: dict[tuple[str | None, str | None], object] = {}
    for line in sample.objects():
        if "tracestore" in line:
            return False
        if line.get("id") is not None and line.get("kind") not in ("session", "usage"):
            action = line.get("tool") or line.get("kind")
            if actions.setdefault((as_id(line.get("session")), as_id(line["id"])), action) != action:
                return True
    return False


class NativeDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._lines = LineWriter(out)
        self._handwritten: DecisionDecoder | None = DecisionDecoder(out, self._lines, native=True)

    def feed(self, record: Record) -> None:
        line = record.value
        if "tracestore" in line:
            _check_version(line["tracestore"], record.line)
            self._handwritten = None
            if len(line) == 1:
                return
        if self._handwritten is not None and _is_handwritten(line):
            self._handwritten.feed(record)
        elif self._handwritten is not None and line.get("kind") == "tool" and line.get("tool"):
            # People write this for any call. Only a file that names its version means "of no other kind".
            self._lines.write(line | {"kind": None})
        else:
            self._lines.write(line)


def _check_version(version: object, line: int) -> None:
    if version not in (VERSION, str(VERSION)):
        raise UnreadableLog(
            f"line {line} is in version {version!s:.20} of the native format, and this release reads version {VERSION}",
            "upgrade tracestore, then ingest this file again",
        )


class Native(Adapter):
    name = "native"
    description = "tracestore's own JSON Lines, one step a line"
    order = 25
    decoder = NativeDecoder

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if type(first.get("tracestore")) is int:
            return True
        return _is_native(first) and not _ids_name_items(sample)

    def records(self, content: Content) -> Iterator[Record]:
        return mended(json_records(content))
