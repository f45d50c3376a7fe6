"""Finds the numbers of a text by their first significant digit, without reading them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

_LONGEST_LEAD = 32


@cache
def _runs_from(digit: str) -> re.Pattern[str]:
    """One character is found many times faster than any of ten. Most that lie inside a number are passed over."""
    return re.compile(
        rf"{digit}(?<![1-9]{digit})(?<![^.0-9][1-9][0.]{digit})(?<![^.0-9][1-9][0-9][0.]{digit})(?=([0-9]*(?:[,.万億兆千][0-9]+)*))"
    )


def digit_runs(text: str, first: str) -> Iterator[tuple[int, str | None]]:
    """Where each starts, and its significant digits. They are None for one that must be read, such as 1億500万."""
    for run in _runs_from(first).finditer(text) if first.isdecimal() else ():
        at, digits = run.start(), first + run[1]
        if at and text[at - 1] in "0,.":
            before = text[max(0, at - _LONGEST_LEAD) : at]
            lead = before[len(before.rstrip("0123456789,.")) :].lstrip(",.")
            if not lead.strip("0,."):
                at -= len(lead)
            elif lead.count(".") < 2:  # The day of 2026.5.1 counts by itself.
                continue
        is_plain = digits.isdecimal() or (digits := digits.replace(",", "").replace(".", "")).isdecimal()
        yield at, digits.strip("0") if is_plain else None
