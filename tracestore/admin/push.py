"""Copies one store into another, such as a laptop's into the team's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from tracestore.errors import StoreError, TracestoreError
from tracestore.ingest.capture import Capture, recorded_adapter
from tracestore.ingest.catalog import Catalog
from tracestore.ingest.formats import Formats, NotALog
from tracestore.ingest.pipeline import complete_linked
from tracestore.ingest.report import Options, Report, Result
from tracestore.log.backend import retrying
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.events import NOTE_ADDED
from tracestore.log.evidence import digest_of_start
from tracestore.log.sources import Source
from tracestore.sdk import Content
from tracestore.settings import NO_SETTINGS
from tracestore.store import Store


def push(local: Store, target: Store) -> Report:
    """Ingests the captured evidence into `target`, so what is there already, or was forgotten there, is left out.

    Events cannot simply be copied: two logs may both have extended one stream, and a hash chain has one end.
    """
    if local.location == target.location:
        raise TracestoreError("a store cannot be pushed into itself", "name the shared store")
    local.index()
    catalog, formats = Catalog(target), Formats(NO_SETTINGS)
    results = [
        retrying(partial(_push_source, Source(local.log, id), target, catalog, formats))
        for (id,) in local.views.rows("select id from sources order by path")
    ]
    complete_linked(target, [results])
    for stream in local.log.streams_under("notes/"):
        retrying(partial(_push_notes, local, target, stream, catalog.forgotten))
    return Report(results)


def _push_source(source: Source, target: Store, catalog: Catalog, formats: Formats) -> Result:
    origin = source.described
    results = []
    for content in _generations_to_push(source, Source(target.log, source.id)):
        capture, theirs = Capture(Batch(target.log), catalog, formats, Options()), Source(target.log, source.id)
        try:
            with ExitStack() as stack:
                change = theirs.evidence.compare(content)
                latest = content if change else theirs.evidence.content()
                results.append(capture.record(theirs, origin, recorded_adapter(origin), latest, change, stack))
        except NotALog:
            continue
        except StoreError:
            raise
        except TracestoreError as error:
            return Result(origin.path, "failed", error.message, error.help)
        capture.batch.commit()
    if not results:
        return Result(origin.path, "skipped", "forgotten")
    return results[-1]._replace(status=results[0].status if results[0].status != "unchanged" else results[-1].status)


def _generations_to_push(source: Source, theirs: Source) -> Iterator[Content]:
    contents = list(source.evidence.generations().values())
    if theirs.evidence.size:
        starts = [digest_of_start(content, theirs.evidence.size)[0].hexdigest() for content in contents]
        reached = [at for at, start in enumerate(starts) if start == theirs.evidence.sha256]
        contents = contents[reached[-1] if reached else -1 :]
    return iter(contents)


def _push_notes(local: Store, target: Store, stream: str, forgotten: set[str]) -> None:
    theirs = target.log.read(stream)
    known = {event.parts()[0] for event in theirs if not event.erased}
    tip, batch = Tip(stream, theirs[-1] if theirs else None), Batch(target.log)
    for event in local.log.read(stream):
        if not event.erased and event.parts()[0] not in known and head_of(event)["session"] not in forgotten:
            batch.add(tip, NOTE_ADDED, head_of(event))
    batch.commit()
