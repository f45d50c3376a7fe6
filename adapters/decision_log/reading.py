"""The records of a file that someone wrote by hand: a table, JSON, or what `print` and `logging` make of JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice

from tracestore.adapters.decision_log.fields import Fields
from tracestore.sdk import Content, Record, Sample, json_records, parse_json
from tracestore.sdk.by_hand import table_in

_RECORDS_TO_TRY = 200
_LONGEST_MENDED = 1 << 20
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.?)*+"?'
    r"|'(?P<quoted>(?:[^'\\]|\\.?)*+)'?"
    r"|\b(?P<word>True|TRUE|False|FALSE|None|nan)\b"
    r"|(?P<surplus>,(?=\s*+[\]}])|//[^\n]*)"
)
_QUOTE_OR_ESCAPE = re.compile(r'\\x[0-9a-f]{2}|\\.|"')


def loose_records(content: Content, expected: Callable[[str], bool]) -> Iterator[Record]:
    """`expected` says which column names make a row the header of a table."""
    return table_in(content, expected) or mended(json_records(content))


def first_records(sample: Sample, expected: Callable[[str], bool]) -> list[Fields]:
    start = Content(sample.content.start(), encoding="utf-8")
    if rows := table_in(start, expected):
        return [row.value for row in islice(rows, _RECORDS_TO_TRY) if row.value]
    if objects := list(sample.objects()):
        return objects
    records = islice(mended(json_records(start)), _RECORDS_TO_TRY) if b"{" in start.whole() else ()
    return [record.value for record in records if isinstance(record.value, dict)]


def mended(records: Iterator[Record]) -> Iterator[Record]:
    """Reads what is JSON but for a logger's prefix, Python's spelling, a trailing comma or a comment."""
    for record in records:
        text = record.text
        if text is None or "{" not in text or len(text) > _LONGEST_MENDED:
            yield record
            continue
        # A logger's prefix is passed over. One with a quote in it may be the tail of a damaged record.
        prefix, _, rest = text.partition("{")
        value = None if '"' in prefix else parse_json(_TOKEN.sub(_as_json, "[{" + rest.rstrip(", \r") + "\n]"))
        if value is None and prefix.strip() == "[":
            value = parse_json(_TOKEN.sub(_as_json, text))
        if value is None:
            yield record
        else:
            yield from (Record(element, record.line) for element in value)


def _as_json(token: re.Match[str]) -> str:
    if token["quoted"] is not None:
        return f'"{_QUOTE_OR_ESCAPE.sub(_requoted, token["quoted"])}"'
    if token["word"]:
        return json.dumps({"true": True, "false": False}.get(token["word"].lower()))
    return "" if token["surplus"] else token[0]


def _requoted(found: re.Match[str]) -> str:
    return {'"': '\\"', "\\'": "'"}.get(found[0]) or found[0].replace("\\x", "\\u00")
