from __future__ import annotations

from contextlib import closing

import click

from tracestore.cli import shared
from tracestore.cli.output import echo
from tracestore.location import back_up, open_log
from tracestore.text import counted, printable


@click.command()
@click.argument("folder")
@shared.store_options
def command(folder: str) -> None:
    """Copy the log into a new FOLDER, as of one moment, while writers carry on.

    The copy is a store of its own: to restore it, give it to --store, or put it in the old folder's place.
    """
    with closing(open_log(shared.existing_location())[0]) as log:
        events = back_up(log, folder)
    echo(printable(f"Copied {counted(events, 'event')} to {folder}."))
