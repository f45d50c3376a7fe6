"""Live sources of a joint format, whose steps are derived from all the records of their linked sources at once."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

from tracestore.ingest.capture import links_of, recorded_adapter
from tracestore.ingest.decoders import Decoders
from tracestore.ingest.linked import decode_linked
from tracestore.ingest.live import live_source
from tracestore.ingest.report import Result
from tracestore.log.backend import retrying
from tracestore.log.chain import Batch
from tracestore.log.sources import Source
from tracestore.sdk import Content
from tracestore.store import Store
from tracestore.util.content import UTF8
from tracestore.views import lookups

# Deriving costs as much as the group is long. So a long group's new records are stored at once, but its steps wait
# until it has grown by an eighth, or for ten times as long as deriving took.
LONG_RECORDS, _GROWTH, _PATIENCE = 300, 1 / 8, 10
_LONG_LINKS_KEPT = 100_000


@dataclass(slots=True, eq=False)
class _LongGroup:
    records: int
    seconds: float
    records_waiting: int = 0


class _OpenSource:
    """Keeps what appending needs, so that a batch costs its own size."""

    def __init__(self, source: Source) -> None:
        self.source, self.due = source, float("inf")
        captured = b"".join(source.evidence.content().blocks())
        self._digest = sha256(captured)
        self._known = {sha256(line).digest() for line in captured.split(b"\n")}

    def append(self, batch: Batch, lines: bytes) -> int:
        """Leaves out the lines that it holds already, and returns the number of the rest."""
        source, origin = self.source, self.source.described
        new = {key: line + b"\n" for line in lines.split(b"\n") if (key := sha256(line).digest()) not in self._known}
        if data := b"".join(new.values()):
            self._known.update(new)
            source.evidence.generation += not source.evidence.size
            source.evidence.append(batch, data, self._digest)
            links = links_of(recorded_adapter(origin), origin.path, Content(data, encoding=UTF8))
            source.link(batch, sorted({*source.links, *links}))
        return len(new)


class Receiving:
    """Each source is named `FORMAT:NAME`. One thread only."""

    def __init__(self, store: Store, format: str, tags: Mapping[str, str]) -> None:
        self._store, self._format, self._tags = store, format, tags
        self._decoders = Decoders()
        self._waiting: dict[str, _OpenSource] = {}  # By name.
        self._long: dict[str, _LongGroup] = {}  # By each of its links.

    def append(self, lines: Mapping[str, bytes]) -> list[Result]:
        """The lines are on disk when it returns, and so are their steps unless those wait. Failures are results."""
        now = time.monotonic()
        for name, (opened, count) in retrying(partial(self._capture, lines)).items():
            if not opened.source.is_read:
                self._waiting[name] = opened
                opened.due = min(opened.due, now + self._delay(opened.source, count))
        return self.derive(now)

    def seconds_until_due(self) -> float | None:
        due = min((opened.due for opened in self._waiting.values()), default=None)
        return None if due is None else max(0, due - time.monotonic())

    def derive(self, due_by: float) -> list[Result]:
        due = [name for name, opened in self._waiting.items() if opened.due <= due_by]
        return self._decode([self._waiting.pop(name).source for name in due])

    def recover(self) -> list[Result]:
        """Derives the steps that were still waiting when a receiver was killed."""
        self._store.index()
        ours = lookups.sources(self._store.views, f"{self._format}:*")
        sources = (Source(self._store.log, known.id) for known in ours)
        return self._decode([source for source in sources if source.evidence.size and not source.is_read])

    def _capture(self, lines: Mapping[str, bytes]) -> dict[str, tuple[_OpenSource, int]]:
        batch, captured = Batch(self._store.log), {}
        try:
            for name, own in lines.items():
                opened = self._waiting.get(name) or _OpenSource(
                    live_source(batch, f"{self._format}:{name}", self._format, self._tags)
                )
                captured[name] = opened, opened.append(batch, own)
            batch.commit()
        except BaseException:
            # Memory is now ahead of the log. The client sends the batch again, which brings these back.
            self._waiting = {name: opened for name, opened in self._waiting.items() if name not in lines}
            raise
        return captured

    def _delay(self, source: Source, new_records: int) -> float:
        groups = [self._long[link] for link in source.links if link in self._long]
        if (group := max(groups, key=lambda group: group.records, default=None)) is None:
            return 0
        group.records_waiting += new_records
        return 0 if group.records_waiting >= group.records * _GROWTH else group.seconds * _PATIENCE

    def _decode(self, sources: Collection[Source]) -> list[Result]:
        results: dict[str, Result] = {}
        for source in sources:
            if source.id in results:
                continue
            started = time.thread_time()
            members = decode_linked(self._store, [source.id], decoders=self._decoders)
            results |= members
            if (records := self._decoders.records_with(source.id)) >= LONG_RECORDS:
                if len(self._long) > _LONG_LINKS_KEPT:
                    self._long.clear()
                self._long |= dict.fromkeys(source.links, _LongGroup(records, time.thread_time() - started))
        self._waiting = {name: opened for name, opened in self._waiting.items() if opened.source.id not in results}
        return list(results.values())
