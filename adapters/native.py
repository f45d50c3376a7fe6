"""tracestore's own format: JSON Lines, one step a line."""

from __future__ import annotations

from tracestore.adapters.native_lines import LINE_KINDS, VERSION, Line, LineWriter, as_id
from tracestore.sdk import Adapter, Decoder, Record, Sample, Transcript, UnreadableLog


class Native(Adapter):
    name = "native"
    description = "tracestore's own JSON Lines, one step a line"
    order = 25

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        return type(first.get("tracestore")) is int or _is_native(first)

    def decoder(self, out: Transcript) -> Decoder:
        return NativeDecoder(out)


def _is_native(line: Line) -> bool:
    if as_id(line.get("session")) is None:
        return False
    return line["kind"] in LINE_KINDS if "kind" in line else isinstance(line.get("tool"), str)


class NativeDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._writer = LineWriter(out)

    def feed(self, record: Record) -> None:
        line = record.value
        if "tracestore" in line:
            _check_version(line["tracestore"], record.line)
            if len(line) == 1:
                return
        self._writer.write(line)


def _check_version(version: object, line: int) -> None:
    if version not in (VERSION, str(VERSION)):
        raise UnreadableLog(
            f"line {line} is in version {version!s:.20} of the native format, and this release reads version {VERSION}",
            "upgrade tracestore, then ingest this file again",
        )
