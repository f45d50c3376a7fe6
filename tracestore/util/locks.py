"""A write lock between processes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tracestore.errors import TracestoreError

try:
    import fcntl
except ImportError:
    raise TracestoreError("tracestore does not run on Windows itself", "install and run it inside WSL") from None


@contextmanager
def exclusive(path: str) -> Iterator[None]:
    """Waits in the kernel, which is fairer than polling, and which frees the lock when its holder is killed.

    The file is open only while the lock is held, so a worker forked at any other time cannot inherit it.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        # Closing alone would not free it if another thread of the caller's program forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
