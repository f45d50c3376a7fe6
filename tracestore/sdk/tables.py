"""Reads a CSV or TSV file as a spreadsheet saves it: any separator, a title above the header, blank rows."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from tracestore.errors import UnreadableLog
from tracestore.sdk.records import TORN, Record
from tracestore.util.content import MAX_RECORD_BYTES, UTF8, Content, decode_line

SEPARATORS = ",\t;|"
HEADER_WITHIN_LINES = 30
_LONGEST_HEADER = 20_000


class Header(NamedTuple):
    names: list[str]
    separator: str
    lines: int  # How many lines of the file it ends after.


def find_header(content: Content, expected: Callable[[str], bool] = lambda name: False) -> Header | None:
    """The row near the top with the most `expected` names, else the widest. None where the file is no table."""
    start = content.start().split(b"\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]
    lines = [decode_line(line[:_LONGEST_HEADER])[0].rstrip("\r") + "\n" for line in start]
    lines = list(takewhile(lambda line: "\0" not in line and not _opens_json(line), lines))
    best, best_score = None, (0, 1)
    for separator in SEPARATORS:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for row in rows:
                names = [" ".join(cell.split()) for cell in row]
                score = (sum(map(expected, set(names))), len(set(names) - {""}))
                if score > best_score:
                    best, best_score = Header(names, separator, rows.line_num), score
        except csv.Error:
            continue
    return best


def column_names(header: Header) -> list[str]:
    """The header's names, made distinct so that no column hides another."""
    names: list[str] = []
    for position, name in enumerate(header.names, 1):
        name = name.lstrip("# ") or name if position == 1 else name
        names.append(name if name and name not in names else f"{name or 'column'}_{position}")
    return names


def table_records(content: Content, header: Header) -> Iterator[Record]:
    """Each row as an object of its cells that are not empty. Cells stay text: only the caller knows their type."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = _Lines(content, header.lines)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    names = column_names(header)
    while True:
        number = content.first_line + header.lines + rows.line_num
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            raise UnreadableLog(f"the row at line {number} cannot be read ({error})", "check its quotes") from None
        yield from lines.take_warnings()
        if lines.exhausted:
            yield Record(None, number, "a quote opened in this row is never closed, so the rest was not read")
        elif not any(cells) or [cell.lstrip("\ufeff") for cell in cells] == header.names:
            continue
        elif len(cells) < len(names) and lines.unterminated:
            yield Record(None, number, TORN)
        elif misfit := _misfit(cells, len(names), header.separator, number):
            yield misfit
        else:
            yield Record({name: cell for name, cell in zip(names, cells, strict=False) if cell}, number)


def first_rows(content: Content, header: Header, count: int = 200) -> list[dict[str, str]]:
    """The rows at the start of a table, for recognising it."""
    records = islice(table_records(Content(content.start(), encoding=UTF8), header), count)
    return [record.value for record in records if record.value]


def _opens_json(line: str) -> bool:
    return line.lstrip().startswith(("{", "[{", "[ {")) or line.strip() == "["


class Remark(Record):
    """A line of a table that is no row."""

    __slots__ = ()


def _misfit(cells: list[str], columns: int, separator: str, line: int) -> Record | None:
    if any(cells[columns:]):
        problem = f"{len(cells)} cells under {columns} headings; put quotes around values that hold {separator!r}"
        return Record(None, line, problem, separator.join(cells))
    if cells[0].startswith("# ") or (columns > 2 and cells[0] and not any(cells[1:])):
        return Remark(None, line, "a remark, not a row of the table", separator.join(cells))
    return None


class _Lines:
    """The text after the header, for `csv.reader`, and how it ended."""

    def __init__(self, content: Content, skipped: int) -> None:
        self._content, self._skipped = content, skipped
        self._warnings: list[Record] = []
        self.unterminated = self.exhausted = False

    def __iter__(self) -> Iterator[str]:
        lines = islice(self._content.lines(), self._skipped, None)
        number, line = self._content.first_line + self._skipped, next(lines, b"")
        for following in lines:
            yield self._text(line, number)
            number, line = number + 1, following
        self.unterminated = True
        yield self._text(line.rstrip(b"\x1a"), number)
        self.exhausted = True

    def take_warnings(self) -> list[Record]:
        warnings, self._warnings = self._warnings, []
        return warnings

    def _text(self, line: bytes, number: int) -> str:
        text, warning = decode_line(line)
        if warning:
            self._warnings.append(Record(None, number, warning))
        return text.rstrip("\r").replace("\r", " ") + "\n"
