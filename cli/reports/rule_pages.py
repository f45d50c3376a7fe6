"""The rules' own docstrings, as pages for the terminal and for docs/rules.md."""

from __future__ import annotations

import json
from collections.abc import Iterator

from tracestore.rules import Rule


def summary(rule: Rule) -> str:
    return rule.doc.partition("\n")[0]


def paragraphs(rule: Rule) -> Iterator[str]:
    yield from filter(None, rule.doc.strip().split("\n\n"))
    if rule.help:
        yield f"What to do: {rule.help}"
    if rule.options:
        section = "[budgets]" if rule.id == "over-budget" else f"[rules.{rule.id}]"
        yield f"Settings under `{section}`: {', '.join(map(_setting, rule.options.items()))}."


def _setting(option: tuple[str, object]) -> str:
    name, value = option
    return (
        f"`{name}` (not set)" if value is None else f"`{name} = {json.dumps(value, ensure_ascii=False, default=str)}`"
    )
