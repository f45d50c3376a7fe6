"""Lets a thread's owner slow down or end long work from outside, at no cost to work that nobody paces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_BETWEEN_PAUSES = 16
_pause: ContextVar[Callable[[], None] | None] = ContextVar("pause", default=None)


@contextmanager
def pacing(pause: Callable[[], None]) -> Iterator[None]:
    """Within this, `pace` and `paced` loops call `pause`. It may wait, or raise to end the work."""
    token = _pause.set(pause)
    try:
        yield
    finally:
        _pause.reset(token)


def paced_by(pause: Callable[[], None], work: Callable[[], T]) -> Callable[[], T]:
    """`work`, to be run later under `pacing(pause)`."""
    return pacing(pause)(work)


def pace() -> None:
    """Call it only where the work may end and leave nothing half done."""
    if pause := _pause.get():
        pause()


def paced(items: Iterable[T]) -> Iterable[T]:
    pause = _pause.get()
    return items if pause is None else _with_pauses(items, pause)


def _with_pauses(items: Iterable[T], pause: Callable[[], None]) -> Iterator[T]:
    for number, item in enumerate(items):
        if number % _BETWEEN_PAUSES == 0:
            pause()
        yield item
