"""Decodes one generation of a source, and works out how a new one stands to those before it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from tracestore.errors import UnreadableLog
from tracestore.ingest.decoding import decode
from tracestore.ingest.reruns import is_scoped, judge
from tracestore.log.actions import unpack_action
from tracestore.log.frames import Shelf
from tracestore.log.session_streams import SessionStream
from tracestore.log.sources import Origin, Rewrite, Source
from tracestore.sdk import Adapter, Content, Transcript

# What a log held before it was emptied is decoded again with each ingest, up to this much.
MOST_FOLLOWED_BYTES = 256 << 20


@dataclass(slots=True)
class Generation:
    """`content` need not be captured yet."""

    source: Source
    origin: Origin
    adapter: Adapter
    number: int
    content: Content
    shelf: Shelf | None = None

    @property
    def places(self) -> list[tuple[str, int]]:
        """For a Reconciler."""
        return [(self.source.id, number) for number in (*self.source.follows(self.number), self.number)]

    def parts(self, follows: list[int] | None = None) -> list[tuple[Origin, Content]]:
        follows = self.source.follows(self.number) if follows is None else follows
        earlier = self.source.evidence.generations() if follows else {}
        return [*((self.origin, earlier.get(number, Content(b""))) for number in follows), (self.origin, self.content)]

    def decode(self, follows: list[int] | None = None) -> Transcript:
        return decode(self.adapter, self.parts(follows), shelf=self.shelf, names=self.source.names(self.number))

    def settle(
        self, recorded: Iterable[SessionStream], forgotten: Mapping[str, list[str]]
    ) -> tuple[Transcript, set[str]]:
        """Decodes it, and notes in `source.rewrites` what it follows and which sessions start over in it.

        Also returns the sessions that were taken to be edited.
        """
        tellings = by_session(recorded)
        rewrite = self.source.rewrites.setdefault(self.number, Rewrite())
        # Spans may come in any order and repeat each other's messages, so only the whole of them can be judged.
        if self.adapter.joint and (joined := self.continued(tellings)):
            return joined, set()
        try:
            out = self.decode()
        except UnreadableLog:
            if (joined := self.continued(tellings)) is None:
                raise
            return joined, set()
        found = judge(out, tellings, forgotten)
        if self.adapter.joint:  # Linked files know each other by their unique ids.
            found.reruns = {id for id in found.reruns if is_scoped(out._sessions[id])}
        if found.reruns:
            logged = {id: logged for logged, id in self.source.names(self.number).items()}
            # The id that a session has from this very generation on cannot be an earlier run's.
            ids = (logged.get(id, id) for id in found.reruns)
            rewrite.sessions |= {id: run_id(id, self.number) for id in sorted(ids) if id not in rewrite.sessions}
            return self.decode(), found.edited
        if not (found.overlaps or rewrite.follows or _stands_alone(out, tellings)):
            out = self.continued(tellings) or out
        return out, found.edited

    def continued(self, tellings: Mapping[str, SessionStream]) -> Transcript | None:
        """Its transcript as the rest of the generation before, if it is that, as after logrotate's copytruncate."""
        if self.source.follows(self.number):
            return self.decode()
        earlier = {n: content for n, content in self.source.evidence.generations().items() if n < self.number}
        if not earlier:
            return None
        previous = max(earlier)
        follows, opening = self.source.follows(previous), list(islice(self.content.lines(), 2))
        if opening[0] != next(earlier[previous].lines()):
            if set(opening).issubset(line for line in earlier[previous].lines() if line in opening) and all(opening):
                return None  # Only its start was cut off.
            follows = [*follows, previous]
        ends = self.source.evidence.ends()
        if not follows or sum(ends[number][0] for number in follows if number in ends) > MOST_FOLLOWED_BYTES:
            return None
        try:
            joined = self.decode(follows)
        except UnreadableLog:
            return None
        if not _extends(joined, tellings, follows):
            return None
        self.source.rewrites.setdefault(self.number, Rewrite()).follows = follows
        return joined


def latest_parts(sources: list[Source]) -> list[tuple[Source, int]]:
    """The generations that linked sources are decoded from, with each source's latest at the end."""
    followed = [(source, number) for source in sources for number in source.follows(source.evidence.generation)]
    return [*followed, *((source, source.evidence.generation) for source in sources)]


def decode_latest(adapter: Adapter, sources: list[Source]) -> Transcript:
    names = {logged: id for source in sources for logged, id in source.names(source.evidence.generation).items()}
    parts = [(source.described, source.evidence.content(number)) for source, number in latest_parts(sources)]
    return decode(adapter, parts, names=names)


def run_id(session: str, generation: int) -> str:
    return f"{session}~{generation}"


def by_session(tellings: Iterable[SessionStream]) -> dict[str, SessionStream]:
    return {telling.header["id"]: telling for telling in tellings if telling.header}


def _stands_alone(out: Transcript, known: Collection[str]) -> bool:
    """Whether it reads cleanly without what came before: it has its header, and each result's call."""
    openings = (next(iter(d._entries.values()), None) for id, d in out._sessions.items() if id not in known)
    begin_properly = all(entry and entry.action().kind in ("prompt", "context") for entry in openings)
    # A log that names its sessions by UUID falls back on the file's name only when its header is gone.
    is_nameless = all(map(is_scoped, out._sessions.values())) and not any("@" in id for id in known)
    return bool(out._sessions) and not out._problems and not out._unknown and begin_properly and not is_nameless


def _extends(joined: Transcript, tellings: Mapping[str, SessionStream], follows: list[int]) -> bool:
    """Whether the last part adds to a session of the earlier ones, and takes nothing from any."""
    adds = False
    for id, telling in tellings.items():
        told = {
            key: told.frame for key, told in telling.steps.items() if told.place[0] in follows and len(told.place) == 2
        }
        if id not in joined._sessions:
            if told:
                return False
            continue
        entries = joined._sessions[id]._entries
        waiting = (key for key in entries if key in told and unpack_action(told[key]).outcome == "pending")
        adds = (
            adds
            or (joined._sessions[id]._home < len(follows) and any(e.source == len(follows) for e in entries.values()))
            or any(entries[key].action().outcome != "pending" for key in waiting)
        )
    return adds
