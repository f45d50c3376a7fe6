"""Ingests files and folders. When nothing has changed, this loads no adapter and opens no log file."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from tracestore.errors import storage_failure
from tracestore.ingest.files.listing import Candidate, survey
from tracestore.ingest.report import Options, Report, Result
from tracestore.ingest.tagging import Tagger
from tracestore.store import Store
from tracestore.util.text import counted
from tracestore.util.workers import meanwhile
from tracestore.views import lookups
from tracestore.views.freshness import installation_stamp

# Bytes done and bytes in all.
Progress = Callable[[int, int], None]


def ingest(
    store: Store,
    paths: Iterable[str | os.PathLike[str] | Candidate],
    options: Options | None = None,
    progress: Progress | None = None,
    may_be_empty: bool = False,
) -> Report:
    """Reads every source under `paths` (`-` is standard input), and brings their sessions' views up to date.

    What cannot be read is in the report's `failures`, and stops nothing else. So is a path with no log in it,
    unless `may_be_empty`, when that takes all of them together.
    """
    options = options or Options()
    tagger = Tagger(store, options.tags)
    with ExitStack() as cleanup:
        found: dict[str, list[Candidate | Result]] = {}
        for given in paths:
            if isinstance(given, Candidate):
                found[given.path] = [given]
            else:
                found[os.fspath(given)] = _find(os.fspath(given), store, cleanup)
        files = {entry.path: entry for entries in found.values() for entry in entries if isinstance(entry, Candidate)}
        files |= {e.path: e for entries in found.values() for e in entries if isinstance(e, Candidate) and e.named}
        results = ingest_files(store, files, options, tagger, progress)
    report = Report([result for of_file in results.values() for result in of_file])
    for path, entries in found.items():
        report.results.extend(entry for entry in entries if isinstance(entry, Result))
        inner = [r for e in entries for r in (results[e.path] if isinstance(e, Candidate) else [e])]
        if not any(r.sessions or r.status == "failed" for r in (report.results if may_be_empty else inner)):
            report.results.append(_nothing_found(path, inner))
    store.refresh({result.source for result in report.results})
    return report._replace(tagged=tagger.finish())


def ingest_files(
    store: Store, files: dict[str, Candidate], options: Options, tagger: Tagger, progress: Progress | None = None
) -> dict[str, list[Result]]:
    """The results for each of the files that `survey` found, by path. The views are left to the caller."""
    how = f" {zlib.crc32(repr((options, store.settings.table('mappings'), installation_stamp())).encode()):x}"
    results = _already_seen(store, files, how)
    if pending := [file for path, file in files.items() if path not in results]:
        tagger.before({file.path for file in pending})
        # Making the views and loading the adapters and rules are both mostly imports, so they go side by side.
        with meanwhile(partial(_make_views, store), store.jobs if store.log.end() <= 1 else 1, store.close):
            from tracestore.ingest.pipeline import read_files

            results |= read_files(store, pending, options, progress)
        tagger.after(result for file in pending for result in results[file.path])
        _remember(store, pending, results, how)
    return results


def _make_views(store: Store) -> None:
    # In a process of its own. sqlite-utils would load these where installed, which takes longer than all else.
    for unused in ("numpy", "pandas"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    store.index()


def _find(path: str, store: Store, cleanup: ExitStack) -> list[Candidate | Result]:
    try:
        mode = os.stat(path).st_mode
    except OSError:
        mode = 0
    if path == "-" or stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or path == "/dev/stdin":
        return [cleanup.enter_context(_piped(path))]
    return list(survey(path, leave_out=store.folder))


@contextmanager
def _piped(path: str) -> Iterator[Candidate]:
    """A pipe has no name to be known by again, so its content names it."""
    import shutil
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="tracestore-") as copy, ExitStack() as stack:
        shutil.copyfileobj(sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")), copy)
        size = copy.tell()
        copy.seek(0)
        digest = hashlib.file_digest(copy, "sha256").hexdigest()[:12]
        yield Candidate(f"stdin-{digest}", copy.name, size, "", named=True)


def _already_seen(store: Store, files: dict[str, Candidate], how: str) -> dict[str, list[Result]]:
    if store.log.end() <= 1:
        return {}
    store.index()
    results: dict[str, list[Result]] = {}
    for path, signature, summary, warnings in store.healing(lambda: [*lookups.seen_files(store.views, [*files])]):
        sessions, format, reason = summary.split("\n", 2)
        if signature == files[path].signature + how and not (reason and files[path].named):
            said = tuple(warnings.split("\n")) if warnings else ()
            results[path] = [
                Result(path, "skipped" if reason else "unchanged", reason, None, "", format, int(sessions), said)
            ]
    return results


def _remember(store: Store, files: list[Candidate], results: dict[str, list[Result]], how: str) -> None:
    """Only a shortcut: without it, a file is recognised by its content."""
    rows = []
    for file in files:
        inner = results[file.path]
        if file.signature and inner and not any(result.status == "failed" or result.is_forgotten for result in inner):
            read = [result for result in inner if result.status != "skipped"]
            summary = f"{sum(r.sessions for r in read)}\n{read[0].format}\n" if read else f"0\n\n{inner[0].message}"
            rows.append((file.path, file.signature + how, summary, "\n".join(w for r in inner for w in r.warnings)))
    store.index()
    try:
        lookups.remember_files(store.views, rows)
    except (sqlite3.Error, OSError) as error:
        raise storage_failure(store.folder, error) from None


def _nothing_found(path: str, inner: list[Result]) -> Result:
    from tracestore.sdk.registry import format_names

    if inner and all(result.is_forgotten for result in inner):
        return Result(path, "skipped", "all its sessions were forgotten", is_forgotten=True)
    if not os.path.isdir(path) and len(inner) == 1:
        return Result(path, "failed", "it holds no session", "name the folder that holds the logs")
    return Result(
        path,
        "failed",
        f"no agent log among its {counted(len(inner), 'file')}; looked for {', '.join(format_names())}",
        "name one file to see why it was not recognised",
    )
