"""Splits a session that was saved as one JSON document, so that its steps point at their own lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, repeat

from tracestore.sdk import Content, Record, json_records


def unfolded(content: Content, member: str) -> Iterator[Record]:
    """Each document with its list `member` emptied, then that list's elements. Other records pass as they are."""
    starts = None
    for record in json_records(content):
        elements = record.value.get(member) if type(record.value) is dict else None
        if not elements or type(elements) is not list:
            yield record
            continue
        if starts is None:
            starts = _element_lines(content, member)
        yield Record(record.value | {member: []}, record.line)
        yield from map(Record, elements, chain(starts.get(record.line, ()), repeat(record.line)))


def _element_lines(content: Content, member: str) -> dict[int, list[int]]:
    """Where the elements start, by the first line of each indented document."""
    starts: dict[int, list[int]] = {}
    opening, opened, indent, inside = f'"{member}"'.encode(), 0, b"", False
    for number, line in enumerate(content.lines(), content.first_line):
        if len(line) < 3 and line.rstrip() == b"{":
            opened, starts[number], inside = number, [], False
        elif opened and number == opened + 1:
            indent = line[: len(line) - len(line.lstrip())]
        if opened and line.startswith(indent + b'"'):
            inside = line.startswith(opening, len(indent))
        elif inside and line.startswith(indent * 2 + b"{"):
            starts[opened].append(number)
    return starts
