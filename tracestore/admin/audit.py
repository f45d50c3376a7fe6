"""Checks the log's hash chains, and names what is damaged."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from tracestore.errors import StoreError, TracestoreError
from tracestore.log import events
from tracestore.log.backend import Log
from tracestore.log.chain import head_of, link, payload_digest
from tracestore.log.events import ERASED, HASH_BYTES, NO_HASH, PAYLOAD_START, PRESENT, Event

_READ_FOR_NAMES = (events.SESSION_DESCRIBED, events.SOURCE_DESCRIBED, events.SOURCE_READ, events.SESSION_FORGOTTEN)


@dataclass(slots=True)
class Damage:
    problem: str
    stream: str | None = None
    event: int | None = None  # Its version within the stream.
    sessions: list[str] = field(default_factory=list)
    source: str | None = None


@dataclass(slots=True)
class Audit:
    events: int
    erased: int
    digest: str
    damage: list[Damage]


def audit(log: Log, expected: str | None = None) -> Audit:
    """`expected` is an earlier audit's digest: the log must still begin with exactly the events that it covered."""
    auditor = _Auditor(log, _parse_digest(expected) if expected else None)
    try:
        for position, event in log.scan():
            auditor.see(position, event)
        auditor.damage += [Damage(f"the file is damaged: {problem}") for problem in log.file_damage()]
    except StoreError as error:
        if log.shared:
            raise  # The server is away, which says nothing about the log.
        auditor.damage.append(Damage(f"after event {auditor.count:,}: {error.message}"))
    return auditor.finish()


def _parse_digest(text: str) -> tuple[int, str]:
    found = re.fullmatch(r"([1-9]\d*):([0-9a-f]{64})", text.strip().lower())
    if not found:
        raise TracestoreError(f"`{text}` is not a digest", "give all that `tracestore audit` printed after `Digest:`")
    return int(found[1]), found[2]


class _Auditor:
    def __init__(self, log: Log, expected: tuple[int, str] | None) -> None:
        self.count = 0
        self.damage: list[Damage] = []
        self._log = log
        self._expected = expected
        self._digest = sha256()
        self._position = 0
        self._knows_what_was_removed = False
        self._gaps: list[Damage] = []
        # Version, hash as stored, and hash as worked out. They differ at a damaged event.
        self._tips: dict[str, tuple[int, bytes, bytes]] = {}
        self._promised: dict[str, int] = {events.STORE_STREAM: 1}
        self._erased: dict[str, list[int]] = {}
        self._may_be_erased: dict[str, int] = {}
        self._sessions: dict[str, str] = {}
        self._paths: dict[str, str] = {}

    def see(self, position: int, event: Event) -> None:
        # PostgreSQL skips positions whenever a transaction is rolled back.
        if position != self._position + 1 and not self._log.shared:
            self._gaps.append(Damage(f"the events at positions {self._position + 1} to {position - 1} were removed"))
        self._position = position
        if tuple(map(type, event)) != (str, int, str, bytes):
            version = event.version if isinstance(event.version, int) else 0
            event = Event(str(event.stream), version, str(event.topic), b"")
        self.count += 1
        self._digest.update(event.hash)
        if self._expected and self._expected[0] == self.count and self._expected[1] != self._digest.hexdigest():
            self.damage.append(Damage(f"the first {self.count:,} events are not those that the digest covers"))
        self._check_link(event)
        if event.erased:
            self._erased.setdefault(event.stream, []).append(event.version)
        elif event.topic in _READ_FOR_NAMES:
            with suppress(StoreError, ValueError, LookupError, TypeError, AttributeError):
                self._learn(event, head_of(event))

    def finish(self) -> Audit:
        for stream, version in self._promised.items():
            self._missing(stream, self._tips.get(stream, (0,))[0] + 1, version)
        for stream, versions in self._erased.items():
            unasked = (version for version in versions if version > self._may_be_erased.get(stream, 0))
            self.damage += [Damage("its payload was erased, and not by `forget`", stream, v) for v in unasked]
        if self._expected and self._expected[0] > self.count:
            self.damage.append(
                Damage(f"the digest covers {self._expected[0]:,} events, and only {self.count:,} are left")
            )
        if not self._knows_what_was_removed:
            self.damage += self._gaps
        for damage in self.damage:
            self._name(damage)
        erased = sum(map(len, self._erased.values()))
        return Audit(self.count, erased, f"{self.count}:{self._digest.hexdigest()}", self.damage)

    def _check_link(self, event: Event) -> None:
        version, *previous = self._tips.get(event.stream, (0, NO_HASH, NO_HASH))
        digest = payload_digest(event)
        computed = link(event.stream, event.version, event.topic, previous[0], digest)
        if event.version > version + 1:
            self._missing(event.stream, version + 1, event.version - 1)
        elif event.state[HASH_BYTES:PAYLOAD_START] not in (PRESENT, ERASED) or (
            event.hash != computed and event.hash != link(event.stream, event.version, event.topic, previous[1], digest)
        ):
            self.damage.append(Damage(f"it was changed ({event.topic})", event.stream, event.version))
        self._tips[event.stream] = event.version, event.hash, computed

    def _missing(self, stream: str, first: int, last: int) -> None:
        if first <= last:
            more = f", and so were those up to {last}" * (last > first)
            self._knows_what_was_removed = True
            self.damage.append(Damage(f"it was removed{more}", stream, first))

    def _learn(self, event: Event, head: Any) -> None:
        match event.topic:
            case events.SESSION_DESCRIBED:
                self._sessions[event.stream] = str(head["id"])
            case events.SOURCE_DESCRIBED:
                self._paths[event.stream] = str(head["path"])
            case events.SOURCE_READ:
                self._promised |= {stream: int(version) for stream, version in head["tips"].items()}
            case events.SESSION_FORGOTTEN:
                self._may_be_erased |= {stream: int(version) for stream, version in head["erased"].items()}

    def _name(self, damage: Damage) -> None:
        if damage.stream is None:
            return
        source = events.source_of(damage.stream)
        damage.source = self._paths.get(source)
        own = self._sessions.get(damage.stream)
        told = (session for stream, session in self._sessions.items() if stream.startswith(source))
        damage.sessions = [own] if own else sorted(told)
