"""A step as a row of the SQL table `steps`."""

from __future__ import annotations

from typing import Any

from tracestore.model import Step
from tracestore.util.amounts import seconds_between


def step_columns(step: Step) -> tuple[Any, ...]:
    """From `n` to `not_run`."""
    facts = step.facts
    page = facts.pages[0] if facts.pages else None
    return (
        *(step.n, step.turn, step.key, facts.item, step.kind, step.tool, step.outcome, step.inherited, step.dropped),
        *(step.time, duration_ms(step) if step.ended else None, step.summary, page and page.url, facts.confidence),
        *(facts.verdict, facts.primary_source_found, facts.date_verified, page and page.read),
        *(facts.file, facts.command, facts.tests, facts.not_run),
    )


def duration_ms(step: Step) -> int | None:
    seconds = seconds_between(step.time, step.ended)
    return None if seconds is None else round(seconds * 1000)
