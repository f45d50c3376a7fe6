"""The Gemini API's content parts and usage, in camelCase or as its Python SDK dumps them."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from tracestore.adapters.dialects.content import camel_name, parse_arguments, text_of
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.sdk import ActionKind, Outcome, Usage

_WORDS = frozenset({"text", "inlineData", "fileData"})
# These describe a part's content and are none themselves.
_NOTES = frozenset({"thought", "thoughtSignature", "videoMetadata", "mediaResolution", "partMetadata"})
_WRAPPERS = ("output", "result", "content")
_CODE_TOOL = "code_execution"


def fields_of(value: dict[str, Any]) -> dict[str, Any]:
    """An object's own fields in camelCase. The SDK's dumps are in snake_case, and spell out every null."""
    return {camel_name(name) if "_" in name else name: inner for name, inner in value.items() if inner is not None}


def parts_of(content: Any) -> list[dict[str, Any]]:
    """Content is text, one part, or a list of either."""
    listed = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else fields_of(part) for part in listed if part]


def words_of(parts: list[dict[str, Any]]) -> str:
    return "\n".join(filter(None, map(_words, parts)))


def _words(part: dict[str, Any]) -> str | None:
    if media := part.get("inlineData") or part.get("fileData"):
        return "[image]" if str(fields_of(media).get("mimeType")).startswith("image/") else "[file]"
    return None if part.get("thought") else part.get("text")


def result_of(function_response: dict[str, Any]) -> tuple[str, Outcome]:
    """What a tool returned, without the object that a plain value is put in. The key `error` marks a failure."""
    response = function_response.get("response")
    if not isinstance(response, dict):
        return text_of(response), "ok"
    outcome: Outcome = "error" if response.get("error") else "ok"
    filled = [name for name, value in response.items() if value is not None]
    if len(filled) == 1 and filled[0] in ("error", *_WRAPPERS):
        return text_of(response[filled[0]]), outcome
    return text_of(response), outcome


def response_to(call_id: str, result: Any) -> str | None:
    """The text of one call's result. After a resume, `result` may hold those of all the calls made with it."""
    parts = parts_of(result)
    starts = [place for place, part in enumerate(parts) if "functionResponse" in part]
    own = [place for place in starts if parts[place]["functionResponse"].get("id") == call_id]
    if not own and len(starts) != 1:
        return None if starts else words_of(parts) or None
    start = (own or starts)[0]
    end = next((place for place in starts if place > start), len(parts))
    response = parts[start]["functionResponse"].get("response")
    if isinstance(response, dict):
        response = next((response[name] for name in ("error", "output", "content") if name in response), response)
    return "\n".join(filter(None, (text_of(response), words_of(parts[start + 1 : end]))))


def add_parts(conversation: Conversation, content: Any, text_kind: ActionKind) -> None:
    """Writes a message's parts in order. A call without an id is paired with its result by the tool's name."""
    for kind, run in groupby(parts_of(content), kind_of):
        parts = list(run)
        if kind == "words":
            conversation.say(text_kind, words_of(parts))
        elif kind == "thought":
            conversation.say("reasoning", "".join(part["text"] for part in parts))
        elif kind is not None:
            for part in parts:
                _add_step(conversation, kind, part[kind])


def kind_of(part: dict[str, Any]) -> str | None:
    """Either "words", "thought", or the key of any other content. None for a part that has none."""
    held = [name for name in part if name not in _NOTES]
    if step := next((name for name in held if name not in _WORDS), None):
        return step
    if not held:
        return None
    return "thought" if part.get("thought") and "text" in part else "words"


def _add_step(conversation: Conversation, kind: str, body: Any) -> None:
    if kind == "functionCall":
        conversation.call(body.get("id") or body["name"], body["name"], parse_arguments(body.get("args") or {}))
    elif kind == "functionResponse":
        named = body.get("id") if conversation.awaits(body.get("id")) else body.get("name")
        conversation.result(named, *result_of(body))
    elif kind == "executableCode":
        conversation.call(_CODE_TOOL, _CODE_TOOL, fields_of(body))
    elif kind == "codeExecutionResult":
        ran = body.get("outcome") in (None, "OUTCOME_OK")
        conversation.result(_CODE_TOOL, body.get("output"), "ok" if ran else "error")
    else:
        conversation.session.leave_unread(f"a `{kind}` part")


def gemini_usage(metadata: dict[str, Any], model: str | None = None) -> Usage:
    """A response's `usageMetadata`. The prompt's count includes the cache."""
    counts = fields_of(metadata)
    given, written = counts.get("promptTokenCount"), counts.get("candidatesTokenCount")
    if given is not None:
        given += counts.get("toolUsePromptTokenCount", 0)
    # Gemini counts thoughts apart. Other models' counts, put into this shape, include them, as the total then shows.
    thoughts = counts.get("thoughtsTokenCount")
    if thoughts and counts.get("totalTokenCount") != (given or 0) + (written or 0):
        written = (written or 0) + thoughts
    return Usage(given, written, counts.get("cachedContentTokenCount"), model=model)
