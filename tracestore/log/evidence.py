"""A source's raw bytes, in compressed chunks. A rewritten source begins a new generation."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from tracestore.log.backend import Conflict, Log
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.compression import compress, decompress
from tracestore.log.events import EVIDENCE_CAPTURED, evidence_stream
from tracestore.util.content import Content

if TYPE_CHECKING:
    from hashlib import _Hash

CHUNK = 1 << 20
_LONGEST_HEAD = 256
# The size and SHA-256 of some content.
State = tuple[int, str]


@dataclass(slots=True)
class Change:
    """How new content differs from what is captured: all of it from `offset` on is new."""

    generation: int
    offset: int
    digest: _Hash  # Of the content before `offset`.


class Evidence:
    def __init__(self, log: Log, source: str, is_new: bool = False) -> None:
        self._log = log
        self.encoding: str | None = None
        last = None if is_new else log.last(evidence_stream(source))
        self.tip = Tip(evidence_stream(source), last)
        self.generation, self.size, self.sha256 = 0, 0, ""
        if last:
            head = head_of(last)
            self.generation, self.size, self.sha256 = head["generation"], head["offset"] + head["size"], head["sha256"]

    def compare(self, content: Content) -> Change | None:
        """None where `content` holds nothing new: it is the same, or was cut short."""
        if self.size:
            digest, size = digest_of_start(content, self.size)
            if digest.hexdigest() == self.sha256:
                return Change(self.generation, self.size, digest) if size > self.size else None
            shared = _shared_start(content.blocks(), self.content().blocks())
            if shared == size:
                return None
            return Change(self.generation + 1, shared, digest_of_start(content, shared)[0])
        return Change(self.generation + 1, 0, sha256())

    def capture(self, batch: Batch, content: Content, change: Change) -> None:
        self.generation, self.size = change.generation, change.offset
        for chunk in _chunks(content.blocks(), change.offset):
            self._add_chunk(batch, chunk, change.digest)

    def append(self, batch: Batch, data: bytes, digest: _Hash) -> None:
        """Extends the current generation. `digest` covers all of it so far, and is kept up to date."""
        for chunk in _chunks([data]):
            self._add_chunk(batch, chunk, digest)

    def mark_empty(self, batch: Batch, generation: int) -> None:
        """Follows an erasure, so that a writer who has not seen it gets a Conflict."""
        self.generation, self.size = generation, 0
        self._add_chunk(batch, b"", sha256())

    def follow(self, digest: _Hash) -> bytes:
        """What other writers have appended since. Raises Conflict where they began another generation."""
        chunks = []
        for event in self._log.read(self.tip.stream, self.tip.version):
            head = {} if event.erased else head_of(event)
            if (head.get("generation"), head.get("offset")) != (self.generation, self.size):
                raise Conflict
            chunks.append(decompress(event.parts()[1]))
            digest.update(chunks[-1])
            self.tip, self.size, self.sha256 = Tip(event.stream, event), self.size + head["size"], head["sha256"]
        return b"".join(chunks)

    def _add_chunk(self, batch: Batch, chunk: bytes, digest: _Hash) -> None:
        digest.update(chunk)
        self.sha256 = digest.hexdigest()
        head = {"generation": self.generation, "offset": self.size, "size": len(chunk), "sha256": self.sha256}
        self.size += len(chunk)
        batch.add(self.tip, EVIDENCE_CAPTURED, head, compress(chunk))

    def generations(self) -> dict[int, Content]:
        """The content of each generation, oldest first."""
        layouts: dict[int, list[tuple[int, int, int]]] = {}
        layout: list[tuple[int, int, int]] = []
        for event in self._log.starts(self.tip.stream, _LONGEST_HEAD):
            if event.erased or event.version > self.tip.version:
                continue
            head = head_of(event)
            offset = head["offset"]
            if head["generation"] not in layouts:
                layout = [(version, at, min(size, offset - at)) for version, at, size in layout if at < offset]
                layouts[head["generation"]] = layout
            layout.append((event.version, offset, head["size"]))
        return {generation: self._content_of(layout) for generation, layout in layouts.items() if layout[-1][2]}

    def ends(self) -> dict[int, State]:
        heads = (head_of(event) for event in self._log.starts(self.tip.stream, _LONGEST_HEAD) if not event.erased)
        return {head["generation"]: (head["offset"] + head["size"], head["sha256"]) for head in heads if head["size"]}

    def content(self, generation: int | None = None) -> Content:
        return self.generations().get(generation or self.generation, Content(b""))

    def _content_of(self, layout: list[tuple[int, int, int]]) -> Content:
        def blocks() -> Iterator[bytes]:
            for version, _, size in layout:
                yield decompress(self._log.get(self.tip.stream, version).parts()[1])[:size]

        return Content(blocks, encoding=self.encoding)


def state_of(content: Content) -> State:
    digest, size = digest_of_start(content, sys.maxsize)
    return size, digest.hexdigest()


def starts_with(content: Content, state: State) -> bool:
    return digest_of_start(content, state[0])[0].hexdigest() == state[1]


def digest_of_start(content: Content, length: int) -> tuple[_Hash, int]:
    """A digest of the first `length` bytes, and the content's size, counted only until it is known to be more."""
    digest, size = sha256(), 0
    for block in content.blocks():
        digest.update(memoryview(block)[: max(0, length - size)])
        size += len(block)
        if size > length:
            break
    return digest, size


def _chunks(blocks: Iterable[bytes], skip: int = 0) -> Iterator[bytes]:
    pending: list[bytes] = []
    size = 0
    for block in blocks:
        block, skip = block[skip:], max(0, skip - len(block))
        pending.append(block)
        size += len(block)
        if size >= CHUNK:
            joined = b"".join(pending)
            whole = size - size % CHUNK
            yield from (joined[at : at + CHUNK] for at in range(0, whole, CHUNK))
            pending, size = [joined[whole:]], size - whole
    if size:
        yield b"".join(pending)


def _shared_start(first: Iterable[bytes], second: Iterable[bytes]) -> int:
    shared = 0
    for one, other in zip(_chunks(first), _chunks(second), strict=False):
        if one != other:
            low, high = 0, min(len(one), len(other))
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
            return shared + low
        shared += len(one)
    return shared
