"""The quick way to follow a file: while it is plain JSON Lines and only grows, just its new lines are decoded."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Self

from tracestore.errors import UnreadableLog
from tracestore.ingest.catalog import Catalog
from tracestore.ingest.files.listing import Candidate
from tracestore.ingest.files.opening import file_content
from tracestore.ingest.formats import Formats, NotALog
from tracestore.ingest.live import Tail
from tracestore.ingest.report import Result
from tracestore.log.backend import Conflict
from tracestore.log.evidence import starts_with
from tracestore.log.sources import Source
from tracestore.sdk import Content, Sample, json_records, parse_json
from tracestore.store import Store
from tracestore.util.content import UTF8

# More than this is not what an agent writes between two looks, and `ingest` reads it in bounded memory.
_MOST_NEW_BYTES = 32 << 20


class FileTail:
    def __init__(self, store: Store, source: Source, formats: Formats) -> None:
        self._formats = formats
        self._source = source
        self._tail = Tail(store, source)
        self._tail.extend(b"")  # The first comparison with the log is a whole one, so get it over with.
        self.has_unfinished_line = False

    @classmethod
    def of(cls, store: Store, file: Candidate, formats: Formats) -> Self | None:
        """For a file that was just ingested. None unless a new line can be read without those before it."""
        source = Catalog(store).source_at(file.path)
        origin = source.origin
        if origin is None or origin.redacted or origin.scrubbed or source.links or not _lists_its_problems(source):
            return None
        if source.follows(source.evidence.generation) or origin.encoding not in (None, UTF8):
            return None
        with suppress(OSError, Conflict, UnreadableLog), open(file.file, "rb") as opened:
            content, last_read = file_content(opened), os.pread(opened.fileno(), 1, source.evidence.size - 1)
            if last_read == b"\n" and _is_plain(content) and _starts_with(content, source):
                tail = cls(store, source, formats)
                return tail if tail._tail.only_grows and not tail._tail.is_torn else None
        return None

    @property
    def source(self) -> str:
        return self._source.id

    def catch_up(self, file: Candidate) -> Result | None:
        """Stores the new whole lines. None where that would not do: then drop this, and ingest the file."""
        evidence, origin = self._source.evidence, self._source.described
        try:
            new = self._new_bytes(file)
            if new is None:
                return None
            whole, newline, rest = new.rpartition(b"\n")
            lines, size = whole + newline, evidence.size
            if not _are_records(lines) or not _may_be_unfinished(rest):
                return None
            problems = self._tail.extend(lines) if lines else []
        except (OSError, Conflict, UnreadableLog):
            return None
        if evidence.size != size + len(lines):
            return None  # Its sessions were forgotten.
        self.has_unfinished_line = bool(rest)
        return Result(file.path, "updated", source=self.source, format=origin.format, warnings=tuple(problems))

    def finish(self) -> None:
        with suppress(Conflict):
            self._tail.finish()

    def _new_bytes(self, file: Candidate) -> bytes | None:
        with open(file.file, "rb") as opened:
            content = file_content(opened)
            if not _starts_with(content, self._source) or not self._is_same_format(Sample(file.path, content)):
                return None
            opened.seek(self._source.evidence.size)
            new = opened.read(_MOST_NEW_BYTES)
        return new if len(new) < _MOST_NEW_BYTES else None

    def _is_same_format(self, sample: Sample) -> bool:
        """A log's first few lines may look like another format's."""
        origin = self._source.described
        if origin.forced:
            return True
        try:
            adapter = self._formats.detect(sample)
        except NotALog:
            return False
        return (adapter.name, adapter.options) == (origin.format, origin.options)


def _lists_its_problems(source: Source) -> bool:
    reading = source.reading
    # A problem at line 0 stands for those that were too many to list.
    return bool(source.is_read and reading and all(line for line, _ in reading.problems))


def _is_plain(content: Content) -> bool:
    return content.encoding == UTF8 and content.start().lstrip().startswith(b"{")


def _starts_with(content: Content, source: Source) -> bool:
    # Size and time cannot tell growth from a rewrite that also grew, and hashing costs little beside decoding.
    return starts_with(content, source.given)


def _are_records(lines: bytes) -> bool:
    return all(record.problem is None for record in json_records(Content(lines, encoding=UTF8)))


def _may_be_unfinished(rest: bytes) -> bool:
    """Whether what follows the last newline can wait. A whole record cannot: its newline may never come."""
    return not rest or (rest.startswith(b"{") and not isinstance(parse_json(rest.decode(errors="replace")), dict))
