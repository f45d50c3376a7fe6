"""Where a fork's or subagent's copy of its parent ends. The copy has new timestamps and no mark of its own."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any

from tracestore.sdk import timestamp

_UUID7 = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f]{3}-")
_COPYING_TAKES = timedelta(seconds=1)


class Lineage:
    def __init__(self, meta: dict[str, Any], time: object) -> None:
        self.inherited = False
        self._thread = meta["id"]
        self._first_own_ordinal = meta.get("subagent_history_start_ordinal")
        self._is_fork = bool(meta.get("forked_from_id")) and not meta.get("history_base")
        self._settled = False
        self._opened = timestamp(time)

    def see_ordinal(self, ordinal: int | None) -> None:
        if self._first_own_ordinal is not None and ordinal is not None:
            self.inherited, self._settled = ordinal < self._first_own_ordinal, True

    def see_header(self, meta: dict[str, Any]) -> None:
        if not self._settled and meta.get("id") != self._thread:
            self.inherited = self._is_fork = True

    def see_turn(self, turn_id: object, time: object) -> None:
        """A turn is the thread's own if it began after the thread did, which UUIDv7 ids tell."""
        if self._settled:
            return
        turn, thread = _UUID7.match(str(turn_id)), _UUID7.match(self._thread)
        if turn and thread:
            self.inherited = self._is_fork and turn[1] < thread[1]
        elif self.inherited and self._opened and (now := timestamp(time)):
            # With no such ids, all that is left is that the copy was written in one burst.
            self.inherited = datetime.fromisoformat(now) - datetime.fromisoformat(self._opened) < _COPYING_TAKES
        self._settled = not self.inherited
