"""The progress bar of an ingest."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WIDTH = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Drawn only on a terminal, and by the caller's own thread, since workers are forked meanwhile."""
    if not sys.stderr.isatty():
        yield None
        return

    def draw(done: int, total: int) -> None:
        filled = _WIDTH * done // total if total else _WIDTH
        doing = "checking" if done == total else "reading "
        sys.stderr.write(
            f"\r{doing} {'━' * filled}{'─' * (_WIDTH - filled)} {done / 1e6:,.1f} of {total / 1e6:,.1f} MB"
        )
        sys.stderr.flush()

    try:
        yield draw
    finally:
        sys.stderr.write("\r\x1b[K")
