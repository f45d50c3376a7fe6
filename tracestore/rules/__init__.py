"""What a rule's author needs. `tracestore.rules.engine` runs the rules."""

from tracestore.analysis.trace import Trace
from tracestore.rules.rule import CannotCheck, Fault, Rule, rule

__all__ = ["CannotCheck", "Fault", "Rule", "Trace", "rule"]
