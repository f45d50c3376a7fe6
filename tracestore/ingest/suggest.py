"""The help for a file that no adapter knows: the keys in it, and a mapping to start from."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from tracestore.classify.spelling import as_bool, as_verdict, field_name
from tracestore.sdk import Sample, timestamp
from tracestore.sdk.tables import find_header, first_rows
from tracestore.util.text import one_line

Columns = dict[str, list[Any]]
_KEYS_SHOWN = 24


def suggest_mapping(sample: Sample) -> str | None:
    """None where the file holds no records that a mapping could read."""
    records = list(sample.objects())
    if not records and (header := find_header(sample.content)) is not None:
        rows = first_rows(sample.content, header)
        # Prose has commas too.
        if all(len(name) < 40 for name in header.names) and sum(len(row) > 1 for row in rows) * 2 > len(rows):
            records = list(rows)
    columns = _columns(records)
    if not columns:
        return None
    seen = ", ".join(one_line(path, 40) for path in list(columns)[:_KEYS_SHOWN])
    seen = f"the keys in it: {seen}{', …' if len(columns) > _KEYS_SHOWN else ''}"
    mapping = _mapping(columns)
    if not mapping:
        return f"{seen}\nnone of them seems to name an action; docs/formats/mapping.md shows how to map a log"
    lines = "\n".join(f"  {line}" for line in ["[mappings.my-log]", *mapping])
    return f"{seen}\nif it is a log, put this in tracestore.toml and correct the guesses:\n\n{lines}"


def _columns(records: list[Any]) -> Columns:
    """The values under each dotted path."""
    columns: Columns = defaultdict(list)

    def add(fields: dict[str, Any], prefix: str) -> None:
        for key, value in fields.items():
            if key and value is not None:
                columns[prefix + key].append(value)
                if isinstance(value, dict) and prefix.count(".") < 2:
                    add(value, f"{prefix}{key}.")

    for record in records[:200]:
        if isinstance(record, dict):
            add(record, "")
    return dict(columns)


def _mapping(columns: Columns) -> list[str]:
    arrays = [path for path, values in columns.items() if all(map(_is_array_of_objects, values))]
    count = max(map(len, columns.values()))
    if arrays and (count == 1 or not _named(columns, _ACTION, _are_words)):
        path = max(arrays, key=lambda path: sum(map(len, columns[path])))
        inner = _columns([entry for array in columns[path] for entry in array])
        if inner and (lines := _roles(inner, columns)):
            return [f"records = {_quoted(path)}", *lines]
    return _roles(columns, {})


_SESSION = "session|run|trace|conv(ersation)?|thread|episode|job|task|case|req(uest)?|ticket|sid|セッション|案件"
_ACTION = "tool|action|kind|type|event|op(eration)?|step|stage|phase|verb|what|function|fn|act"
_PAYLOADS = {
    "input": "input|args?|arguments|params|parameters|in|request",
    "output": "output|result|response|out|returned",
    "text": "text|content|message|msg|body",
    "error": "error|err|exception",
}


def _roles(columns: Columns, outer: Columns) -> list[str]:
    count = max(map(len, columns.values()))
    common = {path: values for path, values in columns.items() if len(values) * 2 > count}
    time = _where(common, _are_times)
    common.pop(time or "", None)
    verdict = _where(common, lambda values: all(isinstance(v, str) and as_verdict(v) for v in values))
    action = _named(common, _ACTION, _are_words)
    session = _named({p: v for p, v in common.items() if p != action}, _SESSION, _are_ids)
    session = session or _named(outer, f"{_SESSION}|id", _are_ids)
    if action is None and verdict is not None:
        primary = _named(columns, "primary|source|official", lambda values: as_bool(values[0]) is not None)
        found = {"session": session or _named(common, "id|key", _are_ids), "time": time, "fields.verify": verdict}
        return _lines(found | {"fields.primary_source_found": primary})
    words = {path: values for path, values in common.items() if _are_words(values) and path != session}
    numberless = [path for path, values in words.items() if not re.search(r"\d", values[0])]
    action = action or max(numberless, key=lambda path: len(set(words[path])) > 1, default=None)
    if action is None:
        return []
    left = {path: values for path, values in common.items() if path not in (action, verdict)}
    session = session or _where(left, lambda values: _are_ids(values) and len(set(values)) * 2 <= len(values))
    found = {"session": session, "kind": action, "time": time}
    for role, names in _PAYLOADS.items():
        free = {p: v for p, v in columns.items() if p not in found.values() and "." not in p}
        # A column of numbers, such as tokens_out, is no payload.
        found[role] = _named(free, names, lambda values: not all(isinstance(v, (int, float)) for v in values))
    values = ", ".join(list(dict.fromkeys(columns[action]))[:8])
    example = f'kinds = {{ {_quoted(columns[action][0])} = "search" }}'
    return [*_lines(found), f"# To say what its actions ({one_line(values)}) are: {example}"]


def _lines(paths: dict[str, str | None]) -> list[str]:
    return [f"{role} = {_quoted(path)}" for role, path in paths.items() if path is not None]


def _named(columns: Columns, words: str, fits: Callable[[list[Any]], bool] = bool) -> str | None:
    """The shallowest path that has one of these words in it."""
    for path in sorted(columns, key=lambda path: path.count(".")):
        if re.search(rf"(?:^|_)(?:{words})(?:_|id$|$)", field_name(path)) and fits(columns[path]):
            return path
    return None


def _where(columns: Columns, fits: Callable[[list[Any]], bool]) -> str | None:
    return next((path for path, values in columns.items() if fits(values)), None)


def _is_array_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(entry, dict) for entry in value)


def _are_words(values: list[Any]) -> bool:
    return all(isinstance(value, str) and re.fullmatch(r"[^\W\d][\w .:-]{0,40}", value) for value in values)


def _are_ids(values: list[Any]) -> bool:
    return all(type(value) is int or (isinstance(value, str) and 0 < len(value) < 100) for value in values)


def _are_times(values: list[Any]) -> bool:
    return all("2000" < (timestamp(value) or "") < "2100" for value in values)


def _quoted(text: str) -> str:
    # A JSON string is a TOML string, and escapes keep a hostile key from reaching the terminal.
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False))
