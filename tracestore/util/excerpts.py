"""Short pieces of long texts."""

from __future__ import annotations

import re
from collections.abc import Iterator


def excerpt(text: str, at: int, length: int, around: int = 50) -> str:
    """One line of what surrounds `text[at : at + length]`."""
    start, end = max(0, at - around), at + length + around
    before, after = text[start:at].rpartition("\n"), text[at + length : end].partition("\n")
    line = " ".join((before[2] + text[at : at + length] + after[0]).split())
    return "…" * (start > 0 and not before[1]) + line + "…" * (end < len(text) and not after[1])


def excerpt_of(text: str, words: str) -> str:
    found = re.search(re.escape(words), text, re.IGNORECASE)
    return excerpt(text, found.start(), len(found[0])) if found else words


def pieces(text: str, size: int) -> Iterator[str]:
    """`text` in pieces of at most `size` characters, cut after a line, a sentence or a word where there is one."""
    start = 0
    while len(text) - start > size:
        cuts = (text.rfind(mark, start, start + size) + 1 for mark in ("\n", "。", ". ", " "))
        end = next(filter(None, cuts), start + size)
        yield text[start:end]
        start = end
    yield text[start:]
