"""The evidence that a session gathered, as rules and replay both see it."""

from tracestore.ledger.effects import published_text
from tracestore.ledger.items import assign_items
from tracestore.ledger.ledger import Belief, Ledger
from tracestore.ledger.sources import Source, Sources

__all__ = ["Belief", "Ledger", "Source", "Sources", "assign_items", "published_text"]
