"""Opens one arm of an experiment, as `compare` and `review` name it: a path, or a tag K=V."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

from tracestore.cli.opening import open_existing_store, open_paths
from tracestore.cli.options import current_location
from tracestore.cli.output import print_warning
from tracestore.errors import TracestoreError, nearest_name

if TYPE_CHECKING:
    from tracestore.log.backend import Log
    from tracestore.store import Store
    from tracestore.store.filters import Selection


@contextmanager
def open_arm(reference: str) -> Iterator[tuple[Store, Selection]]:
    """The store is a throwaway one, for a path."""
    from tracestore.store.filters import Selection

    tag, is_tag, value = reference.partition("=")
    if reference == "-" or os.path.exists(reference):
        with open_paths([reference]) as (store, _):
            if not store.read.session_ids():
                help = "`tracestore formats` lists the logs that are read"
                raise TracestoreError(f"{reference} holds no sessions", help)
            yield store, Selection()
        return
    if not (tag and is_tag):
        raise TracestoreError(
            f"there is no file or folder `{reference}`", "an arm is a path, or a tag such as arm=think"
        )
    with open_existing_store() as store:
        selection = Selection(tags={tag: value})
        if not selection.ids(store):
            raise TracestoreError(f"no session in the store has the tag {reference}", _nearest_tag(store, tag, value))
        yield store, selection


@contextmanager
def open_marks() -> Iterator[Log | None]:
    """The log of the user's store, if there is one. Marks are there even for an arm that is a path."""
    from tracestore.store.location import open_log, store_exists

    try:
        location = current_location()
        log = open_log(location)[0] if store_exists(location) else None
    except TracestoreError as error:
        print_warning(f"marks from `review` are not read: {error.message}")
        log = None
    with closing(log) if log else nullcontext():
        yield log


def _nearest_tag(store: Store, tag: str, value: str) -> str:
    tags = store.read.rows("select distinct key, value from sessions, json_each(sessions.tags)")
    if values := [f"{tag}={known}" for name, known in tags if name == tag]:
        return nearest_name(f"{tag}={value}", values[:50])
    return nearest_name(tag, {name for name, _ in tags}, f"`tracestore ingest PATH --tag {tag}={value}` tags sessions")
