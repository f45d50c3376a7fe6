from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from tracestore.cli.arms import open_arm, open_marks
from tracestore.cli.options import current_settings, given_options, input_format_option, json_option, subcommand
from tracestore.cli.output import echo, json_of, print_warning
from tracestore.errors import TracestoreError
from tracestore.export.files import new_file
from tracestore.util.text import counted, printable

if TYPE_CHECKING:
    from tracestore.cli.reports.compare import Report
    from tracestore.replay.compare.experiment import Experiment, Unit
    from tracestore.replay.compare.pairing import Arm, Pairing
    from tracestore.replay.compare.sheet import Sheet

_BY_EXTENSION = {".md": "markdown", ".json": "json", ".html": "html", ".htm": "html"}


class Output(NamedTuple):
    format: str | None
    as_json: bool
    out: str | None
    score_template: str | None
    force: bool


@subcommand(
    "compare old/ new/ --pair-by task_id --score reward",
    "compare arm=baseline arm=thinking --by item -o report.html",
    "compare old/ new/ --by item --score-template scores.csv",
)
@click.argument("a")
@click.argument("b")
@click.option("--pair-by", metavar="TAG", help="Pair sessions by this tag. Default: by first prompt.")
@click.option(
    "--by",
    type=click.Choice(["session", "item", "story"]),
    default="session",
    help="What one task is: a session (the default), each item of one, or each story even where items have names.",
)
@click.option(
    "--score",
    metavar="NAME",
    help="The tag, or the column of --scores, with the score. Default: the marks from `review`, else `score`.",
)
@click.option("--scores", metavar="FILE.csv", help="A sheet of scores by item and arm. Further columns become metrics.")
@click.option("--score-template", metavar="FILE.csv", help="Write the sheet to fill in, and compare nothing.")
@click.option(
    "--fail-if", metavar="SQL", multiple=True, help="Exit 1 if this holds: `score.fell or cost.percent > 20`."
)
@click.option(
    "--format",
    type=click.Choice(["table", "markdown", "json", "html"]),
    help="Default: by --out's extension, else table.",
)
@click.option("--out", "-o", metavar="FILE", help="Write the report to this file, replacing it, and print the table.")
@click.option("--force", is_flag=True, help="Let --score-template replace a sheet that exists.")
@json_option
@input_format_option
def command(
    a: str,
    b: str,
    pair_by: str | None,
    by: Unit,
    score: str | None,
    scores: str | None,
    fail_if: tuple[str, ...],
    **to: Any,
) -> int:
    """Decide an A/B experiment: is B better than A on the same tasks, and at what cost?

    A and B are each a log or folder, or a tag K=V of sessions in the store. Changes are B - A.
    """
    from tracestore.cli.reports.compare import report_of
    from tracestore.replay.compare import comparison, gate, marks, pairing, sheet
    from tracestore.replay.compare.usage import unused_tools
    from tracestore.rules.engine import RuleSet

    output = Output(**to)
    format = _format(output, judging=bool(scores or fail_if))
    for written in filter(None, (output.out, output.score_template)):
        if written != "-" and os.path.realpath(written) in map(os.path.realpath, filter(None, (a, b, scores))):
            raise click.UsageError(f"{written} is one of the inputs; write to another file")
    filled = sheet.read_sheet(scores, pair_by, score) if scores else None
    arms, paired, remarks = _read(a, b, by, pair_by, score, filled)
    unused = [*filter(None, (unused_tools(arm.name, arm.run.cases) for arm in arms))]
    for warning in unused:
        print_warning(warning)
    if output.score_template:
        _write_template(arms, paired, output.score_template, output.force)
        return 0
    notes = [*unused, *remarks, *(pairing.add_sheet(paired, arms, filled) if filled else ())]
    result = comparison.compare(arms, paired, score, filled, RuleSet(current_settings()).rules)
    notes += marks.notes(arms, result.is_marked)
    if by == "session" and any(case.items > 1 for arm in arms for case in arm.run.cases):
        notes.append("Some sessions work through several items, which --by item would pair one by one.")
    gates = {condition: gate.holds(condition, result) for condition in fail_if}
    _show(report_of(result, notes, gates, given_options()), format, output.out)
    return int(any(gates.values()))


def _format(output: Output, judging: bool) -> str:
    if output.score_template and (judging or output.out or output.format or output.as_json):
        raise click.UsageError("--score-template only writes the sheet; ask for the report in a second command")
    if output.as_json and output.format not in (None, "json"):
        raise click.UsageError("give either --json or --format")
    format = output.format or ("json" if output.as_json else None)
    if output.out in (None, "-"):
        return format or "table"
    format = format or _BY_EXTENSION.get(Path(output.out or "").suffix.lower())
    if format in (None, "table"):
        raise click.UsageError("--out takes a name that ends in .html, .md or .json, or one of those as --format")
    return format or "table"


def _read(a: str, b: str, by: Unit, pair_by: str | None, score: str | None, sheet: Sheet | None) -> Experiment:
    from tracestore.replay.compare.comparison import is_scored
    from tracestore.replay.compare.experiment import Given, read_experiment

    if a == b == "-":
        raise click.UsageError("only one of A and B can be standard input")
    with open_marks() as marks, open_arm(a) as first, open_arm(b) as second:
        given = Given(a, *first), Given(b, *second)
        experiment = read_experiment(given, by, pair_by, marks, partial(is_scored, score, sheet))
    one, other = experiment.arms
    if both := not (one.is_path or other.is_path) and len(one.run.ids & other.run.ids):
        print_warning(f"both arms hold the same {counted(both, 'session')}, which hides any difference")
    return experiment


def _write_template(arms: Sequence[Arm], pairing: Pairing, path: str, force: bool) -> None:
    from tracestore.replay.compare.comparison import require_pairs
    from tracestore.replay.compare.template import template

    require_pairs(arms, pairing)
    for arm, keyless in zip(arms, pairing.keyless, strict=True):
        if keyless:
            print_warning(f"the sheet leaves out {len(keyless):,} of {arm.name} with no {pairing.basis}")
    if path == "-":
        sys.stdout.buffer.write(template(arms, pairing))
        return
    if os.path.lexists(path) and not force:
        raise TracestoreError(
            f"{path} exists and may hold scores; nothing was written", "choose another name, or add --force"
        )
    with new_file(Path(path), force) as unfinished:
        unfinished.write_bytes(template(arms, pairing))
    wrote = f"wrote {counted(len(pairing.tasks), 'task')} for {arms[0].name} and {arms[1].name} to {path}"
    echo(
        printable(f"{wrote}\nFill in `score` (1 or 0, or any number), then compare again with --scores {path}"),
        err=True,
    )


def _show(report: Report, format: str, out: str | None) -> None:
    from tracestore.cli.reports.compare_text import print_report

    if out is not None and out != "-":
        with new_file(Path(out), force=True) as unfinished:
            unfinished.write_bytes(_rendered(report, format))
        print_report(report)
        echo(printable(f"wrote {out}"), err=True)
    elif format == "table":
        print_report(report)
    else:
        sys.stdout.buffer.write(_rendered(report, format))


def _rendered(report: Report, format: str) -> bytes:
    if format == "json":
        from tracestore.cli.reports.compare import as_json

        return json_of(as_json(report)) + b"\n"
    text: str = import_module(f"tracestore.cli.reports.compare_{format}").render(report)
    return text.encode()
