"""A source's own stream: where it came from, how it is read, and how far."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from tracestore.log.backend import Log
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.events import SOURCE_DESCRIBED, SOURCE_LINKED, SOURCE_READ, SOURCE_REWRITTEN, SOURCE_SCRUBBED
from tracestore.log.evidence import Evidence, State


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
    encoding: str | None = None  # The user named it. All of its evidence is in it.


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


@dataclass(slots=True)
class Rewrite:
    """How a generation stands to those before it."""

    follows: list[int] = field(default_factory=list)  # It is the rest of these, and is decoded after them.
    sessions: dict[str, str] = field(default_factory=dict)  # Those that start over here, with their ids from now on.
    is_late: bool = False  # Worked out by a reread, for a generation that an earlier release captured.


class Source:
    def __init__(self, log: Log, id: str) -> None:
        events = log.read(id)
        self.id = id
        self.tip = Tip(id, events[-1] if events else None)
        self.origin: Origin | None = None
        self.links: list[str] = []
        self.reading: Reading | None = None
        self.origins: list[Origin] = []
        self.states: set[State] = set()  # All that its file is known to have held.
        self.rewrites: dict[int, Rewrite] = {}
        self._rewrites_logged: dict[int, Any] = {}
        self._scrubbed: dict[str, Any] = {}
        for event in events:
            if event.erased:
                continue
            if event.topic == SOURCE_DESCRIBED:
                self.origin, self.reading = Origin(**head_of(event)), None
                self.origins.append(self.origin)
            elif event.topic == SOURCE_REWRITTEN:
                head = head_of(event)
                self._rewrites_logged[head["generation"]] = head
                self.rewrites[head["generation"]] = Rewrite(
                    list(head["follows"]), dict(head["sessions"]), head.get("late", False)
                )
            elif event.topic == SOURCE_SCRUBBED:
                self._scrubbed = head_of(event)
                self.states.update(map(tuple, self._scrubbed["states"]))
            elif event.topic == SOURCE_LINKED:
                self.links = head_of(event)["links"]
            elif event.topic == SOURCE_READ:
                self.reading = Reading(**head_of(event))
                self.states.add((self.reading.size, self.reading.sha256))
        self.evidence = Evidence(log, id, is_new=not events)
        self.evidence.encoding = self.origin.encoding if self.origin else None

    @property
    def described(self) -> Origin:
        assert self.origin is not None
        return self.origin

    @property
    def is_read(self) -> bool:
        return self.reading is not None and self.reading.sha256 == self.evidence.sha256

    @property
    def given(self) -> State:
        """What its file last held. That is its evidence, unless sessions were taken out of it."""
        if self._scrubbed.get("sha256") == self.evidence.sha256:
            size, digest = self._scrubbed["states"][-1]
            return size, digest
        return self.evidence.size, self.evidence.sha256

    @property
    def is_rereadable(self) -> bool | None:
        """Whether its evidence still decodes to its sessions. None where it was scrubbed, and nobody looked."""
        return self._scrubbed.get("rereadable") if self.origin and self.origin.scrubbed else True

    def follows(self, generation: int) -> list[int]:
        return self.rewrites[generation].follows if generation in self.rewrites else []

    def names(self, generation: int) -> dict[str, str]:
        """The ids that sessions have in this generation, where those are not the ids that it logs."""
        rewrites = (self.rewrites[number] for number in sorted(self.rewrites) if number <= generation)
        return {logged: id for rewrite in rewrites for logged, id in rewrite.sessions.items()}

    def log_rewrites(self, batch: Batch) -> None:
        for generation, rewrite in self.rewrites.items():
            head = {"generation": generation, "follows": list(rewrite.follows), "sessions": dict(rewrite.sessions)}
            head |= {"late": True} if rewrite.is_late else {}
            if head != self._rewrites_logged.get(generation):
                batch.add(self.tip, SOURCE_REWRITTEN, head)
                self._rewrites_logged[generation] = head

    def scrub(self, batch: Batch, given: State, is_rereadable: bool, forgets_readings: bool = False) -> None:
        """Says that the evidence, as it now is, stands for a file that held more."""
        if (given, is_rereadable) != (self.given, self._scrubbed.get("rereadable")) or forgets_readings:
            states = [*(sorted(self.states - {given}) if forgets_readings else ()), given]
            self._scrubbed = {"sha256": self.evidence.sha256, "states": states, "rereadable": is_rereadable}
            batch.add(self.tip, SOURCE_SCRUBBED, self._scrubbed)

    def describe(self, batch: Batch, origin: Origin) -> None:
        if origin != self.origin:
            batch.add(self.tip, SOURCE_DESCRIBED, origin)
            self.origin, self.reading, self.evidence.encoding = origin, None, origin.encoding

    def link(self, batch: Batch, links: list[str]) -> None:
        if links != self.links:
            batch.add(self.tip, SOURCE_LINKED, {"links": links})
            self.links = links

    def finish(self, batch: Batch, reading: Reading) -> None:
        batch.add(self.tip, SOURCE_READ, reading)
        self.reading = reading


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
