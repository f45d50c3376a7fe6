"""Hash chains: sealing new events onto a stream, and collecting them into transactions."""

from __future__ import annotations

from hashlib import sha256
from typing import TYPE_CHECKING, Any

import orjson

from tracestore.log.events import ERASED, NO_HASH, PAYLOAD_START, PRESENT, Event, damaged

if TYPE_CHECKING:
    from tracestore.log.backend import Log

# A transaction of this size holds the write lock for some tens of milliseconds.
_BATCH_BYTES, _BATCH_EVENTS = 4 << 20, 4000


def link(stream: str, version: int, topic: str, previous: bytes, payload_digest: bytes) -> bytes:
    return sha256(previous + payload_digest + f"{stream}\n{version}\n{topic}".encode()).digest()


def payload_digest(event: Event) -> bytes:
    rest = memoryview(event.state)[PAYLOAD_START:]
    return bytes(rest) if event.erased else sha256(rest).digest()


def erased_state(event: Event) -> bytes:
    return event.hash + ERASED + payload_digest(event)


def head_of(event: Event) -> Any:
    try:
        return orjson.loads(event.parts()[0])
    except ValueError:
        raise damaged(event.stream, event.version) from None


def short_digest(*parts: str, length: int) -> str:
    return sha256("\n".join(parts).encode(errors="surrogateescape")).hexdigest()[:length]


class Tip:
    """The end of a stream."""

    __slots__ = ("hash", "stream", "version")

    def __init__(self, stream: str, last: Event | None = None) -> None:
        self.stream = stream
        self.version, self.hash = (last.version, last.hash) if last else (0, NO_HASH)

    def seal(self, topic: str, head: Any, frame: bytes = b"") -> Event:
        payload = orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE) + frame
        self.version += 1
        self.hash = link(self.stream, self.version, topic, self.hash, sha256(payload).digest())
        return tuple.__new__(Event, (self.stream, self.version, topic, self.hash + PRESENT + payload))


class Batch:
    """Events on their way to the log. Any prefix of them is a state that the next ingest can finish."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.added = 0
        self._events: list[Event] = []
        self._bytes = 0

    def add(self, tip: Tip, topic: str, head: Any, frame: bytes = b"") -> None:
        self._events.append(tip.seal(topic, head, frame))
        self._bytes += len(frame)
        self.added += 1
        if self._bytes > _BATCH_BYTES or len(self._events) >= _BATCH_EVENTS:
            self.commit()

    def commit(self) -> None:
        if events := self.take():
            self.log.append(events)

    def take(self) -> list[Event]:
        events, self._events, self._bytes = self._events, [], 0
        return events
