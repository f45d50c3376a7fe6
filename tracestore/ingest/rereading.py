"""The parts of `rebuild --reread` that a single decoding cannot do: misread, rewritten and scrubbed sources."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tracestore.errors import UnreadableLog
from tracestore.ingest.capture import links_of, recorded_adapter
from tracestore.ingest.formats import MAPPING, Formats, NotALog
from tracestore.ingest.generations import Generation, by_session, decode_latest, run_id
from tracestore.ingest.readings import finish_reading, result_of
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.report import Result
from tracestore.ingest.reruns import marks
from tracestore.ingest.scrubbing import doomed_sessions
from tracestore.log.backend import Log
from tracestore.log.chain import Batch, Tip, head_of
from tracestore.log.events import SOURCE_DESCRIBED, SOURCE_READ
from tracestore.log.notes import forgotten_sessions
from tracestore.log.session_streams import SessionStream, telling_stream, tellings_of
from tracestore.log.sources import Rewrite, Source
from tracestore.sdk import Content, Sample, Transcript
from tracestore.sdk.registry import format_names


def recognise_afresh(log: Log, formats: Formats, id: str) -> None:
    """Gives a file the format that ingest would find today, so that a log which was misread comes right."""
    source = Source(log, id)
    if not source.evidence.size or not _was_recognised(source):
        return
    known, content = source.described, source.evidence.content()
    try:
        adapter = formats.detect(Sample(known.path, content))
    except NotALog:
        return
    # Its mapping may only be missing from the settings of this folder.
    if known.format != MAPPING or adapter.name == MAPPING:
        batch = Batch(log)
        source.describe(batch, replace(known, format=adapter.name, options=dict(adapter.options)))
        if adapter.name != known.format:
            source.link(batch, sorted(set(links_of(adapter, known.path, content))) if adapter.joint else [])
        batch.commit()


def _was_recognised(source: Source) -> bool:
    """Whether its format was told from its evidence alone, and another can be tried without undoing a `forget`."""
    known = source.described
    is_whole_file = known.scope == source.id[:8] and not source.follows(source.evidence.generation)
    return is_whole_file and not (known.forced or known.scrubbed) and known.format in format_names()


def can_reread(log: Log, sources: list[Source]) -> bool:
    """Not where `forget` took out what the remaining sessions were numbered or described by."""
    known = {source.is_rereadable for source in sources}
    if None not in known or False in known:
        return False not in known
    recorded = by_session(telling for source in sources for telling in tellings_of(log, source.id))
    drafts = decode_latest(recorded_adapter(sources[0].described), sources)._sessions
    return all(
        id in recorded
        and (recorded[id].header or {})["name"] == draft.name
        and all(
            key in recorded[id].steps and bytes(recorded[id].steps[key].frame) == bytes(entry.held)  # type: ignore[arg-type]
            for key, entry in draft._entries.items()
        )
        for id, draft in drafts.items()
    )


def keep_as_recorded(log: Log, source: Source) -> Result:
    """Also puts back rows that the first release replaced after a `forget`, in a reread or for the next run."""
    batch = Batch(log)
    reconciler = Reconciler(batch, source.described.format, [(source.id, source.evidence.generation)])
    for stream, version in _tips_when_scrubbed(log, source).items() if source.is_rereadable is None else ():
        if (now := reconciler.tellings.get(stream)) and now.header and now.tip.version > version:
            then = SessionStream(stream).catch_up(log, until=version)
            first, moved = (next(iter(telling.steps.values()), None) for telling in (then, now))
            if not (first and moved and then.header):
                continue
            # A generation only grows, so nothing but a reread can have changed a step's line within one.
            if first.place[0] == moved.place[0] and first.place[1] != moved.place[1]:
                reconciler.mirror(then)
            elif first.place[0] != moved.place[0] and set(marks(then)).isdisjoint(marks(now)):
                then.header["id"] = id = run_id(then.header["id"], first.place[0])
                then.tip = Tip(telling_stream(source.id, id))
                if then.tip.stream not in reconciler.tellings:
                    reconciler.mirror(then)
    batch.commit()
    return Result(source.described.path, "updated" if batch.added else "skipped", "scrubbed", source=source.id)


def _tips_when_scrubbed(log: Log, source: Source) -> dict[str, int]:
    tips: dict[str, int] = {}
    for event in log.read(source.id):
        if event.topic == SOURCE_DESCRIBED and head_of(event)["scrubbed"]:
            break
        if event.topic == SOURCE_READ and not event.erased:
            tips |= head_of(event)["tips"]
    return tips


def reread_generations(log: Log, source: Source) -> Result:
    """Tells the source's whole history again in memory, and then appends what the log lacks of it."""
    unjudged = set(source.evidence.ends()) - set(source.rewrites)
    named = set(source.names(source.evidence.generation))
    history = _History(log, source, unjudged)
    for number in unjudged - {1}:
        source.rewrites.setdefault(number, Rewrite()).is_late = True
    if _give_last_run_the_id(source, named):
        history = _History(log, source, set())
    batch = Batch(log)
    reconciler = Reconciler(batch, source.described.format, history.told.sources)
    source.log_rewrites(batch)
    for stream, model in history.told.tellings.items():
        if model.header and history.may_replace(reconciler.tellings.get(stream), model):
            reconciler.mirror(model)
    if not source.described.scrubbed:
        reconciler.supersede_all_but({stream for stream, model in history.told.tellings.items() if model.header})
    has_changed = bool(reconciler.extended())
    finish_reading(batch, [source], history.latest, reconciler.extended())
    batch.commit()
    return result_of(source, "updated" if has_changed else "unchanged")


def _give_last_run_the_id(source: Source, named: set[str]) -> bool:
    """Where the runs were not told apart at the time, users' notes and baselines know the last by the logged id."""
    last = {logged: n for n in sorted(source.rewrites) for logged in source.rewrites[n].sessions if logged not in named}
    for logged, generation in last.items():
        source.rewrites.setdefault(1, Rewrite()).sessions[logged] = run_id(logged, 1)
        source.rewrites[generation].sessions[logged] = logged
    return bool(last)


def _without_repeats(source: Source, unjudged: set[int]) -> dict[int, Content]:
    """Two stores that overwrote each other in `push` did so each time, which is no further run."""
    ends = source.evidence.ends()
    judged_late = (number for number, rewrite in source.rewrites.items() if rewrite.is_late)
    last = {ends[number]: number for number in sorted({*unjudged, *judged_late}) if number in ends}
    return {n: content for n, content in source.evidence.generations().items() if last.get(ends[n], n) <= n}


class _Unwritten(Batch):
    def add(self, tip: Tip, topic: str, head: Any, frame: bytes = b"") -> None:
        pass


class _History:
    """What ingest would have recorded, had it seen each generation whole."""

    def __init__(self, log: Log, source: Source, unjudged: set[int]) -> None:
        origin, adapter, forgotten = source.described, recorded_adapter(source.described), forgotten_sessions(log)
        self.told = Reconciler(_Unwritten(log), origin.format, [], are_new=True)
        self.latest = Transcript()
        self._format = origin.format
        self._formats = {earlier.format for earlier in source.origins}
        self._unread: set[int] = set()
        # The masked form of a run would pass for another run.
        may_judge = all(earlier.redacted == origin.redacted for earlier in source.origins)
        for number, content in _without_repeats(source, unjudged).items():
            generation = Generation(source, origin, adapter, number, content)
            try:
                if may_judge and number in unjudged and self.told.tellings:
                    self.latest = generation.settle(self.told.tellings.values(), {})[0]
                else:
                    self.latest = generation.decode()
            except UnreadableLog:
                if number == source.evidence.generation:
                    raise
                self._unread.add(number)
                continue
            self.told.sources = generation.places
            self.told.sync(self.latest, doomed_sessions(self.latest, forgotten), may_supersede=False)
        self._reruns = {id for rewrite in source.rewrites.values() for id in rewrite.sessions.values()}

    def may_replace(self, recorded: SessionStream | None, model: SessionStream) -> bool:
        """Not what another adapter read at this path, nor an id that a session has since given up."""
        if recorded and recorded.header and not self._unread.isdisjoint(t.place[0] for t in recorded.steps.values()):
            return False
        id = (model.header or {})["id"]
        if id in self.latest._sessions:
            return True
        if recorded is None:
            return len(self._formats) == 1 or id in self._reruns
        return recorded.header is not None and recorded.header["format"] == self._format
