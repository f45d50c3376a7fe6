"""Checks `[rules]` and `[budgets]`, and applies them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, get_args

from tracestore.analysis.effects import Effects
from tracestore.classify.classifier import settings_names
from tracestore.errors import nearest_name
from tracestore.model import Severity
from tracestore.rules.rule import Rule
from tracestore.settings import Settings

_TOOL_LISTS = ("side-effects", "no-side-effects")
_SEVERITIES = (*get_args(Severity), "off")


def configure(known: dict[str, Rule], settings: Settings) -> list[Rule]:
    """The rules that are switched on, with the user's severities and thresholds."""
    table = settings.table("rules")
    for name in table:
        if name not in known and name not in _TOOL_LISTS:
            raise settings.error(f"[rules] has no rule `{name}`", nearest_name(name, [*known, *_TOOL_LISTS]))
    rules = []
    for rule in known.values():
        given = table.get(rule.id, {})
        options = dict(given) if isinstance(given, dict) else {"severity": given}
        severity = options.pop("severity", rule.severity)
        if severity not in _SEVERITIES:
            raise settings.error(f"[rules] {rule.id} cannot be `{severity}`", nearest_name(str(severity), _SEVERITIES))
        _check_options(settings, f"[rules.{rule.id}]", options, rule, "severity")
        if rule.id == "over-budget":
            _check_options(settings, "[budgets]", settings.table("budgets"), rule)
            options |= settings.table("budgets")
        if severity != "off":
            rules.append(replace(rule, severity=severity, options={**rule.options, **options}))
    return rules


def configured_effects(settings: Settings) -> Effects:
    table = settings.table("rules")
    return Effects(*(settings_names(settings, f"[rules] {name}", table.get(name, [])) for name in _TOOL_LISTS))


def _check_options(settings: Settings, where: str, options: dict[str, Any], rule: Rule, *also: str) -> None:
    for name, value in options.items():
        if name not in rule.options:
            raise settings.error(f"{where} has no setting `{name}`", nearest_name(name, [*rule.options, *also]))
        default = rule.options[name]
        wants_number = type(default) in (int, float) or rule.id == "over-budget"
        if wants_number and not (type(value) in (int, float) and value >= 0):
            raise settings.error(f"{where} {name} must be a number, 0 or more", f"write it as {name} = {default or 10}")
