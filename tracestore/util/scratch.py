"""Temporary folders that go even when a signal ends the command, since they hold the text of logs."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_owners: dict[str, int] = {}  # A forked worker must leave its parent's folders alone.


@contextmanager
def scratch_folder(within: str | None = None) -> Iterator[str]:
    temporary = tempfile.TemporaryDirectory(prefix="tracestore-", dir=within)
    _owners[temporary.name] = os.getpid()
    try:
        yield temporary.name
    finally:
        temporary.cleanup()
        del _owners[temporary.name]


def remove_scratch_folders() -> None:
    """For a process that is about to end without unwinding. Any thread or signal handler may call it."""
    for folder, owner in list(_owners.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)
