"""Finds the calls in data that no reader understood, by their shape: an object with a tool's name and arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.classify.names import role_by_name
from tracestore.sdk.values import parse_json

_NAME_KEY = re.compile(r"(tool|function|action)?_?name|tool|function|fn|action", re.IGNORECASE)
_ARGUMENTS_KEY = re.compile(r"(tool|function|action)?_?(args|arguments|input|params|parameters)", re.IGNORECASE)
_TOOL = re.compile(r"[\w.:/-]{1,100}")
_JUDGED = ("search", "fetch", "think", "verify", "review")


def tools_called_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if type(value) is list:
            waiting += value
        elif type(value) is str and value.startswith(("{", "[")):
            waiting.append(parse_json(value))
        elif type(value) is dict:
            if tool := _tool_called(value):
                yield tool
            else:
                waiting += value.values()


def _tool_called(fields: dict[str, Any]) -> str | None:
    objects = [value for value in fields.values() if type(value) is dict]
    # A tool's definition has a name and parameters too.
    if "description" in fields or any("properties" in value for value in objects):
        return None
    words = {key: value for key, value in fields.items() if type(value) is str and _TOOL.fullmatch(value)}
    if any(map(_ARGUMENTS_KEY.fullmatch, fields)) and (key := next(filter(_NAME_KEY.fullmatch, words), None)):
        return words[key]
    # Under keys of any name, a tool that the rules judge is known by its own.
    return next((word for word in words.values() if role_by_name(word) in _JUDGED), None) if objects else None
