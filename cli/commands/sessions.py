from __future__ import annotations

from typing import Any

import click
import orjson

from tracestore.cli.opening import on_terminal, open_logs
from tracestore.cli.options import input_format_option, json_option, store_options, tag_option
from tracestore.cli.output import Figure, echo, print_json, print_table
from tracestore.store import Store
from tracestore.store.filters import Selection
from tracestore.util.text import counted

_COUNTS = ", ".join(
    f"(select count(*) from findings f where f.session = sessions.id and severity = '{severity}'"
    f" and review is not 'false-alarm') as {severity}s"
    for severity in ("error", "warning", "note")
)
_SCREENFUL = 50


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--format", "format", metavar="NAME", help="Only sessions of this log format.")
@tag_option("Only sessions with this tag.")
@click.option("--since", metavar="DATE", help="Only sessions that started on or after this day or time (UTC).")
@click.option("--until", metavar="DATE", help="Only sessions that started on or before this day or time (UTC).")
@click.option("--rule", metavar="ID", help="Only sessions with a finding of this rule.")
@click.option("--where", metavar="SQL", help="Only sessions where this holds, of the session or of one of its steps.")
@click.option("--limit", type=click.IntRange(min=0), help=f"At most this many. Default: {_SCREENFUL} on a terminal.")
@json_option
@input_format_option
@store_options
def command(paths: tuple[str, ...], limit: int | None, as_json: bool, **filters: Any) -> None:
    """List sessions, newest first: those in the store, or in the logs at PATHS.

    A cost that starts with ~ is an estimate from list prices, and - is unknown.
    """
    with open_logs(paths) as store:
        where, parameters = Selection(**filters).as_sql(store)
        shown = _SCREENFUL if limit is None and on_terminal() and not as_json else limit
        rows = store.read.sql(
            f"select *, {_COUNTS} from sessions where {where} order by started desc, id desc limit ?",
            [*parameters, -1 if shown is None else shown],
        )
        if as_json:
            print_json(
                [
                    row | {"tags": orjson.loads(row["tags"]), "cost_estimated": bool(row["cost_estimated"])}
                    for row in rows
                ]
            )
            return
        _print(store, rows)
        if limit is None and len(rows) == shown:
            echo(f"These are the newest {counted(len(rows), 'session')}; --limit shows more.", err=True)


def _print(store: Store, rows: list[dict[str, Any]]) -> None:
    if not rows:
        echo("No session matches.", err=True)
        return
    headers = ("session", "started (UTC)", "format", "steps", "tokens", "cost", "findings", "about")
    colours = [(*[None] * 6, "red" if row["errors"] else "yellow" if row["warnings"] else None, None) for row in rows]
    print_table(headers, (_cells(store, row) for row in rows), colours)


def _cells(store: Store, row: dict[str, Any]) -> tuple[Any, ...]:
    tokens = [count for count in (row["input_tokens"], row["output_tokens"]) if count is not None]
    findings = ", ".join(counted(row[f"{kind}s"], kind) for kind in ("error", "warning") if row[f"{kind}s"])
    marks = "subagent: " * bool(row["parent"]) + f"({row['status']}) " * (row["status"] or "").startswith("interrupted")
    return (
        store.read.short_id(row["id"]),
        row["started"] and row["started"][:16].replace("T", " "),
        row["format"],
        row["steps"],
        Figure(f"{sum(tokens):,}") if tokens else None,
        None if row["cost"] is None else Figure(f"{'~' * row['cost_estimated']}${row['cost']:,.3f}"),
        findings,
        marks + (row["title"] or ""),
    )
