"""The bodies of OTLP/HTTP: a request sorted into the lines of each trace, and the replies."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from tracestore.adapters.otlp import split_request, trace_id
from tracestore.adapters.otlp.requests import Json, only_item, plain_value, signals_in
from tracestore.errors import UnreadableLog
from tracestore.sdk import Content, parse_json
from tracestore.util.decompression import Decompressed

JSON, PROTOBUF = "application/json", "application/x-protobuf"
ENCODINGS = ("identity", "gzip", "deflate")
# By the last part of the path.
REJECTED_KEYS = {"traces": "rejectedSpans", "logs": "rejectedLogRecords", "metrics": "rejectedDataPoints"}
# Each stored line repeats its resource, so a small request can ask for a great deal.
_MAX_GROWTH = 8
# By `service.name`. They send their content in a form of their own, and write logs that hold all of it.
_OWN_TELEMETRY = {"claude-code": "Claude Code", "codex": "Codex"}
_TRACE_ID = re.compile("[0-9a-f]{32}")


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


@dataclass(slots=True)
class Export:
    traces: dict[str, bytes] = field(default_factory=dict)  # JSON Lines of one span or log record each.
    rejected: int = 0
    notes: set[str] = field(default_factory=set)


def too_large(limit: int) -> Refusal:
    return Refusal(413, f"the request unpacks to more than the limit of {limit:,} bytes; send smaller batches")


def read_export(body: bytes, content_type: str, encoding: str, limit: int) -> Export:
    """All of a request or a Refusal: nothing is taken from one that is damaged further on."""
    try:
        body = body if encoding == "identity" else _inflated(body, limit)
        return _by_trace(_parsed(body, content_type), limit)
    except (ValueError, TypeError, AttributeError, UnreadableLog) as error:
        raise Refusal(400, f"the request cannot be read as {content_type}: {error}") from None


def _inflated(packed: bytes, limit: int) -> bytes:
    body, content = bytearray(), Decompressed(Content(packed))
    for block in content.blocks():
        body += block
        if len(body) > limit:
            raise too_large(limit)
    if content.damage:
        raise ValueError("the compressed data is damaged or cut short")
    return bytes(body)


def _parsed(body: bytes, content_type: str) -> Json | bytes:
    if content_type == PROTOBUF:
        if body.startswith(b"\0"):
            raise ValueError("it starts with a length, as gRPC's messages do")
        return body
    request = parse_json(body.decode("utf-8-sig")) if body.strip() else {}
    if type(request) is not dict:
        raise ValueError("it is not one JSON object")
    return request


def _by_trace(request: Json | bytes, limit: int) -> Export:
    export, size, resource = Export(), 0, None
    lines: dict[str, list[bytes]] = defaultdict(list)
    if isinstance(request, dict) and request and not signals_in(request):
        export.notes.add("nothing was stored of a request with no list of resourceSpans or resourceLogs")
    for single in split_request(request):
        item, trace = only_item(single), trace_id(single) or ""
        if item.resource is not resource:
            resource = item.resource
            export.notes.update(_advice(resource))
        if item.signal == "Metrics":
            export.notes.add("metrics are not stored")
        elif item.signal == "Spans" and not (_TRACE_ID.fullmatch(trace) and item.value.get("spanId")):
            export.rejected += 1
            export.notes.add("spans without a valid trace id and span id are not stored")
        elif not _TRACE_ID.fullmatch(trace):
            export.rejected += 1
            export.notes.add("log records outside any trace are not stored")
        else:
            lines[trace].append(orjson.dumps(single, option=orjson.OPT_APPEND_NEWLINE))
            size += len(lines[trace][-1])
            if size > limit * _MAX_GROWTH:
                raise too_large(limit)
    export.traces = {trace: b"".join(own) for trace, own in lines.items()}
    return export


def _advice(resource: Json) -> Iterator[str]:
    for pair in resource.get("attributes") or ():
        service = str(plain_value(pair.get("value"))) if pair.get("key") == "service.name" else ""
        for start, agent in _OWN_TELEMETRY.items():
            if service.startswith(start):
                yield f"{agent}'s telemetry is only partly read; use `tracestore ingest --discover --follow` instead"


def success_body(export: Export, signal: str, content_type: str) -> bytes:
    if not export.notes:
        return b"{}" if content_type == JSON else b""
    message = "; ".join(sorted(export.notes))
    if content_type == JSON:
        return orjson.dumps({"partialSuccess": {REJECTED_KEYS[signal]: str(export.rejected), "errorMessage": message}})
    # The replies of all three signals have the same field numbers.
    partial = ExportTracePartialSuccess(rejected_spans=export.rejected, error_message=message)
    return bytes(ExportTraceServiceResponse(partial_success=partial).SerializeToString())


def failure_body(message: str, content_type: str) -> bytes:
    if content_type == JSON:
        return orjson.dumps({"message": message})
    # google.rpc.Status also has its message in field 2, and would take another package.
    return bytes(ExportTracePartialSuccess(error_message=message).SerializeToString())
