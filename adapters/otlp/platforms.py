"""What the downloads of tracing platforms share: each record is a span, in the dialect of the platform's own SDK."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from tracestore.adapters.otlp.decoder import write_sessions
from tracestore.adapters.otlp.spans import Span, conversation_of, describe_span
from tracestore.adapters.otlp.threads import conversation_link
from tracestore.sdk import SHAPE_ERRORS, Adapter, Decoder, Record, Transcript, timestamp

Json = dict[str, Any]


class Entry(NamedTuple):
    """A platform's record, as a span."""

    trace: str
    id: str
    parent: str | None
    name: str
    start: Any
    end: Any  # None while it runs.
    error: str | None
    attributes: Json
    # Tags for the session. `service.instance.id` is the project, within which a conversation's name is unique.
    resource: Json


class Platform(Adapter):
    joint = True
    order = 45

    def entry_of(self, record: Json) -> Entry:
        raise NotImplementedError

    def decoder(self, out: Transcript) -> Decoder:
        return _PlatformDecoder(out, self)

    def links(self, path: str, records: Iterable[Record]) -> Iterable[str]:
        links: set[str | None] = set()
        for record in records:
            # The decoder reports a record of the wrong shape.
            with suppress(*SHAPE_ERRORS):
                entry = self.entry_of(record.value)
                links |= {f"trace {entry.trace}", conversation_link(conversation_of(entry.attributes), entry.resource)}
        return sorted(filter(None, links))


class _PlatformDecoder(Decoder):
    def __init__(self, out: Transcript, platform: Platform) -> None:
        super().__init__(out)
        self._platform = platform
        self._spans: dict[tuple[str, str], Span] = {}
        self._repeats: list[tuple[tuple[str, str], Record]] = []
        self._parts: dict[Any, Any] = {}

    def feed(self, record: Record) -> None:
        entry = self._platform.entry_of(record.value)
        ids = entry.trace, entry.id
        if not all(type(id) is str and id for id in ids):
            raise ValueError("a record needs an id and a trace's id")
        span = Span(*ids, replace(record, value=None), str(entry.parent or ""), resource=entry.resource)
        span.start = _nanoseconds(entry.start)
        span.end, span.running = max(span.start, _nanoseconds(entry.end)), entry.end is None
        span.error = entry.error
        problems: list[str] = []
        describe_span(span, str(entry.name), entry.attributes, [], problems)
        span.share_parts(self._parts)
        for problem in problems:
            self.out.warn(problem)
        # A record that was saved while it ran comes again when it has ended.
        if known := self._spans.get(ids):
            span, spare = (known, span) if span.running and not known.running else (span, known)
            self._repeats.append((ids, spare.at))
        self._spans[ids] = span

    def flush(self) -> None:
        write_sessions(self.out, self._spans.values(), self._repeats)


def _nanoseconds(time: Any) -> int:
    """To the microsecond where the log has it: runs that follow each other can start within one millisecond."""
    rounded = timestamp(time)
    if rounded is None:
        return 0
    beyond = 0
    with suppress(TypeError, ValueError):
        beyond = datetime.fromisoformat(time).microsecond % 1000
    return (round(datetime.fromisoformat(rounded).timestamp() * 1000) * 1000 + beyond) * 1000
