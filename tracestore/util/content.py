"""The bytes of a source, and its lines in UTF-8 whatever they were saved as."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from tracestore.errors import UnreadableLog

MAX_RECORD_BYTES = 128 << 20
HEAD_BYTES = 64 << 10
START_BYTES = 1 << 20
_KANA = re.compile("[ぁ-ヿ]")
# Western text read as Shift_JIS gives lone kanji and half-width kana in the middle of words; Japanese does not.
_JAPANESE = re.compile("[　-ヿ！-～×○△]|[一-鿿]{2}|[ｦ-ﾟ]{2}|(?<![a-z])(?<![A-Z]{3})[一-鿿](?![a-z])")
_HALF_WIDTH_ONLY = re.compile("[\0-\x7fｦ-ﾟ]*")
_WIDE_CHARACTER = re.compile("[^\0-\u07ff\ufffd]")


class Content:
    """Bytes that can be read any number of times, a block at a time."""

    def __init__(self, data: bytes | Callable[[], Iterable[bytes]], first_line: int = 1) -> None:
        self._data = data
        self.first_line = first_line
        self._head = data[:HEAD_BYTES] if isinstance(data, bytes) else None
        self._start: bytes | None = None

    def blocks(self) -> Iterator[bytes]:
        return iter((self._data,) if isinstance(self._data, bytes) else self._data())

    @property
    def head(self) -> bytes:
        """The first 64 KiB, untouched."""
        if self._head is None:
            self._head = self._first(HEAD_BYTES)
        return self._head

    def start(self) -> bytes:
        """About the first MiB as `lines` gives it, for recognising a format. The last line may be cut."""
        if self._start is None:
            self._start = b"\n".join(Content(self._first(START_BYTES)).lines())
        return self._start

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
        legacy = self._japanese
        return (_transcode(line, legacy) for line in self._split()) if legacy else self._split()

    @cached_property
    def _japanese(self) -> str | None:
        return None if self.wide_encoding or self.head.isascii() else _legacy_encoding(self.head)

    def _first(self, size: int) -> bytes:
        first = b""
        for block in self.blocks():
            first += block[: size - len(first)]
            if len(first) == size:
                break
        return first

    def _split(self) -> Iterator[bytes]:
        encoding = self.wide_encoding
        blocks = _to_utf8(self.blocks(), encoding) if encoding else self.blocks()
        only_carriage_returns = b"\n" not in self.head and b"\r" in self.head.rstrip(b"\r\0")
        newline = b"\r" if only_carriage_returns else b"\n"
        unfinished: list[bytes] = []
        size, number = 0, self.first_line
        for index, block in enumerate(blocks):
            if index == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
            # `find` is several times faster than `split` on long lines, and splits no further than is read.
            start = 0
            while (end := block.find(newline, start)) >= 0:
                if unfinished:
                    yield b"".join([*unfinished, block[start:end]])
                    unfinished, size = [], 0
                else:
                    yield block[start:end]
                start, number = end + 1, number + 1
            unfinished.append(block[start:])
            size += len(block) - start
            if size > MAX_RECORD_BYTES:
                raise too_large(number)
        yield b"".join(unfinished)


def _to_utf8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return (decoder.decode(block).encode() for block in blocks)


def _legacy_encoding(head: bytes) -> str | None:
    """The Japanese encoding of a whole file. It settles lines that are too short to tell by themselves."""
    whole_lines = head if len(head) < HEAD_BYTES else head.rpartition(b"\n")[0]
    try:
        whole_lines.decode()
    except UnicodeDecodeError as error:
        cut_in_a_character = error.reason == "unexpected end of data"
        if not cut_in_a_character and not _is_mostly_utf8(whole_lines):
            return _japanese_encoding(whole_lines)
    return None


def _transcode(line: bytes, encoding: str) -> bytes:
    # Another program may have appended UTF-8 to the file.
    if line.isascii() or _is_mostly_utf8(line):
        return line
    try:
        return line.decode(encoding).encode()
    except UnicodeDecodeError:
        return line


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether more of it reads as UTF-8 than fails to."""
    text = data[:START_BYTES].decode(errors="replace")
    return len(_WIDE_CHARACTER.findall(text)) > text.count("\ufffd")


def _japanese_encoding(data: bytes) -> str | None:
    shift_jis, euc = _attempt(data, "cp932"), _attempt(data, "euc_jp")
    # Two half-width kana in Shift_JIS are one kanji in EUC-JP, which is far rarer.
    if _JAPANESE.search(euc) and (_KANA.search(euc) or not shift_jis or not _HALF_WIDTH_ONLY.fullmatch(shift_jis)):
        return "euc_jp"
    return "cp932" if _JAPANESE.search(shift_jis) else None


def _attempt(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return ""


def decode_line(line: bytes) -> tuple[str, str | None]:
    """A line's text, and a warning when its encoding had to be guessed."""
    try:
        return line.decode(), None
    except UnicodeDecodeError:
        pass
    if _is_mostly_utf8(line):
        return line.decode(errors="replace"), "bytes that are not UTF-8 were read as U+FFFD"
    if encoding := _japanese_encoding(line):
        return line.decode(encoding), None
    return line.decode("cp1252", errors="replace"), "neither UTF-8 nor Shift_JIS, so it was read as Windows-1252"


def too_large(line: int) -> UnreadableLog:
    return UnreadableLog(
        f"the record at line {line} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB",
        "write it as JSON Lines, one record a line",
    )
