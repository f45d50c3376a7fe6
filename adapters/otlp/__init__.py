"""OpenTelemetry traces of agents, in the GenAI, OpenInference and OpenLLMetry conventions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tracestore.adapters.otlp.decoder import OtlpDecoder
from tracestore.adapters.otlp.jaeger import as_request, jaeger_traces
from tracestore.adapters.otlp.requests import Json, only_item, plain_attributes, signals_in, split_request
from tracestore.adapters.otlp.spans import conversation_of, response_id_of, role_of
from tracestore.adapters.otlp.threads import conversation_link
from tracestore.adapters.otlp.wire import Unfinished, protobuf_signal
from tracestore.sdk import SHAPE_ERRORS, TORN, Adapter, Content, Record, Sample, json_records

__all__ = ["Otlp", "split_request", "trace_id"]

_OPENS_REQUEST = re.compile(rb'\s*\{\s*"resource(Spans|_spans|Logs|_logs)"')


class Otlp(Adapter):
    name = "otlp"
    description = "OpenTelemetry traces (JSON, protobuf, console, Jaeger): GenAI, OpenInference, OpenLLMetry and others"
    order = 45
    joint = True
    decoder = OtlpDecoder

    def sniff(self, sample: Sample) -> bool:
        return bool(_signals(sample) - {"Metrics"})

    def ignores(self, sample: Sample) -> str | None:
        return "OpenTelemetry metrics, which hold no steps" if _signals(sample) == {"Metrics"} else None

    def records(self, content: Content) -> Iterator[Record]:
        """One for each span or log record. Protobuf has no lines, so there `line` counts the records."""
        if protobuf_signal(content.head):
            yield from _split(content.whole(), content.first_line, lines_each=1)
            return
        for record in json_records(content):
            if record.value is None:
                yield record
            elif type(record.value) is dict and signals_in(record.value):
                yield from _split(record.value, record.line, lines_each=0)
            elif type(record.value) is dict and (traces := jaeger_traces(record.value)):
                yield from _of_jaeger(traces, record.line)
            elif record.value:
                yield Record(None, record.line, "JSON that is not OTLP")

    def links(self, path: str, records: Iterable[Record]) -> Iterable[str]:
        links: set[str] = set()
        for record in records:
            # The decoder reports a record of the wrong shape.
            with suppress(*SHAPE_ERRORS):
                links.update(_links(record.value) if record.value else ())
        return sorted(links)


def trace_id(request: Json) -> str | None:
    """The trace of a request from `split_request`, in hex. Metrics have none, nor have some log records."""
    trace = str(only_item(request).value.get("traceId") or "")
    return trace if trace.strip("0") else None


def _signals(sample: Sample) -> set[str]:
    if signal := protobuf_signal(sample.content.head):
        return {signal}
    # A file is often one huge request, which need not be parsed to be known.
    if _OPENS_REQUEST.match(sample.content.head):
        return {"Spans"}
    signals: set[str] = set()
    for value in sample.objects():
        signals |= {"Spans"} if jaeger_traces(value) else signals_in(value)
        if signals - {"Metrics"}:
            break
    return signals


def _split(request: Json | bytes, line: int, lines_each: int) -> Iterator[Record]:
    try:
        for single in split_request(request):
            yield Record(single, line)
            line += lines_each
    except Unfinished:
        yield Record(None, line, TORN)
    except ValueError as error:
        yield Record(None, line, f"the rest of this request cannot be read: {error}")


def _of_jaeger(traces: list[Json], line: int) -> Iterator[Record]:
    for trace in traces:
        for span in trace["spans"]:
            try:
                yield from _split(as_request(trace, span), line, lines_each=0)
            except SHAPE_ERRORS as error:
                yield Record(None, line, f"a span of Jaeger's has an unexpected shape ({error!r:.120})")


def _links(request: Json) -> Iterator[str]:
    if trace := trace_id(request):
        yield f"trace {trace}"
    item = only_item(request)
    attributes = plain_attributes(item.value.get("attributes"))
    if link := conversation_link(conversation_of(attributes), plain_attributes(item.resource.get("attributes"))):
        yield link
    if role_of(attributes) == "model" and (response := response_id_of(attributes)):
        yield f"response {response}"
