"""Reads many files into the log, in groups that workers can share."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from tracestore.ingest.capture import Capture
from tracestore.ingest.catalog import Catalog
from tracestore.ingest.files.archives import unpack_archives
from tracestore.ingest.files.intake import read_file
from tracestore.ingest.files.listing import Candidate
from tracestore.ingest.formats import Formats
from tracestore.ingest.linked import decode_linked
from tracestore.ingest.report import Options, Result
from tracestore.log.backend import Conflict, retrying
from tracestore.log.chain import Batch
from tracestore.store import Store
from tracestore.util.workers import in_groups, spread

_GROUP_BYTES = 3 << 20
_BYTES_PER_FILE = 10_000  # What merely opening and recognising a file costs, in bytes of decoding.


def read_files(
    store: Store, files: list[Candidate], options: Options, progress: Callable[[int, int], None] | None
) -> dict[str, list[Result]]:
    """The results for each file: several for a database or an archive."""
    formats = Formats(store.settings, options.format)
    store.load_rules()  # Once for all workers, and wrong settings are refused before anything is written.
    results: dict[str, list[Result]] = {file.path: [] for file in files}
    with ExitStack() as cleanup:
        members = unpack_archives(files, results, cleanup)
        done, total = 0, sum(member.size for member in members)
        for round in _rounds(store, list(members)):
            catalog = Catalog(store)
            groups = in_groups(round, lambda file: file.size + _BYTES_PER_FILE, _GROUP_BYTES)
            work = partial(_read_group, store, catalog, formats, options)
            is_heavy = sum(file.size for file in round) > _GROUP_BYTES
            for group, of_group in zip(groups, spread(work, groups, store.jobs, store.close, is_heavy), strict=True):
                for file, of_file in zip(group, of_group, strict=True):
                    results[members[file]] += of_file
                    done += file.size
                if progress:
                    progress(done, total)
    complete_linked(store, list(results.values()))
    if formats.broken and (first := next((of_file for of_file in results.values() if of_file), None)):
        first[0] = first[0]._replace(warnings=(*map(str, formats.broken), *first[0].warnings))
    return results


def _rounds(store: Store, files: list[Candidate]) -> list[list[Candidate]]:
    """New paths go first: a rotated log must be found under its new name before its old name is seen rewritten."""
    catalog = Catalog(store)
    rounds: list[list[Candidate]] = [[], []]
    for file in sorted(files, key=_turn):
        rounds[catalog.at(file.path) is not None].append(file)
    return [round for round in rounds if round]


def _turn(file: Candidate) -> tuple[bool, str | int, int]:
    """Subagents' logs lie deeper or are shorter, and with them first their parent is projected only once.

    Large files go from the largest down, so that no worker is left with one while the others have finished.
    """
    if file.size > _GROUP_BYTES // 4:
        return True, -file.path.count("/"), -file.size
    return False, os.path.dirname(file.path) + "/~", file.size


def _read_group(
    store: Store, catalog: Catalog, formats: Formats, options: Options, files: list[Candidate]
) -> list[list[Result]]:
    def read(together: list[Candidate]) -> list[list[Result]]:
        capture = Capture(Batch(store.log), catalog, formats, options)
        results = [read_file(capture, file) for file in together]
        capture.batch.commit()
        store.project_fresh(capture.fresh_tellings)
        return results

    try:
        return read(files)
    except Conflict:
        return [retrying(partial(read, [file]))[0] for file in files]


def complete_linked(store: Store, results: list[list[Result]]) -> None:
    """Decodes the sources that were only captured, and puts the outcome in place of their results."""
    if waiting := {result.source for some in results for result in some if result.awaits_others}:
        decoded = decode_linked(store, waiting)
        for some in results:
            some[:] = [
                _completed(result, decoded.get(result.source)) if result.awaits_others else result for result in some
            ]


def _completed(captured: Result, decoded: Result | None) -> Result:
    if decoded is None:
        return Result.forgotten(captured.path)
    if decoded.status in ("failed", "skipped"):
        return decoded
    return captured._replace(
        format=decoded.format,
        sessions=decoded.sessions,
        warnings=captured.warnings + decoded.warnings,
        awaits_others=False,
    )
