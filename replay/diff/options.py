"""How closely two runs are compared."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from tracestore.errors import TracestoreError, nearest_name
from tracestore.settings import Settings

LEVELS = ("kinds", "actions", "full")
DEFAULT_LEVEL = "actions"
_INDEX = re.compile(r"\.\d+(?=\.|$)")


@dataclass(frozen=True)
class Options:
    level: str = DEFAULT_LEVEL
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise TracestoreError(f"there is no level `{self.level}`", nearest_name(str(self.level), LEVELS))

    def ignoring(self, more: Iterable[str]) -> Options:
        return Options(self.level, (*self.ignore, *more))

    def ignores(self, owners: tuple[str, ...], field: str) -> bool:
        """`owners` are the step's kind and tool, either of which a pattern may begin with."""
        return bool(self.ignore) and _ignored(self.ignore, owners, field)


def configured_ignores(settings: Settings) -> tuple[str, ...]:
    """The fields that `[diff]` lists."""
    return tuple(settings.table("diff").get("ignore", ()))


@lru_cache(maxsize=4096)
def _ignored(patterns: tuple[str, ...], owners: tuple[str, ...], field: str) -> bool:
    # A pattern names any stretch of whole parts, with or without the positions in lists.
    paths = [f".{owner}.{name}.".lower() for owner in owners for name in (field, _INDEX.sub("", field))]
    return any(fnmatchcase(path, f"*.{pattern.lower()}.*") for pattern in patterns for path in paths)
