"""`[check]` and its flags: which rules count, and from which severity they fail."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.settings import Settings

if TYPE_CHECKING:
    from tracestore.rules.engine import RuleSet

FAIL_ON = ("error", "warning", "note", "never")
_KEYS = ("select", "ignore", "fail-on", "baseline")


class Policy(NamedTuple):
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fail_on: str = "error"
    baseline: str | None = None

    def counts(self, rule: str) -> bool:
        return (not self.select or _is_among(rule, self.select)) and not _is_among(rule, self.ignore)

    def fails(self, severity: str) -> bool:
        return self.fail_on != "never" and FAIL_ON.index(severity) <= FAIL_ON.index(self.fail_on)

    def overridden(
        self, select: Sequence[str], ignore: Sequence[str], fail_on: str | None, baseline: str | None
    ) -> Policy:
        """A typed `select` replaces both lists of the settings, and a typed `ignore` adds to theirs."""
        chosen = self._replace(select=_split(select), ignore=()) if select else self
        baseline = self.baseline if baseline is None else baseline
        return Policy(chosen.select, chosen.ignore + _split(ignore), fail_on or self.fail_on, baseline)

    def require_rules(self, rules: RuleSet) -> None:
        """Refuses a choice that would pass for clean only because no rule ran."""
        running = [rule.id for rule in rules.rules]
        for name, patterns in (("select", self.select), ("ignore", self.ignore)):
            for pattern in patterns:
                if not any(fnmatchcase(id, pattern) for id in rules.known):
                    raise TracestoreError(f"there is no rule `{pattern}` to {name}", nearest_name(pattern, rules.known))
                if name == "select" and not any(fnmatchcase(id, pattern) for id in running):
                    raise TracestoreError(f"`{pattern}` is selected, but off", "give it a severity under [rules]")
        if not any(map(self.counts, running)):
            raise TracestoreError("no rule is left to check", "ignore fewer rules, or switch some on under [rules]")


def read_policy(settings: Settings) -> Policy:
    table = settings.table("check")
    for key in table:
        if key not in _KEYS:
            raise settings.error(f"[check] has no setting `{key}`", nearest_name(key, _KEYS))
    fail_on, baseline = table.get("fail-on", "error"), table.get("baseline")
    if fail_on not in FAIL_ON:
        raise settings.error(f"[check] fail-on cannot be `{fail_on}`", nearest_name(str(fail_on), FAIL_ON))
    if baseline is not None:
        if not baseline or not isinstance(baseline, str):
            raise settings.error("[check] baseline must be a path", 'write it as baseline = "baseline.json"')
        baseline = os.path.join(os.path.dirname(settings.path or ""), os.path.expanduser(baseline))
    return Policy(_rule_list(settings, table, "select"), _rule_list(settings, table, "ignore"), fail_on, baseline)


def _rule_list(settings: Settings, table: dict[str, Any], key: str) -> tuple[str, ...]:
    names = table.get(key, [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise settings.error(f"[check] {key} must be a list of rules", f'write it as {key} = ["stuck-loop", "cites-*"]')
    return _split(names)


def _split(lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for names in lists for name in names.replace(",", " ").split())


def _is_among(rule: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(rule, pattern) for pattern in patterns)
