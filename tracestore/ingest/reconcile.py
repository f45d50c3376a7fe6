"""The one way that steps change: hold a transcript against what is recorded, and append the difference."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import islice, takewhile
from typing import Any

import orjson

from tracestore.ingest.reruns import moved_up
from tracestore.log import events
from tracestore.log.actions import Action, Usage, unpack_action
from tracestore.log.chain import Batch
from tracestore.log.compression import compress, decompress
from tracestore.log.frames import Frame
from tracestore.log.session_streams import Place, SessionStream, Told, telling_stream, tellings_of
from tracestore.sdk import SessionDraft, Transcript, timestamp
from tracestore.sdk.values import as_text


class Reconciler:
    """`sources` gives the id and generation of each source that the transcript was made from."""

    def __init__(self, batch: Batch, format: str, sources: Sequence[tuple[str, int]], are_new: bool = False) -> None:
        self._batch = batch
        self.format = format
        self.sources = sources
        ids = () if are_new else dict.fromkeys(id for id, _ in sources)
        self.tellings = {telling.tip.stream: telling for id in ids for telling in tellings_of(batch.log, id)}
        self._versions = {stream: telling.tip.version for stream, telling in self.tellings.items()}

    @property
    def sources(self) -> Sequence[tuple[str, int]]:
        return self._sources

    @sources.setter
    def sources(self, sources: Sequence[tuple[str, int]]) -> None:
        self._sources, self._current = sources, set(sources)

    def sync(self, out: Transcript, leave_out: Collection[str] = (), may_supersede: bool = True) -> None:
        """May be called again after more records were fed, and then costs only what they changed."""
        for telling in moved_up(out, self.tellings.values()):
            self._supersede(telling)
        told = set()
        for draft in out._sessions.values():
            stream = telling_stream(self._sources[draft._home][0], draft.id)
            if draft.id in leave_out:
                continue
            told.add(stream)
            if stream not in self.tellings:
                self.tellings[stream] = SessionStream(stream)
            self._sync_session(self.tellings[stream], draft)
        if may_supersede:
            self.supersede_all_but(told)

    def supersede_all_but(self, streams: Collection[str]) -> None:
        for stream, telling in self.tellings.items():
            # A session that an earlier generation told is merely gone from the file, and stays.
            if stream not in streams and self.is_current(telling):
                self._supersede(telling)

    def _supersede(self, telling: SessionStream) -> None:
        self._batch.add(telling.tip, events.SESSION_SUPERSEDED, {})
        telling.clear()

    def mirror(self, model: SessionStream) -> None:
        """Makes the stream of the same name tell just what `model` does."""
        stream, header = model.tip.stream, model.header
        assert header is not None
        telling = self.tellings.setdefault(stream, SessionStream(stream))
        if model.steps and telling.header:
            header = header | {"source_generation": telling.header["source_generation"]}
        self._describe(telling, header)
        self._withdraw(telling, [key for key in telling.steps if key not in model.steps])
        for key, wanted in model.steps.items():
            if key not in telling.steps or not _is_same(telling.steps[key].frame, wanted.frame):
                self._write(telling, key, wanted.place, wanted.frame)
        self._arrange(telling, {key: wanted.place for key, wanted in model.steps.items()})
        keys = telling.usages | model.usages
        self._spend(
            telling, {key: usage for key in keys if (usage := model.usages.get(key)) != telling.usages.get(key)}
        )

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
        return (source, place[0]) in self._current

    def _sync_session(self, telling: SessionStream, draft: SessionDraft) -> None:
        is_first = not telling.steps
        before, after = ([], []) if draft._only_grew else self._cut_off(telling, draft)
        self._describe(telling, self._header(draft, telling))
        usages: dict[str, list[Any] | None] = {}
        if draft._only_grew:
            self._record(telling, draft, draft._changed)
        else:
            kept = {*before, *after}
            self._withdraw(telling, [key for key in telling.steps if key not in draft._entries and key not in kept])
            self._record(telling, draft, draft._entries)
            if not (before or after):
                usages = dict.fromkeys(key for key in telling.usages if key not in draft._usages)
            if not is_first:
                places = {key: telling.steps[key].place for key in before}
                places |= {key: self._place(draft, key) for key in draft._entries}
                self._arrange(telling, places | {key: telling.steps[key].place for key in after})
            draft._only_grew = not after
            draft._changed_usages = dict.fromkeys(draft._usages)
        for key in draft._changed_usages:
            if (usage := _usage_fields(draft._usages[key])) != telling.usages.get(key):
                usages[key] = usage
        self._spend(telling, usages)
        draft._changed, draft._changed_usages = {}, {}

    def _describe(self, telling: SessionStream, header: dict[str, Any]) -> None:
        if header != telling.header:
            self._batch.add(telling.tip, events.SESSION_DESCRIBED, header)
            telling.header = header

    def _spend(self, telling: SessionStream, usages: dict[str, list[Any] | None]) -> None:
        if usages:
            self._batch.add(telling.tip, events.USAGE_RECORDED, {}, compress(orjson.dumps(usages)))
            telling.set_usages(usages)

    def _header(self, draft: SessionDraft, telling: SessionStream) -> dict[str, Any]:
        unread = [*draft._unread, *draft._lost_calls()]
        has_steps = len(draft) > 0 and telling.header
        header: dict[str, Any] = {
            "id": draft.id,
            "name": as_text(draft.name),
            "format": self.format,
            "title": as_text(draft.title),
            "parent": as_text(draft.parent),
            "started": timestamp(draft.started),
            "status": as_text(draft.status),
            "tags": orjson.loads(orjson.dumps(draft.tags, option=orjson.OPT_NON_STR_KEYS)) if draft.tags else {},
            "blind": sorted(draft.blind),
            **({"unread": unread} if unread else {}),
            "generation": int(draft.generation),
            "rank": int(draft.rank),
            "sharing": draft.sharing,
            "describes_only": draft.describes_only,
            # Steps carry their own, so a rewritten file need not describe each of its sessions again.
            "source_generation": has_steps["source_generation"] if has_steps else self._sources[draft._home][1],
        }
        if (old := telling.header) and self._lost_its_start(telling, draft):
            # The lines that described it are gone too.
            header |= {field: header[field] or old[field] for field in ("title", "parent", "status")}
            header |= {"name": old["name"], "started": old["started"], "tags": old["tags"] | header["tags"]}
        return header

    def _lost_its_start(self, telling: SessionStream, draft: SessionDraft) -> bool:
        first = next(iter(telling.steps), None)
        return first is not None and self._is_lost(telling, draft, first) and self._keeps_start(telling, draft)

    def _is_lost(self, telling: SessionStream, draft: SessionDraft, key: str) -> bool:
        return key not in draft._entries and not self._is_current(telling, telling.steps[key].place)

    def _keeps_start(self, telling: SessionStream, draft: SessionDraft) -> bool:
        """Whether the draft takes up in the middle, or after the end. Otherwise its first steps replace the old."""
        return next(iter(draft._entries), None) in telling.steps or telling.steps.keys().isdisjoint(draft._entries)

    def _cut_off(self, telling: SessionStream, draft: SessionDraft) -> tuple[list[str], list[str]]:
        """The steps that the source lost by being shorter, and that stay: before what it tells now, and after."""
        is_lost = partial(self._is_lost, telling, draft)
        before = list(takewhile(is_lost, telling.steps)) if self._keeps_start(telling, draft) else []
        ends_early = draft._entries and next(reversed(draft._entries)) in telling.steps
        return before, list(takewhile(is_lost, reversed(telling.steps)))[::-1] if ends_early else []

    def _withdraw(self, telling: SessionStream, keys: list[str]) -> None:
        for key in keys:
            self._batch.add(telling.tip, events.STEP_WITHDRAWN, {"key": key})
            del telling.steps[key]

    def _record(self, telling: SessionStream, draft: SessionDraft, keys: Iterable[str]) -> None:
        for key in keys:
            frame, told = draft._entries[key].held, telling.steps.get(key)
            assert not isinstance(frame, Action)
            if told is None or not self._says_nothing_new(telling, told, frame):
                self._write(telling, key, self._place(draft, key), frame)

    def _write(self, telling: SessionStream, key: str, place: Place, frame: Frame) -> None:
        topic = events.STEP_REVISED if key in telling.steps else events.STEP_RECORDED
        self._batch.add(telling.tip, topic, {"key": key, "at": place}, bytes(frame))
        telling.steps[key] = Told(telling.tip.version, place, frame)

    def _says_nothing_new(self, telling: SessionStream, told: Told, frame: Frame) -> bool:
        if _is_same(told.frame, frame):
            return True
        if self._is_current(telling, told.place):
            return False
        # A rewritten file that lost a result does not take it back.
        old, new = unpack_action(told.frame), unpack_action(frame)
        return new.outcome == "pending" != old.outcome and (new.tool, new.input) == (old.tool, old.input)

    def _arrange(self, telling: SessionStream, places: dict[str, Place]) -> None:
        """One event for all the steps that moved, so that a line inserted early on revises nothing."""
        for position, (key, (told_key, told)) in enumerate(zip(places, telling.steps.items(), strict=True)):
            if key != told_key or places[key] != told.place:
                moved = dict(islice(places.items(), position, None))
                self._batch.add(telling.tip, events.STEPS_ARRANGED, {}, compress(orjson.dumps(moved)))
                telling.arrange(moved)
                return

    def _place(self, draft: SessionDraft, key: str) -> Place:
        entry = draft._entries[key]
        source, generation = self._sources[entry.source]
        return [generation, entry.line] if source == self._sources[draft._home][0] else [generation, entry.line, source]


def _is_same(one: Frame, other: Frame) -> bool:
    # Another zstd release may pack the same text differently.
    return bytes(one) == bytes(other) or decompress(bytes(one)) == decompress(bytes(other))


def _usage_fields(usage: Usage) -> list[Any]:
    tokens = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    fields = [*tokens, usage.model, usage.cost, as_text(usage.step), bool(usage.total), bool(usage.inherited)]
    return [*fields, usage.cache_write_1h_tokens] if usage.cache_write_1h_tokens else fields
