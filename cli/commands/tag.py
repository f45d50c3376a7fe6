from __future__ import annotations

from typing import Any

import click

from tracestore.cli.opening import open_existing_store
from tracestore.cli.options import json_option, selection_options, subcommand
from tracestore.cli.output import echo, print_json
from tracestore.errors import TracestoreError, nearest_name
from tracestore.store import Store, notes
from tracestore.store.filters import Selection
from tracestore.util.text import counted, printable


@subcommand(
    "tag 734160ed arm=baseline",
    "tag --since 2026-12-21 --until 2026-12-25 arm=baseline",
    "tag --tag arm=baseline --until 2026-12-20 --remove arm",
)
@click.argument("words", nargs=-1, metavar="[SESSION]... [K=V]...")
@click.option("--remove", metavar="K", multiple=True, help="Take this tag away.")
@selection_options
@json_option
def command(words: tuple[str, ...], remove: tuple[str, ...], as_json: bool, **filters: Any) -> None:
    """Tag sessions in the store, with their subagents: those named, or those that the filters choose.

    What you set or remove here holds against any later `ingest --tag`.
    """
    names = [word for word in words if "=" not in word]
    tags: dict[str, str | None] = {name: value for name, is_tag, value in (w.partition("=") for w in words) if is_tag}
    if "" in tags or not (tags or remove):
        raise click.UsageError("give a tag to set as KEY=VALUE, or --remove KEY; --tag only chooses sessions")
    if any("=" in name or name in tags for name in remove):
        raise click.UsageError("--remove takes the name alone, of a tag that is not also set: --remove arm")
    if not (names or any(filters.values())):
        raise click.UsageError("name a session or give a filter; `--where true` chooses all")
    with open_existing_store() as store:
        sessions = store.read.family_tags(_chosen(store, names, Selection(**filters)))
        known = {name for own in sessions.values() for name in own}
        if unknown := [name for name in remove if name not in known]:
            help = nearest_name(unknown[0], known) if known else "they have no tags"
            raise TracestoreError(f"none of these sessions has the tag `{unknown[0]}`; nothing was changed", help)
        tags |= dict.fromkeys(remove)
        changed = [id for id, own in sessions.items() if any(own.get(name) != value for name, value in tags.items())]
        notes.set_tags(store, sessions, tags)
    if as_json:
        print_json({"sessions": [*sessions], "changed": changed})
        return
    what = ", ".join(f"no {name}" if value is None else f"{name}={value}" for name, value in tags.items())
    echo(printable(f"Changed {len(changed):,} of {counted(len(sessions), 'session')}: {what}."))


def _chosen(store: Store, names: list[str], selection: Selection) -> list[str]:
    ids = [*map(store.read.resolve, names)]
    if any(selection):
        matching = set(selection.ids(store))
        ids = sorted(matching.intersection(ids) if names else matching)
    if not ids:
        raise TracestoreError("no session matches; nothing was changed", "try the filters with `tracestore sessions`")
    return ids
