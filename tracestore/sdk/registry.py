"""The installed adapters, by the names of their formats."""

from __future__ import annotations

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from tracestore.errors import TracestoreError, nearest_name
from tracestore.sdk.adapter import Adapter


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="tracestore.adapters")}


def format_names() -> list[str]:
    return sorted(installed())


@cache
def adapter_class(name: str) -> type[Adapter]:
    entry = installed().get(name)
    if entry is None:
        raise TracestoreError(f"there is no input format `{name}`", nearest_name(name, installed()))
    try:
        loaded: type[Adapter] = entry.load()
    except Exception as error:
        raise TracestoreError(
            f"the adapter `{name}` ({entry.value}) cannot be loaded: {error!r}", "mend or uninstall its package"
        ) from error
    return loaded
