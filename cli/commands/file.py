from __future__ import annotations

import sys
from difflib import unified_diff
from typing import Any

import click

from tracestore.analysis.contents import ABSENT, Contents, Known
from tracestore.analysis.trace import Trace
from tracestore.cli.opening import open_session
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import echo, print_json, print_table
from tracestore.cli.reports.coding import print_diff_line
from tracestore.errors import TracestoreError
from tracestore.replay import labels
from tracestore.replay.state import require_step
from tracestore.store.file_records import recorded_files
from tracestore.util.text import printable


@subcommand("file SESSION", "file SESSION cart.py --at 12", "file SESSION cart.py --diff 12 30")
@click.argument("session")
@click.argument("path", required=False)
@click.argument("steps", nargs=-1, type=int, metavar="[FROM [TO]]")
@click.option("--at", type=int, metavar="N", help="The step. Default: the last that mentions the file.")
@click.option("--log", is_flag=True, help="List the steps that read or changed the file.")
@click.option("--diff", is_flag=True, help="Show the change between steps FROM and TO. Default: all of it, up to --at.")
@json_option
@input_format_option
def command(
    session: str, path: str | None, steps: tuple[int, ...], at: int | None, log: bool, diff: bool, as_json: bool
) -> None:
    """Print a file as it was after a step, or list the files that a session changed.

    PATH is the file's path, or the end of it. Where the log cannot tell what the file held, the exit status is 2.
    """
    if log and diff:
        raise click.UsageError("give --log or --diff, not both")
    if (log or diff) and path is None:
        raise click.UsageError(f"--{'log' if log else 'diff'} needs a PATH")
    if len(steps) > (2 - (at is not None)) * diff:
        raise click.UsageError("give one step as --at N, or two as --diff FROM TO")
    with open_session(session) as (store, id):
        trace = store.read.trace(id)
        n = steps[1] if steps[1:] else len(trace.steps) if at is None else at
        for step in (*steps, n):
            require_step(step, len(trace.steps))
        if path is None:
            _list_files(trace, n, as_json)
            return
        path = trace.files.find(path)
        if log:
            _list_steps(trace, path, n, as_json)
            return
        contents = Contents(trace, path, recorded_files(store, trace.session))
    if at is None and not steps[1:]:
        n = _last_word(trace, path, max(steps, default=1))
    if diff:
        first_change = next((touch.n for touch in trace.files.changes if touch.path == path), n + 1)
        _print_diff(contents, path, steps[0] if steps else min(n, first_change - 1), n, as_json)
    else:
        _print_file(contents, path, n, as_json)


def _last_word(trace: Trace, path: str, earliest: int) -> int:
    """The last step that read, changed or named the file."""
    touched = [touch.n for touch in trace.files.touches if touch.path == path]
    named = [step.n for step in trace.steps if path.rpartition("/")[2] in (step.facts.command or "")]
    n = max(earliest, *touched, *named)
    if n < len(trace.steps):
        echo(f"note: this is up to step {n} of {len(trace.steps)}, the last that mentions the file", err=True)
    return n


def _list_files(trace: Trace, n: int, as_json: bool) -> None:
    files = trace.files.changed(n)
    if as_json:
        print_json(files)
    elif files:
        rows = [(file.path + " (deleted)" * file.deleted, labels.step_list(file.steps, 12)) for file in files]
        print_table(("file", "changed at"), rows)
    else:
        echo(f"No file was changed up to step {n}.", err=True)


def _list_steps(trace: Trace, path: str, n: int, as_json: bool) -> None:
    rows: list[dict[str, Any]] = [
        {
            "step": touch.n,
            "tool": touch.step.tool,
            "action": touch.action,
            "outcome": touch.step.facts.not_run or touch.step.outcome,
            **dict(zip(("added", "removed"), touch.edit.size() if touch.edit else (None, None), strict=True)),
            "subagent": None if touch.step.session == trace.session.id else touch.step.session,
        }
        for touch in trace.files.touches
        if touch.path == path and touch.n <= n
    ]
    if as_json:
        print_json(rows)
        return
    cells = [(*[*row.values()][:-1], "by a subagent" * bool(row["subagent"])) for row in rows]
    print_table(("step", "tool", "action", "outcome", "added", "removed", ""), cells)


def _print_file(contents: Contents, path: str, n: int, as_json: bool) -> None:
    known = contents.after(n)
    if known.text is ABSENT:
        raise TracestoreError(f"{path} did not exist after step {n}", "--log lists the steps that read or changed it")
    if as_json:
        print_json({"path": path, "step": n, "text": known.text, "told_at": known.told_at})
    elif sys.stdout.isatty():
        click.echo(printable(known.text), nl=False)
    else:
        sys.stdout.buffer.write(known.text.encode(errors="replace"))
    _remark(known, n)


def _print_diff(contents: Contents, path: str, first: int, last: int, as_json: bool) -> None:
    old, new = contents.after(first), contents.after(last)
    before, after = ([] if known.text is ABSENT else _with_ends(known.text) for known in (old, new))
    lines = [*unified_diff(before, after, f"a/{path}", f"b/{path}", f"after step {first}", f"after step {last}")]
    text = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    if as_json:
        print_json({"path": path, "from": first, "to": last, "diff": text})
    elif text:
        for line in text.split("\n")[:-1]:
            print_diff_line(line)
    else:
        echo(printable(f"{path} is the same after steps {first} and {last}."), err=True)
    _remark(old, first)
    _remark(new, last)


def _with_ends(text: str) -> list[str]:
    """`splitlines` would also split at a form feed."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def _remark(known: Known, n: int) -> None:
    if known.unwatched:
        echo(
            f"note: the log shows this text at step {known.told_at}, and no change between there and step {n}", err=True
        )
