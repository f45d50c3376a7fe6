"""The bytes of a source, and its lines in UTF-8 whatever they were saved as."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from tracestore.errors import UnreadableLog

MAX_RECORD_BYTES = 128 << 20
HEAD_BYTES = 64 << 10
_JAPANESE = re.compile("[ぁ-ヿ]|[一-鿿]{2}")


class Content:
    """Bytes that can be read any number of times, a block at a time."""

    def __init__(self, data: bytes | Callable[[], Iterable[bytes]], first_line: int = 1) -> None:
        self._data = data
        self.first_line = first_line

    def blocks(self) -> Iterator[bytes]:
        return iter((self._data,) if isinstance(self._data, bytes) else self._data())

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB, untouched."""
        head = b""
        for block in self.blocks():
            head += block[: HEAD_BYTES - len(head)]
            if len(head) == HEAD_BYTES:
                break
        return head

    def whole(self) -> bytes:
        """All the bytes, for a format that is one record."""
        blocks, size = [], 0
        for block in self.blocks():
            size += len(block)
            if size > MAX_RECORD_BYTES:
                raise too_large(self.first_line)
            blocks.append(block)
        return b"".join(blocks)

    @property
    def wide_encoding(self) -> str | None:
        """Which UTF-16 or UTF-32 this is, if any."""
        head = self.head
        if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return "utf-32"
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if len(head) >= 4 and head[1] == head[3] == 0 and head[0] and head[2]:
            return "utf-16-le"
        if len(head) >= 4 and head[0] == head[2] == 0 and head[1] and head[3]:
            return "utf-16-be"
        return None

    def lines(self) -> Iterator[bytes]:
        """Each line without its newline. The last one is what follows the last newline, so often empty."""
        encoding = self.wide_encoding
        blocks = _to_utf8(self.blocks(), encoding) if encoding else self.blocks()
        only_carriage_returns = b"\n" not in self.head and b"\r" in self.head.rstrip(b"\r\0")
        unfinished: list[bytes] = []
        size, number = 0, self.first_line
        for index, block in enumerate(blocks):
            if index == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
            *lines, rest = block.split(b"\r" if only_carriage_returns else b"\n")
            if lines:
                lines[0] = b"".join([*unfinished, lines[0]])
                unfinished, size = [], 0
                number += len(lines)
                yield from lines
            unfinished.append(rest)
            size += len(rest)
            if size > MAX_RECORD_BYTES:
                raise too_large(number)
        yield b"".join(unfinished)


def _to_utf8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return (decoder.decode(block).encode() for block in blocks)


def decode_line(line: bytes) -> tuple[str, str | None]:
    """A line's text, and a warning when its encoding had to be guessed."""
    try:
        return line.decode(), None
    except UnicodeDecodeError:
        damaged = line.decode(errors="replace")
    broken = damaged.count("\ufffd")
    if sum(character > "\u07ff" for character in damaged) - broken > broken:
        return damaged, "bytes that are not UTF-8 were read as U+FFFD"
    for encoding in ("euc_jp", "cp932"):
        try:
            text = line.decode(encoding)
        except UnicodeDecodeError:
            continue
        if _JAPANESE.search(text):
            return text, None
    return line.decode("cp1252", errors="replace"), "neither UTF-8 nor Shift_JIS, so it was read as Windows-1252"


def too_large(line: int) -> UnreadableLog:
    return UnreadableLog(
        f"the record at line {line} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB",
        "write it as JSON Lines, one record a line",
    )
