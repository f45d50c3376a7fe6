"""Tells which known source a file is, also after it has moved."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import count, takewhile

from tracestore.errors import UnreadableLog
from tracestore.ingest.files.opening import SQLITE_MAGIC, file_content
from tracestore.log.chain import short_digest
from tracestore.log.events import SOURCE_ID_LENGTH
from tracestore.log.notes import forgotten_sessions
from tracestore.log.sources import Source
from tracestore.sdk import Content
from tracestore.store import Store
from tracestore.util.decompression import Decompressed, is_compressed
from tracestore.views import lookups


class Catalog:
    """Lookups go through the views, which may lag. Each answer is checked against the log."""

    def __init__(self, store: Store) -> None:
        self.host = socket.gethostname()
        self.forgotten = forgotten_sessions(store.log)
        self._store = store
        self._departed_by_opening: dict[str, dict[int, dict[str, list[str]]]] = {}
        self._is_empty = store.log.end() <= 1
        # A local store may be opened from containers whose host names differ on each run.
        self._only_host = self.host if store.log.shared else None
        if not self._is_empty:
            store.index()

    def at(self, path: str) -> str | None:
        return next(iter(self._ids("path", path)), None)

    def source_at(self, path: str) -> Source:
        """The source that is now at `path`, or a new one for it."""
        if (id := self.at(path)) and (source := Source(self._store.log, id)).described.path == path:
            return source
        for attempt in count():
            source = Source(self._store.log, self.new_id(path, attempt))
            if source.origin is None or source.origin.path == path:
                return source
        raise AssertionError

    def earlier_at(self, path: str) -> Source | None:
        """The last source that was first seen at `path`, and has moved on."""
        sources = (Source(self._store.log, self.new_id(path, attempt)) for attempt in count())
        moved = [] if self._is_empty else list(takewhile(lambda source: source.origin is not None, sources))
        return moved[-1] if moved else None

    def new_id(self, path: str, attempt: int = 0) -> str:
        # Throwaway stores leave out the host, so that a log's sessions have the same ids wherever it is checked.
        host = "" if self._store.is_temporary else self.host
        return short_digest(host, path, str(attempt), length=SOURCE_ID_LENGTH)

    def moved_here(self, content: Content) -> Source | None:
        """The source whose captured bytes `content` starts with, if they are no longer where they were."""
        departed = self._departed(opening_digest(content)) if not self._is_empty else {}
        for size, digest in _digests_of_starts(content, departed):
            for id in departed[size].get(digest, ()):
                # Another file of this ingest may have proved to be it.
                if not _is_still_there(source := Source(self._store.log, id)):
                    return source
        return None

    def _departed(self, opening: str) -> dict[int, dict[str, list[str]]]:
        """By size and digest of what they have held. Worked out once, since many logs may open with the same line."""
        if opening not in self._departed_by_opening:
            departed = self._departed_by_opening[opening] = {}
            for source in (Source(self._store.log, id) for id in self._ids("opening", opening)):
                if _is_still_there(source):
                    continue
                for size, digests in _contents(source).items():
                    for digest in digests:
                        departed.setdefault(size, {}).setdefault(digest, []).append(source.id)
        return self._departed_by_opening[opening]

    def _ids(self, column: str, value: str) -> list[str]:
        if self._is_empty:
            return []
        return lookups.sources_with(self._store.views, column, value, self._only_host)


def opening_digest(content: Content) -> str:
    return sha256(content.head[:4096].lstrip(b"[{ \r\n").partition(b"\n")[0].rstrip()).hexdigest()[:12]


def _contents(source: Source) -> dict[int, set[str]]:
    """The digests, by size, of the last few states in which the source was seen."""
    known: dict[int, set[str]] = {}
    for size, digest in (*source.states, source.given):
        known.setdefault(size, set()).add(digest)
    return {size: known[size] for size in sorted(filter(None, known))[-4:]}


def _digests_of_starts(content: Content, sizes: Iterable[int]) -> Iterator[tuple[int, str]]:
    """For each size that the content reaches, the digest of that much of it. The longest comes first."""
    wanted, digest, done = sorted(sizes, reverse=True), sha256(), 0
    found = []
    for block in content.blocks() if wanted else ():
        rest = memoryview(block)
        while wanted and (missing := wanted[-1] - done) <= len(rest):
            digest.update(rest[:missing])
            rest, done = rest[missing:], wanted.pop()
            found.append((done, digest.hexdigest()))
        if not wanted:
            break
        digest.update(rest)
        done += len(rest)
    return reversed(found)


def _starts_with_any(content: Content, known: dict[int, set[str]]) -> bool:
    return any(digest in known[size] for size, digest in _digests_of_starts(content, known))


def _is_still_there(source: Source) -> bool:
    path = source.described.path
    if not os.path.isabs(path):
        return True  # It came from a pipe or a live recording.
    if not os.path.exists(path):
        return os.path.isfile(path.partition("!/")[0]) or os.path.isfile(path.rpartition("#")[0])
    try:
        with open(path, "rb") as file:
            content = file_content(file)
            if is_compressed(content):
                content = Decompressed(content)
            if content.head.startswith(SQLITE_MAGIC) or source.described.redacted:
                return True
            # Its path holds another log now, as after a rotation.
            return opening_digest(content) == source.described.opening and _starts_with_any(content, _contents(source))
    except (OSError, UnreadableLog):
        return True
