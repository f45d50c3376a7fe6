"""`[check]` and its flags: which rules count, and from which severity they fail."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import PARTLY_READ
from tracestore.settings import Settings

if TYPE_CHECKING:
    from tracestore.rules.engine import RuleSet

FAIL_ON = ("error", "warning", "note", "never")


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
                if (name, pattern) == ("ignore", PARTLY_READ):
                    continue
                if not any(fnmatchcase(id, pattern) for id in rules.known):
                    raise TracestoreError(f"there is no rule `{pattern}` to {name}", nearest_name(pattern, rules.known))
                if name == "select" and not any(fnmatchcase(id, pattern) for id in running):
                    raise TracestoreError(f"`{pattern}` is selected, but off", "give it a severity under [rules]")
        if not any(map(self.counts, running)):
            raise TracestoreError("no rule is left to check", "ignore fewer rules, or switch some on under [rules]")


def read_policy(settings: Settings) -> Policy:
    table = settings.table("check")
    if baseline := table.get("baseline"):
        baseline = os.path.join(os.path.dirname(settings.path or ""), os.path.expanduser(baseline))
    select, ignore = _split(table.get("select", ())), _split(table.get("ignore", ()))
    return Policy(select, ignore, table.get("fail-on", "error"), baseline)


def _split(lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for names in lists for name in names.replace(",", " ").split())


def _is_among(rule: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(rule, pattern) for pattern in patterns)
