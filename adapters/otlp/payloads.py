"""The messages in a model's whole request or response, which platforms log in the application's own dialect."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tracestore.adapters.dialects import chat, gemini, langchain, responses
from tracestore.sdk import as_text, parse_json

Json = dict[str, Any]

_ROLES = ("system", "developer", "user", "human", "assistant", "ai")
_HOLDERS = ("messages", "contents", "newMessage", "input", "output", "message", "kwargs", "args")
# Alternative replies, of which an application goes on with the first.
_CHOICES = ("generations", "choices", "candidates")
_BLOCKS = ("text", "thinking", "reasoning", "image", "tool_use", "tool_result", "tool_call", "tool-call", "tool-result")
_SPEAKERS = re.compile(r"(?:\A|\n)(System|Human|AI|Tool|Function): ")
_NAMES_CALLS = re.compile(r'"(?:tool|function)[_-]?(?:calls?|use)\w*"(?!:(?:null|\[\]))', re.IGNORECASE)


def decoded(value: Any) -> Any:
    """A value that may be JSON text, once or twice over. Text that only looks like a number stays text."""
    while type(value) is str and value.startswith(("{", "[", '"')) and (inner := parse_json(value)) is not None:
        value = inner
    return value


def messages_in(payload: Any) -> list[Json]:
    """Chat messages, or GenAI's with `parts`. What is in no known dialect is one message of text."""
    if payload is None or payload in ("", [], {}):
        return []
    if type(payload) is list:
        return _listed(payload)
    if type(payload) is not dict:
        return [{"content": as_text(payload)}]
    if "role" not in payload and (message := langchain.unwrap(payload)):
        return [_of_langchain(message)]
    if "role" in payload or "parts" in payload or "tool_calls" in payload:
        return [] if _defines_tool(payload) else [_of_gemini(_with_calls(payload))]
    if item := _of_responses(payload):
        return [item]
    if (held := _held_in(gemini.fields_of(payload))) is not None:
        return held
    text = as_text(payload) or ""
    return [{"parts": [{"type": "call in an unknown shape"}]} if _NAMES_CALLS.search(text) else {"content": text}]


def _listed(values: list[Any]) -> list[Json]:
    if len(values) == 2 and type(values[0]) is str and values[0] in _ROLES:
        return [{"role": values[0], "content": values[1]}]
    if all(type(value) is dict and value.get("type") in _BLOCKS and "summary" not in value for value in values):
        return [{"content": values}]
    return [message for value in values for message in messages_in(value)]


def _held_in(fields: Json) -> list[Json] | None:
    """None where this is no request or response."""
    for name in _CHOICES:
        if type(fields.get(name)) is list:
            return messages_in(fields[name][:1])
    config = gemini.fields_of(fields["config"]) if type(fields.get("config")) is dict else {}
    instructions = fields.get("system") or fields.get("systemInstruction") or config.get("systemInstruction")
    if "output" not in fields:  # A response repeats its request's.
        instructions = instructions or fields.get("instructions")
    opening = [message | {"role": "system"} for message in messages_in(instructions)]
    for name in (*_HOLDERS, "content"):
        held = fields.get(name)
        is_whole = len(fields) == 1 or "model" in fields or "usageMetadata" in fields
        if held and (_holds_messages(held) or (is_whole and type(held) is str)):
            return opening + messages_in(held)
    if type(fields.get("prompts")) is list:
        return [message for prompt in fields["prompts"] for message in _unflattened(str(prompt))]
    is_generation = "text" in fields and fields.keys() <= {"text", "type", "generationInfo", "index", "finishReason"}
    return messages_in(fields["text"]) if is_generation else None


def _holds_messages(value: Any) -> bool:
    """A reply that is structured data may have a field called `output` too."""
    if type(value) is list:
        return bool(value) and (value[0] in _ROLES or _holds_messages(value[0]))
    marks = ("role", "parts", "type", "content", "tool_calls", "text", "messages", "contents", *_CHOICES)
    return type(value) is dict and not value.keys().isdisjoint(marks)


def _unflattened(prompt: str) -> Iterator[Json]:
    """LangChain may log a chat as one text. Only what the model was told is taken: the rest has runs of its own."""
    before, *pieces = _SPEAKERS.split(prompt)
    if before:
        yield {"content": prompt}
        return
    in_result = False
    for speaker, text in zip(pieces[::2], pieces[1::2], strict=True):
        # A result runs on to the model's next turn, whatever the lines of a page begin with.
        in_result = speaker in ("Tool", "Function") or (in_result and speaker != "AI")
        if speaker != "AI" and not in_result:
            yield {"role": speaker, "content": text}


def _defines_tool(message: Json) -> bool:
    """Langfuse lists the tools on offer among the messages."""
    content = message.get("content")
    if message.get("role") != "tool" or "tool_call_id" in message or type(content) is not dict:
        return False
    return not content.keys().isdisjoint(("function", "parameters", "input_schema", "function_declarations"))


def _with_calls(message: Json) -> Json:
    """Older clients keep a reply's calls in `function_call`, or among LangChain's `additional_kwargs`."""
    if message.get("tool_calls"):
        return message
    older = {"function_call": message.get("function_call"), **(message.get("additional_kwargs") or {})}
    return message | {"tool_calls": _as_chat(chat.calls_in(older))}


def _as_chat(calls: Iterable[chat.Call]) -> list[Json]:
    return [{"id": call.id, "name": call.tool, "arguments": call.arguments} for call in calls]


def _of_langchain(message: Json) -> Json:
    content, calls = message["content"], langchain.calls_in(message)
    if calls and type(content) is list:
        content = [block for block in content if type(block) is not dict or block.get("type") != "function_call"]
    role = {"ai": "assistant", "chat": message.get("role")}.get(message["type"], message["type"])
    answers = {name: message.get(name) for name in ("tool_call_id", "name")}
    return {"role": role, "content": content, "tool_calls": _as_chat(calls), **answers}


def _of_responses(item: Json) -> Json | None:
    kind = str(item.get("type"))
    parts: list[Json]
    if kind == "reasoning":
        parts = [{"type": "reasoning", "content": responses.reasoning_of(item)}]
    elif kind.endswith("_call_output"):
        parts = [{"type": "tool_call_response", "id": item.get("call_id"), "response": item.get("output")}]
    elif kind.endswith("_call"):
        id, tool, arguments = responses.call_of(item)
        parts = [{"type": "tool_call", "id": id, "name": tool, "arguments": arguments}]
        if "call_id" not in item and (ran := responses.hosted_call(item)).outcome == "ok":
            parts.append({"type": "tool_call_response", "id": id, "response": ran.output or ran.details})
    else:
        return None
    return {"role": "assistant", "parts": parts}


def _of_gemini(message: Json) -> Json:
    parts = message.get("parts")
    if type(parts) is not list or any(type(part) is dict and "type" in part for part in parts):
        return message
    return message | {"parts": list(filter(None, map(_of_part, gemini.parts_of(parts))))}


def _of_part(part: Json) -> Json | None:
    match kind := gemini.kind_of(part):
        case None:
            return None
        case "words":
            return {"type": "text", "content": gemini.words_of([part])}
        case "thought":
            return {"type": "reasoning", "content": part["text"]}
        case "functionCall":
            return {**part[kind], "type": "tool_call", "arguments": part[kind].get("args") or {}}
        case "functionResponse":
            return {**part[kind], "type": "tool_call_response", "response": gemini.result_of(part[kind])[0]}
    return {"type": kind}
