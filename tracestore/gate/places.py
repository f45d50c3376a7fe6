"""From a source's path to a file that an editor or a CI service can open."""

from __future__ import annotations

import os
import re

_INNER = re.compile(r"!/|#")
_SURELY_INNER = re.compile(r"!/|(?:(?<=\.db)|(?<=\.sqlite)|(?<=\.sqlite3))#")


def real_file(path: str) -> str:
    """FILE, for a database's `FILE#session` and an archive's `FILE!/member`. A file's own name may hold `#` too."""
    if not _INNER.search(path) or os.path.exists(path):
        return path
    for mark in _INNER.finditer(path):
        if os.path.isfile(path[: mark.start()]):
            return path[: mark.start()]
    # The file is gone, so only its name can tell.
    return _SURELY_INNER.split(path)[0]


def is_piped(path: str) -> bool:
    return path.startswith("stdin-")
