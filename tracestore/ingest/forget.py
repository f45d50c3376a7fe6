"""The one exception to append-only: erasing sessions' payloads, while every hash chain stays whole."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256

from tracestore.ingest.generations import by_session
from tracestore.ingest.readings import finish_reading
from tracestore.ingest.remains import Remains, remains_of
from tracestore.ingest.reruns import marks
from tracestore.log.backend import Log, retrying
from tracestore.log.chain import Batch, Tip, erased_state, head_of
from tracestore.log.events import (
    FORGOTTEN_STREAM,
    PAYLOAD_START,
    SESSION_FORGOTTEN,
    SOURCE_READ,
    Event,
)
from tracestore.log.evidence import Change
from tracestore.log.marks import ids_with_marks
from tracestore.log.notes import forgotten_sessions, notes_stream
from tracestore.log.session_streams import tellings_of
from tracestore.log.sources import Source, now
from tracestore.sdk import Content
from tracestore.store import Store
from tracestore.views import lookups
from tracestore.views.lookups import linked_sources


def forget(store: Store, sessions: Collection[str]) -> None:
    """Erases the sessions' steps, notes and raw records, and then the views, which hold parts of them too."""
    store.index()
    sources = lookups.sources_telling(store.views, sessions)
    erase_from_sources(store, set(sessions), sources)
    store.refresh()


def erase_from_sources(store: Store, doomed: set[str], sources: Collection[str]) -> None:
    store.index()
    groups = {frozenset(linked_sources(store.views, id)) for id in sources}
    if retrying(partial(_erase, store.log, doomed, groups)):
        store.index()
        store.log.purge()


class _OneTransaction(Batch):
    """Holds its events back, to be appended together with the erasure."""

    def commit(self) -> None:
        pass


def _erase(log: Log, doomed: set[str], groups: Collection[frozenset[str]]) -> bool:
    """Returns whether there was anything to do."""
    batch = _OneTransaction(log)
    streams = {stream: last.version for stream in map(notes_stream, doomed) if (last := log.last(stream))}
    readings: list[Event] = []
    known_by: dict[str, list[str]] = {}
    names: set[str] = set()
    for group in groups:
        sources = sorted((Source(log, id) for id in group), key=lambda source: (source.described.path, source.id))
        tellings = [telling for id in group for telling in tellings_of(log, id)]
        for telling in tellings:
            # Superseded ones too: they hold the same steps under an id that a session had before.
            if telling.header is None or telling.header["id"] in doomed:
                streams[telling.tip.stream] = telling.tip.version
        for id, telling in by_session(tellings).items():
            if id in doomed and telling.header:
                known_by[id] = marks(telling)
                paths = {origin.path for source in sources for origin in source.origins}
                noted = (notes_stream(other) for path in paths for other in ids_with_marks(id, path))
                streams |= {stream: last.version for stream in noted if (last := log.last(stream))}
                names.add(_name_digest(telling.header["name"]))
        remains = remains_of(sources, tellings, doomed)
        for source in (source for source in sources if source.id in remains.contents):
            streams[source.evidence.tip.stream] = source.evidence.tip.version
            readings += (event for event in log.read(source.id) if _quotes_its_source(event))
        _capture_again(batch, sources, remains, len(by_session(tellings).keys() - doomed))
    states = [event._replace(state=erased_state(event)) for event in (*_events(log, streams), *readings)]
    if states or not doomed <= forgotten_sessions(log).keys():
        erased = streams | {event.stream: event.version for event in readings}
        tombstone = {"sessions": sorted(doomed), "erased": erased, "time": now()}
        tombstone |= {"marks": known_by, "names": sorted(names)}
        batch.add(Tip(FORGOTTEN_STREAM, log.last(FORGOTTEN_STREAM)), SESSION_FORGOTTEN, tombstone)
        log.erase(states, batch.take())
    return batch.added > 0


def forgotten_names(log: Log, names: Collection[str]) -> set[str]:
    """Those that a forgotten session had. A name may tell much, so tombstones hold only its digest."""
    digests = {digest for event in log.read(FORGOTTEN_STREAM) for digest in head_of(event).get("names", ())}
    logged = {id.rpartition("@")[0] for id in forgotten_sessions(log)}
    return {name for name in names if name in logged or _name_digest(name) in digests}


def _name_digest(name: str) -> str:
    return sha256(name.encode(errors="replace")).hexdigest()[:12]


def _quotes_its_source(event: Event) -> bool:
    """Warnings repeat the values that were wrong."""
    return event.topic == SOURCE_READ and not event.erased and any(map(head_of(event).get, ("problems", "unknown")))


def _capture_again(batch: Batch, sources: list[Source], remains: Remains, survivors: int) -> None:
    """Under the old generation numbers, at which the remaining steps point."""
    were_read = all(source.is_read for source in sources if source.evidence.size)
    # A source that loses nothing may still read otherwise without those that it is linked to.
    changed = [source for source in sources if source.id in remains.contents or not remains.is_faithful]
    for source in changed:
        latest, given, generations = source.evidence.generation, source.given, remains.contents.get(source.id, {})
        for generation, data in generations.items():
            source.evidence.capture(batch, Content(data), Change(generation, 0, sha256()))
        if generations and not generations.get(latest):
            source.evidence.mark_empty(batch, latest)
        source.scrub(batch, given, remains.is_faithful and source.is_rereadable is True, forgets_readings=True)
        source.describe(batch, replace(source.described, scrubbed=True))
        source.reading = None
    if changed and were_read:
        finish_reading(batch, sources, remains.out, {}, survivors)


def _events(log: Log, streams: dict[str, int]) -> Iterator[Event]:
    for stream, version in streams.items():
        for start in log.starts(stream, PAYLOAD_START):
            if start.version <= version and not start.erased:
                yield log.get(stream, start.version)
