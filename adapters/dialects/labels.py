"""What a log without names of its own is called and tagged."""

from __future__ import annotations

import re
from typing import Any

_MAX_TAG_LENGTH = 300
_CREDENTIAL = re.compile(r"(api.?key|secret|password|authorization|(access|auth|bearer).?token|^token)$", re.IGNORECASE)
_EXTENSIONS = re.compile(r"(\.(traj|json|jsonl|ndjson|txt|log|gz|zst))+$", re.IGNORECASE)


def scalar_tags(fields: Any) -> dict[str, Any]:
    """The numbers, booleans and short texts of an object. A dumped request can hold its key, which is left out."""
    if type(fields) is not dict:
        return {}
    return {
        name: value
        for name, value in fields.items()
        if (type(value) in (int, float, bool) or (type(value) is str and 0 < len(value) <= _MAX_TAG_LENGTH))
        and not _CREDENTIAL.search(name)
    }


def path_parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")


def file_stem(path: str) -> str:
    name = path_parts(path)[-1]
    return "stdin" if name == "-" else _EXTENSIONS.sub("", name) or name
