"""Where a store is, and opening its log there."""

from __future__ import annotations

import os

from tracestore.errors import StoreError, storage_failure
from tracestore.log.backend import Log
from tracestore.log.sqlite import FILE_NAME, SqliteLog


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def store_location(given: str | os.PathLike[str] | None = None) -> str:
    """`given`, else $TRACESTORE_STORE, else the user's data folder."""
    location = os.fspath(given) if given else os.environ.get("TRACESTORE_STORE")
    if not location:
        from platformdirs import user_data_dir

        return user_data_dir("tracestore")
    if is_postgres(location):
        return location
    if "://" in location:
        scheme = location.partition("://")[0]
        raise StoreError(f"a store cannot be at a {scheme}:// address", "give a folder or a postgresql:// URL")
    return os.path.abspath(os.path.expanduser(location))


def store_exists(location: str) -> bool:
    if os.path.isfile(location):
        raise StoreError(f"{location}: a store is a folder, and this is a file", "give --store a folder")
    return is_postgres(location) or os.path.exists(os.path.join(location, FILE_NAME))


def open_log(location: str) -> tuple[Log, str]:
    """The log, made if need be, and the folder for its views."""
    if is_postgres(location):
        from platformdirs import user_cache_dir

        from tracestore.log.postgres import PostgresLog

        log = PostgresLog(location)
        folder = os.path.join(user_cache_dir("tracestore"), log.identity() or "")
        make_private(folder)
        return log, folder
    if not store_exists(location):
        make_private(location)
    return SqliteLog(location), location


def make_private(folder: str) -> None:
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        # A folder that holds other things is not ours to close. The store's own files are private in any case.
        if all(name.startswith(("log.", "views.")) for name in os.listdir(folder)):
            os.chmod(folder, os.stat(folder).st_mode & 0o700)
    except OSError as error:
        raise storage_failure(folder, error) from None
