"""Makes a `Session` of what the log holds: merged, classified and numbered."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter
from sys import intern
from typing import Any, TypeVar, cast

import orjson
import zstandard

from tracestore.classify.classifier import Classifier
from tracestore.log.actions import unpack_action
from tracestore.log.events import SOURCE_ID_LENGTH, damaged, source_of
from tracestore.log.frames import Frame, Fresh, Shelf
from tracestore.log.opinions import opinions_in
from tracestore.log.session_streams import SessionStream, Told
from tracestore.model import Body, Session, Spend, Step
from tracestore.settings import Settings
from tracestore.util.cancel import paced
from tracestore.util.paths import folder_of
from tracestore.views.database import Views
from tracestore.views.merge import Merged, merge

T = TypeVar("T")
_TELLINGS = f"""
    select stream, path, tags from tellings left join sources on id = substr(stream, 1, {SOURCE_ID_LENGTH})
    where session = ?"""
_NOTES = """
    select 0 as version, tags, null, null from kept_tags where session = ?1
    union all select version, tags, opinions, time from notes where session = ?1 order by version"""
# Past about this much memory in one family, bodies stay packed until they are asked for.
_UNPACKED_BUDGET = 16 << 20


@dataclass(slots=True)
class Assembled:
    session: Session
    places: list[tuple[str, Told, str]]  # For each step: its key, its event and its stream.
    # What other sessions may hold copies of, and whether this session's copy can be the one that does not count.
    marks: dict[int, bool]
    borrowed: set[int]


class _RememberedMarks(dict[str, int]):
    def __missing__(self, identity: str) -> int:
        return self.setdefault(identity, _mark(identity))


@dataclass(slots=True)
class _Memory:
    """What a follower keeps of a session, so that a new step costs one step's work."""

    tellings: dict[str, SessionStream] = field(default_factory=dict)
    steps: dict[tuple[str, int], tuple[Step, bool, bool]] = field(default_factory=dict)
    mark_of: Callable[[str], int] = field(default_factory=lambda: _RememberedMarks().__getitem__)


class Assembler:
    def __init__(self, views: Views, settings: Settings, remember: int = 0) -> None:
        """`remember` is how many families to keep decoded. Their steps are then reused, so it suits one caller only."""
        self._views = views
        self._classify = Classifier(settings).classify
        self._sources: dict[str, tuple[str, str]] = {}
        self._budget, self._shelf = _UNPACKED_BUDGET, Shelf()
        # By family, or a session with many subagents would push itself out.
        self._memories: Callable[[str], dict[str, _Memory]] = lru_cache(remember)(lambda _: {})
        self._remembers = remember > 0
        self.fresh: dict[str, SessionStream] = {}  # Tellings that need not be read from the log again.

    def family(self, id: str) -> list[Assembled]:
        """The session and all its subagents, parents first. Empty where it does not exist."""
        self._sources.clear()
        self._budget, self._shelf = _UNPACKED_BUDGET, Shelf()
        memories = self._memories(id)
        root = self._session(id, memories)
        family = [root] if root else []
        met = {id}
        for member in family:
            query = "select distinct session from tellings where parent = ?"
            found = self._views.rows(query, member.session.id)
            children = [self._session(child, memories) for (child,) in found if child not in met]
            own = [child for child in children if child and child.session.parent == member.session.id]
            own.sort(key=lambda child: (child.session.started or "", child.session.id))
            member.session.subagents = [child.session for child in own]
            met.update(child.session.id for child in own)
            family += own
        return family

    def unnumbered_step(self, session: str, key: str, told: Told, stream: str, folder: str) -> tuple[Step, bool, bool]:
        """A step not yet numbered; whether it is text that may end a turn; whether the log marks it as a copy."""
        try:
            action = told.frame.action if type(told.frame) is Fresh else unpack_action(told.frame)
        except (ValueError, TypeError, zstandard.ZstdError):
            raise damaged(stream, told.version) from None
        kind, facts, summary = self._classify(action, folder)
        self._budget -= 1000 + len(told.frame) + len(action.output or "")
        body: Body | _PackedBody
        if self._budget > 0:
            body = Body(action.input, action.output, action.details)
        else:
            body, kind = _PackedBody(told.frame), _shared(kind)
            action.tool, action.outcome = _shared(action.tool), _shared(action.outcome)
        step = Step(
            session, 0, 0, key, kind, action.tool, action.outcome, action.time, action.ended, summary, facts,
            action.inherited, action.dropped, action.child, action.within, "", 0, body, action.parallel,
        )  # fmt: skip
        return step, action.kind == "text", action.inherited

    def _session(self, id: str, memories: dict[str, _Memory]) -> Assembled | None:
        memory = memories.setdefault(id, _Memory()) if self._remembers else _Memory()
        for stream, *source in self._views.rows(_TELLINGS, id):
            self._sources[source_of(stream)] = source[0] or "", source[1] or "{}"
            telling = memory.tellings.get(stream) or self.fresh.get(stream) or SessionStream(stream, self._shelf)
            memory.tellings[stream] = telling.catch_up(self._views.log)
        merged = merge(memory.tellings.values(), lambda stream: self._source(source_of(stream))[0])
        if merged is None:
            return None
        header, notes = merged.header, self._views.rows(_NOTES, id)
        session = Session(
            *(id, header["name"], header["format"], header["title"], header["parent"]),
            status=header["status"],
            tags=self._tags(merged, memory.tellings, [(version, tags) for version, tags, *_ in notes if tags]),
            blind=frozenset(header["blind"]),
            unread=tuple(header["unread"]),
            path=self._source(source_of(merged.streams[0]))[0],
        )
        if notes:
            judged = sorted((time, version, opinions) for version, _, opinions, time in notes if opinions)
            session._opinions = tuple(one for *_, text in judged for one in opinions_in(orjson.loads(text)))
        query = "select mark from marks join session_rows using (sid) where id = ? and borrowed"
        assembled = Assembled(session, merged.steps, {}, {mark for (mark,) in self._views.rows(query, id)})
        self._add_steps(assembled, memory)
        times = [time for step in session.steps for time in (step.time, step.ended) if time]
        session.started = min(times) if times else header["started"]
        session.ended = max(times, default=None)
        self._add_spends(assembled, merged)
        _mark_copies(assembled, merged, memory.mark_of if self._remembers else _mark)
        if not session.title:
            prompts = sorted((step for step in session.steps if step.kind == "prompt"), key=lambda step: step.inherited)
            session.title = prompts[0].summary if prompts else None
        return assembled

    def _add_steps(self, assembled: Assembled, memory: _Memory) -> None:
        session = assembled.session
        paths = {stream: self._source(source_of(stream))[0] for stream in memory.tellings}
        turn, folder = 0, folder_of(session.tags)
        closing_text: list[Step] = []
        for n, (key, told, stream) in enumerate(paced(assembled.places), start=1):
            known = memory.steps.get((stream, told.version)) if self._remembers else None
            if known is None:
                known = self.unnumbered_step(session.id, key, told, stream, folder)
                if self._remembers:
                    memory.steps[stream, told.version] = known
                    known[0]._derived = {}
            step, is_text, is_copy = known
            step.inherited = is_copy
            if is_text:
                step.kind = "message"
                closing_text.append(step)
            elif step.kind in ("prompt", "reset"):
                _call_answers(closing_text)
                turn += step.kind == "prompt"
            elif step.tool is not None or step.kind == "answer":
                closing_text.clear()
            place = told.place
            step.n, step.turn, step.line = n, turn or 1, place[1]
            step.path = self._source(place[2])[0] if len(place) > 2 else paths[stream]
            session.steps.append(step)
        _call_answers(closing_text)

    def _add_spends(self, assembled: Assembled, merged: Merged) -> None:
        session = assembled.session
        by_key = {step.key: step for step in session.steps} if merged.usages else {}
        for fields in merged.usages.values():
            given, output, read, write, model, cost, key, is_total, inherited = fields[:9]
            step = None if is_total else by_key.get(key)
            n = None if is_total else step.n if step else 0
            time = (step.time if step else None) or session.started
            session.spends.append(
                Spend(n, _shared(model), given, output, read, write, cost, time, inherited, *fields[9:10])
            )

    def _tags(self, merged: Merged, streams: Iterable[str], added: list[tuple[int, str]]) -> dict[str, Any]:
        """The log's own, then its sources', then those that it kept at an ingest, then users'. Null removes one."""
        tags = dict(merged.header["tags"])
        given = sorted(self._source(source_of(stream)) for stream in streams)
        for *_, text in [*given, *added]:
            later = orjson.loads(text)
            tags = {name: value for name, value in (tags | later).items() if value is not None or name not in later}
        return tags

    def _source(self, id: str) -> tuple[str, str]:
        """Path and tags."""
        if id not in self._sources:
            found = self._views.rows("select path, tags from sources where id = ?", id)
            self._sources[id] = found[0] if found else ("", "{}")
        return self._sources[id]


def _call_answers(closing_text: list[Step]) -> None:
    for step in closing_text:
        step.kind = "answer"
    closing_text.clear()


def _mark_copies(assembled: Assembled, merged: Merged, mark_of: Callable[[str], int]) -> None:
    session, sharing = assembled.session, merged.header["sharing"]
    own = [step for step in session.steps if not step.inherited]
    holders: list[tuple[Step | Spend, int]] = []
    if sharing != "none":
        holders += [(step, mark_of(f"{step.key} {step.time}")) for step in own]
        spends = zip(merged.usages, session.spends, strict=True)
        holders += [
            (spend, mark_of(f"usage {key}")) for key, spend in spends if not spend.inherited and spend.step is not None
        ]
        assembled.marks = dict.fromkeys(map(itemgetter(1), holders), sharing == "borrows")
    # The live server sees calls alone, so the host's own log of the same call is the one that counts.
    receipts = [(step, mark_of(step.facts.receipt)) for step in own if step.facts.receipt]
    assembled.marks.update((mark, "answers" in session.blind) for _, mark in receipts)
    for holder, mark in [*holders, *receipts] if assembled.borrowed else ():
        holder.inherited |= mark in assembled.borrowed


def _mark(identity: str) -> int:
    return int.from_bytes(blake2b(identity.encode()).digest()[:8], signed=True)


def _shared(name: T) -> T:
    """One copy of a name for all the steps that bear it."""
    return cast("T", intern(name)) if isinstance(name, str) else name


@dataclass(slots=True)
class _PackedBody:
    frame: Frame

    def __call__(self) -> Body:
        return _body(self.frame)


@lru_cache(maxsize=16)
def _body(frame: Frame) -> Body:
    action = unpack_action(frame)
    return Body(action.input, action.output, action.details)
