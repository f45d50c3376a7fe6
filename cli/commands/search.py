from __future__ import annotations

from functools import cache

import click

from tracestore.cli.opening import on_terminal, open_logs
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import echo, print_json
from tracestore.store.search import search
from tracestore.util.text import printable

_SCREENFUL = 50


@subcommand("search 買収", "search 'rate limit' runs/")
@click.argument("text")
@click.argument("paths", nargs=-1)
@click.option("--limit", type=click.IntRange(min=0), help=f"At most this many. Default: {_SCREENFUL} on a terminal.")
@json_option
@input_format_option
def command(text: str, paths: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """Find TEXT in prompts, arguments, results and thoughts: in the store, or in the logs at PATHS.

    TEXT is a plain substring, in any case and any language. Newest sessions come first.
    """
    with open_logs(paths) as store:
        matches = list(search(store, text, limit))
        if as_json:
            print_json(matches)
            return
        shown = matches[:_SCREENFUL] if limit is None and on_terminal() else matches
        short_id = cache(lambda id: printable(store.read.short_id(id)))
        for session, step, snippet, start, end, kind, _ in shown:
            place = click.style(short_id(session), fg="magenta") + ":" + click.style(str(step), fg="green")
            found = click.style(snippet[start:end], fg="red", bold=True)
            echo(f"{place} {kind}: {snippet[:start]}{found}{snippet[end:]}")
    if not matches:
        echo("No step holds that text.", err=True)
    elif len(shown) < len(matches):
        echo(f"These are {len(shown)} of {len(matches):,} steps; --limit shows more.", err=True)
