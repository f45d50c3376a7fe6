"""zstd for event payloads. Its contexts are costly to make and unsafe to share, so each thread keeps its own."""

from __future__ import annotations

import threading

import zstandard

# Level 1 with a longer memory, for repeats that lie far apart. Level 3 takes half as long again, to save 5%.
_LONG_RANGE = zstandard.ZstdCompressionParameters(
    strategy=zstandard.STRATEGY_FAST, window_log=20, hash_log=15, min_match=6, write_content_size=True
)


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.short = zstandard.ZstdCompressor(level=1).compress
        self.long = zstandard.ZstdCompressor(compression_params=_LONG_RANGE).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_contexts = _Contexts()


def compress(data: bytes | memoryview) -> bytes:
    return _contexts.long(data) if len(data) > 16_000 else _contexts.short(data)


def decompress(frame: bytes | memoryview) -> bytes:
    return _contexts.decompress(frame)
