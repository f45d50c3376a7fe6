"""Keeps the decoders of recently linked live sources, so that a conversation's earlier traces are parsed once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tracestore.ingest.decoding import Decoding
from tracestore.log.sources import Source
from tracestore.sdk import Adapter, Content, Transcript

_GROUPS_KEPT = 32
_BYTES_KEPT = 512 << 20  # Of evidence. A decoder holds far less, since it keeps a repeated message once.


class _Fed(NamedTuple):
    generation: int
    size: int = 0
    lines: int = 0


@dataclass(slots=True, eq=False)
class _Group:
    decoding: Decoding
    fed: dict[str, _Fed] = field(default_factory=dict)  # By source, in the order that the decoder knows them by.

    def leads_to(self, sources: dict[str, Source]) -> bool:
        """Whether all that it was fed is still the start of these sources."""
        return all(id in sources and sources[id].evidence.generation == fed.generation for id, fed in self.fed.items())


class Decoders:
    """For a decoder that derives everything anew in `flush`, whatever the order of its records. One thread only."""

    def __init__(self) -> None:
        self._groups: list[_Group] = []

    def in_order(self, sources: list[Source]) -> list[Source]:
        """As `decode` needs them: those that a kept decoder knows come first."""
        by_id = {source.id: source for source in sources}
        known = next((group.fed for group in reversed(self._groups) if group.leads_to(by_id)), {})
        return [by_id[id] for id in {**known, **by_id}]

    def decode(self, adapter: Adapter, sources: list[Source]) -> Transcript:
        by_id = {source.id: source for source in sources}
        kept = next((group for group in reversed(self._groups) if group.leads_to(by_id)), None)
        # Taken out first, so that one which fails half way is not used again.
        self._groups = [group for group in self._groups if by_id.keys().isdisjoint(group.fed)]
        group = kept or _Group(Decoding(adapter, []))
        for index, source in enumerate(sources):
            _feed(group, adapter, index, source)
        out = group.decoding.flush()
        # Only a live source is sure to grow by whole lines.
        if all(source.described.path.startswith(adapter.name + ":") for source in sources):
            self._keep(group)
        return out

    def records_with(self, source: str) -> int:
        """How many records were last decoded along with this source's, its own included."""
        return sum(fed.lines for group in self._groups if source in group.fed for fed in group.fed.values())

    def _keep(self, group: _Group) -> None:
        self._groups = [*self._groups, group][-_GROUPS_KEPT:]
        while self._groups[1:] and sum(fed.size for kept in self._groups for fed in kept.fed.values()) > _BYTES_KEPT:
            del self._groups[0]


def _feed(group: _Group, adapter: Adapter, index: int, source: Source) -> None:
    evidence = source.evidence
    if source.id not in group.fed:
        group.decoding.add_source(source.described.path, source.described.scope)
    fed = group.fed.get(source.id) or _Fed(evidence.generation)
    if evidence.size > fed.size:
        new = b"".join(evidence.content().blocks())[fed.size :]
        group.decoding.feed(adapter.records(Content(new, fed.lines + 1, source.described.encoding)), index)
        group.fed[source.id] = _Fed(evidence.generation, evidence.size, fed.lines + new.count(b"\n"))
