"""Regular expressions that cost nothing until they are used, since rules are imported by every ingest."""

from __future__ import annotations

import re
from typing import Any, cast


def lazy(source: str, flags: int = re.IGNORECASE | re.MULTILINE) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _Lazy(source, flags))


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._given = source, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(*self._given), name)
        setattr(self, name, found)
        return found
