"""The words of a step, out of the JSON and the wrappers that hosts put around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.classify.payload import fields_of, first, first_text, strings_in, strip_wrappers
from tracestore.model import Session, Step
from tracestore.sdk.values import as_text, parse_json
from tracestore.util.cancel import pace

_SCALE_IN_KEY = re.compile(r"thousand|[mb]illion|trillion|_[mb]n\b|[十百]?[万億]|[千兆]", re.IGNORECASE)


def page_text(output: str) -> tuple[str | None, str]:
    """The title and text of a fetched page, without the figures that the tool adds, such as its status and time."""
    fields = fields_of(output) if output.lstrip().startswith(("{", "<", "[", "SECURITY")) else {}
    text = first(fields, "text", "markdown", "content")
    if not isinstance(text, str):
        return None, strip_wrappers(output)
    title = first_text(fields, "title")
    return title and strip_wrappers(title), strip_wrappers(text)


def words_of(value: Any, numbers: bool = True) -> str:
    """The text of arguments or of a result. JSON is decoded, since its escapes would hide words."""
    if isinstance(value, str):
        value = parse_json(value, value) if value.startswith(("{", "[")) else value
    parts = _leaves(value) if numbers else strings_in(value)
    return "\n".join(map(strip_wrappers, parts))


def _leaves(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting.extend(reversed([*value.values(), *_at_their_scale(value)]))
        elif isinstance(value, list):
            waiting.extend(reversed(value))
        elif value is not None:
            yield as_text(value) or ""


def _at_their_scale(fields: dict[str, Any]) -> Iterator[str]:
    """The 450 of `"revenue_millions": 450` is 450 million."""
    for key, value in fields.items():
        if type(value) in (int, float) and (scale := _SCALE_IN_KEY.search(key)):
            yield f"{value} {scale[0].lower().lstrip('_')}"


def whole_text(step: Step) -> str:
    given, output, _ = step.body
    return "\n".join(filter(None, (words_of(given), words_of(output))))


def steps_holding(session: Session, text: str) -> list[int]:
    """The steps in which `text` occurs, in any case."""
    wanted, found = text.casefold(), []
    for step in session.steps:
        pace()
        if wanted in f"{step.tool or ''} {step.summary}".casefold() or wanted in whole_text(step).casefold():
            found.append(step.n)
    return found
