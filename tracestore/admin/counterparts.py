"""Finds a source's place in another store. Two CI jobs may well have the same host name and path, and so one id."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import count

from tracestore.log.actions import pack_action, unpack_action
from tracestore.log.backend import Log
from tracestore.log.chain import short_digest
from tracestore.log.events import SOURCE_ID_LENGTH
from tracestore.log.evidence import State, starts_with
from tracestore.log.session_streams import SessionStream, Told, telling_stream
from tracestore.log.sources import Origin, Source


@dataclass(slots=True)
class Counterpart:
    ours: Source
    theirs: Source
    origin: Origin  # As the other store is to know it.
    unsent: list[int]  # Our generations that it lacks, in whole or in part.

    def id_of(self, session: str) -> str:
        """What the other store calls one of this source's sessions."""
        return session.replace(f"@{self.ours.described.scope}", f"@{self.origin.scope}")

    def translated(self, telling: SessionStream) -> SessionStream:
        header = dict(telling.header or {})
        header |= {"id": self.id_of(header["id"]), "parent": header["parent"] and self.id_of(header["parent"])}
        model = SessionStream(telling_stream(self.theirs.id, header["id"]))
        model.header, model.usages = header, telling.usages
        shift = max(0, self.theirs.evidence.generation - self.ours.evidence.generation)
        for key, told in telling.steps.items():
            action = unpack_action(told.frame)
            action.child = action.child and self.id_of(action.child)
            place = told.place if len(told.place) > 2 else [told.place[0] + shift, told.place[1]]
            model.steps[key] = Told(0, place, pack_action(action))
        return model


def counterpart_of(ours: Source, log: Log, store: str) -> Counterpart:
    """The source of the same id, unless that has had another history. `store` is the id of our own store."""
    for attempt in count():
        id = short_digest(ours.id, store, str(attempt), length=SOURCE_ID_LENGTH) if attempt else ours.id
        theirs = Source(log, id)
        if (unsent := _unsent(ours, theirs)) is not None:
            # The sessions of one database name each other, so they must go on sharing a scope.
            scope = (
                short_digest(ours.described.scope, store, str(attempt), length=8) if attempt else ours.described.scope
            )
            return Counterpart(ours, theirs, replace(ours.described, scope=scope), unsent)
    raise AssertionError


def _unsent(ours: Source, theirs: Source) -> list[int] | None:
    """None where neither has grown out of the other."""
    ends = ours.evidence.ends()
    if theirs.origin is None or not (theirs.given[0] or theirs.described.scrubbed):
        return list(ends)
    tags = theirs.described.tags.items()
    if not any(all(origin.tags.get(name, value) == value for name, value in tags) for origin in ours.origins):
        return None
    if ours.given == theirs.given and len(ends) <= max(1, theirs.evidence.generation):
        return []
    reached = [number for number, content in ours.evidence.generations().items() if starts_with(content, theirs.given)]
    if reached and list(ends).index(reached[-1]) < theirs.evidence.generation:
        return [number for number in ends if number >= reached[-1]]
    if ours.described.scrubbed and theirs.given in ours.states:
        return [number for number in ends if number >= min(theirs.evidence.generation, ours.evidence.generation)]
    held = [ours.given] if ours.described.scrubbed else ends.values()
    return [] if all(_has_held(theirs, state) for state in held) else None


def _has_held(source: Source, state: State) -> bool:
    return state in source.states or any(starts_with(c, state) for c in source.evidence.generations().values())
