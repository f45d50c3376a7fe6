"""Content that is packed with gzip or zstd."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator

import zstandard

from tracestore.errors import UnreadableLog
from tracestore.util.content import Content

BLOCK = 1 << 20
# Logs shrink 5 to 30 times. Past both of these limits, a file is taken for a decompression bomb.
MAX_EXPANSION, ALWAYS_ALLOWED = 200, 256 << 20
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > ALWAYS_ALLOWED and unpacked > packed * MAX_EXPANSION:
        raise UnreadableLog(
            f"it unpacks past the limit of {MAX_EXPANSION} times its size and {ALWAYS_ALLOWED >> 20} MiB",
            "if it really is a log, unpack it yourself and ingest the result",
        )


class Decompressed(Content):
    """All the frames of a gzip or zstd file. An unfinished last frame is normal while an agent writes."""

    def __init__(self, packed: Content) -> None:
        super().__init__(self._unpack)
        self._packed = packed
        self.damage: str | None = None

    def check_size(self) -> None:
        """Refuses a bomb at the speed of unpacking, which is far above that of decoding."""
        for _ in self.blocks():
            pass

    def _unpack(self) -> Iterator[bytes]:
        gzip = not self._packed.head.startswith(_ZSTD)
        # 47 takes either header, gzip's or zlib's.
        begin = (lambda: zlib.decompressobj(47)) if gzip else zstandard.ZstdDecompressor().decompressobj
        frame, open_frame, read, written = begin(), False, 0, 0
        # The decoders cannot cap their output, so small sips of input bound it instead.
        for sip in _slices(self._packed.blocks(), 16384 if gzip else 1024):
            read += len(sip)
            while sip and (open_frame or sip.strip(b"\0")):
                try:
                    data = frame.decompress(sip)
                except (zlib.error, zstandard.ZstdError) as error:
                    if not written:
                        raise UnreadableLog(f"cannot be decompressed ({error})", "check that it is whole") from None
                    self.damage = f"the compressed data is damaged near byte {read:,}; what follows was not read"
                    return
                written += len(data)
                check_expansion(read, written)
                yield from _slices([data], BLOCK)
                sip, open_frame = b"", not frame.eof
                if frame.eof:
                    sip, frame = frame.unused_data, begin()
        if open_frame:
            self.damage = "the last compressed block is unfinished; it will be read once it is complete"


def is_compressed(content: Content) -> bool:
    return content.head.startswith((_GZIP, _ZSTD))


def _slices(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for block in blocks:
        for offset in range(0, len(block), size):
            yield block[offset : offset + size]
