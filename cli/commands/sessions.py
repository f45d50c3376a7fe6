from __future__ import annotations

from typing import Any

import click
import orjson

from tracestore.cli.opening import on_terminal, open_logs
from tracestore.cli.options import input_format_option, json_option, selection_options, subcommand
from tracestore.cli.output import Figure, echo, print_json, print_table, terminal_width
from tracestore.replay.listing import distinct_titles, nested
from tracestore.store import Store
from tracestore.store.filters import Selection
from tracestore.util.text import counted

_COUNTS = ", ".join(
    f"(select count(*) from findings f where f.session = sessions.id and severity = '{severity}'"
    f" and review is not 'false-alarm') as {severity}s"
    for severity in ("error", "warning", "note")
)
_FLAGS = ("cost_estimated", "output_tokens_partial")
_SCREENFUL = 50
_ROOMY = 110  # Columns. With fewer, the time of day gives way to the title.
# Unknown figures come last.
_ORDERS = {
    "newest": "started desc",
    "cost": "cost desc",
    "tokens": "coalesce(input_tokens + output_tokens, input_tokens, output_tokens) desc",
    "steps": "steps desc",
    "findings": "errors + warnings + notes desc, errors desc, warnings desc",
}


@subcommand(
    "sessions --rule stuck-loop --since 2026-09-01",
    "sessions --tag arm=thinking --where \"verdict = 'REJECT'\"",
    "sessions --sort cost --limit 10",
)
@click.argument("paths", nargs=-1)
@selection_options
@click.option("--sort", type=click.Choice([*_ORDERS]), default="newest", help="What comes first. Default: newest.")
@click.option("--limit", type=click.IntRange(min=0), help=f"At most this many. Default: {_SCREENFUL} on a terminal.")
@json_option
@input_format_option
def command(paths: tuple[str, ...], sort: str, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List sessions: those in the store, or in the logs at PATHS.

    A cost that starts with ~ is an estimate from list prices, and - is unknown.
    """
    with open_logs(paths) as store:
        where, parameters = Selection(**filters).as_sql(store)
        shown = _SCREENFUL if limit is None and on_terminal() and not as_json else limit
        rows = store.read.sql(
            f"select *, {_COUNTS} from sessions where {where} order by {_ORDERS[sort]}, started desc, id desc limit ?",
            [*parameters, -1 if shown is None else shown],
        )
        if as_json:
            print_json(
                [row | {"tags": orjson.loads(row["tags"])} | {name: bool(row[name]) for name in _FLAGS} for row in rows]
            )
            return
        _print(store, rows)
        if limit is None and len(rows) == shown:
            which = "newest" if sort == "newest" else "first"
            echo(f"These are the {which} {counted(len(rows), 'session')}; --limit shows more.", err=True)


def _print(store: Store, rows: list[dict[str, Any]]) -> None:
    if not rows:
        echo("No session matches.", err=True)
        return
    by_id = {row["id"]: row for row in rows}
    titles = distinct_titles(store, {id: row["title"] for id, row in by_id.items()})
    order = [*nested({id: row["parent"] for id, row in by_id.items()})]
    cells = [{"title": _title(by_id[id], titles[id], depth)} | _cells(store, by_id[id]) for id, depth in order]
    # The title needs the room more than a column that tells no row from another.
    idle = {"format": len({row["format"] for row in rows}) == 1, "findings": not any(row["findings"] for row in cells)}
    headers = [name for name in cells[0] if not (idle.get(name) and terminal_width())]
    colours = [[_colour(by_id[id]) if name == "findings" else None for name in headers] for id, _ in order]
    print_table(headers, ([row[name] for name in headers] for row in cells), colours, whole=("session",))
    if any(row["output_tokens_partial"] for row in rows):
        echo("+ marks a lower bound: some output-token counts in that log are only placeholders.", err=True)


def _title(row: dict[str, Any], title: str, depth: int) -> str:
    place = "  " * (depth - 1) + "↳ " if depth else "subagent: " * bool(row["parent"])
    return place + f"({row['status']}) " * (row["status"] or "").startswith("interrupted") + (title or row["name"])


def _colour(row: dict[str, Any]) -> str | None:
    return "red" if row["errors"] else "yellow" if row["warnings"] else None


def _cells(store: Store, row: dict[str, Any]) -> dict[str, Any]:
    tokens = [count for count in (row["input_tokens"], row["output_tokens"]) if count is not None]
    started, length = ("started", 10) if (terminal_width() or _ROOMY) < _ROOMY else ("started (UTC)", 16)
    more, cost = "+" * row["output_tokens_partial"], row["cost"]
    return {
        "session": store.read.short_id(row["id"]),
        started: row["started"] and Figure(row["started"][:length].replace("T", " ")),
        "format": row["format"],
        "steps": row["steps"],
        "tokens": Figure(f"{sum(tokens):,}{more}") if tokens else None,
        "cost": None if cost is None else Figure(f"{'~' * row['cost_estimated']}${cost:,.3f}{more}"),
        "findings": ", ".join(counted(row[f"{kind}s"], kind) for kind in ("error", "warning") if row[f"{kind}s"]),
    }
