from __future__ import annotations

from contextlib import closing

import click

from tracestore.admin.backup import back_up
from tracestore.cli.opening import existing_location
from tracestore.cli.options import subcommand
from tracestore.cli.output import echo
from tracestore.store.location import open_log
from tracestore.util.text import counted, printable


@subcommand("backup backups/2026-09-15")
@click.argument("folder")
def command(folder: str) -> None:
    """Copy the log into a new FOLDER, as of one moment, while writers carry on.

    The copy is a store of its own: to restore it, give it to --store, or put it in the old folder's place.
    """
    with closing(open_log(existing_location())[0]) as log:
        events = back_up(log, folder)
    echo(printable(f"Copied {counted(events, 'event')} to {folder}."))
