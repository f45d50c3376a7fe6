"""Splits the older one-document chat into the records of the newer change log, so that steps point at their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.sdk import Content, Record

_ID_LINE = re.compile(rb'\s*"id": ?"([^"]+)"')


def as_change_log(document: Record, content: Content) -> Iterator[Record]:
    lines: dict[str, int] = {}
    if not content.head.partition(b"\n")[0].rstrip().endswith(b"}"):
        for number, line in enumerate(content.lines(), content.first_line):
            if found := _ID_LINE.match(line):
                lines.setdefault(found[1].decode(errors="replace"), number)

    def line_of(value: Any) -> int:
        return lines.get(str(value.get("id")), document.line) if isinstance(value, dict) else document.line

    yield Record(document.value | {"messages": []}, document.line)
    for message in document.value["messages"]:
        calls = message.get("toolCalls") if isinstance(message, dict) else None
        if not isinstance(calls, list):
            yield Record(message, line_of(message))
            continue
        yield Record(message | {"toolCalls": []}, line_of(message))
        for call in calls:
            yield Record(message | {"toolCalls": [call]}, line_of(call))
