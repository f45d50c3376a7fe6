"""Keeps the packed steps of a very long log in a temporary file, so that memory does not grow with their size."""

from __future__ import annotations

import os
import weakref
from contextlib import suppress

IN_MEMORY = 8 << 20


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


# `bytes(frame)` gives either one's content.
Frame = bytes | Shelved


class Shelf:
    def __init__(self) -> None:
        self._room = IN_MEMORY
        self._file: _File | None = None

    def keep(self, frame: bytes) -> Frame:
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
