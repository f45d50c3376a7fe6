"""Lists the files under the paths given, without opening any."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from tracestore.ingest.report import Result

_NEVER_LOGS = frozenset({".git", ".hg", ".venv", "node_modules", "__pycache__"})
_DATABASE_SIDECARS = ("-wal", "-shm", "-journal")


class Candidate(NamedTuple):
    path: str  # What the source is called: absolute, and for an archive's member with `!/` before its name.
    file: str  # Where its bytes are.
    size: int
    signature: str  # Changes whenever the file does. Empty for a temporary file.
    named: bool


def survey(path: str, leave_out: str) -> Iterator[Candidate | Result]:
    """The file `path`, or the files in and below that folder, except for the folder `leave_out`."""
    real = os.path.realpath(path)
    try:
        status = os.stat(real)
    except OSError as error:
        yield _unreadable(path, error)
        return
    if stat.S_ISDIR(status.st_mode):
        yield from _walk(real, {os.path.realpath(leave_out)})
    else:
        yield _candidate(real, status, named=True, has_wal=os.path.exists(real + "-wal"))


def display_path(file: str) -> str:
    # A name that is not UTF-8 could be neither stored nor printed.
    return file if file.isascii() else os.fsencode(file).decode(errors="backslashreplace")


def _walk(folder: str, visited: set[str]) -> Iterator[Candidate | Result]:
    if folder in visited:
        return
    visited.add(folder)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        yield _unreadable(folder, error)
        return
    for name, entry in sorted(entries.items()):
        path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
        try:
            if entry.is_dir():
                if name not in _NEVER_LOGS:
                    yield from _walk(path, visited)
            elif not entry.is_file():
                yield Result(display_path(entry.path), "skipped", "not a regular file")
            elif not (name.endswith(_DATABASE_SIDECARS) and name.rpartition("-")[0] in entries):
                yield _candidate(path, entry.stat(), named=False, has_wal=name + "-wal" in entries)
        except FileNotFoundError:
            continue  # Agents make and remove lock files all the time.
        except OSError as error:
            yield _unreadable(path, error)


def _candidate(file: str, status: os.stat_result, named: bool, has_wal: bool) -> Candidate:
    signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    if has_wal:
        try:
            wal = os.stat(file + "-wal")
            signature += f" {wal.st_size} {wal.st_mtime_ns}"
        except OSError:
            signature = ""
    return Candidate(display_path(file), file, status.st_size, signature, named)


def _unreadable(path: str, error: OSError) -> Result:
    advice = "check the path" if isinstance(error, FileNotFoundError) else "check its permissions"
    return Result(display_path(path), "failed", error.strerror or str(error), advice)


def wholes(path: str) -> tuple[str, ...]:
    """A source is a file, or a part of a database or an archive."""
    return path, path.partition("#")[0], path.rpartition("#")[0], path.partition("!/")[0]
