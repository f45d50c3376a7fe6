"""For adapters of logs that people write by hand: tables, and words spelled as the classifier reads them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tracestore import errors
from tracestore.classify.names import role_by_name
from tracestore.classify.spelling import as_bool, as_confidence, as_verdict, field_name
from tracestore.sdk.records import Record
from tracestore.sdk.tables import find_header, table_records
from tracestore.util.content import Content

__all__ = ["as_bool", "as_confidence", "as_verdict", "field_name", "nearest_name", "role_by_name", "table_in"]


def nearest_name(wrong: str, valid: Iterable[str]) -> str:
    """A help line for a mistyped name. If none is near, it lists them all."""
    return errors.nearest_name(wrong, valid)


def table_in(content: Content, expected: Callable[[str], bool]) -> Iterator[Record] | None:
    """The rows of a CSV or TSV file, each as an object. None unless a row near the top has an `expected` name."""
    header = find_header(content, expected)
    return table_records(content, header) if header is not None and any(map(expected, header.names)) else None
