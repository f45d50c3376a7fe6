"""Text that the agent saves first, and then publishes by its path or id."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from tracestore.analysis.effects import content_of
from tracestore.classify.names import name_words, only_reads, role_by_name
from tracestore.classify.payload import fields_of, first_text, strings_in
from tracestore.classify.shell import command_of, heredocs
from tracestore.model import Step

_HANDLE = re.compile(r"[\w.-]+")
_REDIRECTED = re.compile(r"\bcat\b[^\n>]{0,40}> ?[\"']?([\w./~-]+)")


class Draft(NamedTuple):
    saved_at: int
    text: str


def published_drafts(steps: Iterable[Step], acts: Container[int]) -> dict[int, list[Draft]]:
    """The drafts that each of `acts` refers to, by step number."""
    drafts: dict[str, Draft] = {}
    published = {}
    for step in steps:
        if step.kind == "reset":
            drafts.clear()
        if step.tool is None or step.outcome == "error" or only_reads(step.tool):
            continue
        meant = [handle for handle in _handles(step) if handle in drafts] if drafts else []
        if step.n in acts:
            published[step.n] = [drafts[handle] for handle in meant]
            continue
        # After an edit, the log no longer shows the whole text.
        for handle in meant:
            del drafts[handle]
        if saved := _saved(step, step.tool):
            drafts[saved[0]] = Draft(step.n, saved[1])
    return published


def _handles(step: Step) -> list[str]:
    given = step.input
    values = [*strings_in(given), *(str(value) for value in fields_of(given, 0).values() if type(value) is int)]
    if role_by_name(step.tool or "") == "shell":
        return list(dict.fromkeys(_HANDLE.findall(command_of(given)[:2000])))
    return list(dict.fromkeys(value.rpartition("/")[2] for value in values if len(value) < 300))


def _saved(step: Step, tool: str) -> tuple[str, str] | None:
    fields = fields_of(step.input, 0)
    if role_by_name(tool) == "shell":
        command = command_of(step.input)
        target, texts = _REDIRECTED.search(command[:2000]), heredocs(command)
        return (target[1].rpartition("/")[2], texts[0]) if target and texts else None
    if (path := first_text(fields, "path", "file_path")) and (text := first_text(fields, "content")):
        return path.rpartition("/")[2], text
    if "draft" in name_words(tool) or fields.get("status") == "draft":
        id = first_text(fields | fields_of(step.output), "draft_id", "id", "post_id", "article_id")
        return (id, content_of(step.input)) if id else None
    return None
