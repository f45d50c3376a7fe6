"""Decodes from the captured evidence: sources that must be read together, and everything for `rebuild --reread`."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from tracestore.errors import StoreError, TracestoreError
from tracestore.ingest.capture import recorded_adapter
from tracestore.ingest.decoders import Decoders
from tracestore.ingest.forget import erase_from_sources
from tracestore.ingest.formats import Formats
from tracestore.ingest.generations import decode_latest, latest_parts
from tracestore.ingest.readings import finish_reading, result_of
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.report import Result
from tracestore.ingest.rereading import can_reread, keep_as_recorded, recognise_afresh, reread_generations
from tracestore.ingest.scrubbing import doomed_sessions
from tracestore.log.backend import Conflict, retrying
from tracestore.log.chain import Batch
from tracestore.log.notes import forgotten_sessions
from tracestore.log.sources import Source
from tracestore.store import Store
from tracestore.views import lookups
from tracestore.views.lookups import linked_sources


def load_sources(store: Store, ids: Collection[str]) -> list[Source]:
    """Those that still have evidence, in the order in which a decoder is fed them."""
    sources = (Source(store.log, id) for id in ids)
    return sorted((source for source in sources if source.evidence.size), key=lambda s: (s.described.path, s.id))


def decode_linked(
    store: Store, ids: Collection[str], rereads: bool = False, decoders: Decoders | None = None
) -> dict[str, Result]:
    store.index()
    results: dict[str, Result] = {}
    for id in sorted(ids):
        if id not in results:
            decoded = retrying(partial(_decode_with_linked, store, id, rereads, decoders))
            results |= {result.source: result for result in decoded}
    return results


def reread_everything(store: Store) -> list[Result]:
    store.index()
    ids = [source.id for source in lookups.sources(store.views)]
    formats = Formats(store.settings)
    for id in ids:
        retrying(partial(recognise_afresh, store.log, formats, id))
    return list(decode_linked(store, ids, rereads=True).values())


def _decode_with_linked(store: Store, id: str, rereads: bool, decoders: Decoders | None) -> list[Result]:
    members = linked_sources(store.views, id)
    sources = load_sources(store, members)
    if len(members) > 1 or any(source.links for source in sources):
        store.index()
        if linked_sources(store.views, id) != members:
            raise Conflict  # Another writer has just added one.
    if not sources:
        return []
    try:
        if rereads and not can_reread(store.log, sources):
            return [keep_as_recorded(store.log, source) for source in sources]
        if rereads and len(sources) == 1 and sources[0].evidence.generation > 1:
            return [reread_generations(store.log, sources[0])]
        return _decode(store, sources, decoders)
    except StoreError:
        raise
    except TracestoreError as error:
        return [Result(source.described.path, "failed", error.message, error.help, source.id) for source in sources]


def _decode(store: Store, sources: list[Source], decoders: Decoders | None) -> list[Result]:
    batch, adapter, forgotten = Batch(store.log), recorded_adapter(sources[0].described), forgotten_sessions(store.log)
    decoders = None if any(source.rewrites for source in sources) else decoders
    sources = decoders.in_order(sources) if decoders else sources
    reconciler = Reconciler(batch, adapter.name, [(source.id, number) for source, number in latest_parts(sources)])
    out = decoders.decode(adapter, sources) if decoders else decode_latest(adapter, sources)
    doomed = doomed_sessions(out, forgotten)
    reconciler.sync(out, leave_out=doomed, may_supersede=not any(source.described.scrubbed for source in sources))
    has_changed = batch.added > 0
    finish_reading(batch, sources, out, reconciler.extended())
    batch.commit()
    results = [result_of(source, "updated" if has_changed else "unchanged") for source in sources]
    if doomed:
        # Which sessions a linked source tells is known only after it has been captured.
        erase_from_sources(store, doomed, {source.id for source in sources})
        if len(doomed) == len(out._sessions):
            return [Result.forgotten(source.described.path)._replace(source=source.id) for source in sources]
    return results
