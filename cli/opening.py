"""Opens the store, logs or session that a command names."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from tracestore.cli.options import current_location, current_settings, ingest_options
from tracestore.cli.output import echo, nearby, print_error, print_warning
from tracestore.errors import TracestoreError
from tracestore.util.text import printable

if TYPE_CHECKING:
    from tracestore.ingest.report import Report
    from tracestore.store import Store


@contextmanager
def open_store(*, create: bool = False, forks: bool = True, following: bool = False) -> Iterator[Store]:
    """The user's store. Without `create`, one that does not exist yet reads as empty, and is not made."""
    from tracestore.store import Store
    from tracestore.store.location import store_exists
    from tracestore.util.workers import available_jobs

    location, settings, jobs = current_location(), current_settings(), available_jobs() if forks else 1
    if create or store_exists(location):
        with Store(location, settings, jobs=jobs, following=following) as store:
            yield store
    else:
        print_warning(f"there is no store at {location} yet; `tracestore ingest PATH` makes one")
        with Store.temporary(settings) as store:
            yield store


def existing_location() -> str:
    """For commands whose success would mean nothing without a store."""
    from tracestore.store.location import store_exists

    location = current_location()
    if not store_exists(location):
        raise TracestoreError(f"there is no store at {location}", "check --store or TRACESTORE_STORE")
    return location


@contextmanager
def open_existing_store() -> Iterator[Store]:
    existing_location()
    with open_store() as store:
        yield store


@contextmanager
def open_paths(paths: Sequence[str], *, strict: bool = True) -> Iterator[tuple[Store, Report]]:
    """A throwaway store that holds these logs. Problems are printed; with `strict`, one unread path ends in exit 2."""
    from tracestore.cli.reports.progress import progress_bar
    from tracestore.ingest.run import ingest
    from tracestore.store import Store
    from tracestore.util.workers import available_jobs

    with Store.temporary(current_settings(), jobs=available_jobs()) as store:
        with progress_bar() as progress:
            report = ingest(store, paths, ingest_options(), progress)
        print_problems(report)
        if strict and report.failures:
            raise click.exceptions.Exit(2)
        store.jobs = 1
        yield store, report


@contextmanager
def open_logs(paths: Sequence[str]) -> Iterator[Store]:
    """A throwaway store of `paths`, or with none the user's store."""
    if paths:
        with open_paths(paths) as (store, _):
            yield store
    else:
        with open_store() as store:
            yield store


def split_reference(reference: str) -> tuple[str | None, str | None]:
    """The path and the session in `PATH`, `PATH#SESSION` or `SESSION`."""
    if reference == "-" or os.path.exists(reference):
        return reference, None
    for at in (at for at, character in enumerate(reference) if character == "#"):
        if os.path.exists(reference[:at]):
            return reference[:at], reference[at + 1 :]
    return None, reference


@contextmanager
def open_session(reference: str) -> Iterator[tuple[Store, str]]:
    """The store and id of a SESSION: an id, a unique prefix, a name, a log's path, or PATH#SESSION."""
    path, session = split_reference(reference)
    if path is None:
        with open_store() as store:
            yield store, store.read.resolve(reference)
        return
    with open_paths([path]) as (store, _):
        ids = [store.read.resolve(session)] if session else store.read.session_ids(roots_only=True)
        if len(ids) != 1:
            choices = "".join(f"\n  {path}#{store.read.short_id(id)}" for id in ids[:8]) + "\n  …" * (len(ids) > 8)
            raise TracestoreError(f"{path} holds {len(ids)} sessions", f"name one of them:{choices}")
        yield store, ids[0]


def print_problems(report: Report) -> None:
    for warning in report.warnings:
        print_warning(nearby(warning))
    for guess in report.guesses:
        echo(printable(f"note: {nearby(guess)}"), err=True)
    for failure in report.failures:
        print_error(f"{nearby(failure.path)}: {failure.message}", failure.help)


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
