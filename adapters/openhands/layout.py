"""Which files are OpenHands', and which conversation each belongs to."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects.labels import file_stem, path_parts

Event = dict[str, Any]

_EVENT_FILE = re.compile(r"event[-_](\d+)[-_].+|(\d+)")


def is_event(value: Any) -> bool:
    if type(value) is not dict or value.get("source") not in ("agent", "user", "environment", "hook"):
        return False
    if "kind" in value:
        named = str(value["kind"]).endswith(("Event", "Observation")) or str(value["kind"]).startswith("Condensation")
        return named and type(value.get("id")) is str and "timestamp" in value
    acts = "action" in value and "args" in value
    return type(value.get("id")) is int and (acts or ("observation" in value and "extras" in value))


def is_state(value: Any) -> bool:
    """Whether this is a `base_state.json`."""
    return (
        type(value) is dict
        and type(value.get("agent")) is dict
        and "id" in value
        and "workspace" in value
        and ("execution_status" in value or "agent_status" in value)
    )


def events_in(value: Any) -> list[Any]:
    """The events of a whole run that came as one value, as in evaluation output."""
    lists = [value.get(name) for name in ("history", "trajectory", "events")] if type(value) is dict else [value]
    for held in lists:
        if type(held) is list:
            # The oldest output pairs each action with its observation.
            events = [event for entry in held for event in (entry if type(entry) is list else [entry])]
            if any(map(is_event, events[:3])):
                return events
    return []


def event_number(path: str) -> int | None:
    """The place of an event that has a file to itself."""
    named = _EVENT_FILE.fullmatch(file_stem(path))
    if named is None or (named[2] and path_parts(path)[-2:-1] != ["events"]):
        return None
    return int(named[1] or named[2])


def folder_of(path: str) -> str | None:
    """The conversation's folder, or None for a file that holds whole conversations."""
    *folders, _ = path_parts(path)
    if file_stem(path) == "base_state":
        return "/".join(folders)
    if event_number(path) is None:
        return None
    return "/".join(folders[:-1] if folders[-1:] == ["events"] else folders)


def parent_folder(folder: str) -> str | None:
    parts = folder.split("/")
    return "/".join(parts[:-2]) if parts[-2:-1] == ["subagents"] else None


def top_folder(folder: str) -> str:
    parent = parent_folder(folder)
    return folder if parent is None else top_folder(parent)
