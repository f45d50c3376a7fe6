from __future__ import annotations

import sys

import click

from tracestore.cli.opening import open_existing_store
from tracestore.cli.options import store_options
from tracestore.cli.output import echo
from tracestore.errors import TracestoreError
from tracestore.ingest.forget import forget, with_subagents
from tracestore.store import Store
from tracestore.store.filters import moment
from tracestore.util.text import counted, printable

_LISTED = 20


@click.command()
@click.argument("sessions", nargs=-1)
@click.option("--before", metavar="DATE", help="Every session whose last step is before this day or time (UTC).")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@store_options
def command(sessions: tuple[str, ...], before: str | None, yes: bool) -> None:
    """Remove sessions, with their subagents, notes and raw records, from the store for good.

    Their ids stay as tombstones, so that ingesting the same logs does not bring them back. The agent's own files,
    and your backups and exports, are not touched.
    """
    if not sessions and before is None:
        raise click.UsageError("name a session, or use --before DATE")
    with open_existing_store() as store:
        chosen = [store.read.resolve(session) for session in sessions] + (_older(store, before) if before else [])
        doomed = with_subagents(store, chosen)
        if not doomed:
            echo("No session is that old; nothing was forgotten.")
            return
        if not yes:
            _confirm(store, doomed)
        forget(store, doomed)
    echo(f"Forgot {counted(len(doomed), 'session')}.")


def _older(store: Store, before: str) -> list[str]:
    limit = moment(before)
    ((undated,),) = store.read.table("select count(*) from sessions where coalesce(ended, started) is null")[1]
    if undated:
        echo(f"--before leaves out {counted(undated, 'session')} whose log has no times.", err=True)
    return [id for (id,) in store.read.table("select id from sessions where coalesce(ended, started) < ?", [limit])[1]]


def _confirm(store: Store, doomed: list[str]) -> None:
    for id in doomed[:_LISTED]:
        for row in store.read.sql("select name, steps, title from sessions where id = ?", [id]):
            echo(printable(f"  {id}  {row['name']}  {counted(row['steps'], 'step')}  {row['title'] or ''}"), err=True)
    if len(doomed) > _LISTED:
        echo(f"  and {len(doomed) - _LISTED:,} more", err=True)
    click.echo(f"Remove {counted(len(doomed), 'session')} for good? This cannot be undone. [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TracestoreError("nothing was forgotten", "answer y, or pass --yes")
