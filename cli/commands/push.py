from __future__ import annotations

import click

from tracestore.admin.push import push
from tracestore.cli.opening import open_existing_store, print_problems
from tracestore.cli.options import subcommand
from tracestore.cli.output import echo
from tracestore.store import Store
from tracestore.util.text import printable


@subcommand("push postgresql://agents@db.example/traces")
@click.argument("target")
def command(target: str) -> int:
    """Copy this store's sources, tags and notes into the store at TARGET: a postgresql:// URL or a folder.

    Pushing again adds only what is new. Nothing is ever removed from TARGET.
    """
    with open_existing_store() as local, Store(target, local.settings) as theirs:
        report = push(local, theirs)
        print_problems(report._replace(results=report.failures))
        echo(printable(f"Pushed to {theirs.log.name}. Sources: {report.summary}"))
    return 2 if report.failures else 0
