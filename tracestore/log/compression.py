"""zstd for event payloads. Its contexts are costly to make and unsafe to share, so each thread keeps its own."""

from __future__ import annotations

import threading

import zstandard


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.quick = zstandard.ZstdCompressor(level=1).compress
        self.thorough = zstandard.ZstdCompressor(level=3).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_contexts = _Contexts()


def compress(data: bytes | memoryview) -> bytes:
    # Level 3 pays where repeats lie far apart. On a single step it takes half as long again, to save 2%.
    return _contexts.thorough(data) if len(data) > 16_000 else _contexts.quick(data)


def decompress(frame: bytes | memoryview) -> bytes:
    return _contexts.decompress(frame)
