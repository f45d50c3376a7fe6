"""A check as `full` or `concise` text."""

from __future__ import annotations

from collections.abc import Sequence

import click

from tracestore.cli.output import echo, nearby
from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.full import concise_line, flat, print_findings
from tracestore.cli.reports.summary import summary_lines, unchecked_reasons
from tracestore.gate.decide import Judgement
from tracestore.store import Store
from tracestore.util.text import counted

_MOST_REASONS = 5


def print_full(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    print_findings(store, judgement.findings, paths)
    reasons = unchecked_reasons(judgement)
    for reason, rules in reasons[:_MOST_REASONS]:
        echo(f"{click.style('cannot check', bold=True)}: {flat(reason)} ({flat(rules)})")
        if case := next((case for case in judgement.unchecked if case.reason == reason and case.step), None):
            place = flat(nearby(judgement.sessions[case.session].path))
            echo(f"  first in {place} (session {flat(store.read.short_id(case.session))}, step {case.step})")
    if more := len(reasons[_MOST_REASONS:]):
        echo(f"{click.style('cannot check', bold=True)}: {counted(more, 'more reason')}, which --json lists")
    _print_end(judgement, spaced=bool(reasons or judgement.stale))


def print_concise(judgement: Judgement, store: Store, paths: Sequence[str]) -> None:
    debugger = Debugger(store, paths)
    for finding in judgement.findings:
        echo(concise_line(finding, debugger.short_id(finding.session)))
    _print_end(judgement, spaced=False)


def _print_end(judgement: Judgement, spaced: bool) -> None:
    for entry in judgement.stale:
        label = click.style(f"stale[{flat(entry.rule)}]", bold=True)
        echo(f"{flat(nearby(entry.path))}: {label} no longer found: {flat(entry.message)}")
    echo("\n" * spaced + "\n".join(summary_lines(judgement)))
