"""Writes files whole or not at all, and never over the user's own unless told to."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tracestore.errors import TracestoreError


def refuse_to_replace(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if os.path.isdir(path):
            raise TracestoreError(f"{path} is a folder; nothing was written", "give --out another name")
        if not force and os.path.lexists(path):
            raise TracestoreError(f"{path} exists; nothing was written", "give --out another name, or add --force")


@contextmanager
def new_file(path: Path, force: bool) -> Iterator[Path]:
    """An empty file beside `path` to fill, which then takes its name. Like the store, it is private to its user."""
    from tempfile import mkstemp

    refuse_to_replace([path], force)
    if path.exists() and not path.is_file():
        raise TracestoreError(f"{path} is not an ordinary file", "give --out another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = mkstemp(prefix=".tracestore-", dir=path.parent)
    except OSError as error:
        reason = "a file is in the way of its folder" if isinstance(error, FileExistsError) else error.strerror
        raise TracestoreError(f"{path} cannot be written: {reason}", "give --out another place") from None
    os.close(descriptor)
    try:
        yield Path(name)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
