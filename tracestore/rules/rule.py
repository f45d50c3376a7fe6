"""A rule, and what it yields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, NamedTuple

from tracestore.model import Severity, Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace


class Fault(NamedTuple):
    """What a rule holds against a step. The engine makes a Finding of it, and masks secrets in its text."""

    step: Step
    message: str
    evidence: Iterable[int | None] = ()  # Numbers of the other steps that prove it. None is skipped.
    subject: str = ""  # Tells apart one rule's faults on one step.
    stage: str | None = None  # Where it differs from the rule's.
    lowered: bool = False  # One level milder than the rule, whatever severity the user gave that.


class CannotCheck(NamedTuple):
    """The log lacks what the rule needs, at one step or (None) for the whole session."""

    step: Step | None
    reason: str


Result = Fault | CannotCheck
Check = Callable[..., Iterable[Result]]


@dataclass(frozen=True)
class Rule:
    """`check` is given a Trace, and `options` as keywords."""

    id: str
    check: Check
    severity: Severity = "warning"
    stage: str | None = None
    help: str | None = None
    doc: str = ""  # Its first line is a summary.
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, trace: Trace) -> Iterable[Result]:
        return self.check(trace, **self._keywords) if self.options else self.check(trace)

    @property
    def _keywords(self) -> dict[str, Any]:
        return {name.replace("-", "_"): value for name, value in self.options.items()}


def rule(
    id: str, *, severity: Severity = "warning", stage: str | None = None, help: str | None = None
) -> Callable[[Check], Rule]:
    """Makes a rule of a pure function of a Trace.

    The docstring is the rule's page. Keyword-only parameters are its settings, under `[rules.ID]`.
    """

    def decorate(check: Check) -> Rule:
        doc = cleandoc(check.__doc__ or "").strip()
        options = {name.replace("_", "-"): value for name, value in (check.__kwdefaults__ or {}).items()}
        return Rule(id, check, severity, stage, help, doc, options)

    return decorate
