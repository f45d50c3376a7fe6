"""Copies one store into another, such as a laptop's into the team's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from hashlib import sha256

import orjson

from tracestore.admin.counterparts import Counterpart, counterpart_of
from tracestore.errors import StoreError, TracestoreError
from tracestore.ingest.capture import Capture, recorded_adapter
from tracestore.ingest.catalog import Catalog
from tracestore.ingest.formats import Formats, NotALog
from tracestore.ingest.generations import by_session
from tracestore.ingest.pipeline import complete_linked
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.remains import remains_of
from tracestore.ingest.report import Options, Report, Result, Status
from tracestore.log.backend import retrying
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.evidence import Change
from tracestore.log.notes import notes_stream
from tracestore.log.session_streams import tellings_of
from tracestore.log.sources import Reading, Rewrite, Source, now
from tracestore.sdk import Content
from tracestore.settings import NO_SETTINGS
from tracestore.store import Store
from tracestore.views import lookups


def push(local: Store, target: Store) -> Report:
    """Ingests the captured evidence into `target`, so what is there already, or was forgotten there, is left out.

    Events cannot simply be copied: two logs may both have extended one stream, and a hash chain has one end.
    """
    if local.location == target.location:
        raise TracestoreError("a store cannot be pushed into itself", "name the shared store")
    local.index()
    pusher = _Pusher(local, target)
    results = [retrying(partial(pusher.source, source.id)) for source in lookups.sources(local.views)]
    complete_linked(target, [results])
    pusher.notes()
    return Report(results)


class _Pusher:
    def __init__(self, local: Store, target: Store) -> None:
        self._local, self._target = local, target
        self._catalog, self._formats = Catalog(target), Formats(NO_SETTINGS)
        self._rescoped: dict[str, Counterpart] = {}

    def source(self, id: str) -> Result:
        ours = Source(self._local.log, id)
        pair = counterpart_of(ours, self._target.log, self._local.log.identity() or "")
        if pair.origin.scope != ours.described.scope:
            self._rescoped[id] = pair
        try:
            is_scrubbed = ours.described.scrubbed and not (ours.links and ours.is_rereadable)
            if is_scrubbed or any(rewrite.is_late for rewrite in ours.rewrites.values()):
                return self._copy_steps(pair)
            return self._ingest(pair)
        except StoreError:
            raise
        except TracestoreError as error:
            return Result(pair.origin.path, "failed", error.message, error.help)

    def notes(self) -> None:
        """Every event of the sessions' notes streams, whatever its topic."""
        moved = {
            notes_stream(session): rescoped.id_of(session)
            for source, rescoped in self._rescoped.items()
            for session in lookups.told_by(self._local.views, [source])
        }
        forgotten = set(map(notes_stream, self._catalog.forgotten))
        for stream in self._local.log.streams_under("notes/"):
            theirs = notes_stream(moved[stream]) if stream in moved else stream
            if theirs not in forgotten:
                retrying(partial(self._copy_notes, stream, theirs, moved.get(stream)))

    def _ingest(self, pair: Counterpart) -> Result:
        adapter, results = recorded_adapter(pair.origin), []
        contents = {n: content for n, content in pair.ours.evidence.generations().items() if n in pair.unsent}
        if not contents and pair.theirs.evidence.size:
            contents = {0: pair.theirs.evidence.content()}  # Its tags or its path may still be new.
        for number, content in contents.items():
            capture = Capture(Batch(self._target.log), self._catalog, self._formats, Options())
            theirs = Source(self._target.log, pair.theirs.id)
            if change := theirs.evidence.compare(content):
                _tell_rewrite(pair, theirs, number, change.generation)
            origin = replace(
                pair.origin, scrubbed=pair.origin.scrubbed or bool(theirs.origin and theirs.origin.scrubbed)
            )
            try:
                latest = content if change else theirs.evidence.content()
                results.append(capture.record(theirs, origin, adapter, latest, change, judges=False))
            except NotALog:
                continue
            capture.batch.commit()
        if not results:
            return Result.forgotten(pair.origin.path)
        return results[-1]._replace(status=next((r.status for r in results if r.status != "unchanged"), "unchanged"))

    def _copy_steps(self, pair: Counterpart) -> Result:
        """For evidence that an ingest would not turn into the same sessions, as after a `forget`."""
        ours, theirs, batch = pair.ours, pair.theirs, Batch(self._target.log)
        tellings = by_session(tellings_of(self._local.log, ours.id))
        doomed = self._forgotten_there(pair, {id: (t.header or {})["parent"] for id, t in tellings.items()})
        if len(doomed) == len(tellings) and (doomed or not ours.evidence.size):
            return Result.forgotten(pair.origin.path)
        is_new, sessions = theirs.origin is None, len(tellings) - len(doomed)
        reconciler = Reconciler(batch, pair.origin.format, [(theirs.id, 0)], is_new)
        if pair.unsent or is_new or not theirs.is_read:
            theirs.describe(batch, replace(pair.origin, scrubbed=pair.origin.scrubbed or bool(doomed)))
            contents = ours.evidence.generations()
            is_rereadable = ours.is_rereadable is True and theirs.is_rereadable is not False
            if doomed:
                remains = remains_of([ours], tellings.values(), doomed)
                contents |= {number: Content(data) for number, data in remains.contents.get(ours.id, {}).items()}
                is_rereadable &= remains.is_faithful
            for number in pair.unsent:
                change = theirs.evidence.compare(contents[number])
                if number > (change.generation if change else theirs.evidence.generation):
                    change = Change(number, 0, sha256())
                if change:
                    _tell_rewrite(pair, theirs, number, change.generation)
                    theirs.evidence.capture(batch, contents[number], change)
            theirs.log_rewrites(batch)
            if theirs.described.scrubbed:
                theirs.scrub(batch, ours.given, is_rereadable)
            theirs.link(batch, ours.links)
            for id in tellings.keys() - doomed:
                reconciler.mirror(pair.translated(tellings[id]))
            evidence = theirs.evidence
            theirs.finish(
                batch, Reading(evidence.size, evidence.sha256, now(), sessions, [], {}, reconciler.extended())
            )
        elif (reading := theirs.reading) and theirs.described.tags != pair.origin.tags:
            theirs.describe(batch, replace(theirs.described, tags=pair.origin.tags))
            theirs.finish(batch, reading)
        batch.commit()
        status: Status = "new" if is_new else "updated" if batch.added else "unchanged"
        return Result(pair.origin.path, status, source=theirs.id, format=pair.origin.format, sessions=sessions)

    def _forgotten_there(self, pair: Counterpart, parents: Mapping[str, str | None]) -> set[str]:
        forgotten = self._catalog.forgotten
        doomed = {
            id for id, parent in parents.items() if any(pair.id_of(one) in forgotten for one in (id, parent or ""))
        }
        while more := {id for id, parent in parents.items() if parent in doomed} - doomed:
            doomed |= more
        return doomed

    def _copy_notes(self, ours: str, theirs: str, session: str | None) -> None:
        there = self._target.log.read(theirs)
        known = {(event.topic, *event.parts()) for event in there if not event.erased}
        tip, batch = Tip(theirs, there[-1] if there else None), Batch(self._target.log)
        for event in self._local.log.read(ours):
            if not event.erased:
                head, frame = head_of(event), event.parts()[1]
                if session and "session" in head:
                    head["session"] = session
                if (event.topic, orjson.dumps(head), frame) not in known:
                    batch.add(tip, event.topic, head, frame)
        batch.commit()


def _tell_rewrite(pair: Counterpart, theirs: Source, ours: int, there: int) -> None:
    """Our generation `ours` becomes their generation `there`, and must read there as it does here."""
    known = theirs.names(there)
    names = {pair.id_of(logged): pair.id_of(id) for logged, id in pair.ours.names(ours).items()}
    if ours in pair.ours.rewrites or not names.items() <= known.items():
        rewrite = theirs.rewrites.setdefault(there, Rewrite())
        rewrite.follows = [number + there - ours for number in pair.ours.follows(ours)]
        rewrite.is_late = pair.ours.rewrites.get(ours, rewrite).is_late
        rewrite.sessions |= {logged: id for logged, id in names.items() if known.get(logged) != id}
