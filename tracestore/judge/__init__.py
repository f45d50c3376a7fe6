"""Asks a model whether stories follow from their pages. Only `tracestore judge` imports this."""
