"""Tells messages from the objects that carry them."""

from __future__ import annotations

from typing import Any, NamedTuple

import orjson

from tracestore.adapters.dialects.labels import scalar_tags
from tracestore.sdk import SHAPE_ERRORS

Item = dict[str, Any]

ROLES = frozenset({"system", "developer", "user", "human", "assistant", "tool", "function"})
_ITEM_TYPES = frozenset({"function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"})
_USUAL_LISTS = ("messages", "traj", "history", "input")
# These are read already, or hold the tools on offer or the calls that a benchmark expects.
_NOT_THE_RUN = ("request", "response", "tools", "functions", "info", "reward_info", "task", "expected", "ground_truth")
_OF_A_USE = ("args", "arguments", "input", "output", "result")
_NOT_TAGS = ("system", "instructions", "input", "output", "output_text", "object")


class Bundle(NamedTuple):
    """A whole conversation that came as one value."""

    items: list[Any]
    tags: dict[str, Any]
    beside: Any = None  # The other fields of the object that held it.


def is_item(value: Any) -> bool:
    """Whether this is surely a message, a Responses item or a whole API response."""
    if type(value) is not dict:
        return False
    if str(value.get("role")).lower() in ROLES:
        return "content" in value or "tool_calls" in value or "function_call" in value
    kind = str(value.get("type"))
    return (
        value.get("object") in ("chat.completion", "response")
        or (kind in _ITEM_TYPES and "call_id" in value)
        or (kind == "web_search_call" and "status" in value)
        or (kind == "reasoning" and type(value.get("summary")) is list)
    )


def unpack(value: Any) -> Bundle | None:
    """The conversation in a list, a request, a request with its response, or a benchmark's record of a run."""
    if _is_conversation(value):
        return Bundle(value, {})
    if type(value) is not dict or "role" in value or (is_item(value) and "type" in value):
        return None
    request = _body(value.get("request") or value)
    reply = _reply(value)
    given = next((request[name] for name in (*_USUAL_LISTS, *request) if _is_history(request, name)), None)
    if given is None and reply and type(request.get("input")) is str:
        given = [{"role": "user", "content": request["input"]}]
    if given is None:
        return None
    system = request.get("system") or request.get("instructions")
    opening = [{"role": "system", "content": system}] if system else []
    if type(value.get("question")) is str and all(type(item) is dict and item.get("name") for item in given):
        given = _group_chat(value["question"], given)
    tags = scalar_tags(value.get("metadata")) | scalar_tags(request) | scalar_tags(value)
    beside = [inner for name, inner in value.items() if inner is not given and name not in _NOT_THE_RUN]
    if type(value.get("tools")) is list:  # Some frameworks list there the tools that were used.
        beside += [tool for tool in value["tools"] if type(tool) is dict and any(k.endswith(_OF_A_USE) for k in tool)]
    return Bundle(
        [*opening, *given, *reply], {name: tag for name, tag in tags.items() if name not in _NOT_TAGS}, beside
    )


def _is_conversation(value: Any) -> bool:
    return type(value) is list and any(map(is_item, value[:3]))


def _is_history(request: Item, name: str) -> bool:
    return name != "output" and _is_conversation(request.get(name))


def _body(value: Any) -> Item:
    if type(value) is not dict:
        return {}
    return value["body"] if type(value.get("body")) is dict else value


def _reply(value: Item) -> list[Item]:
    for response in (_body(value.get("response")), value):
        if is_item(response):
            return [response]
        if _is_conversation(response.get("output")):
            return [{**response, "object": "response"}]
    return []


def _group_chat(question: str, messages: list[Item]) -> list[Item]:
    """AutoGen logs a team as one member saw it, so all the others have the role `user`."""
    return [{"role": "user", "content": question}, *({**m, "role": _speaker(m)} for m in messages)]


def _speaker(message: Item) -> Any:
    if str(message.get("content")).startswith("exitcode:"):  # The member that runs the others' code.
        return "system"
    return message["name"] if message.get("role") in ("user", "assistant") else message.get("role")


def members(item: Item) -> list[Any]:
    """The messages or items in a whole API response. Anything else is its own only member."""
    if item.get("object") == "response":
        return list(item.get("output") or ())
    if "choices" in item and "role" not in item:
        return [{**choice["message"], "finish_reason": choice.get("finish_reason")} for choice in item["choices"][:1]]
    return [item]


def fingerprints(item: Any) -> list[bytes]:
    """What stays the same when a client sends a response's messages again: not their nulls, cache marks or usage."""
    try:
        return [_marks(member) for member in members(item)]
    except SHAPE_ERRORS:
        return []  # It is reported when it is written.


def _marks(message: Item) -> bytes:
    content = message.get("content")
    parts = [
        part.get("text") or part.get("id") or part.get("tool_use_id") if type(part) is dict else part
        for part in (content if type(content) is list else [content])
    ]
    calls = [call.get("id") for call in message.get("tool_calls") or ()]
    names = (message.get("role"), message.get("call_id"), message.get("tool_call_id"))
    return orjson.dumps([names, list(filter(None, parts)), calls])
