"""Answers a rerun's requests from the recording, lets them go live, or stops the run."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from tracestore.adapters.live.model_proxy.editing import Edit
from tracestore.adapters.live.model_proxy.recording import Recording
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.cli.reports.diff import aligned_lines
from tracestore.replay.diff.options import Options, configured_ignores
from tracestore.replay.rerun.announcing import PLAYED_BACK
from tracestore.replay.rerun.guard import Guard
from tracestore.replay.rerun.matching import Matcher, nearest
from tracestore.settings import Settings
from tracestore.util.text import counted

# How long a request that comes early waits for those before it. If they come, the agent made them at once.
PATIENCE_SECONDS = 3.0
_AGAIN = "if the change is meant, record the run again with {record}"


@dataclass(frozen=True)
class Wishes:
    until: int | None = None
    edits: Mapping[int, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    ignore_text: tuple[str, ...] = ()
    allow_side_effects: bool = False

    @property
    def live_after(self) -> int | None:
        return min([*self.edits, *([] if self.until is None else [self.until])], default=None)


class Stop(NamedTuple):
    """Why a rerun failed. `lines` are coloured and printable. `help` has a field wherever it names an option."""

    message: str
    help: str
    lines: tuple[str, ...] = ()
    status: int = 1


class Rerun:
    def __init__(self, recording: Recording, wishes: Wishes, settings: Settings, announcements: Path) -> None:
        self.recording = recording
        self.options = Options(ignore=wishes.ignore).ignoring(configured_ignores(settings))
        self.live_after = wishes.live_after
        self.variables = {PLAYED_BACK: str(announcements)}
        self.replayed = self.live = 0
        self.stop: Stop | None = None
        self._matcher = Matcher(self.options, wishes.ignore_text, (recording.started, datetime.now().astimezone()))
        self._guard = None if wishes.allow_side_effects else Guard(settings, announcements)
        self._edits = [Edit(n, text, recording.origin(n), self._matcher.likeness) for n, text in wishes.edits.items()]
        if wishes.until:
            recording.origin(wishes.until)
        due = recording.exchanges if self.live_after is None else recording.up_to(self.live_after)
        self._due = dict.fromkeys(due)
        self._keys = {one: self._matcher.key(recording.request(one)) for one in recording.exchanges}
        self._unasked: dict[tuple[bytes, ...], list[Exchange]] = {}
        for one, key in self._keys.items():
            self._unasked.setdefault(key, []).append(one)
        # The exchange that brings the run to the step after which it is live.
        self._last = max(due, key=lambda one: one.number, default=None) if self.live_after else None
        if self.live_after and recording.origin(self.live_after).is_reply:
            self._last = recording.origin(self.live_after).exchange

    @classmethod
    @contextmanager
    def prepared(cls, recording: Recording, wishes: Wishes, settings: Settings) -> Iterator[Rerun]:
        with NamedTemporaryFile(prefix="tracestore-played-back-") as announcements:
            yield cls(recording, wishes, settings, Path(announcements.name))

    async def answer(self, exchange: Exchange) -> Response | None:
        key = self._matcher.key(exchange.request())
        recorded = self._take(key, exchange)
        if self.stop:
            return self._refusal()
        if recorded in self._due:
            assert recorded
            return await self._replay(exchange, recorded)
        if self.live_after is None or not (recorded or self.live or self._last not in self._due):
            return self._stopped(self._difference(exchange, self._nearest(key)))
        self.live += 1
        for edit in self._edits:
            exchange.body = edit.edited_request(exchange)
        return None

    def must_vet(self, exchange: Exchange) -> bool:
        return self._guard is not None and exchange.api is not None

    def vetted(self, exchange: Exchange, response: Response, steps: tuple[int, ...] = ()) -> Response:
        reply = Exchange(0, None, exchange.method, exchange.path, exchange.body, response=response).reply()
        for call, effect in self._guard.side_effects(reply.parts) if self._guard else ():
            own = (n for n in steps if self.recording.origin(n).part.mark == call.mark)
            who = f"step {next(own, steps[0])}" if steps else "the live model"
            message = f"{who} asks for `{call.tool}`, and the agent would really {effect}"
            advice = (
                "play the tool back, with `Playback(SESSION).tool` in Python or `tracestore proxy --playback SESSION`"
                " for an MCP server; or give {allow} to let it run"
            )
            return self._stopped(Stop(message, advice, status=2))
        return response

    def outcome(self) -> Stop | None:
        """What went wrong, once the agent has ended."""
        missing = list(self._due) if self.live_after is None else [one for one in self._due if one is self._last]
        if self.stop or not missing:
            return self.stop or self._unapplied_edit()
        steps = self.recording.steps_of(missing[0])
        what = f"which made step {steps[0]}" if steps else f"{missing[0].method} {missing[0].path}"
        more = f", nor did {len(missing) - 1:,} more" * (len(missing) > 1)
        advice = (
            _AGAIN if self.replayed else "no request came at all: the agent may have failed before its first; {address}"
        )
        return Stop(f"request {missing[0].number} of the recording, {what}, never came{more}", advice)

    def _unapplied_edit(self) -> Stop | None:
        for edit in self._edits:
            if not edit.was_applied:
                return Stop(f"the model never saw the edit of step {edit.step}", "the run did not come to that step")
        return None

    def _take(self, key: tuple[bytes, ...], exchange: Exchange) -> Exchange | None:
        """Of requests that differ in their ids alone, one with the very same ids is the right one."""
        alike = self._unasked.get(key)
        if not alike:
            return None
        recorded = min(alike, key=lambda one: (one.links != exchange.links, one.body != exchange.body))
        alike.remove(recorded)
        if alike and not _was_answered(recorded):  # The agent gave up on it and asked again.
            self._due.pop(recorded, None)
            return self._take(key, exchange)
        return recorded

    async def _replay(self, exchange: Exchange, recorded: Exchange) -> Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.recording.was_concurrent and (first := next(iter(self._due))) is not recorded:
            if self.stop or time.monotonic() > deadline:
                return self._stopped(self._difference(exchange, first))
            await asyncio.sleep(0.01)
        del self._due[recorded]
        response = recorded.response
        if response is None or not _was_answered(recorded):
            message = f"request {recorded.number} has no response in the recording: {recorded.reply().error}"
            return self._stopped(Stop(message, "record the run again, or go live before it with {until}"))
        exchange.replays = recorded.number
        self.replayed += 1
        for edit in self._edits:
            response = edit.edited_response(recorded, response)
        return self.vetted(recorded, response, tuple(self.recording.steps_of(recorded)))

    def _nearest(self, key: tuple[bytes, ...]) -> Exchange:
        if self._due and not self.recording.was_concurrent:
            return next(iter(self._due))
        candidates = list(self._due) or self.recording.exchanges[::-1]
        return candidates[nearest(key, [self._keys[one] for one in candidates])]

    def _difference(self, exchange: Exchange, recorded: Exchange) -> Stop:
        before, numbers = self.recording.request(recorded), self.recording.step_numbers()
        alignment = self._matcher.differences(before, exchange.request(), numbers)
        if self._due:
            message = f"request {exchange.number} differs from the recording"
        else:
            message = f"request {exchange.number} is new: the recording has {counted(len(self._keys), 'request')}"
        lines = () if alignment.same else ("- recorded, + this run", *aligned_lines(alignment, ("step", "")))
        advice = f"{_AGAIN}, or go live with {{until}}; if it is noise, leave it out with {{ignore}}"
        return Stop(message, advice, lines)

    def _stopped(self, stop: Stop) -> Response:
        self.stop = self.stop or stop
        return self._refusal()

    def _refusal(self) -> Response:
        assert self.stop
        return Response.refusal(400, self.stop.message)


def _was_answered(exchange: Exchange) -> bool:
    response = exchange.response
    return response is not None and response.status is not None and bool(response.content or not response.broken)
