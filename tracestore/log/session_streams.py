"""A telling is one session as one source tells it. Each has its own stream, which no other source writes to."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import orjson
import zstandard

from tracestore.errors import StoreError
from tracestore.log import events
from tracestore.log.actions import Action, unpack_action
from tracestore.log.backend import Log
from tracestore.log.chain import Tip, short_digest
from tracestore.log.compression import decompress
from tracestore.log.events import Event, damaged
from tracestore.log.frames import Frame, Shelf
from tracestore.util.cancel import pace

_PAGE = 500
# Generation and line, and then the source's id where that is not the stream's own.
Place = list[Any]


@dataclass(slots=True, eq=False)
class Told:
    version: int
    place: Place
    frame: Frame


def telling_stream(source: str, session: str) -> str:
    return f"{source}/{short_digest(session, length=12)}"


class SessionStream:
    """The state that a telling's events add up to."""

    def __init__(self, stream: str, shelf: Shelf | None = None) -> None:
        self._shelf = shelf or Shelf()
        self.tip = Tip(stream)
        self.header: dict[str, Any] | None = None
        self.steps: dict[str, Told] = {}
        self.usages: dict[str, list[Any]] = {}

    def catch_up(self, log: Log, until: int = sys.maxsize) -> SessionStream:
        while page := log.read(self.tip.stream, self.tip.version, min(_PAGE, until - self.tip.version)):
            pace()
            for event in page:
                try:
                    self._apply(event)
                except (ValueError, LookupError, TypeError, zstandard.ZstdError):
                    raise damaged(event.stream, event.version) from None
            self.tip = Tip(self.tip.stream, page[-1])
            if len(page) < _PAGE:
                break
        return self

    def clear(self) -> None:
        self.header, self.steps, self.usages = None, {}, {}

    def _apply(self, event: Event) -> None:
        if event.erased:
            return
        line, frame = event.parts()
        head, topic = orjson.loads(line), event.topic
        if topic in (events.STEP_RECORDED, events.STEP_REVISED):
            self.steps[head["key"]] = Told(event.version, head["at"], self._shelf.keep(frame))
        elif topic == events.SESSION_DESCRIBED:
            self.header = head
        elif topic == events.USAGE_RECORDED:
            self.set_usages(orjson.loads(decompress(frame)))
        elif topic == events.STEP_WITHDRAWN:
            del self.steps[head["key"]]
        elif topic == events.STEPS_ARRANGED:
            self.arrange(orjson.loads(decompress(frame)))
        elif topic == events.SESSION_SUPERSEDED:
            self.clear()
        else:
            raise StoreError(f"the log holds an event of the unknown topic {topic!r}", "upgrade tracestore")

    def set_usages(self, changes: dict[str, list[Any] | None]) -> None:
        for key, usage in changes.items():
            if usage is None:
                del self.usages[key]
            else:
                self.usages[key] = usage

    def arrange(self, places: dict[str, Place]) -> None:
        """Moves these steps to the end, in this order."""
        for key, place in places.items():
            told = self.steps[key] = self.steps.pop(key)
            told.place = place


def tellings_of(log: Log, source: str) -> list[SessionStream]:
    shelf = Shelf()
    return [SessionStream(stream, shelf).catch_up(log) for stream in log.streams_under(source + "/")]


def read_action(log: Log, stream: str, version: int) -> Action:
    try:
        return unpack_action(log.get(stream, version).parts()[1])
    except (ValueError, TypeError, zstandard.ZstdError):
        raise damaged(stream, version) from None
