from __future__ import annotations

from textwrap import fill
from typing import Any

import click

from tracestore.cli.options import current_settings, json_option, subcommand
from tracestore.cli.output import echo, print_json, print_table, terminal_width
from tracestore.cli.reports.rule_pages import paragraphs, summary
from tracestore.cli.reports.steps import SEVERITY_COLOURS
from tracestore.errors import TracestoreError, nearest_name
from tracestore.gate.rule_files import load_rules
from tracestore.rules import Rule
from tracestore.rules.engine import RuleSet
from tracestore.util.text import printable


@subcommand("rules", "rules misstated-figure")
@click.argument("id", required=False)
@click.option("--rules", "rule_files", metavar="FILE", multiple=True, help="Include the rules in this Python file.")
@json_option
def command(id: str | None, rule_files: tuple[str, ...], as_json: bool) -> None:
    """List the rules as your settings have them, or explain the rule ID."""
    rule_set = RuleSet(current_settings(), load_rules(rule_files))
    running = {rule.id: rule for rule in rule_set.rules}
    rules = rule_set.known | running
    severities = {id: running[id].severity if id in running else "off" for id in rules}
    if id is not None and id not in rules:
        raise TracestoreError(f"there is no rule `{id}`", nearest_name(id, rules))
    if as_json:
        described = {id: _as_json(rule, severities[id]) for id, rule in rules.items()}
        print_json(described[id] if id else list(described.values()))
    elif id:
        _print_page(rules[id], severities[id])
    else:
        rows = [(id, severities[id], summary(rule)) for id, rule in rules.items()]
        colours = [(None, SEVERITY_COLOURS.get(severity), None) for severity in severities.values()]
        print_table(("rule", "severity", "what it finds"), rows, colours)


def _as_json(rule: Rule, severity: str) -> dict[str, Any]:
    described = {"id": rule.id, "severity": severity, "stage": rule.stage, "summary": summary(rule)}
    return described | {"help": rule.help, "doc": rule.doc, "settings": dict(rule.options)}


def _print_page(rule: Rule, severity: str) -> None:
    stage = printable(f", stage at fault: {rule.stage}") if rule.stage else ""
    name = click.style(printable(rule.id), bold=True)
    echo(f"{name} ({click.style(severity, fg=SEVERITY_COLOURS.get(severity))}{stage})")
    width = min(terminal_width() or 100, 100)
    for paragraph in map(printable, paragraphs(rule)):
        is_laid_out = any(line.startswith((" ", "-", "|", "```")) for line in paragraph.splitlines())
        echo("\n" + (paragraph if is_laid_out else fill(paragraph, width, break_on_hyphens=False)))
