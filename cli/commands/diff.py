from __future__ import annotations

import click

from tracestore.cli.opening import on_terminal, open_session
from tracestore.cli.options import current_settings, input_format_option, json_option, subcommand
from tracestore.cli.output import Figure, echo, print_json, print_table
from tracestore.cli.reports.diff import diff_as_json, diff_lines
from tracestore.errors import TracestoreError
from tracestore.replay.diff.describe import total_rows
from tracestore.replay.diff.options import DEFAULT_LEVEL, LEVELS, Options, configured_ignores
from tracestore.replay.diff.runs import Run, diff_runs


@subcommand("diff before.jsonl after.jsonl", "diff before.jsonl after.jsonl --level full --tui")
@click.argument("a")
@click.argument("b")
@click.option(
    "--level",
    type=click.Choice(LEVELS),
    default=DEFAULT_LEVEL,
    help="Compare kinds only; actions with their arguments and verdicts (the default); or results and text too.",
)
@click.option("--ignore", metavar="FIELD", multiple=True, help="Leave out a field, such as `count` or `publish.body`.")
@click.option(
    "--item", "items", metavar="NAME", multiple=True, help="Only this item's steps. Give two for A's and B's."
)
@click.option("--all", "everything", is_flag=True, help="List the steps that are the same too.")
@click.option("--tui", is_flag=True, help="Browse the two runs side by side.")
@json_option
@input_format_option
def command(
    a: str,
    b: str,
    level: str,
    ignore: tuple[str, ...],
    items: tuple[str, ...],
    everything: bool,
    tui: bool,
    as_json: bool,
) -> int:
    """Align two runs and show where they part; exit 1 on a difference.

    A and B are each a session's id, the start of one, a name, a log's path, or PATH#NAME for a log that holds several.
    Ids, times, random wrappers, temporary paths and the order of parallel calls are no difference.
    """
    if tui and as_json:
        raise click.UsageError("give either --tui or --json")
    if len(items) > 2:
        raise click.UsageError("give --item once for both runs, or twice: for A, then for B")
    if a == b == "-":
        raise click.UsageError("only one of A and B can be standard input")
    if tui and not on_terminal():
        raise TracestoreError("--tui needs a terminal", "leave it out to print the diff")
    options = Options(level, ignore).ignoring(configured_ignores(current_settings()))
    run_a, run_b = _read(a), _read(b)
    if items:
        run_a, run_b = run_a.of_item(items[0]), run_b.of_item(items[-1])
    diff = diff_runs(run_a, run_b, options)
    if tui:
        from tracestore.tui.app import run
        from tracestore.tui.diff import DiffScreen

        if failure := run(lambda: [DiffScreen(diff)]):
            return failure
    elif as_json:
        print_json(diff_as_json(diff, everything))
    else:
        echo("\n".join(diff_lines(diff, everything)) + "\n")
        print_table(("", "A", "B", "change"), [(name, *map(Figure, figures)) for name, *figures in total_rows(diff)])
    return int(not diff.alignment.same)


def _read(reference: str) -> Run:
    with open_session(reference) as (store, id):
        return Run.read(store, id, reference)
