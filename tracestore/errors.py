"""Errors that are shown to the user as they are, with no traceback."""

from __future__ import annotations

import errno
from collections.abc import Iterable


class TracestoreError(Exception):
    """Says where and what in its message, and what to do next in `help`."""

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help
        if help:
            self.add_note(help)  # For a traceback, in a program that uses the API.

    def __str__(self) -> str:
        return self.message


class UnreadableLog(TracestoreError):
    """A whole source cannot be read, such as a database of an unknown schema. Ingest adds the path."""


class StoreError(TracestoreError):
    """The store cannot be opened, read or written."""


class DamagedLog(StoreError):
    """The log's own bytes are not what was written."""


def missing_extra(what: str, extra: str) -> TracestoreError:
    return TracestoreError(
        f"{what} needs the `{extra}` extra, which is not installed",
        f"run `pip install '.[{extra}]'` in tracestore's source folder",
    )


def nearest_name(wrong: str, valid: Iterable[str], otherwise: str = "") -> str:
    """A help line for a mistyped name. If none is near, it is `otherwise`, or else it lists them all."""
    from difflib import get_close_matches

    names = sorted(valid)
    close = get_close_matches(wrong, names, n=1)
    return f"did you mean `{close[0]}`?" if close else otherwise or f"valid names: {', '.join(names)}"


def storage_failure(store: str, error: BaseException) -> StoreError:
    """Explains a failed write. Transactions are atomic, so what was stored before is whole."""
    cause = getattr(error, "strerror", None) or str(error)
    # eventsourcing wraps SQLite's error. Its code is extended by a detail, as in SQLITE_IOERR_WRITE.
    name = getattr(error, "sqlite_errorname", None) or getattr(error.__cause__, "sqlite_errorname", "")
    code = name or errno.errorcode.get(getattr(error, "errno", 0), "")
    if code.startswith(("ENOSPC", "EFBIG", "EDQUOT", "EIO", "SQLITE_FULL", "SQLITE_IOERR")):
        advice = "the disk may be full: free some space, then run the command again"
    elif code.startswith(("EROFS", "EACCES", "EPERM", "SQLITE_READONLY", "SQLITE_PERM", "SQLITE_CANTOPEN")):
        advice = "the store is read-only for you: make it writable, or choose another with --store"
    else:
        advice = "run `tracestore audit` to check the store"
    return StoreError(f"{store}: the store cannot be written ({cause}); what it held before is whole", advice)
