"""Spreads work over forked processes that never outlive their parent."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from tracestore.errors import TracestoreError

T = TypeVar("T")
R = TypeVar("R")
_inherited: list[Any] = []


def available_jobs() -> int:
    # Forking is safe only on Linux, and past four workers they mostly wait for the write lock.
    return min(4, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1


def in_groups(items: Iterable[T], weight: Callable[[T], int], limit: int) -> list[list[T]]:
    groups: list[list[T]] = []
    room = 0
    for item in items:
        if room <= 0:
            groups.append([])
            room = limit
        groups[-1].append(item)
        room -= weight(item)
    return groups


def spread(
    work: Callable[[T], R], groups: Sequence[T], jobs: int, before_fork: Callable[[], None], is_heavy: bool = False
) -> Iterator[R]:
    """Results in order. `before_fork` must close every SQLite connection, since none may cross a fork.

    Heavy work gets a process even where it cannot be shared, since only an exit gives all its memory back.
    """
    if jobs < 2 or (len(groups) < 3 and not is_heavy):
        yield from map(work, groups)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    before_fork()
    _inherited[:] = work, groups
    with ProcessPoolExecutor(min(jobs, len(groups)), multiprocessing.get_context("fork"), _become_worker) as pool:
        try:
            yield from pool.map(_work_on, range(len(groups)))
        except BrokenProcessPool:
            raise TracestoreError(
                "a worker process was killed, perhaps for lack of memory; the store is whole", "run the command again"
            ) from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise
        finally:
            _inherited.clear()


@contextmanager
def meanwhile(work: Callable[[], object], jobs: int, before_fork: Callable[[], None]) -> Iterator[None]:
    """Gives `work` a head start in another process. It may fail unseen there, so the caller must still do it."""
    if jobs < 2:
        yield
        return
    before_fork()
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    try:
        yield
    finally:
        os.waitpid(child, 0)


def _work_on(index: int) -> Any:
    work, groups = _inherited
    return work(groups[index])


def _become_worker() -> None:
    import multiprocessing

    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
