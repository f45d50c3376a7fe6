from __future__ import annotations

import re
import sys
from typing import Any

import click

from tracestore.cli.opening import open_existing_store
from tracestore.cli.options import subcommand
from tracestore.cli.output import echo
from tracestore.errors import TracestoreError
from tracestore.ingest.forget import forget, forgotten_names
from tracestore.log.notes import forgotten_sessions
from tracestore.store import Store
from tracestore.store.filters import moment
from tracestore.util.text import counted, printable
from tracestore.views.lookups import with_subagents

_LISTED = 20
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}", re.IGNORECASE)
_SURE_DIGITS = 8
_DESCRIBED = "select id, name, steps, title from sessions where id = ?"


@subcommand("forget SESSION", "forget --before 2026-06-01 --dry-run")
@click.argument("sessions", nargs=-1)
@click.option("--before", metavar="DATE", help="Every session whose last step is before this day or time (UTC).")
@click.option("-y", "--yes", is_flag=True, help="Do not ask. Takes whole ids and names, or a UUID's first 8 digits.")
@click.option("--dry-run", is_flag=True, help="List what would be forgotten, and change nothing.")
def command(sessions: tuple[str, ...], before: str | None, yes: bool, dry_run: bool) -> None:
    """Remove sessions, with their subagents, notes and raw records, from the store for good.

    Their ids stay as tombstones, so that ingesting the same logs does not bring them back. The agent's own files,
    and your backups and exports, are not touched.
    """
    if not sessions and before is None:
        raise click.UsageError("name a session, or use --before DATE")
    with open_existing_store() as store:
        gone = _already_forgotten(store, sessions)
        chosen = [_resolve(store, reference, yes) for reference in sessions if reference not in gone]
        doomed = with_subagents(store.views, chosen + (_older(store, before) if before else []))
        rows = [row for id in doomed for row in store.read.sql(_DESCRIBED, [id])]
        if doomed and not (yes or dry_run):
            _confirm(rows)
        for reference in gone:
            echo(printable(f"`{reference}` was already forgotten."))
        if doomed and not dry_run:
            forget(store, doomed)
        elif gone and not dry_run:
            store.log.purge()  # The last attempt may have had to leave the old pages.
    for row in rows:
        echo(_line(row))
    if doomed:
        echo(f"{'Would forget' if dry_run else 'Forgot'} {counted(len(rows), 'session')}.")
    elif before:
        echo("No session is that old; nothing was forgotten.")


def _already_forgotten(store: Store, references: tuple[str, ...]) -> list[str]:
    """Before any prefix is tried, so that a repeated command cannot fall on another session."""
    ids, names = forgotten_sessions(store.log), forgotten_names(store.log, references)
    return [
        reference
        for reference in references
        if not store.read.rows("select 1 from sessions where ?1 in (id, name) limit 1", [reference])
        and (reference in names or any(_is_sure(reference, id) for id in ids))
    ]


def _resolve(store: Store, reference: str, must_be_sure: bool) -> str:
    id = store.read.resolve(reference)
    (row,) = store.read.sql(_DESCRIBED, [id])
    if must_be_sure and reference != row["name"] and not _is_sure(reference, id):
        raise TracestoreError(
            f"`{reference}` is only the start of `{id}`, so nothing was forgotten",
            "with --yes, give a whole id or name, or 8 digits of a UUID; without it you are asked",
        )
    return id


def _is_sure(reference: str, id: str) -> bool:
    uuid = _UUID.match(id)
    return reference == id or bool(uuid and len(reference) >= _SURE_DIGITS and uuid[0].startswith(reference))


def _older(store: Store, before: str) -> list[str]:
    limit = moment(before)
    ((undated,),) = store.read.rows("select count(*) from sessions where coalesce(ended, started) is null")
    if undated:
        echo(f"--before leaves out {counted(undated, 'session')} whose log has no times.", err=True)
    return [id for (id,) in store.read.rows("select id from sessions where coalesce(ended, started) < ?", [limit])]


def _line(row: dict[str, Any]) -> str:
    return printable(f"  {row['id']}  {row['name']}  {counted(row['steps'], 'step')}")


def _confirm(rows: list[dict[str, Any]]) -> None:
    for row in rows[:_LISTED]:
        echo(_line(row) + printable(f"  {row['title'] or ''}"), err=True)
    if len(rows) > _LISTED:
        echo(f"  and {len(rows) - _LISTED:,} more", err=True)
    click.echo(f"Remove {counted(len(rows), 'session')} for good? This cannot be undone. [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TracestoreError("nothing was forgotten", "answer y, or pass --yes")
