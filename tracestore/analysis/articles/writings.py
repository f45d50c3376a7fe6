"""Prose that the agent saved to a file, and which of its texts rest on research."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tracestore.analysis.posts import PROSE_FILE
from tracestore.classify.names import only_reads, role_by_name
from tracestore.classify.payload import Fields, fields_of, first, first_text
from tracestore.classify.shell import command_of, heredocs
from tracestore.classify.urls import find_urls
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_REDIRECTED = re.compile(r"""(?:\bcat\b[^\n>]{0,40}>>?|\btee(?: -a)? ) ?["']?([\w./~-]+)""")
_ECHOED = re.compile(r"""\b(?:echo|printf) (?:-e )?(["'])((?:(?!\1)[^$])*+)\1 ?(>>?) ?["']?([\w./~-]+)""")
_ADDED_FILE = re.compile(r"^\*\*\* Add File: (.+)\n((?:\+.*\n?)*)", re.MULTILINE)
_CODE_FILE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|exs?|php|c|h|cc|cpp|cs|sh|sql|css|vue|lua)\Z")
_SENTENCE = re.compile(r"。|[ぁ-ん].*[ぁ-ん]|(?:[A-Za-z,]+ ){4}")


def saved_prose(trace: Trace) -> dict[int, str]:
    """Each prose file as its turn left it, by the step that last wrote to it."""
    files: dict[tuple[int, str], tuple[int, str]] = {}
    for step in trace.of_kind("tool"):
        if step.outcome == "error" or only_reads(step.tool or "") or trace.is_script(step) or step.n in trace.acts:
            continue
        for path, text, fields in _writes(step):
            known = files.get((step.turn, path))
            if text is None and known:
                text = _edited(known[1], fields)
            elif text and known and "append" in f"{step.tool} {fields.get('mode')}":
                text = f"{known[1]}\n{text}"
            if text and PROSE_FILE.search(path) and _SENTENCE.search(text, 0, 5000):
                files[step.turn, path] = step.n, text
    saved: dict[int, list[str]] = {}
    for n, text in files.values():
        saved.setdefault(n, []).append(text)
    return {n: "\n\n".join(texts) for n, texts in saved.items()}


def _writes(step: Step) -> Iterator[tuple[str, str | None, Fields]]:
    """The files that a call writes, with their text unless it only edits them."""
    if role_by_name(step.tool or "") == "shell":
        command = command_of(step.input)
        if "<<" in command and (target := _REDIRECTED.search(command[:2000])) and (texts := heredocs(command)):
            yield target[1], texts[0], {"mode": "append" if ">>" in target[0] or " -a" in target[0] else None}
        elif echoed := _ECHOED.search(command):
            yield echoed[4], echoed[2], {"mode": "append" if echoed[3] == ">>" else None}
        return
    fields = fields_of(step.input, 0)
    if path := first_text(fields, "path", "file_path", "filename", "file_name", "file"):
        yield path, first_text(fields, "content", "contents", "file_text", "text"), fields
    elif isinstance(patch := first(fields, "input", "patch") or step.input, str) and "*** Add File" in patch:
        yield from ((added[1], re.sub(r"(?m)^\+", "", added[2]), {}) for added in _ADDED_FILE.finditer(patch))


def _edited(text: str, fields: Fields) -> str | None:
    edits, before = fields.get("edits"), text
    for edit in [fields_of(edit, 0) for edit in edits] if isinstance(edits, list) else [fields]:
        old, new = (first(edit, f"{age}_string", f"{age}_text", f"{age}_str") for age in ("old", "new"))
        if old and isinstance(old, str) and isinstance(new, str):
            text = text.replace(old, new)
    return None if text == before else text


def researched_writings(trace: Trace) -> list[Step]:
    """What a turn that changed a program writes comes from that work, so it counts only if it cites a page."""
    if not (starts := _research_starts(trace)):
        return []
    coding = _coding_turns(trace)
    return [
        step
        for step in trace.writings
        if starts.get(step.turn, step.n) < step.n and not step.inherited and not step.dropped
        if step.turn not in coding or any(map(trace.pages(step).find, find_urls(text_of(trace, step))))
    ]


def text_of(trace: Trace, step: Step) -> str:
    """Of one of `Trace.writings`."""
    return trace.said(step) if trace.is_statement(step) else trace.saved_prose[step.n]


def _research_starts(trace: Trace) -> dict[int, int]:
    """The first step of each turn that brought something from the web. Other rules judge a turn that got nothing."""
    starts: dict[int, int] = {}
    for step in trace.steps if trace.subagents else trace.of_kind("search", "fetch", "tool"):
        if any(map(_may_have_found, (step, *trace.delegated(step)))):
            starts.setdefault(step.turn, step.n)
    return starts


def _may_have_found(step: Step) -> bool:
    return (step.kind == "search" and step.facts.hits != ()) or any(page.read is not False for page in step.facts.pages)


def _coding_turns(trace: Trace) -> set[int]:
    on_code = (step for step in trace.of_kind("tool") if step.facts.file and _CODE_FILE.search(step.facts.file))
    return {step.turn for step in on_code if not only_reads(step.tool or "")}
