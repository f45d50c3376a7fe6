"""Recording for a server that an agent is waiting on: a fault of the store is reported, and never fails the call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from tracestore.ingest.live import LiveSource

_PATIENCE_SECONDS = 3.0
_LARGEST_BACKLOG = 256 << 20


class Capture:
    """Appends lines to a live source from a thread of its own. Lines that cannot be stored wait for the next try.

    The store is opened by the first line, so a server that is started and never used leaves nothing behind.
    `location` is as the user gave it, since a wrong one must not keep the server from starting.
    """

    def __init__(
        self, location: str | None, name: str, format: str, tags: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self._location, self._source_arguments, self._warn = location, (name, format, tags), warn
        self._source: LiveSource | None = None
        self._resources = ExitStack()
        self._backlog: list[bytes] = []
        self._backlog_size = self._dropped = 0
        self._asked = self._tried = 0
        self._is_closed = self._is_stalled = False
        self._fault: str | None = None
        self._changed = threading.Condition()
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_closed = True
            self._asked += 1
            self._changed.notify_all()
        self._writer.join(2 * _PATIENCE_SECONDS)
        if lost := self._dropped + sum(lines.count(b"\n") for lines in self._backlog):
            self._warn(f"{lost:,} lines of this session were not recorded")

    def write(self, lines: bytes) -> None:
        """Returns once the lines are on disk, unless the store fails or keeps us waiting."""
        with self._changed:
            if self._backlog_size > _LARGEST_BACKLOG:
                self._dropped += lines.count(b"\n")
            else:
                self._backlog.append(lines)
                self._backlog_size += len(lines)
            ticket = self._asked = self._asked + 1
            self._changed.notify_all()
            if not self._is_stalled and not self._changed.wait_for(lambda: self._tried >= ticket, _PATIENCE_SECONDS):
                self._is_stalled = True
                self._warn("the store is busy; calls go on, and are recorded when it is free")

    def _keep_writing(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._tried)
                ticket, batch, is_last = self._asked, list(self._backlog), self._is_closed
            is_stored = not batch or self._store(b"".join(batch))
            with self._changed:
                if is_stored:
                    del self._backlog[: len(batch)]
                    self._backlog_size -= sum(map(len, batch))
                self._tried, self._is_stalled = ticket, False
                self._changed.notify_all()
        # Every line is stored or counted as lost by now.
        with suppress(Exception), self._resources:
            if self._source:
                self._source.finish()

    def _store(self, lines: bytes) -> bool:
        try:
            self._source = self._source or self._open()
            problems = self._source.append(lines)
        except Exception as error:
            if str(error) != self._fault:
                self._warn(f"not recorded: {error}; calls go on, and are recorded if the store comes back")
            self._fault = str(error)
            return False
        self._fault = None
        for problem in problems:
            self._warn(problem)
        return True

    def _open(self) -> LiveSource:
        from tracestore.ingest.live import LiveSource
        from tracestore.store import Store

        return LiveSource(self._resources.enter_context(Store(self._location)), *self._source_arguments)
