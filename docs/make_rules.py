"""Writes docs/rules.md from the built-in rules' docstrings."""

from pathlib import Path

from tracestore.cli.reports.rule_pages import manual
from tracestore.rules import builtin
from tracestore.rules.engine import rules_in

Path(__file__).with_name("rules.md").write_text(manual(rules_in(builtin)), encoding="utf-8")
