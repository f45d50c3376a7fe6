"""Sessions, steps and findings as rows, under the column names that `tracestore sql` has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tracestore.export.masked_sessions import Family
from tracestore.model import Finding, Session, Step
from tracestore.sdk.values import as_text

Row = dict[str, Any]

COLUMNS = {
    "sessions": "id name format parent started steps input_tokens output_tokens cost tags cost_estimated title ended "
    "status findings path",
    "steps": "session n turn item kind tool outcome inherited time summary input output url confidence verdict "
    "primary_source_found date_verified dropped ended key path line",
    "findings": "rule severity session step message evidence stage help subject key path line review",
}
_TYPES = {
    **dict.fromkeys(("steps", "input_tokens", "output_tokens", "findings", "n", "turn", "line", "step"), int),
    **dict.fromkeys(("cost", "confidence"), float),
    **dict.fromkeys(("cost_estimated", "inherited", "dropped", "primary_source_found", "date_verified"), bool),
}


def columns_of(table: str) -> dict[str, type]:
    return {name: _TYPES.get(name, str) for name in COLUMNS[table].split()}


def rows_of(family: Family) -> Iterator[tuple[str, list[Row]]]:
    """Each table's name with some of its rows."""
    for session in family.root.family():
        findings = family.findings[session.id]
        yield "sessions", [session_row(session, findings)]
        yield "steps", [_step_row(step) for step in session.steps]
        yield "findings", [_row("findings", finding, evidence=as_text(finding.evidence)) for finding in findings]


def session_row(session: Session, findings: list[Finding]) -> Row:
    own = sum(not step.inherited for step in session.steps)
    return _row("sessions", session, steps=own, tags=as_text(session.tags), findings=len(findings))


def _step_row(step: Step) -> Row:
    facts = {
        name: getattr(step.facts, name) for name in ("confidence", "verdict", "primary_source_found", "date_verified")
    }
    url = step.facts.pages[0].url if step.facts.pages else None
    return _row("steps", step, item=step.item or f"turn {step.turn}", input=as_text(step.input), url=url, **facts)


def _row(table: str, source: object, **computed: Any) -> Row:
    return {name: computed[name] if name in computed else getattr(source, name) for name in COLUMNS[table].split()}
