"""Spreads work over forked processes that never outlive their parent."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from tracestore.errors import TracestoreError

T = TypeVar("T")
R = TypeVar("R")
_task: Callable[[int], Any]  # In a worker. It is inherited through the fork, since a store cannot be pickled.
_between_tasks = threading.Lock()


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
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    def task(number: int) -> R:
        return work(groups[number])

    before_fork()
    stop, stopper = os.pipe()
    pool = ProcessPoolExecutor(min(jobs, len(groups)), get_context("fork"), _start_worker, (task, stop, stopper))
    try:
        # Ctrl-C reaches the whole process group, and is for the parent to answer. Workers inherit the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            waiting = deque(pool.submit(_do, number) for number in range(len(groups)))
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        while waiting:
            yield waiting.popleft().result()
        pool.shutdown()
    except BrokenProcessPool:
        raise TracestoreError(
            "a worker process was killed, perhaps for lack of memory; the store is whole", "run the command again"
        ) from None
    finally:
        os.close(stopper)
        pool.shutdown()
        os.close(stop)


def _start_worker(task: Callable[[int], Any], stop: int, stopper: int) -> None:
    """The worker ends when the parent closes `stopper`, or dies. Every commit is atomic, so any moment will do."""

    def end_with_parent() -> None:
        os.read(stop, 1)
        _between_tasks.acquire(timeout=1)  # The pool would wait for ever for the rest of a half-sent result.
        os._exit(1)

    global _task
    _task = task
    _between_tasks.acquire()
    os.close(stopper)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _do(number: int) -> Any:
    _between_tasks.release()
    try:
        return _task(number)
    finally:
        _between_tasks.acquire()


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
