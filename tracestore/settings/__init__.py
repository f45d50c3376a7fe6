"""Finds and reads tracestore.toml. A section is checked when it is asked for, since pydantic is slow to import."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.util.files import read_file

SECTIONS = ("tools", "mappings", "rules", "custom-rules", "budgets", "check", "diff")
# The views depend on these alone, so a change to any other section rebuilds nothing.
_PROJECTED = ("tools", "rules", "custom-rules", "budgets")
# Every way to open [tool.tracestore]. Most projects name us only as a dependency, and parsing would slow each command.
_OUR_TABLE = rb"""(?s)tool["']?\s*(?:\.\s*["']?|[]=].*)tracestore"""


class Settings(NamedTuple):
    """The user's settings and the file that they came from."""

    values: dict[str, Any]
    path: str | None = None

    def table(self, section: str) -> dict[str, Any]:
        """The keys that the user wrote in a section, checked by its model in `schema`."""
        table = self.values.get(section, {})
        if not isinstance(table, dict):
            raise self.error(f"`{section}` must be a table", f"write it as [{section}]")
        if not table:
            return {}
        from tracestore.settings.schema import MODELS

        with self.within(f"[{section}]"):
            return MODELS[section].checked(table) if section in MODELS else table

    @contextmanager
    def within(self, where: str) -> Iterator[None]:
        """Adds the file and `where` to an error."""
        try:
            yield
        except TracestoreError as error:
            raise self.error(f"{where}: {error.message}", error.help) from None

    def error(self, message: str, help: str | None = None) -> TracestoreError:
        return TracestoreError(f"{self.path or 'settings'}: {message}", help)

    @property
    def projected(self) -> str:
        return repr([self.values.get(section) for section in _PROJECTED])


NO_SETTINGS = Settings({})


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """Reads `path`, else the nearest tracestore.toml, or pyproject.toml with [tool.tracestore], from here upwards."""
    if path is not None:
        return _read(os.fspath(path)) or Settings({}, os.fspath(path))
    folder = os.getcwd()
    while True:
        for name in ("tracestore.toml", "pyproject.toml"):
            candidate = os.path.join(folder, name)
            if os.path.isfile(candidate) and (settings := _read(candidate)):
                return settings
        if folder == os.path.dirname(folder):
            return NO_SETTINGS
        folder = os.path.dirname(folder)


def _read(path: str) -> Settings | None:
    data = read_file(path, "name a settings file that can be read")
    in_pyproject = os.path.basename(path) == "pyproject.toml"
    if in_pyproject and not re.search(_OUR_TABLE, data):
        return None
    values = _parse(path, data)
    if in_pyproject:
        if "tracestore" not in values.get("tool", {}):
            return None
        values = values["tool"]["tracestore"]
    settings = Settings(values, path)
    for section in values:
        if section not in SECTIONS:
            raise settings.error(f"there is no section `{section}`", nearest_name(section, SECTIONS))
    return settings


def _parse(path: str, data: bytes) -> dict[str, Any]:
    import tomllib

    from tracestore.util.content import text_of_file

    try:
        return tomllib.loads(text_of_file(data, path))
    except tomllib.TOMLDecodeError as error:
        raise TracestoreError(f"{path}: not valid TOML: {error}", "correct that line") from None
