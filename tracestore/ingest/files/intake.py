"""Reads one file: a log, or a database that holds a source for each session."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import orjson

from tracestore.errors import UnreadableLog
from tracestore.ingest.capture import Capture
from tracestore.ingest.files.archives import is_workbook
from tracestore.ingest.files.listing import Candidate
from tracestore.ingest.files.opening import SQLITE_MAGIC, file_content, open_database, spooled
from tracestore.ingest.formats import NOT_YET, NotALog, NotYetALog
from tracestore.ingest.report import Result
from tracestore.sdk import SHAPE_ERRORS, Content, Sample, json_records
from tracestore.sdk.records import TOO_DEEP, NotJson, TooDeep, Torn
from tracestore.util.content import HEAD_BYTES
from tracestore.util.decompression import Decompressed, is_compressed
from tracestore.util.scratch import scratch_folder

# xz, bzip2, 7z and rar.
_OTHER_PACKINGS = (b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf", b"Rar!")


def read_file(capture: Capture, file: Candidate) -> list[Result]:
    try:
        with open(file.file, "rb") as opened:
            content = file_content(opened)
            if is_compressed(content):
                content = Decompressed(content)
                content.check_size()
            if content.head.startswith(SQLITE_MAGIC):
                return _read_database(capture, file, content)
            return [_read_log(capture, file, content)]
    except NotALog as error:
        result = Result(file.path, "failed" if file.named else "skipped", error.message, error.help)
        return [result._replace(is_early=isinstance(error, NotYetALog))]
    except UnreadableLog as error:
        return [Result(file.path, "failed", error.message, error.help)]
    except FileNotFoundError:
        return [Result(file.path, "failed" if file.named else "skipped", "it was removed while it was being read")]
    except OSError as error:
        return [Result(file.path, "failed", error.strerror or str(error), "check its permissions")]


def _read_log(capture: Capture, file: Candidate, content: Content) -> Result:
    try:
        result = capture.take(file.path, content)
    except NotALog as error:
        raise (_explain(error, file, content) if file.named and not error.help else error) from None
    if isinstance(content, Decompressed) and content.damage:
        result = result._replace(warnings=(*result.warnings, f"{file.path}: {content.damage}"))
    return result


def _explain(error: NotALog, file: Candidate, content: Content) -> NotALog:
    from tracestore.ingest.suggest import suggest_mapping

    if is_workbook(file.path):
        return NotALog("a spreadsheet's workbook, which is not read", "save the sheet as CSV, and ingest that")
    if content.head.startswith(_OTHER_PACKINGS):
        return NotALog("packed in a way that is not read", "unpack it first; gzip, zstd, zip and tar need no unpacking")
    first = next(json_records(Content(content.head, encoding=content.encoding)), None)
    if first and isinstance(first.problem, Torn) and len(content.head) == file.size:
        return NotYetALog("its first record is unfinished", NOT_YET)
    if isinstance(first, TooDeep):
        return NotALog(f"its first record is {TOO_DEEP}", "if it really is a log, flatten that record")
    if isinstance(first, NotJson) and len(content.head) < HEAD_BYTES:
        error = NotALog(f"{error.message}; line {first.line} is {first.problem}")
    general = "`tracestore formats` lists what is read, and --input-format names a format"
    return NotALog(error.message, suggest_mapping(Sample(file.path, content)) or general)


def _read_database(capture: Capture, file: Candidate, content: Content) -> list[Result]:
    with ExitStack() as stack:
        path = file.file
        if isinstance(content, Decompressed):
            path = os.path.join(stack.enter_context(scratch_folder()), "unpacked")
            with open(path, "wb") as unpacked:
                unpacked.writelines(content.blocks())
        database = stack.enter_context(open_database(path))
        adapter = capture.formats.detect_database(database)
        results = []
        try:
            for name, rows in adapter.database_parts(database):
                part = f"{file.path}#{name}"
                try:
                    with spooled(_as_lines(rows)) as lines:
                        results.append(capture.take(part, lines, adapter, whole=file.path))
                except NotALog as error:
                    results.append(Result(part, "skipped", error.message))
                except UnreadableLog as error:
                    results.append(Result(part, "failed", error.message, error.help))
        except SHAPE_ERRORS as error:
            problem = f"a table of this {adapter.name} database has an unexpected shape ({error})"
            results.append(Result(file.path, "failed", problem, "upgrade tracestore, then ingest it again"))
    if not results:
        raise NotALog(f"a {adapter.name} database with no session", "ingest it again once the agent has run")
    return results


def _as_lines(rows: Iterable[dict[str, Any] | bytes]) -> Iterator[bytes]:
    for row in rows:
        yield (row if isinstance(row, bytes) else orjson.dumps(row, default=_blob_as_text)) + b"\n"


def _blob_as_text(blob: bytes) -> str:
    return blob.decode(errors="backslashreplace")
