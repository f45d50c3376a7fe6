"""Finds the conversations in a file, and gives each an id that lasts while it grows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from tracestore.adapters.dialects.labels import file_stem
from tracestore.adapters.messages.shapes import fingerprints, unpack
from tracestore.adapters.messages.shell_agent import is_shell_run, run_tags
from tracestore.adapters.messages.thread import Thread
from tracestore.sdk import SHAPE_ERRORS, Decoder, Record, Transcript

_SESSION_FIELDS = ("session_id", "conversation_id", "thread_id")
_NAMING_TAGS = (*_SESSION_FIELDS, "instance_id", "run_id")
_IDENTIFYING_TAGS = (*_NAMING_TAGS, "task_id", "trial")


@dataclass(slots=True)
class _Known:
    """A conversation so far. `digest` covers its identifying tags and every message."""

    thread: Thread
    digest: bytes
    has_its_id: bool


class MessagesDecoder(Decoder):
    thread_type = Thread

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._by_digest: dict[bytes, _Known] = {}
        self._running: dict[object, _Known] = {}
        self._ids: set[str] = set()
        self._trials: Counter[str] = Counter()
        # The messages of a top-level array wait for its end, since it may only repeat an earlier one and add to it.
        self._held: list[Record] = []

    def feed(self, record: Record) -> None:
        value = record.value
        if self._held and self._held[0].array != record.array:
            self.flush()
            self.out.at = record
        if bundle := unpack(value):
            is_shell = is_shell_run(value, bundle.items)
            tags = run_tags(value) | bundle.tags if is_shell else bundle.tags
            known = self._take_list([replace(record, value=item) for item in bundle.items], tags, is_shell)
            known.thread.session.pass_over(bundle.beside)
        elif type(value) is not dict or not (self._held or {"role", "type", "choices", "object"} & value.keys()):
            self.out.warn("neither a message nor an object that holds a list of messages")
            self.out.pass_over(value)
        elif record.array is not None:
            self._held.append(record)
        else:
            tags = {name: value[name] for name in _SESSION_FIELDS if type(value.get(name)) in (str, int)}
            self._take_more(tuple(tags.values()), [record], tags)

    def flush(self) -> None:
        held, self._held = self._held, []
        if held:
            self._take_more(held[0].array, held, {})

    def _take_more(self, place: object, records: list[Record], tags: dict[str, Any]) -> None:
        """Adds to the conversation that runs through this array, or through the file's lines."""
        if known := self._running.get(place):
            self._extend(known, records, _digests(known.digest, records))
        else:
            self._running[place] = self._take_list(records, tags, is_shell_run(None, [r.value for r in records[:12]]))

    def _take_list(self, records: list[Record], tags: dict[str, Any], is_shell: bool) -> _Known:
        """A proxy logs each request whole, so a list that extends an earlier one is the same conversation."""
        seed = sha256(repr([tags.get(name) for name in _IDENTIFYING_TAGS]).encode()).digest()
        digests = _digests(seed, records)
        seen = next((n for n in range(len(records) - 1, 0, -1) if digests[n - 1] in self._by_digest), 0)
        if seen:
            known = self._by_digest[digests[seen - 1]]
        else:
            self.out.at = records[0]
            end, is_whole = _opening(records)
            session = self.out.session(self._free_id(digests[end]), unique=False)
            session.name = _name(file_stem(records[0].path), tags, len(self._ids))
            known = _Known(self.thread_type(session, is_shell), seed, is_whole)
        known.thread.session.tags |= tags
        self._extend(known, records[seen:], digests[seen:], may_rename=bool(seen))
        return known

    def _extend(self, known: _Known, records: list[Record], digests: list[bytes], may_rename: bool = True) -> None:
        session = known.thread.session
        if may_rename and not known.has_its_id:
            end, known.has_its_id = _opening(records)
            name = session.name
            self._ids.discard(session.id.rpartition("@")[0])
            self.out.rename(session, self._free_id(digests[end]), unique=False)
            session.name = name
        for record in records:
            self.out.at = record
            self.out.session(session.id, unique=True)
            try:
                known.thread.add(record.value)
            except SHAPE_ERRORS as error:
                self.out.warn(f"a message has an unexpected shape ({error!r:.120})")
                session.leave_unread("a message of an unexpected shape")
        if self._by_digest.get(known.digest) is known:
            del self._by_digest[known.digest]
        known.digest = digests[-1]
        self._by_digest[known.digest] = known

    def _free_id(self, digest: bytes) -> str:
        """Trials that open alike are numbered."""
        id = first = digest.hex()[:8]
        while id in self._ids:
            self._trials[first] += 1
            id = f"{first}.{self._trials[first] + 1}"
        self._ids.add(id)
        return id


def _digests(start: bytes, records: Sequence[Record]) -> list[bytes]:
    """For each message, a digest of it and all before it."""
    digests = []
    for record in records:
        for mark in fingerprints(record.value):
            start = sha256(start + mark).digest()
        digests.append(start)
    return digests


def _opening(records: Sequence[Record]) -> tuple[int, bool]:
    """Where the messages that identify a conversation end, and whether they are all there: up to its first prompt."""
    for place, record in enumerate(records):
        if type(record.value) is dict and record.value.get("role") not in ("system", "developer"):
            return place, True
    return len(records) - 1, False


def _name(stem: str, tags: dict[str, Any], number: int) -> str:
    trial = f".{tags['trial']}" if tags.get("trial") else ""
    if named := next((tags[name] for name in _NAMING_TAGS if type(tags.get(name)) is str), None):
        return f"{named}{trial}"
    if "task_id" in tags:
        return f"{stem}:task-{tags['task_id']}{trial}"
    return stem if number == 1 else f"{stem}:{number}"
