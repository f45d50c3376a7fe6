"""Gathers spans and log records, and derives the sessions anew in each flush, since roots arrive last."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from tracestore.adapters.otlp.messages import MESSAGE_EVENTS, Exchange, Part, exchange_in, exchange_of
from tracestore.adapters.otlp.requests import Json, only_item, plain_attributes, plain_value
from tracestore.adapters.otlp.spans import Span, conversation_of, ids_of, read_span, response_id_of, usage_of
from tracestore.adapters.otlp.steps import StepWriter
from tracestore.adapters.otlp.threads import threads_of
from tracestore.sdk import Decoder, Record, Transcript

_DETAILS_EVENT = "gen_ai.client.inference.operation.details"


def write_sessions(out: Transcript, spans: Iterable[Span], others: list[tuple[tuple[str, str], Record]]) -> None:
    """Derives the sessions anew. `others` are the records that add no span, each with the ids of its own."""
    out.clear()
    owners: dict[object, str] = {}
    for thread in threads_of(spans):
        StepWriter(out, thread).write()
        for node in thread.nodes:
            owners[node.span.trace, node.span.id] = thread.id
            owners.setdefault(node.span.trace, thread.id)
    for ids, at in others:
        if owner := owners.get(ids) or owners.get(ids[0]):
            out.at = at
            out.session(owner, unique=True)


class OtlpDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._spans: dict[tuple[str, str], Span] = {}
        # Log records that hold messages, by their span. Each is read as a model span with its piece of the exchange.
        self._events: dict[tuple[str, str], dict[object, Span]] = defaultdict(dict)
        # Retried spans and log records add no span, yet they are part of a session's evidence.
        self._other_records: list[tuple[tuple[str, str], Record]] = []
        self._parts: dict[Part, Part] = {}
        self._resource: tuple[Json, Json] = ({}, {})

    def feed(self, record: Record) -> None:
        signal, resource, _, raw = only_item(record.value)
        at = replace(record, value=None)
        problems: list[str] = []
        if resource != self._resource[0]:
            self._resource = resource, plain_attributes(resource.get("attributes"))
        if signal == "Logs":
            self._log(raw, at, problems)
        elif signal != "Spans":
            self.out.unknown("metric")
        elif (ids := ids_of(raw)) in self._spans:
            self._other_records.append((ids, at))
        else:
            self._spans[ids] = self._held(read_span(raw, at, problems))
        for problem in problems:
            self.out.warn(problem)

    def flush(self) -> None:
        spans = self._spans | {ids: self._with_events(ids) for ids in self._events}
        write_sessions(self.out, spans.values(), self._other_records)

    def _held(self, span: Span) -> Span:
        span.resource = self._resource[1]
        span.share_parts(self._parts)
        return span

    def _log(self, raw: Json, at: Record, problems: list[str]) -> None:
        attributes = plain_attributes(raw.get("attributes"))
        name = raw.get("eventName") or attributes.get("event.name")
        ids = str(raw.get("traceId") or ""), str(raw.get("spanId") or "")
        self._other_records.append((ids, at))
        if name != _DETAILS_EVENT and name not in MESSAGE_EVENTS:
            self.out.unknown(f"log record {name or ''}".strip())
            return
        if not all(id.strip("0") for id in ids):
            problems.append("a message logged outside any span, so its conversation is unknown")
            return
        time = int(raw.get("timeUnixNano") or 0) or int(raw.get("observedTimeUnixNano") or 0)
        event = Span(*ids, at, start=time, end=time, role="model", conversation=conversation_of(attributes))
        if name == _DETAILS_EVENT:
            cut: list[str] = []
            event.exchange = exchange_in(attributes, cut)
            event.usage, event.response_id = usage_of(attributes, problems), response_id_of(attributes)
            problems += (f"`{name}` is cut short" for name in cut)
        else:
            event.exchange = exchange_of([(name, plain_value(raw.get("body")))])
        # A retry repeats the time as well as the content.
        identity = time, raw.get("observedTimeUnixNano"), *map(tuple, self._held(event).exchange)
        self._events[ids].setdefault(identity, event)

    def _with_events(self, ids: tuple[str, str]) -> Span:
        """A span with the messages that were logged under it. They stand in for a span that has not arrived."""
        events = sorted(self._events[ids].values(), key=lambda event: event.start)
        span = self._spans.get(ids) or replace(events[0], end=events[-1].end, exchange=Exchange([], []))
        if span.role == "tool" or (span.role == "model" and all(span.exchange)):
            return span
        sent = [part for event in events for part in event.exchange.sent]
        reply = [part for event in events for part in event.exchange.reply]
        if span.role == "model":
            sent, reply = span.exchange.sent or sent, reply or span.exchange.reply
        return replace(
            span,
            role="model",
            exchange=Exchange(sent, reply),
            usage=span.usage or events[-1].usage,
            response_id=span.response_id or events[-1].response_id,
        )
