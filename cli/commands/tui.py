from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from tracestore.cli.opening import on_terminal, open_paths, open_store, split_reference
from tracestore.cli.options import input_format_option, subcommand
from tracestore.errors import TracestoreError

if TYPE_CHECKING:
    from tracestore.store import Store


@subcommand("tui", "tui runs/monday.jsonl --at 7")
@click.argument("session", required=False)
@click.option("--at", type=int, metavar="N", help="Open at step N. Default: the first of the gravest findings.")
@input_format_option
def command(session: str | None, at: int | None) -> int:
    """Browse what fails most, and replay sessions step by step. `?` shows the keys, and `q` quits.

    SESSION is an id, the start of one, a name, or PATH#NAME. A log or a folder of logs opens with no ingest.
    """
    if not on_terminal():
        raise TracestoreError(
            "the TUI needs a terminal for both its input and its output",
            "in a script, use `tracestore check`, `tracestore replay SESSION` or `tracestore why SESSION`",
        )
    with _opened(session) as (store, id):
        if id is None and at is not None:
            raise TracestoreError("--at needs one session", "give a SESSION, or PATH#NAME for a log that holds several")
        return open_tui(store, id, at)


def open_tui(store: Store, session: str | None = None, at: int | None = None, greeting: str = "") -> int:
    from tracestore.tui import app
    from tracestore.tui.start import first_screen

    screen = first_screen(store, session, at)
    if greeting:
        screen.call_later(screen.say, greeting)
    return app.run(lambda: [screen], store)


@contextmanager
def _opened(reference: str | None) -> Iterator[tuple[Store, str | None]]:
    path, name = split_reference(reference) if reference else (None, None)
    if path == "-":
        raise TracestoreError("the TUI reads keys from standard input, not a log", "save the log, and give its path")
    if path is None:
        with open_store(forks=False, following=True) as store:
            yield store, name and store.read.resolve(name)
        return
    with open_paths([path]) as (store, _):
        ids = [store.read.resolve(name)] if name else store.read.session_ids(roots_only=True)
        yield store, ids[0] if len(ids) == 1 else None
