"""Spreads work over forked processes that never outlive their parent."""

from __future__ import annotations

import os
import pickle
import select
import signal
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Generic, TypeVar

from tracestore.errors import TracestoreError

T = TypeVar("T")
R = TypeVar("R")
_NUMBER = struct.Struct("q")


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
    before_fork()
    with closing(_Pool(work, groups, min(jobs, len(groups)))) as pool:
        yield from map(pool.result, range(len(groups)))


class _Pool(Generic[T, R]):
    """On bare forks and pipes, since importing and starting `concurrent.futures` took a sixth of a search."""

    def __init__(self, work: Callable[[T], R], groups: Sequence[T], size: int) -> None:
        self._results: dict[int, tuple[R, Exception | None]] = {}
        self._children: list[int] = []
        self._outputs: list[int] = []
        self._ticket = os.pipe()  # Holds the number of the next group to do.
        self._lifeline = os.pipe()  # Only the parent can write to it, so it ends when the parent does.
        os.write(self._ticket[1], _NUMBER.pack(0))
        # Ctrl-C reaches the whole process group, and is for the parent to answer.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            for _ in range(size):
                self._fork(work, groups)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    def result(self, number: int) -> R:
        while number not in self._results:
            for output in select.select(self._outputs, [], [])[0]:
                if size := _NUMBER.unpack(_read(output, _NUMBER.size))[0]:
                    self._results.update(pickle.loads(_read(output, size)))
                else:
                    self._outputs.remove(output)
                    os.close(output)
        result, error = self._results.pop(number)
        if error:
            raise error
        return result

    def close(self) -> None:
        """Every commit is atomic, so a worker may be killed at any moment."""
        for child in self._children:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        for descriptor in (*self._outputs, *self._ticket, *self._lifeline):
            os.close(descriptor)

    def _fork(self, work: Callable[[T], R], groups: Sequence[T]) -> None:
        output, sink = os.pipe()
        if child := os.fork():
            os.close(sink)
            self._children.append(child)
            self._outputs.append(output)
            return
        try:
            os.close(self._lifeline[1])
            threading.Thread(target=self._end_with_parent, daemon=True).start()
            with open(sink, "wb") as results:
                while (number := self._take_ticket()) < len(groups):
                    answer = _answer(number, work, groups[number])
                    results.write(_NUMBER.pack(len(answer)) + answer)
                    results.flush()
                results.write(_NUMBER.pack(0))
        finally:
            os._exit(0)

    def _take_ticket(self) -> int:
        number: int = _NUMBER.unpack(os.read(self._ticket[0], _NUMBER.size))[0]
        os.write(self._ticket[1], _NUMBER.pack(number + 1))
        return number

    def _end_with_parent(self) -> None:
        os.read(self._lifeline[0], 1)
        os._exit(1)


def _answer(number: int, work: Callable[[T], R], group: T) -> bytes:
    try:
        return pickle.dumps({number: (work(group), None)})
    except Exception as error:
        from traceback import format_exc

        plain = error if isinstance(error, (TracestoreError, OSError)) else RuntimeError(repr(error))
        plain.add_note(format_exc())
        return pickle.dumps({number: (None, plain)})


def _read(descriptor: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (more := os.read(descriptor, size - len(data))):
            raise TracestoreError(
                "a worker process was killed, perhaps for lack of memory; the store is whole", "run the command again"
            )
        data += more
    return bytes(data)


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
