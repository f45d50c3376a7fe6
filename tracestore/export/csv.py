"""A row for each session, with a column for each tag, safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

from tracestore.export.masked_sessions import Family
from tracestore.export.tables import columns_of, session_row
from tracestore.sdk.values import as_text
from tracestore.util.text import printable

# A spreadsheet runs a cell that starts with one of these as a formula, the full-width ones too in Japan.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def render(families: Iterable[Family]) -> Iterator[bytes]:
    rows = [
        session_row(session, family.findings[session.id]) | {f"tag.{key}": value for key, value in session.tags.items()}
        for family in families
        for session in family.root.family()
    ]
    names = list(columns_of("sessions") | {name: None for row in rows for name in row})
    text = io.StringIO()
    # Quoted, text is also safe where the spreadsheet's separator is a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(spreadsheet_cell, names))
    writer.writerows([spreadsheet_cell(row.get(name)) for name in names] for row in rows)
    yield text.getvalue().encode()


def spreadsheet_cell(value: Any) -> Any:
    if value is None or isinstance(value, (int, float)):
        return value
    text = printable(as_text(value) or "")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith("\t") else text
