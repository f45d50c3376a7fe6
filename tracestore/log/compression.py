"""zstd for event payloads. Its contexts are costly to make and unsafe to share, so each thread keeps its own."""

from __future__ import annotations

import threading

import zstandard


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=3).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_contexts = _Contexts()


def compress(data: bytes | memoryview) -> bytes:
    return _contexts.compress(data)


def decompress(frame: bytes | memoryview) -> bytes:
    return _contexts.decompress(frame)
