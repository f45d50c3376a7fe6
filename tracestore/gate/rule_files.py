"""Python rules from a file named on the command line. Their findings last for one run, and are never stored."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from types import ModuleType

from tracestore.errors import TracestoreError
from tracestore.model import PARTLY_READ, Finding, Unchecked
from tracestore.rules import Rule
from tracestore.rules.engine import RuleSet, installed_rules, rules_in
from tracestore.store import Store
from tracestore.util.files import read_file


def load_rules(paths: Iterable[str]) -> list[Rule]:
    rules: list[Rule] = []
    for number, path in enumerate(dict.fromkeys(map(os.path.normpath, paths))):
        found = [
            rule for rule in rules_in(_run_file(path, f"tracestore_rules_{number}")) if rule not in installed_rules()
        ]
        if not found:
            raise TracestoreError(f"{path} defines no rule", 'put @rule("an-id") from tracestore.rules on a function')
        rules += found
    return rules


def run_rules(store: Store, extra: Sequence[Rule]) -> tuple[list[Finding], list[Unchecked]]:
    rules = RuleSet(store.settings, extra)
    rules.rules = [rule for rule in rules.rules if rule.id in {own.id for own in extra}]
    findings: list[Finding] = []
    unchecked: list[Unchecked] = []
    try:
        # A rule's own print() must not end up inside a JSON or XML report.
        with redirect_stdout(sys.stderr):
            for session in (member for root in store.read.sessions() for member in root.family()):
                found, not_checked = rules.run(session)
                findings += found
                unchecked += [case for case in not_checked if case.rule != PARTLY_READ]  # The store has those.
    except SystemExit:
        raise TracestoreError("a rule called sys.exit(), so the check is incomplete", "have it `return`") from None
    return findings, unchecked


def _run_file(path: str, name: str) -> ModuleType:
    """Not imported, since that would leave a __pycache__ beside it."""
    source = read_file(path, "give --rules a Python file")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        where = f"{path}:{line}" if line else path
        advice = "rules in TOML belong in the settings file" if path.endswith(".toml") else "correct that line"
        raise TracestoreError(f"{where}: {type(error).__name__}: {getattr(error, 'msg', error)}", advice) from None
    return module
