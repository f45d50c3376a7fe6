"""The rules' own docstrings, as pages for the terminal and for docs/rules.md."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from tracestore.rules import Rule

_INTRODUCTION = """\
# Rules

<!-- Made from the rules' docstrings by `make rules-doc`. Edit those, not this page. -->

`tracestore check` runs these rules with no configuration and no model call. `tracestore rules ID` prints one rule's
page. An `error` fails the check. Where a log lacks what a rule needs, the rule reports "cannot check", and the summary
counts it.

See [settings](settings.md) to change a severity or a threshold, [custom rules](custom-rules.md) to write your own, and
[CI](ci.md) for report formats and baselines.
"""


def summary(rule: Rule) -> str:
    return rule.doc.partition("\n")[0]


def paragraphs(rule: Rule) -> Iterator[str]:
    yield from filter(None, rule.doc.strip().split("\n\n"))
    if rule.help:
        yield f"What to do: {rule.help}"
    if rule.options:
        section = "[budgets]" if rule.id == "over-budget" else f"[rules.{rule.id}]"
        yield f"Settings under `{section}`: {', '.join(map(_setting, rule.options.items()))}."


def manual(rules: Sequence[Rule]) -> str:
    table = ["| Rule | Severity | What it finds |", "|---|---|---|"]
    for rule in rules:
        cell = summary(rule).replace("|", r"\|")
        table.append(f"| [{rule.id}](#{rule.id}) | {rule.severity} | {cell} |")
    parts = [_INTRODUCTION.rstrip(), "\n".join(table)]
    for rule in rules:
        stage = f" Stage at fault: {rule.stage}." if rule.stage else ""
        parts += [f"## {rule.id}", f"Severity: {rule.severity}.{stage}", *paragraphs(rule)]
    return "\n\n".join(parts) + "\n"


def _setting(option: tuple[str, object]) -> str:
    name, value = option
    return (
        f"`{name}` (not set)" if value is None else f"`{name} = {json.dumps(value, ensure_ascii=False, default=str)}`"
    )
