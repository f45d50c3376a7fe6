from __future__ import annotations

import click

from tracestore.cli import shared
from tracestore.cli.output import echo
from tracestore.pushing import push
from tracestore.store import Store
from tracestore.text import printable


@click.command()
@click.argument("target")
@shared.store_options
def command(target: str) -> int:
    """Copy this store's sources, tags and notes into the store at TARGET: a postgresql:// URL or a folder.

    Pushing again adds only what is new. Nothing is ever removed from TARGET.
    """
    with shared.open_existing_store() as local, Store(target, local.settings) as theirs:
        report = push(local, theirs)
        shared.print_problems(report._replace(results=report.failures))
        echo(printable(f"Pushed to {theirs.log.name}. Sources: {report.summary}"))
    return 2 if report.failures else 0
