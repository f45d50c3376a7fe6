"""Loads the rules, applies the user's settings to them, and runs them over a session."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from types import ModuleType

from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError
from tracestore.model import PARTLY_READ, Finding, Session, Severity, Unchecked, nests_deeper_than
from tracestore.rules.across import Entry, Filed, RuleAcross
from tracestore.rules.configure import configure
from tracestore.rules.rule import CannotCheck, Fault, Rule
from tracestore.secrets import mask
from tracestore.settings import Settings
from tracestore.util.text import one_line, printable

_MILDER: dict[Severity, Severity] = {"error": "warning", "warning": "note", "note": "note"}


# Rules read all the subagents below a session, so a chain of them costs its length squared. Agents nest 5 deep or so.
MOST_LEVELS = 64


class RuleSet:
    """`known` is every rule as its author wrote it, by id. `rules` are those switched on, with their settings."""

    def __init__(self, settings: Settings, extra: Iterable[Rule] = ()) -> None:
        self.known: dict[str, Rule] = {}
        for rule in (*installed_rules(), *_custom_rules(settings), *extra):
            if self.known.setdefault(rule.id, rule) is not rule:
                raise TracestoreError(f"two rules have the id `{rule.id}`", "give your own rule another id")
        self.rules = configure(self.known, settings)
        self._settings = settings

    @property
    def files(self) -> set[str]:
        """Where the rules are written, those of plugins included."""
        modules = (sys.modules.get(getattr(rule.check, "__module__", "")) for rule in self.known.values())
        return {path for module in modules if (path := getattr(module, "__file__", None))}

    def run_across(self, id: str, entry: Filed, earlier: list[Filed]) -> tuple[object, ...] | None:
        """The severity, stage, message and help of a finding on `entry`, and the session and step that it points at."""
        rule = next((rule for rule in self.rules if rule.id == id), None)
        if not isinstance(rule, RuleAcross) or not (found := rule.against(entry, earlier)):
            return None
        other, message = found
        return rule.severity, rule.stage, printable(mask(message)), rule.help, other.session, other.step

    def run(
        self, session: Session, entries: list[tuple[str, Entry]] | None = None
    ) -> tuple[list[Finding], list[Unchecked]]:
        """Judges the session's own steps. Its subagents are evidence here, and need a run of their own.

        The rules across sessions run only where there are `entries` for them to add to, by rule.
        """
        trace = Trace(session, self._settings)
        findings: list[Finding] = []
        unchecked: list[Unchecked] = []
        if session.unread:
            reason = f"the log is only partly read; not understood: {', '.join(session.unread)}"
            unchecked.append(Unchecked(PARTLY_READ, session.id, None, printable(mask(reason))))
        if nests_deeper_than(session, MOST_LEVELS):
            reason = f"no rule was run: its subagents nest deeper than the limit of {MOST_LEVELS} levels"
            return [], [Unchecked(PARTLY_READ, session.id, None, reason)]
        if session.steps and all(step.inherited for step in session.steps):
            return [], unchecked  # Each step is judged in the session that it counts for.
        for rule in self.rules:
            try:
                if isinstance(rule, RuleAcross):
                    if entries is not None:
                        entries += ((rule.id, entry) for entry in rule.entries(trace))
                    continue
                for result in rule(trace):
                    if result.step is not None and result.step.inherited:
                        continue
                    if isinstance(result, CannotCheck):
                        n = result.step.n if result.step else None
                        unchecked.append(Unchecked(rule.id, session.id, n, result.reason))
                    else:
                        findings.append(_finding(rule, result))
            except Exception as error:
                # One faulty rule must not hide what the others found, nor pass for clean.
                what = error if isinstance(error, TracestoreError) else f"{type(error).__name__}: {error}"
                reason = one_line(mask(f"the rule failed: {what}"), 300)
                unchecked.append(Unchecked(rule.id, session.id, None, reason, failed=True))
        trace._drop_parts()
        findings.sort(key=lambda finding: finding.step)
        return findings, unchecked


def rules_in(module: ModuleType) -> list[Rule]:
    """The rules that a module defines or imports, or lists as `RULES`."""
    values = (*getattr(module, "RULES", ()), *vars(module).values())
    return list({id(value): value for value in values if isinstance(value, Rule)}.values())


@cache
def installed_rules() -> tuple[Rule, ...]:
    """The rules of every module or Rule in the entry point group `tracestore.rules`, built-ins first."""
    from importlib.metadata import entry_points

    rules = rules_in(import_module("tracestore.rules.builtin"))
    for entry in sorted(entry_points(group="tracestore.rules"), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
        except Exception as error:
            message = f"the rules `{entry.name}` ({entry.value}) cannot be loaded: {error}"
            raise TracestoreError(message, "upgrade or uninstall the package that provides them") from None
        rules += [rule for rule in ([loaded] if isinstance(loaded, Rule) else rules_in(loaded)) if rule not in rules]
    return tuple(rules)


def _custom_rules(settings: Settings) -> Iterable[Rule]:
    if "custom-rules" not in settings.values:
        return ()
    from tracestore.rules.custom import custom_rules

    return custom_rules(settings)


def _finding(rule: Rule, fault: Fault) -> Finding:
    step = fault.step
    return Finding(
        rule=rule.id,
        severity=_MILDER[rule.severity] if fault.lowered else rule.severity,
        session=step.session,
        step=step.n,
        message=printable(mask(fault.message)),
        evidence=tuple(sorted({step.n, *(n for n in fault.evidence if n is not None)})),
        stage=fault.stage or rule.stage,
        help=rule.help,
        subject=mask(fault.subject),
        key=step.key,
        path=step.path,
        line=step.line,
    )
