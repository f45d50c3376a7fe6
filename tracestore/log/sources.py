"""A source's own stream: where it came from, how it is read, and how far."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from tracestore.log.backend import Log
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.events import SOURCE_DESCRIBED, SOURCE_LINKED, SOURCE_READ
from tracestore.log.evidence import Evidence


@dataclass(slots=True)
class Origin:
    path: str
    host: str
    scope: str  # Ends the ids of its sessions that are not unique by themselves.
    format: str
    opening: str  # A digest of its first line, by which a moved file is looked up.
    options: dict[str, Any] = field(default_factory=dict)
    forced: bool = False  # The user named the format.
    tags: dict[str, str] = field(default_factory=dict)
    redacted: bool = False
    scrubbed: bool = False  # The records of forgotten sessions are missing from its evidence.


@dataclass(slots=True)
class Reading:
    """The end of one decoding. Without it, an ingest was interrupted and the next one finishes it."""

    size: int
    sha256: str
    time: str
    sessions: int
    problems: list[tuple[int, str]]
    unknown: dict[str, int]
    tips: dict[str, int]  # The streams that it extended, so that `audit` can miss their last events.


class Source:
    def __init__(self, log: Log, id: str) -> None:
        events = log.read(id)
        self.id = id
        self.tip = Tip(id, events[-1] if events else None)
        self.origin: Origin | None = None
        self.links: list[str] = []
        self.reading: Reading | None = None
        self.earlier_contents: dict[int, set[str]] = {}
        for event in events:
            if event.topic == SOURCE_DESCRIBED:
                self.origin, self.reading = Origin(**head_of(event)), None
            elif event.topic == SOURCE_LINKED:
                self.links = head_of(event)["links"]
            elif event.topic == SOURCE_READ:
                self.reading = Reading(**head_of(event))
                self.earlier_contents.setdefault(self.reading.size, set()).add(self.reading.sha256)
        self.evidence = Evidence(log, id, is_new=not events)

    @property
    def described(self) -> Origin:
        assert self.origin is not None
        return self.origin

    @property
    def is_read(self) -> bool:
        return self.reading is not None and self.reading.sha256 == self.evidence.sha256

    def describe(self, batch: Batch, origin: Origin) -> None:
        if origin != self.origin:
            batch.add(self.tip, SOURCE_DESCRIBED, origin)
            self.origin, self.reading = origin, None

    def link(self, batch: Batch, links: list[str]) -> None:
        if links != self.links:
            batch.add(self.tip, SOURCE_LINKED, {"links": links})
            self.links = links

    def finish(self, batch: Batch, reading: Reading) -> None:
        batch.add(self.tip, SOURCE_READ, reading)
        self.reading = reading


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
