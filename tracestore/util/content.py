"""The bytes of a source, and its lines in UTF-8 whatever they were saved as."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from typing import cast

from tracestore.errors import TracestoreError, UnreadableLog

MAX_RECORD_BYTES = 128 << 20
HEAD_BYTES = 64 << 10
START_BYTES = 1 << 20
UTF8 = "utf-8"
# Shift_JIS is looked for by its 2004 table, since cp932 has a character even for a stray byte such as 0xFF.
_DETECTED = ["ascii", "utf_8", "shift_jis_2004", "euc_jp", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_ASCII = bytes(range(128, 256))
# Python's codecs by these names lack characters that files of that name do hold, such as ①.
_WIDER = {"shift_jis": "cp932", "ascii": UTF8, "utf-8-sig": UTF8}
_TITLES = {"cp932": "Shift_JIS"}


class Content:
    """Bytes that can be read any number of times, a block at a time. Without `encoding`, it is detected."""

    def __init__(
        self, data: bytes | Callable[[], Iterable[bytes]], first_line: int = 1, encoding: str | None = None
    ) -> None:
        self._data, self._encoding = data, encoding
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
            self._start = b"\n".join(Content(self._first(START_BYTES), encoding=self.encoding).lines())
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
    def encoding(self) -> str:
        """Python's name for it."""
        # The head may end inside a character, which would rule its own encoding out, so that end is blanked.
        self._encoding = self._encoding or _encoding_of(self.head.rstrip(_NOT_ASCII).ljust(len(self.head)))
        return self._encoding

    @property
    def wide_encoding(self) -> str | None:
        """Which UTF-16 or UTF-32 this is, if any."""
        return self.encoding if self.encoding.startswith(("utf-16", "utf-32")) else None

    def lines(self) -> Iterator[bytes]:
        """Each line in UTF-8 without its newline. The last one is what follows the last newline, so often empty."""
        blocks = self.blocks() if self.encoding == UTF8 else _to_utf8(self.blocks(), self.encoding)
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

    def _first(self, size: int) -> bytes:
        first = b""
        for block in self.blocks():
            first += block[: size - len(first)]
            if len(first) == size:
                break
        return first


def read_as(content: Content, encoding: str | None) -> Content:
    """The same bytes in an encoding that was named, if one was."""
    return Content(content.blocks, content.first_line, encoding) if encoding else content


def codec_name(name: str) -> str:
    """Raises LookupError unless Python has a text encoding of this name."""
    "\n".encode(name)
    name = codecs.lookup(name).name
    return _WIDER.get(name, name)


def title_of(encoding: str) -> str:
    return _TITLES.get(encoding) or encoding.upper().replace("_", "-")


def _encoding_of(data: bytes) -> str:
    """UTF-8 unless the library names another. Each line that then fails to decode is reported."""
    from charset_normalizer import from_bytes

    # All of it must decode, but only its opening is judged: to the library, a progress bar is mojibake.
    best = from_bytes(data, steps=1, chunk_size=64, cp_isolation=_DETECTED, preemptive_behaviour=False).best()
    return codec_name(best.encoding.removesuffix("_2004")) if best else UTF8


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if isinstance(error, UnicodeEncodeError):
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end  # It came from such an escape.
    # This becomes a byte that is not UTF-8, for `decode_line` to report.
    return "\udcff", cast("UnicodeDecodeError", error).end


codecs.register_error("tracestore", _stand_in)


def from_utf8(lines: Iterable[bytes], encoding: str | None) -> Iterable[bytes]:
    """Puts text that was rewritten back in the encoding that was named for its source, if one was."""
    if encoding is None:
        return lines
    return codecs.iterencode((some.decode(errors="replace") for some in lines), encoding, "tracestore")


def _to_utf8(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("tracestore")
    try:
        yield from (decoder.decode(block).encode(errors="surrogateescape") for block in blocks)
    except UnicodeError as error:
        raise UnreadableLog(f"it cannot be read as {encoding} ({error})", "name another --encoding") from None


def decode_line(line: bytes) -> tuple[str, str | None]:
    """The text of one of `Content.lines`, and a warning where some of it could not be decoded."""
    try:
        return line.decode(), None
    except UnicodeDecodeError:
        advice = "if the file is not damaged, name its encoding with --encoding"
        return line.decode(errors="replace"), f"bytes that do not decode were read as U+FFFD; {advice}"


def text_of_file(data: bytes, path: object) -> str:
    """A small file that a person saved, with `\\n` ending its lines."""
    lines = b"\n".join(line.removesuffix(b"\r") for line in Content(data, encoding=_encoding_of(data)).lines())
    try:
        return lines.decode()
    except UnicodeDecodeError as error:
        line = lines.count(b"\n", 0, error.start) + 1
        problem = f"{path}:{line}: this is not text in UTF-8, UTF-16, Shift_JIS or EUC-JP"
        raise TracestoreError(problem, "save the file as UTF-8") from None


def too_large(line: int) -> UnreadableLog:
    return UnreadableLog(
        f"the record at line {line} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB",
        "write it as JSON Lines, one record a line",
    )
