"""What a rule's author needs. `tracestore.rules.engine` runs the rules."""

from tracestore.rules.rule import CannotCheck, Fault, Rule, rule
from tracestore.rules.trace import Trace

__all__ = ["CannotCheck", "Fault", "Rule", "Trace", "rule"]
