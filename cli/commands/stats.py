from __future__ import annotations

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from tracestore.cli.opening import open_logs
from tracestore.cli.options import input_format_option, json_option, period_options, subcommand, tag_option
from tracestore.cli.output import print_json, print_warning
from tracestore.errors import TracestoreError

if TYPE_CHECKING:
    from tracestore.replay.compare.cases import By, Case


@subcommand("stats --since 2026-09-01", "stats --tag arm=thinking --score correct")
@click.argument("paths", nargs=-1)
@tag_option("Only sessions with this tag.")
@period_options
@click.option(
    "--by",
    type=click.Choice(["item", "session"]),
    help="What one task is. Default: an item, or a session where only whole sessions have the --score tag.",
)
@click.option("--score", metavar="NAME", help="The tag, or the column of --scores, with the score. Default: `score`.")
@click.option("--scores", metavar="FILE.csv", help="A sheet of scores, as for `compare`.")
@click.option("--arm", metavar="NAME", help="The arm of that sheet. Default: by the tag `arm`, or the log's name.")
@click.option("--pair-by", metavar="TAG", help="The tag that the sheet's items are values of.")
@click.option("--records", is_flag=True, help="Print a decision-log record for each item, as JSON Lines.")
@json_option
@input_format_option
def command(
    paths: tuple[str, ...], by: By | None, records: bool, as_json: bool, score: str | None, **options: Any
) -> None:
    """Show what was spent, and how thinking and verifying are used: in the store, or in the logs at PATHS.

    Spend is given by project, model, tool and day. It also lists
    the hard items that got no deep_think, and the easy ones that did.
    """
    from tracestore.replay.compare import usage
    from tracestore.replay.compare.cases import read_run
    from tracestore.replay.spend import spend_summary
    from tracestore.store.filters import Selection

    selection = Selection(tags=options["tags"], since=options["since"], until=options["until"])
    with open_logs(paths) as store:
        run = read_run(store, by or "item", selection)
        if by is None and not options["scores"] and any(c.partial and (score or "score") in c.tags for c in run.cases):
            run = read_run(store, by := "session", selection)
        spend = None if records else spend_summary(store, selection)
    if not run.cases:
        print_warning("no session matches")
    _warn_of_unused_tools(run.cases, paths, options["tags"])
    name, scores = _scores(run.cases, score, options["scores"], options["arm"], options["pair_by"])
    if records and as_json:
        print_json([usage.record(case, name, scores) for case in run.cases])
    elif records:
        for case in run.cases:
            print_json(usage.record(case, name, scores), one_line=True)
    elif as_json:
        print_json({"by": by or "item"} | usage.summary(run, name, scores) | {"spend": spend})
    elif run.cases:
        from tracestore.cli.reports.stats import print_spend, print_stats

        print_stats(usage.summary(run, name, scores), by or "item")
        if spend:
            print_spend(spend)


def _warn_of_unused_tools(cases: list[Case], paths: tuple[str, ...], tags: dict[str, str]) -> None:
    from tracestore.replay.compare.pairing import stem
    from tracestore.replay.compare.usage import unused_tools

    chosen = " ".join([*(stem(PurePath(path).name) for path in paths), *tags.values()])
    arms: dict[str, list[Case]] = {}
    for case in cases:
        arms.setdefault(str(case.tags.get("arm", chosen)), []).append(case)
    for warning in filter(None, map(unused_tools, arms, arms.values())):
        print_warning(warning)


def _scores(
    cases: list[Case], score: str | None, path: str | None, arm: str | None, item_tag: str | None
) -> tuple[str | None, dict[Case, float]]:
    from tracestore.replay.compare import scoring
    from tracestore.replay.compare.sheet import read_sheet

    if path is None and (arm or item_tag):
        raise TracestoreError("--arm and --pair-by are about the sheet of --scores", "choose sessions with --tag K=V")
    if not cases:
        return None, {}
    if path is None:
        return scoring.from_tag(cases, score)
    sheet = read_sheet(path, item_tag, score)
    for warning in sheet.warnings:
        print_warning(warning)
    return scoring.from_sheet(cases, sheet, score, arm, item_tag)
