"""The two halves of an adapter: one finds a source's records, the other turns them into steps."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from itertools import islice, tee
from pathlib import Path
from typing import Any, ClassVar

from tracestore.model import BlindSpot
from tracestore.sdk.records import Record, json_records, opening_records
from tracestore.sdk.transcript import Transcript
from tracestore.util.content import Content

SAMPLE_RECORDS = 200
# What damaged or foreign data makes an adapter raise.
SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class Sample:
    """The start of a file, for recognising its format. It is parsed only as far as someone looks."""

    def __init__(self, path: str, content: Content) -> None:
        self.path = path
        self.content = content
        # A copy of a `tee` starts from the beginning, and reads on only past what other copies have read.
        (self._records,) = tee(islice(opening_records(content), SAMPLE_RECORDS), 1)

    def values(self) -> Iterator[Any]:
        """The first JSON values, passing over other text."""
        return (record.value for record in copy(self._records) if record.value is not None)

    def objects(self) -> Iterator[dict[str, Any]]:
        return (value for value in self.values() if isinstance(value, dict))

    @property
    def first(self) -> dict[str, Any]:
        """The first JSON object, or an empty one."""
        return next(self.objects(), {})


class Decoder:
    """Is fed a source's records in order and writes steps to `out`. It knows nothing of files or storage."""

    def __init__(self, out: Transcript) -> None:
        self.out = out

    def feed(self, record: Record) -> None:
        """Takes one record. If it has the wrong shape, just raise: the line is reported and reading goes on."""
        raise NotImplementedError

    def flush(self) -> None:
        """Writes what was held back. There are no more records for now, but more may be fed later."""


class Adapter:
    """A log format. Register a subclass under the entry point group `tracestore.adapters`."""

    name: ClassVar[str]
    description: ClassVar[str] = ""
    # Formats are tried from the lowest number up, so loose ones go last.
    order: ClassVar[int] = 50
    blind: ClassVar[frozenset[BlindSpot]] = frozenset()
    # True where a file means little without others; see `links`.
    joint: ClassVar[bool] = False

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.options = options or {}

    def sniff(self, sample: Sample) -> bool:
        """Whether this is a log of ours, judged by content."""
        return False

    def ignores(self, sample: Sample) -> str | None:
        """Why a file that this agent writes beside its logs is no log. Then no looser format is tried on it."""
        return None

    def records(self, content: Content) -> Iterator[Record]:
        """Splits a source. An override must still accept JSON Lines of its own records' values."""
        return json_records(content)

    def decoder(self, out: Transcript) -> Decoder:
        raise NotImplementedError

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return False

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[dict[str, Any] | bytes]]]:
        """A name and the rows for each session. They are captured as JSON Lines, which `decoder` is then fed.

        Give the session rows only, since these files hold credentials too. Put rows that change in place last,
        so that a session which grew shares its start with the capture before.
        """
        return iter(())

    def links(self, path: str, records: Iterable[Record]) -> Iterable[str]:
        """For a joint format: sources that share any of these strings are fed to one decoder, in order of path."""
        return ()

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        """Where the agent keeps its logs, for `ingest --discover`."""
        return ()
