from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import click

from tracestore.cli.arms import open_arm
from tracestore.cli.opening import on_terminal, open_store
from tracestore.cli.options import given_options, input_format_option, subcommand
from tracestore.cli.output import echo
from tracestore.errors import TracestoreError
from tracestore.util.text import counted, printable

if TYPE_CHECKING:
    from tracestore.log.backend import Log
    from tracestore.replay.review import Entry


@subcommand("review arm=baseline arm=thinking")
@click.argument("a")
@click.argument("b")
@input_format_option
def command(a: str, b: str) -> int:
    """Score an experiment's stories one at a time, shuffled and with their arm hidden.

    Each story is shown beside its sources: r marks it right, w wrong and d a duplicate. Marks go into the store at
    once, so q leaves and the same command resumes. `compare A B` uses them as the score.

    A and B are each a log or folder, or a tag K=V of sessions in the store.
    """
    if "-" in (a, b) or not on_terminal():
        raise TracestoreError(
            "review needs a terminal for both its input and its output",
            "to score in a spreadsheet, use `tracestore compare A B --score-template FILE.csv`",
        )
    from tracestore.replay.review import Review
    from tracestore.tui import app
    from tracestore.tui.review import ReviewScreen

    with open_store(create=True, forks=False) as store:
        review = Review(store.log, [*_entries(a, store.log), *_entries(b, store.log)])
        status = app.run(lambda: [ReviewScreen(review)])
    left = len(review.entries) - review.marked
    echo(f"{review.marked:,} of {counted(len(review.entries), 'story', 'stories')} marked.")
    echo(printable(f"{'To carry on' if left else 'Next'}: tracestore {_command(a, b, bool(left))}"))
    return status


def _entries(reference: str, log: Log) -> list[Entry]:
    from tracestore.replay.review import entries_of

    with open_arm(reference) as (store, selection):
        if entries := list(entries_of(store, selection, log)):
            return entries
    raise TracestoreError(
        f"{reference} has no story: no answer, post or saved article that rests on a search or a page",
        "to score other work, use `tracestore compare A B --score-template FILE.csv`",
    )


def _command(a: str, b: str, resumes: bool) -> str:
    from tracestore.cli.reports.debugger import without_password

    options = [word for name, value in given_options().items() for word in (name, without_password(value))]
    return shlex.join(["review", a, b, *options] if resumes else ["compare", a, b, "--by", "item", *options])
