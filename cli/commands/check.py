from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

import click

from tracestore.cli.opening import open_paths, open_store
from tracestore.cli.options import current_location, current_settings, input_format_option, json_option, subcommand
from tracestore.cli.output import echo, nearby, print_error, print_warning
from tracestore.errors import TracestoreError
from tracestore.gate.baseline import Baseline
from tracestore.gate.decide import Judgement, judge
from tracestore.gate.policy import FAIL_ON, Policy, read_policy
from tracestore.settings import Settings
from tracestore.store import Store
from tracestore.store.location import store_exists
from tracestore.util.text import counted, printable

if TYPE_CHECKING:
    from tracestore.ingest.report import Report
    from tracestore.rules import Rule

# The module in reports/ and its function. Only the chosen one is imported.
_FORMATS = {
    "full": ("check_text", "print_full"),
    "concise": ("check_text", "print_concise"),
    "json": ("check_json", "print_as_json"),
    "sarif": ("sarif", "print_sarif"),
    "junit": ("junit", "print_junit"),
    "github": ("github", "print_github"),
}


@subcommand(
    "check ~/.openclaw",
    "check runs/ --format github --fail-on warning",
    "check runs/ --baseline baseline.json --update-baseline",
)
@click.argument("paths", nargs=-1)
@click.option("--format", type=click.Choice(list(_FORMATS)), help="How to print the findings. Default: full.")
@json_option
@click.option("--select", metavar="RULES", multiple=True, help="Count only these rules, such as stuck-loop,cites-*.")
@click.option("--ignore", metavar="RULES", multiple=True, help="Leave out these rules.")
@click.option("--fail-on", type=click.Choice(FAIL_ON), help="The lowest severity that gives exit 1. Default: error.")
@click.option("--baseline", metavar="FILE", help="Leave out the findings that this file accepts.")
@click.option("--update-baseline", is_flag=True, help="Accept today's findings, and drop stale entries.")
@click.option("--rules", "rule_files", metavar="FILE", multiple=True, help="Also run the rules in this Python file.")
@input_format_option
def command(
    paths: tuple[str, ...],
    format: str | None,
    as_json: bool,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    fail_on: str | None,
    baseline: str | None,
    update_baseline: bool,
    rule_files: tuple[str, ...],
) -> int:
    """Report what the rules find in the logs at PATHS, or with none in the store.

    With PATHS it needs no store and leaves nothing behind. `tracestore rules` lists the rules.

    Exit status: 0 passed, 1 a finding failed, 2 incomplete: a path could not be read, a rule crashed or ran out of
    time, or there was no session.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"give either --json or --format {format}")
    settings = current_settings()
    policy = read_policy(settings).overridden(select, ignore, fail_on, baseline)
    if update_baseline and not policy.baseline:
        raise TracestoreError("there is no baseline to update", "add --baseline FILE, or set `baseline` under [check]")
    accepted = Baseline(policy.baseline, may_be_missing=update_baseline) if policy.baseline else None
    extra = _prepare_rules(settings, policy, rule_files)
    module, function = _FORMATS["json" if as_json else format or "full"]
    with _open(paths) as (store, report):
        judgement = judge(store, policy, report, extra, accepted, update_baseline)
        getattr(import_module(f"tracestore.cli.reports.{module}"), function)(judgement, store, paths)
    for problem in judgement.problems:
        if problem.path is None:  # The others were printed as they were met.
            print_error(problem.message, problem.help)
    if accepted and update_baseline:
        _report_update(judgement, accepted)
    return judgement.status


def _prepare_rules(settings: Settings, policy: Policy, files: Sequence[str]) -> list[Rule]:
    """Refuses wrong rules before any log is read. With nothing to go wrong, no rule is even imported."""
    if not (files or policy.select or policy.ignore or settings.values.keys() & {"rules", "custom-rules"}):
        return []
    from tracestore.gate.rule_files import load_rules
    from tracestore.rules.engine import RuleSet

    extra = load_rules(files)
    policy.require_rules(RuleSet(settings, extra))
    return extra


@contextmanager
def _open(paths: Sequence[str]) -> Iterator[tuple[Store, Report | None]]:
    if paths:
        with open_paths(paths, strict=False) as opened:
            yield opened
    elif store_exists(location := current_location()):
        with open_store() as store:
            yield store, None
    else:
        message = f"no session was checked: there is no store at {location}"
        raise TracestoreError(message, "name your agent's logs: `tracestore check PATH`")


def _report_update(judgement: Judgement, baseline: Baseline) -> None:
    name = nearby(baseline.path)
    if judgement.baseline_updated:
        echo(printable(f"{name} now accepts {counted(len(baseline.entries), 'finding')}."), err=True)
    else:
        print_warning(f"{name} was left as it was, since the check is incomplete")
