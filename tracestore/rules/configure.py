"""Checks `[rules]` and `[budgets]`, and applies them."""

from __future__ import annotations

from dataclasses import replace

from tracestore.errors import nearest_name
from tracestore.rules.rule import Rule
from tracestore.settings import Settings


def configure(known: dict[str, Rule], settings: Settings) -> list[Rule]:
    """The rules that are switched on, with the user's severities and thresholds."""
    table, budgets = settings.table("rules"), settings.table("budgets")
    if not table and not budgets:
        return list(known.values())
    from tracestore.settings.schema import Rules, rule_table

    names = [*known, *Rules.by_key()]
    for name in table:
        if name not in names:
            raise settings.error(f"[rules] has no rule `{name}`", nearest_name(name, names))
    rules = []
    for rule in known.values():
        given, is_budget = table.get(rule.id, {}), rule.id == "over-budget"
        options = {}
        if given != {}:
            # No budget has a default to tell its type by.
            model = rule_table(dict.fromkeys(rule.options, 10) if is_budget else rule.options)
            with settings.within(f"[rules.{rule.id}]"):
                options = model.checked(given if isinstance(given, dict) else {"severity": given})
        if (severity := options.pop("severity", rule.severity)) != "off":
            options = {**rule.options, **options, **(budgets if is_budget else {})}
            rules.append(replace(rule, severity=severity, options=options))
    return rules
