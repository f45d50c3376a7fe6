"""The one way that steps change: hold a transcript against what is recorded, and append the difference."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Any

import orjson

from tracestore.log import events
from tracestore.log.actions import Action, Usage, unpack_action
from tracestore.log.chain import Batch
from tracestore.log.compression import compress, decompress
from tracestore.log.frames import Frame, Shelf
from tracestore.log.session_streams import Place, SessionStream, Told, telling_stream
from tracestore.sdk import SessionDraft, Transcript, timestamp
from tracestore.sdk.values import as_text


class Reconciler:
    """`sources` gives the id and generation of each source that the transcript was made from."""

    def __init__(self, batch: Batch, format: str, sources: Sequence[tuple[str, int]], are_new: bool = False) -> None:
        self._batch = batch
        self._format = format
        self._sources = sources
        self._generations = dict(sources)
        self.tellings: dict[str, SessionStream] = {}
        shelf = Shelf()
        for source, _ in () if are_new else sources:
            for stream in batch.log.streams_under(source + "/"):
                self.tellings[stream] = SessionStream(stream, shelf).catch_up(batch.log)
        self._versions = {stream: telling.tip.version for stream, telling in self.tellings.items()}

    def sync(self, out: Transcript, leave_out: Collection[str] = (), may_supersede: bool = True) -> None:
        """May be called again after more records were fed, and then costs only what they changed."""
        told = set()
        for draft in out._sessions.values():
            stream = telling_stream(self._sources[draft._home][0], draft.id)
            if draft.id in leave_out:
                continue
            told.add(stream)
            if stream not in self.tellings:
                self.tellings[stream] = SessionStream(stream)
            self._sync_session(self.tellings[stream], draft)
        for stream, telling in self.tellings.items():
            # A session that an earlier generation told is merely gone from the file, and stays.
            if may_supersede and stream not in told and self.is_current(telling):
                self._batch.add(telling.tip, events.SESSION_SUPERSEDED, {})
                telling.clear()

    def is_current(self, telling: SessionStream) -> bool:
        """Whether all of it was read from the bytes that were just decoded."""
        if telling.header is None:
            return False
        places = [told.place for told in telling.steps.values()] or [[telling.header["source_generation"], 0]]
        return all(self._is_current(telling, place) for place in places)

    def extended(self) -> dict[str, int]:
        """The streams that were written to, with their versions."""
        tips = ((stream, telling.tip.version) for stream, telling in self.tellings.items())
        return {stream: version for stream, version in tips if version != self._versions.get(stream)}

    def _is_current(self, telling: SessionStream, place: Place) -> bool:
        source = place[2] if len(place) > 2 else events.source_of(telling.tip.stream)
        return bool(place[0] == self._generations.get(source))

    def _sync_session(self, telling: SessionStream, draft: SessionDraft) -> None:
        header, is_first = self._header(draft, telling), not telling.steps
        if header != telling.header:
            self._batch.add(telling.tip, events.SESSION_DESCRIBED, header)
            telling.header = header
        usages: dict[str, list[Any] | None] = {}
        if draft._only_grew:
            self._record(telling, draft, draft._changed)
        else:
            before, after = self._withdraw(telling, draft)
            self._record(telling, draft, draft._entries)
            if not (before or after):
                usages = dict.fromkeys(key for key in telling.usages if key not in draft._usages)
            if not is_first:
                self._arrange(telling, draft, [*before, *draft._entries, *after])
            draft._only_grew = not after
            draft._changed_usages = dict.fromkeys(draft._usages)
        for key in draft._changed_usages:
            if (usage := _usage_fields(draft._usages[key])) != telling.usages.get(key):
                usages[key] = usage
        if usages:
            self._batch.add(telling.tip, events.USAGE_RECORDED, {}, compress(orjson.dumps(usages)))
            telling.set_usages(usages)
        draft._changed, draft._changed_usages = {}, {}

    def _header(self, draft: SessionDraft, telling: SessionStream) -> dict[str, Any]:
        has_steps = len(draft) > 0 and telling.header
        return {
            "id": draft.id,
            "name": as_text(draft.name),
            "format": self._format,
            "title": as_text(draft.title),
            "parent": as_text(draft.parent),
            "started": timestamp(draft.started),
            "status": as_text(draft.status),
            "tags": orjson.loads(orjson.dumps(draft.tags, option=orjson.OPT_NON_STR_KEYS)) if draft.tags else {},
            "blind": sorted(draft.blind),
            **({"unread": list(draft._unread)} if draft._unread else {}),
            "generation": int(draft.generation),
            "rank": int(draft.rank),
            "sharing": draft.sharing,
            "describes_only": draft.describes_only,
            # Steps carry their own, so a rewritten file need not describe each of its sessions again.
            "source_generation": has_steps["source_generation"] if has_steps else self._sources[draft._home][1],
        }

    def _withdraw(self, telling: SessionStream, draft: SessionDraft) -> tuple[list[str], list[str]]:
        """Withdraws the steps that the source no longer tells, except those that it lost by being shorter.

        Returns those, in two runs: the ones before what it tells now, and the ones after.
        """

        def is_lost(key: str) -> bool:
            return key not in draft._entries and not self._is_current(telling, telling.steps[key].place)

        before: list[str] = []
        after: list[str] = []
        if not draft._entries or next(iter(draft._entries)) in telling.steps:
            before = list(takewhile(is_lost, telling.steps))
        if draft._entries and next(reversed(draft._entries)) in telling.steps:
            after = list(takewhile(is_lost, reversed(telling.steps)))[::-1]
        kept = {*before, *after}
        for key in [key for key in telling.steps if key not in draft._entries and key not in kept]:
            self._batch.add(telling.tip, events.STEP_WITHDRAWN, {"key": key})
            del telling.steps[key]
        return before, after

    def _record(self, telling: SessionStream, draft: SessionDraft, keys: Iterable[str]) -> None:
        add, tip, steps = self._batch.add, telling.tip, telling.steps
        for key in keys:
            frame, told = draft._entries[key].held, steps.get(key)
            assert not isinstance(frame, Action)
            if told is not None and self._says_nothing_new(telling, told, frame):
                continue
            place = self._place(draft, key)
            add(tip, events.STEP_REVISED if told else events.STEP_RECORDED, {"key": key, "at": place}, bytes(frame))
            steps[key] = Told(tip.version, place, frame)

    def _says_nothing_new(self, telling: SessionStream, told: Told, frame: Frame) -> bool:
        # Another zstd release may pack the same text differently.
        now, before = bytes(frame), bytes(told.frame)
        if now == before or decompress(now) == decompress(before):
            return True
        if self._is_current(telling, told.place):
            return False
        # A rewritten file that lost a result does not take it back.
        old, new = unpack_action(told.frame), unpack_action(frame)
        return new.outcome == "pending" != old.outcome and (new.tool, new.input) == (old.tool, old.input)

    def _arrange(self, telling: SessionStream, draft: SessionDraft, order: list[str]) -> None:
        """One event for all the steps that moved, so that a line inserted early on revises nothing."""
        places = {key: self._place(draft, key) if key in draft._entries else telling.steps[key].place for key in order}
        recorded = telling.steps.items()
        for position, (key, (told_key, told)) in enumerate(zip(order, recorded, strict=True)):
            if key != told_key or places[key] != told.place:
                moved = {key: places[key] for key in order[position:]}
                self._batch.add(telling.tip, events.STEPS_ARRANGED, {}, compress(orjson.dumps(moved)))
                telling.arrange(moved)
                return

    def _place(self, draft: SessionDraft, key: str) -> Place:
        entry = draft._entries[key]
        source, generation = self._sources[entry.source]
        return [generation, entry.line] if entry.source == draft._home else [generation, entry.line, source]


def _usage_fields(usage: Usage) -> list[Any]:
    tokens = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    return [*tokens, usage.model, usage.cost, as_text(usage.step), bool(usage.total), bool(usage.inherited)]
