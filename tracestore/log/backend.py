"""What the rest of the product asks of a log, in SQL that both back ends understand."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from tracestore.errors import DamagedLog, StoreError
from tracestore.log.events import FORMAT, HASH_BYTES, STORE_CREATED, STORE_STREAM, Event

T = TypeVar("T")
_COLUMNS = "originator_id, originator_version, topic, state"
_ATTEMPTS = 50


class Conflict(StoreError):
    """Another writer extended a stream first. Read it again, and redo the work."""

    def __init__(self, *_: object) -> None:
        super().__init__("other writers kept changing the same source", "run the command again")


def retrying(work: Callable[[], T]) -> T:
    """Each conflict means that another writer made progress, so trying again soon ends."""
    for _ in range(_ATTEMPTS):
        try:
            return work()
        except Conflict:
            continue
    raise Conflict


class Log:
    """Events are appended through eventsourcing's recorder, and read straight from its table."""

    name: str  # For messages, so never with a password.
    shared = False  # Many machines write to it.
    _table: str
    _position: str

    def append(self, events: Sequence[Event]) -> None:
        """All or nothing, and on disk when it returns."""
        raise NotImplementedError

    def erase(self, states: Iterable[Event], then: Sequence[Event]) -> None:
        """Replaces the states of stored events and appends `then`, in one transaction. `purge` must follow."""
        raise NotImplementedError

    def purge(self) -> None:
        """Removes from the disk the pages that held what was erased. Raises StoreError where it cannot."""
        raise NotImplementedError

    def _pages_stay(self, reason: str, remedy: str) -> StoreError:
        return StoreError(
            f"{self.name}: the sessions are forgotten, but their old pages are still on disk: {reason}",
            f"{remedy}, and run `tracestore forget` on one of them again",
        )

    def close(self) -> None:
        """Lets go of all connections. They open again on the next use."""
        raise NotImplementedError

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        raise NotImplementedError

    def read(self, stream: str, after: int = 0, limit: int = 2**31 - 1) -> list[Event]:
        where = "originator_id = ? and originator_version > ? order by originator_version limit ?"
        return self._events(where, stream, after, limit)

    def starts(self, stream: str, length: int) -> list[Event]:
        """A stream's events with their states cut to `length` bytes."""
        query = f"select originator_id, originator_version, topic, substr(state, 1, ?) from {self._table}"
        return [*map(Event._make, self._rows(query + " where originator_id = ? order by 2", length, stream))]

    def get(self, stream: str, version: int) -> Event:
        found = self._events("originator_id = ? and originator_version = ?", stream, version)
        if not found:
            raise StoreError(f"{self.name}: event {version} of stream {stream} is missing", "run `tracestore audit`")
        return found[0]

    def last(self, stream: str) -> Event | None:
        found = self._events("originator_id = ? order by originator_version desc limit 1", stream)
        return found[0] if found else None

    def streams_under(self, prefix: str) -> list[str]:
        query = f"select distinct originator_id from {self._table} where originator_id > ? and originator_id < ?"
        return [stream for (stream,) in self._rows(query, prefix, prefix + "~")]

    def end(self) -> int:
        """The position of the latest event."""
        return self._rows(f"select max({self._position}) from {self._table}")[0][0] or 0

    def hash_at(self, position: int) -> bytes | None:
        found = self._rows(
            f"select substr(state, 1, {HASH_BYTES}) from {self._table} where {self._position} = ?", position
        )
        return found[0][0] if found else None

    def changes(self, after: int, limit: int, light: Sequence[str]) -> list[tuple[int, str, int, str, bytes | None]]:
        """Position, stream, version, topic and state, but no state for the `light` topics."""
        state = f"case when topic in ({', '.join('?' * len(light))}) then null else state end"
        return self._rows(
            f"select {self._position}, originator_id, originator_version, topic, {state} from {self._table}"
            f" where {self._position} > ? order by 1 limit ?",
            *light,
            after,
            limit,
        )

    def scan(self, after: int = 0) -> Iterator[tuple[int, Event]]:
        """Every event in order of position, a page at a time."""
        until = self.end()
        query = f"select {self._position}, {_COLUMNS} from {self._table} where {self._position} > ?"
        while page := self._rows(f"{query} and {self._position} <= ? order by 1 limit 200", after, until):
            yield from ((row[0], Event._make(row[1:])) for row in page)
            after = page[-1][0]

    def states_of(self, positions: range, *topics: str) -> Iterator[tuple[str, int, bytes]]:
        """Stream, version and state of the events of these topics."""
        query = (
            f"select originator_id, originator_version, state from {self._table}"
            f" where {self._position} between ? and ? and topic in ({', '.join('?' * len(topics))})"
        )
        for first in positions[::500]:
            yield from self._rows(query, first, min(first + 499, positions[-1]), *topics)

    def file_damage(self) -> list[str]:
        """What the database itself finds wrong with its storage."""
        return []

    def identity(self) -> str | None:
        """The store's id, or None before its first event. Refuses a format that is newer than this release."""
        events = self.read(STORE_STREAM)
        if not events:
            return None
        try:
            fields = json.loads(events[-1].parts()[0])
            format, id = int(fields["format"]), str(fields["id"])
        except (ValueError, LookupError, TypeError):
            raise DamagedLog(f"{self.name}: the log's first event is damaged", "restore it from a backup") from None
        self._refuse_newer(format)
        return id

    def _refuse_newer(self, format: int) -> None:
        if format > FORMAT:
            raise StoreError(
                f"{self.name}: the store has format {format}, and this release reads up to format {FORMAT}",
                "upgrade tracestore; the store was not changed",
            )

    def _first_event(self) -> Event:
        from tracestore.log.chain import Tip

        return Tip(STORE_STREAM).seal(STORE_CREATED, {"format": FORMAT, "id": os.urandom(16).hex()})

    def _events(self, where: str, *parameters: Any) -> list[Event]:
        return [*map(Event._make, self._rows(f"select {_COLUMNS} from {self._table} where {where}", *parameters))]
