"""What is compared of one step, under names that are the same in every format."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from tracestore.classify.names import bare_name, role_by_name
from tracestore.classify.payload import embedded_json, first_text, strip_wrappers
from tracestore.classify.shell import command_of
from tracestore.classify.spelling import as_verdict, field_name
from tracestore.model import Step
from tracestore.replay.diff.normalise import steady_fields
from tracestore.sdk.values import parse_json

Fields = dict[str, Any]

_OWN_NAMES = ("outcome", "result", "rewound", "tool")
_QUERY_NAMES = ("query", "queries", "q", "search_query", "keywords", "keyword", "search_term", "term")
_URL_NAMES = ("url", "urls", "uri", "link", "href", "target_url", "page_url")
# Some logs write a call's result among its arguments.
_RESULT_NAMES = {"search": ("results", "hits", "sources"), "fetch": ("status", "final_url")}
_JUDGEMENTS = ("verdict", "primary_source_found", "date_verified", "confidence")


def tool_of(step: Step) -> str | None:
    """A name only where the kind says too little: `WebSearch` and `web_search` are one action."""
    if step.kind != "tool" or not step.tool:
        return None
    return "shell" if _runs_a_command(step) else _plain_name(step.tool)


def fields_of_step(step: Step, level: str, blind: frozenset[str]) -> Fields:
    """The field that says most about the step comes first."""
    if level == "kinds":
        return {}
    fields: Fields = {}
    if step.tool is not None or step.kind in ("plan", "think", "verify", "review"):
        if "arguments" not in blind:
            fields.update(steady_fields("", _subject(step)))
            fields.update(steady_fields("", _arguments(step)))
        fields.update(_how_it_went(step, blind))
    if step.dropped:
        fields["rewound"] = True
    if level == "full" and step.tool is None:
        fields.update(steady_fields("text", step.text.strip() or None))
    elif level == "full" and step.tool:
        if step.kind != "tool":
            fields["tool"] = _plain_name(step.tool)
        if "results" not in blind and (step.kind != "search" or "search_results" not in blind):
            fields.update(steady_fields("result", _result(step), result=True))
    return fields


def _plain_name(tool: str) -> str:
    return field_name(bare_name(tool)) or tool


def _runs_a_command(step: Step) -> bool:
    # Bare text given to a tool such as `exec` may be a script in any language.
    return _is_shell(step.tool or "") and not isinstance(step.input, str) and bool(command_of(step.input))


@lru_cache(maxsize=1024)
def _is_shell(tool: str) -> bool:
    return role_by_name(tool) == "shell"


def _subject(step: Step) -> Fields:
    if step.kind == "search":
        return {"query": _one_or_all(list(step.facts.queries))}
    if step.kind == "fetch":
        return {"url": _one_or_all([page.url for page in step.facts.pages])}
    return {"command": command_of(step.input)} if _runs_a_command(step) else {"item": step.item}


def _one_or_all(values: list[str]) -> Any:
    return values[0] if len(values) == 1 else values or None


def _arguments(step: Step) -> Fields:
    """Those that the subject and the verdict do not already tell."""
    given, facts = step.input, step.facts
    if not isinstance(given, dict):
        told = given in (*facts.queries, *(page.url for page in facts.pages)) or _runs_a_command(step)
        return {} if told else {"input": given}
    covered: tuple[str, ...] = _RESULT_NAMES.get(step.kind, ())
    if step.kind == "tool":
        covered = ("command", "cmd") if _runs_a_command(step) else ()
    else:
        given = _plainly_named({name: value for name, value in given.items() if value not in ("", [], {})})
        covered += _QUERY_NAMES if facts.queries else _URL_NAMES if step.kind == "fetch" and facts.pages else ()
        covered += tuple(name for name in _JUDGEMENTS if getattr(facts, name) is not None)
        covered += ("status",) if facts.verdict and as_verdict(given.get("status")) == facts.verdict else ()
    kept = {f"input.{name}" if name in _OWN_NAMES else name: given[name] for name in given if name not in covered}
    return kept | ({"item": step.item} if step.item and "item" not in kept else {})


def _plainly_named(given: Fields) -> Fields:
    renamed = {field_name(name) or name: value for name, value in given.items()}
    return renamed if len(renamed) == len(given) else given


def _how_it_went(step: Step, blind: frozenset[str]) -> Fields:
    told = {} if "arguments" in blind else {name: getattr(step.facts, name) for name in _JUDGEMENTS}
    # One host marks a 404 as an error and another does not.
    unread = step.kind == "fetch" and step.outcome == "ok" and "results" not in blind
    unread = unread and any(page.read is False for page in step.facts.pages)
    told["outcome"] = "error" if unread else None if step.outcome == "ok" else step.outcome
    return dict(steady_fields("", told))


def _result(step: Step) -> Any:
    """Without the envelope, which differs between hosts and between their versions."""
    text = step.output or ""
    value = parse_json(text) if text.startswith(("{", "[")) else None
    if value is None:
        text = strip_wrappers(text)
        value = embedded_json(text) if text.startswith("structuredContent:") else parse_json(text)
    if not isinstance(value, (dict, list)):
        if text or step.details is not None or not step.facts.hits:
            return text or step.details
    elif step.kind == "fetch" and isinstance(value, dict):
        return first_text(value, "text", "content", "markdown") or value
    if step.facts.hits and step.kind == "search" and not step.facts.pages:
        return [hit._asdict() for hit in step.facts.hits]
    return value
