"""Hands keys over one at a time.

Textual sends each key to the widget that has the focus when it arrives. In a burst, such as `:5` and Enter over a slow
connection, the later keys would miss the dialog that the first one opens.
"""

from __future__ import annotations

import asyncio
import time
from collections import deque
from typing import Any

from textual import events
from textual.app import App

_PATIENCE_SECONDS = 2
_UNPAINTED_SECONDS = 0.05
# A message is in no queue for a turn or two of the event loop, on its way from one widget to the next.
_CALM_TURNS = 8


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._held: deque[events.Event] = deque()
        self._released: events.Event | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None

    def holds(self, event: events.Event) -> bool:
        """Whether the event must wait. It is posted to the app again when its turn comes."""
        if not isinstance(event, (events.Key, events.Paste)) or event.is_forwarded or event is self._released:
            return False
        must_wait = self._task is not None or not self._is_ready()
        if must_wait:
            self._held.append(event)
        self._task = self._task or asyncio.create_task(self._release())
        return must_wait

    async def _release(self) -> None:
        # Else a key that opens or closes a screen has it painted several times, as each widget gets the news.
        with self._app.batch_update():
            await self._settled(_UNPAINTED_SECONDS)
        for screen in self._app.screen_stack[-1:]:
            screen.check_idle()  # The end of a batch does not wake it.
        await self._settled()
        while self._held:
            self._released = self._held.popleft()
            self._app.post_message(self._released)
            await self._settled()
        self._task = None

    async def _settled(self, patience: float = _PATIENCE_SECONDS) -> None:
        calm, deadline = 0, time.monotonic() + patience
        while calm < _CALM_TURNS and time.monotonic() < deadline and self._app.is_running:
            is_ready = self._is_ready()
            await asyncio.sleep(0 if is_ready else 0.002)
            is_ready = is_ready and self._app.focused is not None
            nodes = [self._app, *self._app.screen.walk_children(with_self=True)] if is_ready else ()
            calm = calm + 1 if nodes and not any(node.message_queue_size for node in nodes) else 0

    def _is_ready(self) -> bool:
        screens = self._app.screen_stack
        return bool(screens) and screens[-1].focused is not None and not screens[-1].has_class("-answering")
