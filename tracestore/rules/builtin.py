"""The built-in rules, in the order in which they are listed and run."""

# ruff: noqa: F401, I001
from tracestore.rules.verdicts import pass_without_primary_source, pass_with_open_problems
