"""Pieces of findings' messages."""

from __future__ import annotations

from tracestore.classify.names import bare_name
from tracestore.model import Step
from tracestore.secrets import mask
from tracestore.util.text import one_line


def clipped(text: str, limit: int = 60) -> str:
    # Masked first, since a secret that was cut short would no longer be recognised.
    return one_line(mask(text[: limit + 4000]), limit)


def quoted(text: str, limit: int = 60) -> str:
    return f'"{clipped(text, limit)}"'


def about(step: Step) -> str:
    return f" for {quoted(step.facts.item, 40)}" if step.facts.item else ""


def speaker(step: Step) -> str:
    return "the answer" if step.kind == "answer" else tool_name(step)


def tool_name(step: Step) -> str:
    return f"`{clipped(bare_name(step.tool))}`" if step.tool else step.kind
