"""Takes the records of forgotten sessions out of a source that holds other sessions too."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import groupby, islice
from typing import Any, NamedTuple

import orjson

from tracestore.classify.payload import strings_in
from tracestore.errors import UnreadableLog
from tracestore.ingest.decoding import Decoding, decode
from tracestore.ingest.documents import Piece, members, pieces, pruned
from tracestore.ingest.reruns import descendants
from tracestore.log.sources import Origin
from tracestore.sdk import Adapter, Content, Record, SessionDraft, Transcript, parse_json
from tracestore.sdk.records import strict_json
from tracestore.util.content import from_utf8

_DEEPEST_SPLIT = 4
# Each is a decoding. Past them, a record that nests a forgotten session goes whole.
_MOST_TRIALS = 200
_SHORTEST_PRIVATE = 12
_QUOTED, _WORD = re.compile(r'"(?:[^"\\]|\\.)*"'), re.compile(r"[\w.:/-]+")
# A record: which source, and which of its records.
_Key = tuple[int, int]


class Scrubbed(NamedTuple):
    contents: list[bytes | None]  # What stays of each source, on its old line numbers. None where all of it does.
    out: Transcript  # What that decodes to.
    is_faithful: bool  # The other sessions read as they did. Not so where they are numbered by position, for one.


def doomed_sessions(out: Transcript, forgotten: Collection[str]) -> set[str]:
    """The forgotten sessions among those decoded, and their subagents."""
    return {id for id in out._sessions if id in forgotten} | descendants(out, forgotten) if forgotten else set()


def without_sessions(
    adapter: Adapter,
    sources: Sequence[tuple[Origin, Content]],
    names: Mapping[str, str],
    doomed_in: Callable[[Transcript], set[str]],
    known_as: Collection[str] = (),
) -> Scrubbed:
    """`known_as` are the logged names of the sessions that go, for where a source has only rejected lines of one."""
    sorter = _Sorter(adapter, sources, names, doomed_in, known_as)
    if not sorter.survivors:
        return Scrubbed([b""] * len(sources), Transcript([""] * len(sources)), True)
    sorter.split_shared_records()
    sorter.prune_shared_records()
    contents = [sorter.surviving(source) for source in range(len(sources))]
    if all(kept is None for kept in contents):
        return Scrubbed(contents, sorter.out, True)
    rest = [
        (origin, whole if kept is None else Content(kept, encoding=origin.encoding))
        for (origin, whole), kept in zip(sources, contents, strict=True)
    ]
    try:
        out = decode(adapter, rest, names=names)
    except UnreadableLog:
        return Scrubbed(contents, Transcript([""] * len(sources)), False)
    told = {id: _digest(draft) for id, draft in out._sessions.items() if len(draft) or id not in sorter.doomed}
    return Scrubbed(contents, out, told == sorter.survivors)


@dataclass(slots=True)
class _Document:
    """A record that sessions on both sides claim."""

    record: Record
    pieces: list[Piece]
    gone: set[int] = field(default_factory=set)  # The `id()` of the members that go.


class _Sorter:
    """Learns from the decoder whose each record is. So it knows no format."""

    def __init__(
        self,
        adapter: Adapter,
        sources: Sequence[tuple[Origin, Content]],
        names: Mapping[str, str],
        doomed_in: Callable[[Transcript], set[str]],
        known_as: Collection[str],
    ) -> None:
        self._adapter, self._sources, self._names = adapter, sources, names
        self._documents: dict[_Key, _Document] = {}
        self._trials = _MOST_TRIALS
        self.out, self._owners = self._decode({})
        self.doomed = doomed_in(self.out)
        drafts = self.out._sessions
        self.survivors = {id: _digest(draft) for id, draft in drafts.items() if id not in self.doomed}
        self._going = {*known_as, *(name for id in self.doomed for name in _logged_names(drafts[id]))}
        self._staying = {name for id in self.survivors for name in _logged_names(drafts[id])}
        for source, (_, content) in enumerate(sources):
            shared = {i for (s, i), (owners,) in self._owners.items() if s == source and self._is_shared(owners)}
            for index, record in enumerate(adapter.records(content) if shared else ()):
                if index in shared:
                    self._documents[source, index] = _Document(record, [Piece(record.value, record.value)])

    def split_shared_records(self) -> None:
        """Feeds a document a member at a time. If that reads the same, each member's owner is known."""
        whole = {id: _digest(draft) for id, draft in self.out._sessions.items()} if self._documents else {}
        for _ in range(_DEEPEST_SPLIT):
            finer = {
                key: [
                    inner
                    for piece, owners in zip(document.pieces, self._owners[key], strict=True)
                    for inner in (self._is_shared(owners) and pieces(piece.value)) or [piece]
                ]
                for key, document in self._documents.items()
            }
            if all(len(finer[key]) == len(document.pieces) for key, document in self._documents.items()):
                return
            with suppress(UnreadableLog):
                out, owners = self._decode({key: [piece.value for piece in some] for key, some in finer.items()})
                if {id: _digest(draft) for id, draft in out._sessions.items()} == whole:
                    self._owners = owners
                    for key, some in finer.items():
                        self._documents[key].pieces = some
                    continue
            return

    def prune_shared_records(self) -> None:
        out = self.out
        for key, document in self._documents.items():
            for piece, owners in zip(document.pieces, self._owners[key], strict=True):
                if not self._is_shared(owners):
                    goes = self._stays(owners, piece.member) is False
                elif goes := self._tells_doomed_steps(out, key, owners):
                    out = self._prune_nested(key, piece.member, owners & self.doomed) or out
                    goes = self._tells_doomed_steps(out, key, owners)
                if goes:
                    document.gone.add(id(piece.member))

    def _prune_nested(self, key: _Key, outer: Any, nested: set[str]) -> Transcript | None:
        """What cannot be split may still nest a session, as a subagent in its parent.

        Each member that holds some of its text goes, unless a survivor's steps would change.
        """
        actions = (entry.action() for id in nested for entry in self.out._sessions[id]._entries.values())
        texts = {text for action in actions for text in strings_in([action.input, action.output]) if text.strip()}
        wanted, out, gone = _steps(self.out, self.survivors), None, self._documents[key].gone
        # Some formats keep long texts in a table of their own, beside the members that refer to them.
        heard = "\n".join(strings_in([list(step) for step in wanted]))
        private = [text for text in texts if len(text) >= _SHORTEST_PRIVATE and text not in heard]
        copies = {id(own) for own in strings_in(outer) if any(text in own for text in private)}
        suspects = members(outer)
        for member in suspects:
            if not any(text in own for own in strings_in(member) for text in texts):
                continue
            if not self._trials:
                return None
            self._trials -= 1
            gone.add(id(member))
            values = {other: [pruned(held.record.value, held.gone)] for other, held in self._documents.items()}
            with suppress(UnreadableLog):
                if _steps(tried := self._decode(values)[0], self.survivors) == wanted:
                    out = tried
                    continue
            gone.remove(id(member))
            suspects += members(member)
        gone |= copies
        return out

    def surviving(self, source: int) -> bytes | None:
        origin, content = self._sources[source]
        stays = self._fates(source)
        if all(stays) and not any(document.gone for key, document in self._documents.items() if key[0] == source):
            return None
        kept = (
            replace(record, value=pruned(document.record.value, document.gone))
            if (document := self._documents.get((source, index)))
            else record
            for index, record in enumerate(self._adapter.records(content))
            if stays[index]
        )
        return b"".join(from_utf8(_as_lines(kept, content), origin.encoding))

    def _fates(self, source: int) -> list[bool]:
        fates: list[bool | None] = []
        for index, record in enumerate(self._adapter.records(self._sources[source][1])):
            if document := self._documents.get((source, index)):
                fates.append(id(document.record.value) not in document.gone)
            else:
                fates.append(self._stays(self._owners.get((source, index), [set()])[0], record.text or record.value))
        # A record that names no session, such as a header or a stream's delta, needs survivors on both sides.
        runs = [(fate, len(list(run))) for fate, run in groupby(fates)]
        sides = [True, *(fate for fate, _ in runs), True]
        return [
            bool(sides[at] and sides[at + 2]) if fate is None else fate
            for at, (fate, length) in enumerate(runs)
            for _ in range(length)
        ]

    def _stays(self, owners: set[str], value: Any) -> bool | None:
        """A record that the decoder rejected is told by the session that it names."""
        if owners:
            return owners.isdisjoint(self.doomed)
        text = value if isinstance(value, str) else orjson.dumps(value).decode()
        for words in (set(map(parse_json, _QUOTED.findall(text))), set(_WORD.findall(text))):
            if not words.isdisjoint(self._going):
                return False
            if not words.isdisjoint(self._staying):
                return True
        return None

    def _is_shared(self, owners: set[str]) -> bool:
        return not owners.isdisjoint(self.doomed) and not owners <= self.doomed

    def _tells_doomed_steps(self, out: Transcript, key: _Key, owners: set[str]) -> bool:
        place = key[0], self._documents[key].record.line
        drafts = (out._sessions[id] for id in owners & self.doomed if id in out._sessions)
        return any((entry.source, entry.line) == place for draft in drafts for entry in draft._entries.values())

    def _decode(self, instead: Mapping[_Key, list[Any]]) -> tuple[Transcript, dict[_Key, list[set[str]]]]:
        """With some records replaced by runs of values. Also gives the sessions that claim each."""
        places = [(origin.path, origin.scope) for origin, _ in self._sources]
        decoding = Decoding(self._adapter, places, track_owners=True, names=self._names)
        fed: list[list[tuple[int, int]]] = [[] for _ in places]

        def records(source: int, content: Content) -> Iterator[Record]:
            for index, record in enumerate(self._adapter.records(content)):
                values = instead.get((source, index))
                for number, value in enumerate(map(deepcopy, values) if values else [record.value]):
                    fed[source].append((index, number))
                    yield replace(record, value=value) if values else record

        for source, (_, content) in enumerate(self._sources):
            decoding.feed(records(source, content), source)
        out = decoding.flush()
        owners: dict[_Key, list[set[str]]] = {key: [set() for _ in values] for key, values in instead.items()}
        for session, source, position in out._owners or ():
            index, number = fed[source][position]
            owners.setdefault((source, index), [set()])[number].add(session)
        return out, owners


def _logged_names(draft: SessionDraft) -> tuple[str, str]:
    return draft.name, draft.id.rpartition("@")[0] or draft.id


def _steps(out: Transcript, ids: Iterable[str]) -> list[tuple[Any, ...]]:
    entries = (entry for id in ids if id in out._sessions for entry in out._sessions[id]._entries.values())
    return [(action.tool, action.input, action.output) for action in (entry.action() for entry in entries)]


def _digest(draft: SessionDraft) -> bytes:
    said = draft.name, draft.title, draft.parent, draft.started, draft.status, draft.tags, draft._usages
    digest = sha256(repr(said).encode(errors="replace"))
    for key, entry in draft._entries.items():
        digest.update(f"{key!r} {entry.source} {entry.line}".encode() + bytes(entry.held))  # type: ignore[arg-type]
    return digest.digest()


def _as_lines(records: Iterable[Record], original: Content) -> Iterator[bytes]:
    """JSON on the old line numbers, and the old bytes where a line was one record."""
    lines, number, array = original.lines(), 0, None
    for line, on_line in groupby(records, lambda record: record.line):
        together, written = list(on_line), bytearray()
        for record in (record for record in together if record.value is not None):
            written += b"" if array is None else b"," if record.array == array else b"]"
            written += b"[" * (record.array not in (None, array)) + orjson.dumps(record.value)
            array = record.array
        if array is None and not written:
            written += " ".join(r.text for r in together if r.text).replace("\n", " ").encode(errors="replace")
        if not written:
            continue
        if together[0].value is not None and written.startswith((b"]", b",")):
            yield bytes(written[:1])
            written = written[1:]
        yield b"\n" * (line - max(number, 1))
        old = next(islice(lines, line - number - 1, None), b"") if line > number else b""
        is_intact = array is None and len(together) == 1 and strict_json(old) == together[0].value is not None
        yield old if is_intact else bytes(written)
        number = max(number, line)
    yield b"]\n" if array is not None else b"\n" * bool(number)
