"""The one exception to append-only: erasing sessions' payloads, while every hash chain stays whole."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256

from tracestore.errors import TracestoreError
from tracestore.ingest.capture import recorded_adapter
from tracestore.ingest.catalog import linked_sources
from tracestore.ingest.scrubbing import without_sessions
from tracestore.log.backend import Log, retrying
from tracestore.log.chain import Batch, Tip, erased_state
from tracestore.log.events import (
    FORGOTTEN_STREAM,
    PAYLOAD_START,
    SESSION_FORGOTTEN,
    SESSION_SUPERSEDED,
    Event,
    source_of,
)
from tracestore.log.evidence import Change
from tracestore.log.notes import notes_stream
from tracestore.log.session_streams import telling_stream
from tracestore.log.sources import Source, now
from tracestore.sdk import Content
from tracestore.store import Store


def with_subagents(store: Store, sessions: Collection[str]) -> list[str]:
    family = dict.fromkeys(sessions)
    queue = list(family)
    for session in queue:
        for (child,) in store.views.rows("select distinct session from tellings where parent = ?", session):
            if child not in family:
                family[child] = None
                queue.append(child)
    return queue


def forget(store: Store, sessions: Collection[str]) -> None:
    """Erases the sessions' steps, notes and raw records, and then the views, which hold parts of them too."""
    store.index()
    query = "select stream from tellings where session = ?"
    sources = {source_of(stream) for session in sessions for (stream,) in store.views.rows(query, session)}
    erase_from_sources(store, set(sessions), sources)
    store.refresh()


def erase_from_sources(store: Store, doomed: set[str], sources: Collection[str]) -> None:
    store.index()
    groups = {frozenset(linked_sources(store, id)) for id in sources}
    retrying(partial(_erase, store.log, doomed, groups))
    store.index()


class _OneTransaction(Batch):
    """Holds its events back, to be appended together with the erasure."""

    def commit(self) -> None:
        pass


def _erase(log: Log, doomed: set[str], groups: Collection[frozenset[str]]) -> None:
    batch = _OneTransaction(log)
    erased = {stream: last.version for stream in map(notes_stream, doomed) if (last := log.last(stream))}
    for group in groups:
        sources = sorted((Source(log, id) for id in group), key=lambda source: (source.described.path, source.id))
        survivors = _surviving_evidence(sources, doomed)
        for source, generations in zip(sources, survivors, strict=True):
            erased |= _doomed_tellings(log, source, doomed)
            if generations is not None:
                erased[source.evidence.tip.stream] = source.evidence.tip.version
                _capture_again(batch, source, generations)
    tombstone = {"sessions": sorted(doomed), "erased": erased, "time": now()}
    batch.add(Tip(FORGOTTEN_STREAM, log.last(FORGOTTEN_STREAM)), SESSION_FORGOTTEN, tombstone)
    log.erase(list(_erased_states(log, erased)), batch.take())


def _doomed_tellings(log: Log, source: Source, doomed: set[str]) -> dict[str, int]:
    """Superseded ones too: they hold the same steps under an id that the session had before."""
    named = {telling_stream(source.id, session) for session in doomed}
    lasts = (log.last(stream) for stream in log.streams_under(source.id + "/"))
    return {
        last.stream: last.version
        for last in lasts
        if last and (last.stream in named or last.topic == SESSION_SUPERSEDED)
    }


def _surviving_evidence(sources: list[Source], doomed: set[str]) -> list[dict[int, bytes] | None]:
    """For each source, what stays of each generation. None where it holds nothing of the doomed sessions."""
    adapter = recorded_adapter(sources[0].described)
    latest = [(source.described, source.evidence.content()) for source in sources]
    survivors: list[dict[int, bytes] | None] = []
    together = _scrub(partial(without_sessions, adapter, latest, doomed), len(sources))
    for position, source in enumerate(sources):
        contents = source.evidence.generations()
        scrubbed = {source.evidence.generation: together[position]}
        for generation in contents.keys() - scrubbed.keys():
            earlier = [*latest[:position], (source.described, contents[generation]), *latest[position + 1 :]]
            scrubbed[generation] = _scrub(partial(without_sessions, adapter, earlier, doomed), len(sources))[position]
        if all(kept is None for kept in scrubbed.values()):
            survivors.append(None)
            continue
        kept_blocks = {
            g: content.blocks() if (kept := scrubbed[g]) is None else kept for g, content in contents.items()
        }
        survivors.append({generation: b"".join(blocks) for generation, blocks in kept_blocks.items()})
    return survivors


def _scrub(scrub: partial[list[Iterator[bytes] | None]], sources: int) -> list[Iterator[bytes] | None]:
    try:
        return scrub()
    except TracestoreError:
        # Evidence that cannot be decoded cannot be sorted by session, so all of it goes.
        return [iter(()) for _ in range(sources)]


def _capture_again(batch: Batch, source: Source, generations: dict[int, bytes]) -> None:
    """Under the old generation numbers, at which the remaining steps point."""
    latest = source.evidence.generation
    for generation, data in generations.items():
        source.evidence.capture(batch, Content(data), Change(generation, 0, sha256()))
    if not generations.get(latest):
        source.evidence.mark_empty(batch, latest)
    source.describe(batch, replace(source.described, scrubbed=True))


def _erased_states(log: Log, erased: dict[str, int]) -> Iterator[Event]:
    for stream, version in erased.items():
        for start in log.starts(stream, PAYLOAD_START):
            if start.version <= version and not start.erased:
                event = log.get(stream, start.version)
                yield event._replace(state=erased_state(event))
