"""Copies a store while it is in use."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing
from itertools import islice

from tracestore.errors import StoreError, storage_failure
from tracestore.log.backend import Log
from tracestore.log.sqlite import FILE_NAME, SqliteLog
from tracestore.store.location import make_private, store_exists, store_location
from tracestore.util.scratch import scratch_folder


def back_up(log: Log, folder: str) -> int:
    """Makes `folder` a store that holds the same events. Returns their number."""
    folder = store_location(folder)
    if store_exists(folder):
        raise StoreError("a backup goes into a folder that holds no store yet", "name a new folder, or use `push`")
    make_private(folder)
    try:
        # It takes its name only once it is whole.
        with scratch_folder(folder) as unfinished:
            _copy_events(log, unfinished)
            with closing(SqliteLog(unfinished)) as copy:
                events = copy.end()
            os.chmod(copy.path, 0o600)
            os.replace(copy.path, os.path.join(folder, FILE_NAME))
    except (sqlite3.Error, OSError) as error:
        raise storage_failure(folder, error) from None
    return events


def _copy_events(log: Log, folder: str) -> None:
    if isinstance(log, SqliteLog):
        log.copy_to(os.path.join(folder, FILE_NAME))
        return
    events = (event for _, event in log.scan())
    with closing(SqliteLog(folder, first=next(events))) as copy:
        while some := list(islice(events, 200)):
            copy.append(some)
