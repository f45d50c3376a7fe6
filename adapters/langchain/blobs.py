"""LangGraph's serialised values, as plain data. The classes that they name are never imported."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

import msgpack

from tracestore.adapters.langchain.decoder import as_item

# msgpack's extension types. Those up to 5 hold a module, a class and then the value's own data.
_LAST_OBJECT, _SNAPSHOT = 5, 7
_DEEPEST = 20


class Blobs:
    """Every checkpoint repeats the messages before it. Each is decoded once, and is then the same object."""

    def __init__(self) -> None:
        self._objects: dict[bytes, Any] = {}

    def load(self, encoding: str, blob: bytes) -> Any:
        """Raises ValueError for damage, and for a pickled or encrypted value."""
        if encoding == "msgpack":
            return self._unpack(blob, 0)
        if encoding == "json":
            return json.loads(blob)
        if encoding in ("null", "bytes", "bytearray"):
            return None
        raise ValueError(encoding)

    def _unpack(self, blob: bytes, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        hook = partial(self._extension, depth + 1)
        return msgpack.unpackb(blob, ext_hook=hook, strict_map_key=False, unicode_errors="replace")

    def _extension(self, depth: int, code: int, body: bytes) -> Any:
        if code == _SNAPSHOT:
            return self._unpack(body, depth)
        if code > _LAST_OBJECT:
            return {"msgpack_extension": code}
        if body not in self._objects:
            data = self._unpack(body, depth)[2]
            self._objects[body] = data if (item := as_item(data)) is data or type(data) is list else Message(item)
        return self._objects[body]


class Message(dict[str, Any]):
    """One that has its role already."""
