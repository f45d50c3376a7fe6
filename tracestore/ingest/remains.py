"""What stays of each generation of some sources' evidence, once some sessions are taken out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from tracestore.errors import UnreadableLog
from tracestore.ingest.capture import recorded_adapter
from tracestore.ingest.generations import by_session, latest_parts
from tracestore.ingest.scrubbing import Scrubbed, doomed_sessions, without_sessions
from tracestore.log.actions import Action, unpack_action
from tracestore.log.session_streams import SessionStream
from tracestore.log.sources import Origin, Source
from tracestore.sdk import Content, Transcript

# Generations that are decoded together.
_Parts = list[tuple[Source, int]]


@dataclass(slots=True)
class Remains:
    contents: dict[str, dict[int, bytes]]  # By source and generation, for the sources that lose something.
    out: Transcript  # What the latest generations then decode to.
    is_faithful: bool


def remains_of(sources: list[Source], tellings: Collection[SessionStream], doomed: Collection[str]) -> Remains:
    """`sources` are one, or those that are linked."""
    whole = {source.id: source.evidence.generations() for source in sources}
    recorded = by_session(tellings)
    names = {telling.header["name"] for id, telling in recorded.items() if id in doomed and telling.header}
    kept: dict[tuple[str, int], bytes | None] = {}
    results = []
    for parts in _readings(sources, whole):
        if all((source.id, generation) in kept for source, generation in parts):
            continue
        origin = _origin_of(*parts[-1], tellings)
        contents = [(source.described, whole[source.id].get(number, Content(b""))) for source, number in parts]
        ids = {logged: id for source, number in parts for logged, id in source.names(number).items()}
        doomed_in = partial(doomed_sessions, forgotten=doomed)
        if any(source.is_rereadable is not True for source in sources):
            doomed_in = partial(_doomed_by_content, recorded=recorded, doomed=doomed)
        try:
            scrubbed = without_sessions(recorded_adapter(origin), contents, ids, doomed_in, names)
        except UnreadableLog:
            # Evidence that cannot be decoded cannot be sorted by session, so all of it goes.
            scrubbed = Scrubbed([b""] * len(parts), Transcript([""] * len(parts)), False)
        results.append(scrubbed)
        for (source, generation), data in zip(parts, scrubbed.contents, strict=True):
            kept.setdefault((source.id, generation), data)
    remaining = {
        id: {g: b"".join(c.blocks()) if (data := kept[id, g]) is None else data for g, c in generations.items()}
        for id, generations in whole.items()
        if any(kept[id, generation] is not None for generation in generations)
    }
    return Remains(remaining, results[0].out, all(result.is_faithful for result in results))


def _readings(sources: list[Source], whole: dict[str, dict[int, Content]]) -> Iterator[_Parts]:
    """The latest first."""
    yield latest_parts(sources)
    for source in sources:
        others = latest_parts([other for other in sources if other is not source]) if len(whole[source.id]) > 1 else []
        for generation in sorted(whole[source.id], reverse=True):
            yield [*others, *((source, number) for number in (*source.follows(generation), generation))]


def _origin_of(source: Source, generation: int, tellings: Iterable[SessionStream]) -> Origin:
    """A path may have held a log of another format before."""
    origins = {origin.format: origin for origin in source.origins}
    for telling in tellings if len(origins) > 1 and generation != source.evidence.generation else ():
        if telling.header and any(told.place[0] == generation for told in telling.steps.values()):
            return origins.get(telling.header["format"], source.described)
    return source.described


def _doomed_by_content(out: Transcript, recorded: dict[str, SessionStream], doomed: Collection[str]) -> set[str]:
    """Where an earlier `forget` took rows out, those after them decode to other ids than they were given."""
    candidates: dict[bytes, list[str]] = {}
    for id in sorted(recorded, key=lambda id: (len(id), id), reverse=True):
        header, steps = recorded[id].header or {}, recorded[id].steps.values()
        actions = (unpack_action(told.frame) for told in steps)
        candidates.setdefault(_content(header["title"], header["tags"], actions), []).append(id)
    true_ids = {}
    for id, draft in out._sessions.items():
        alike = candidates.get(_content(draft.title, draft.tags, (e.action() for e in draft._entries.values())))
        true_ids[id] = alike.pop() if alike else id
    return {id for id, true_id in true_ids.items() if true_id in doomed}


def _content(title: str | None, tags: dict[str, Any], actions: Iterable[Action]) -> bytes:
    steps = [(action.tool, action.input, action.output, action.time) for action in actions]
    return orjson.dumps([title, tags, steps], option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
