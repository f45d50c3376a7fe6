"""Live capture: lines appended to a source as they come, through the same decoder and reconcile step as a file."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from hashlib import sha256

from tracestore.ingest.capture import recorded_adapter
from tracestore.ingest.decoding import Decoding
from tracestore.ingest.readings import finish_reading
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.scrubbing import doomed_sessions
from tracestore.log.backend import Conflict, retrying
from tracestore.log.chain import Batch, short_digest
from tracestore.log.events import SOURCE_ID_LENGTH
from tracestore.log.notes import forgotten_sessions
from tracestore.log.sources import Origin, Source
from tracestore.sdk import Content
from tracestore.sdk.records import Torn
from tracestore.store import Store
from tracestore.util.content import UTF8
from tracestore.util.locks import exclusive


class Tail:
    """A source whose decoder stays in memory, so that a new line costs one line's work.

    After any exception, Conflict included, memory may be ahead of the log: drop it and make another.
    """

    def __init__(self, store: Store, source: Source, batch: Batch | None = None) -> None:
        origin = source.described
        self.source = source
        self._store = store
        self._batch = batch or Batch(store.log)
        self._adapter = recorded_adapter(origin)
        self._forgotten = forgotten_sessions(store.log)
        names = source.names(source.evidence.generation)
        self._decoding = Decoding(self._adapter, [(origin.path, origin.scope)], names=names)
        self._digest, self._lines = sha256(), 0
        if source.evidence.size:
            captured = source.evidence.content()
            for block in captured.blocks():
                self._digest.update(block)
                self._lines += block.count(b"\n")
            self._decoding.feed(self._adapter.records(captured))
        else:
            source.evidence.generation += 1
        self._reconciler = Reconciler(self._batch, origin.format, [(source.id, source.evidence.generation)])

    def extend(self, lines: bytes) -> list[str]:
        """Stores whole lines and their steps in one commit. Returns the problems found in them."""
        known_problems = len(self._decoding.out._problems)
        self._decoding.feed(self._adapter.records(Content(lines, self._lines + 1, UTF8)))
        out = self._decoding.flush()
        doomed = doomed_sessions(out, self._forgotten)
        if doomed and len(doomed) == len(out._sessions):
            return []
        self._lines += lines.count(b"\n")
        self.source.evidence.append(self._batch, lines, self._digest)
        self._reconciler.sync(out, leave_out=doomed, may_supersede=not self.source.described.scrubbed)
        self._batch.commit()
        if doomed:
            from tracestore.ingest.forget import erase_from_sources

            erase_from_sources(self._store, doomed, {self.source.id})
        new = list(out._problems)[known_problems:] if len(out._problems) > known_problems else []
        return [f"{self.source.described.path}:{problem.line}: {problem.message}" for problem in new]

    @property
    def only_grows(self) -> bool:
        """False while steps of an earlier generation lie past its end, since the next line may begin another run."""
        return all(draft._only_grew for draft in self._decoding.out._sessions.values())

    @property
    def is_torn(self) -> bool:
        return any(isinstance(problem.message, Torn) for problem in self._decoding.out._problems)

    def catch_up(self) -> None:
        """Takes in the lines that other writers have appended. Raises Conflict where they did more than append."""
        evidence, log = self.source.evidence, self._store.log
        lines = evidence.follow(self._digest)
        if lines:
            self._decoding.feed(self._adapter.records(Content(lines, self._lines + 1, UTF8)))
            self._lines += lines.count(b"\n")
            for telling in self._reconciler.tellings.values():
                telling.catch_up(log)

    def finish(self) -> None:
        """Marks all of it as read. Leaving this out loses nothing."""
        if self.source.evidence.size:
            finish_reading(self._batch, [self.source], self._decoding.out, self._reconciler.extended())
            self._batch.commit()


class LiveSource:
    """A source with no file. `name` is its path, such as `recorder:<uuid>`, and one of that name is continued.

    Threads may share it, and processes may each have one of the same name. The views are left to the next reader.
    """

    def __init__(self, store: Store, name: str, format: str, tags: Mapping[str, str] | None = None) -> None:
        self._description = name, format, tags or {}
        self._store = store
        self._lock = threading.Lock()
        self._tail: Tail | None = None
        self._is_shared = False

    def append(self, lines: bytes) -> list[str]:
        """Takes JSON lines, each ending in a newline. They and their steps are on disk when it returns.

        Returns the problems found in them.
        """
        with self._lock:
            return retrying(lambda: self._append(lines))

    def finish(self) -> None:
        with self._lock:
            if self._tail is not None:
                retrying(lambda: self._take_tail().finish())

    def _append(self, lines: bytes) -> list[str]:
        # Writers that have met take turns, since each conflict costs a decoding of the whole source.
        with exclusive(os.path.join(self._store.folder, "log.live.lock")) if self._is_shared else nullcontext():
            tail = self._take_tail()
            try:
                if self._is_shared:
                    tail.catch_up()
                problems = tail.extend(lines)
            except Conflict:
                self._is_shared = True
                raise
        self._tail = tail
        return problems

    def _take_tail(self) -> Tail:
        tail, self._tail = self._tail, None
        if tail is None:
            batch = Batch(self._store.log)
            tail = Tail(self._store, live_source(batch, *self._description), batch)
        return tail


def live_source(batch: Batch, name: str, format: str, tags: Mapping[str, str]) -> Source:
    """The source of this name, begun in `batch` if it is new."""
    source = Source(batch.log, short_digest("live", name, length=SOURCE_ID_LENGTH))
    if source.origin is None:
        source.describe(
            batch, Origin(name, socket.gethostname(), source.id[:8], format, "", forced=True, tags=dict(tags))
        )
    return source
