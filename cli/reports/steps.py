"""Steps as lines and as JSON."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import click

from tracestore.model import Facts, Finding, Session, Step
from tracestore.util.text import printable

KIND_COLOURS = {
    "prompt": "bright_white",
    "search": "blue",
    "fetch": "cyan",
    "plan": "magenta",
    "think": "magenta",
    "verify": "yellow",
    "review": "yellow",
    "answer": "green",
    "error": "red",
}
SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def finding_label(finding: Finding) -> str:
    return click.style(f"{finding.severity}[{finding.rule}]", fg=SEVERITY_COLOURS[finding.severity], bold=True)


def finding_line(finding: Finding) -> str:
    return f"{finding_label(finding)} {printable(finding.message)}" + f" ({finding.review})" * bool(finding.review)


def known_facts(facts: Facts) -> dict[str, Any]:
    values = {field.name: getattr(facts, field.name) for field in fields(facts)}
    return {name: value for name, value in values.items() if value is not None and value != getattr(Facts(), name)}


def step_as_json(step: Step) -> dict[str, Any]:
    names = ("n", "turn", "item", "kind", "tool", "outcome", "time", "ended", "summary", "inherited", "dropped", "key")
    return {
        **{name: getattr(step, name) for name in names},
        **step.body._asdict(),
        "facts": known_facts(step.facts),
        "source": {"path": step.path, "line": step.line},
    }


def session_as_json(session: Session) -> dict[str, Any]:
    names = ("id", "name", "title", "format", "parent", "started", "ended", "status", "tags", "path")
    figures = ("input_tokens", "output_tokens", "cost", "cost_estimated")
    described = {name: getattr(session, name) for name in (*names, *figures)}
    return described | {"subagents": [subagent.id for subagent in session.subagents]}
