"""Where packed steps wait: in memory, or for a very long log in a temporary file, so that memory stays bounded."""

from __future__ import annotations

import os
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracestore.log.actions import Action

IN_MEMORY = 8 << 20
_ACTIONS_IN_MEMORY = 16 << 20


class _File:
    """Nameless, and closed when the last frame in it is let go."""

    def __init__(self) -> None:
        from tempfile import TemporaryFile

        file = TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.descriptor, self.size, self.owner = file.fileno(), 0, os.getpid()


class Shelved:
    __slots__ = ("_file", "_offset", "_size")

    def __init__(self, file: _File, offset: int, size: int) -> None:
        self._file, self._offset, self._size = file, offset, size

    def __bytes__(self) -> bytes:
        return os.pread(self._file.descriptor, self._size, self._offset)

    def __len__(self) -> int:
        return self._size


class Fresh:
    """A frame that still has its action, which spares the views from unpacking what ingest has just packed."""

    __slots__ = ("_frame", "action")

    def __init__(self, frame: bytes, action: Action) -> None:
        self._frame, self.action = frame, action

    def __bytes__(self) -> bytes:
        return self._frame

    def __len__(self) -> int:
        return len(self._frame)


# `bytes(frame)` gives the content of each.
Frame = bytes | Fresh | Shelved


class Shelf:
    def __init__(self, keeps_actions: bool = False) -> None:
        self._room_for_actions = _ACTIONS_IN_MEMORY if keeps_actions else 0
        self._room = IN_MEMORY
        self._file: _File | None = None

    @property
    def kept_all_actions(self) -> bool:
        return self._room_for_actions > 0

    def keep(self, frame: bytes, action: Action | None = None) -> Frame:
        if action is not None and self._room_for_actions > 0:
            self._room_for_actions -= 1000 + 2 * len(frame) + len(action.output or "")
            return Fresh(frame, action)
        self._room -= len(frame)
        if self._room < 0 and len(frame) > 100:
            with suppress(OSError):  # With no room on disk, memory will have to do.
                if self._file is None or self._file.owner != os.getpid():
                    self._file = _File()
                file, offset = self._file, self._file.size
                if os.pwrite(file.descriptor, frame, offset) == len(frame):
                    file.size += len(frame)
                    return Shelved(file, offset, len(frame))
        return frame
