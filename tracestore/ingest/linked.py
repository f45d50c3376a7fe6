"""Decodes from the captured evidence: sources that must be read together, and everything for `rebuild --reread`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

from tracestore.errors import StoreError, TracestoreError
from tracestore.ingest.capture import finish_reading, recorded_adapter, result_of
from tracestore.ingest.catalog import linked_sources
from tracestore.ingest.decoders import Decoders
from tracestore.ingest.decoding import decode
from tracestore.ingest.forget import erase_from_sources
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.report import Result
from tracestore.ingest.scrubbing import doomed_sessions
from tracestore.log.backend import Conflict, retrying
from tracestore.log.chain import Batch
from tracestore.log.notes import forgotten_sessions
from tracestore.log.sources import Source
from tracestore.store import Store


def load_sources(store: Store, ids: Collection[str]) -> list[Source]:
    """Those that still have evidence, in the order in which a decoder is fed them."""
    sources = (Source(store.log, id) for id in ids)
    return sorted((source for source in sources if source.evidence.size), key=lambda s: (s.described.path, s.id))


def decode_linked(
    store: Store, ids: Collection[str], every_generation: bool = False, decoders: Decoders | None = None
) -> dict[str, Result]:
    store.index()
    results: dict[str, Result] = {}
    for id in sorted(ids):
        if id not in results:
            decoded = retrying(partial(_decode_with_linked, store, id, every_generation, decoders))
            results |= {result.source: result for result in decoded}
    return results


def reread_everything(store: Store) -> list[Result]:
    store.index()
    ids = [id for (id,) in store.views.rows("select id from sources")]
    return list(decode_linked(store, ids, every_generation=True).values())


def _decode_with_linked(store: Store, id: str, every_generation: bool, decoders: Decoders | None) -> list[Result]:
    members = linked_sources(store, id)
    sources = load_sources(store, members)
    if len(members) > 1 or any(source.links for source in sources):
        store.index()
        if linked_sources(store, id) != members:
            raise Conflict  # Another writer has just added one.
    if not sources:
        return []
    try:
        return _decode(store, sources, every_generation, decoders)
    except StoreError:
        raise
    except TracestoreError as error:
        return [Result(source.described.path, "failed", error.message, error.help, source.id) for source in sources]


def _decode(store: Store, sources: list[Source], every_generation: bool, decoders: Decoders | None) -> list[Result]:
    batch, adapter, forgotten = Batch(store.log), recorded_adapter(sources[0].described), forgotten_sessions(store.log)
    sources = decoders.in_order(sources) if decoders else sources
    reconciler = Reconciler(batch, adapter.name, [(source.id, source.evidence.generation) for source in sources])
    if decoders:
        out = decoders.decode(adapter, sources)
    else:
        out = decode(adapter, [(source.described, source.evidence.content()) for source in sources])
    doomed = doomed_sessions(out, forgotten)
    reconciler.sync(out, leave_out=doomed, may_supersede=not any(source.described.scrubbed for source in sources))
    has_changed = batch.added > 0
    finish_reading(batch, sources, out, reconciler.extended())
    batch.commit()
    if every_generation and len(sources) == 1:
        has_changed |= any([*_decode_earlier_generations(store, sources[0])])
    results = [result_of(source, "updated" if has_changed else "unchanged") for source in sources]
    if doomed:
        # Which sessions a linked source tells is known only after it has been captured.
        erase_from_sources(store, doomed, {source.id for source in sources})
        if len(doomed) == len(out._sessions):
            return [Result(source.described.path, "skipped", "forgotten", source=source.id) for source in sources]
    return results


def _decode_earlier_generations(store: Store, source: Source) -> Iterator[bool]:
    """Reads again the sessions that the file no longer holds, each from the last generation that held it."""
    adapter = recorded_adapter(source.described)
    for generation, content in list(source.evidence.generations().items())[:-1]:
        batch = Batch(store.log)
        reconciler = Reconciler(batch, adapter.name, [(source.id, generation)])
        tellings = reconciler.tellings.values()
        if left_there := {t.header["id"] for t in tellings if t.header and reconciler.is_current(t)}:
            out = decode(adapter, [(source.described, content)])
            reconciler.sync(out, leave_out=out._sessions.keys() - left_there, may_supersede=False)
            batch.commit()
            yield batch.added > 0
