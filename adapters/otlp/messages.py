"""What a model was sent and what it replied, out of each convention's attributes and events."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import orjson

from tracestore.adapters.dialects import parse_arguments, text_of
from tracestore.adapters.otlp.requests import Json
from tracestore.sdk import parse_json

TextKind = Literal["context", "prompt", "text", "reasoning"]
REDACTED = "__REDACTED__"
_ROLES: dict[str, TextKind] = {"system": "context", "developer": "context", "user": "prompt", "human": "prompt"}
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
MESSAGE_EVENTS = frozenset({*_EVENT_ROLES, "gen_ai.choice"})
# smolagents retells calls and results as prose under these roles. Its tool spans have them properly.
_RETOLD = ("tool-call", "tool-response")
_CALLS = ("tool_call", "server_tool_call", "tool_use", "server_tool_use", "mcp_tool_use", "tool-call")
_RESULTS = ("tool_call_response", "server_tool_call_response", "tool-result", "tool_result")
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri", "binary", "url", "media")


class Part(NamedTuple):
    """A piece of a message. It is hashable, so the history that every span repeats is held once."""

    kind: TextKind | Literal["call", "result", "unread"]
    text: str | None  # A call's arguments, as JSON. None where content was not recorded.
    id: str | None = None
    tool: str | None = None


class Exchange(NamedTuple):
    sent: list[Part]
    reply: list[Part]


def exchange_in(attributes: Json, cut: list[str]) -> Exchange:
    """The messages in a span's attributes. The names of those that are not whole JSON are added to `cut`."""

    def listed(name: str) -> list[Any]:
        value = attributes.get(name)
        if type(value) is str and value.startswith(("[", "{")) and (value := parse_json(value)) is None:
            cut.append(name)
        return value if type(value) is list else [value] if type(value) is dict else []

    def flattened(*prefixes: str) -> list[Any]:
        return next(filter(None, (_unflatten(attributes, prefix) for prefix in prefixes)), [])

    sent = listed("gen_ai.input.messages") or flattened("llm.input_messages.", "gen_ai.prompt.", "llm.prompts.")
    reply = listed("gen_ai.output.messages") or flattened("llm.output_messages.", "gen_ai.completion.")
    if not sent and not reply:
        if first_of(attributes, "gen_ai.prompt", "gen_ai.completion") is None:
            return exchange_of((event.get("event.name"), event) for event in listed("events") if type(event) is dict)
        sent, reply = (_messages_or_text(attributes.get(name)) for name in ("gen_ai.prompt", "gen_ai.completion"))
    instructions = attributes.get("gen_ai.system_instructions")
    if type(instructions) is str and type(parsed := parse_json(instructions)) is list:
        instructions = parsed
    system = [{"role": "system", "content": instructions}] if instructions else []
    return Exchange(_parts([*system, *sent], "user"), _parts(reply, "assistant"))


def exchange_of(events: Iterable[tuple[Any, Any]]) -> Exchange:
    """The messages in events, each given as its name and body."""
    exchange = Exchange([], [])
    for name, body in events:
        body = parse_json(body, body) if type(body) is str else body
        body = body if type(body) is dict else {"content": body}
        if name == "gen_ai.choice":
            exchange.reply.extend(_parts([body.get("message") or {}], "assistant"))
        elif name in _EVENT_ROLES:
            exchange.sent.extend(_parts([body], _EVENT_ROLES[name]))
    return exchange


def arguments_json(arguments: Any) -> str | None:
    if arguments is None or arguments == REDACTED:
        return None
    return orjson.dumps(parse_arguments(arguments)).decode()


def recorded_text(content: Any) -> str | None:
    return None if content is None or content == REDACTED else text_of(content)


def name_or_none(value: Any) -> str | None:
    return None if value is None or value in ("", REDACTED) else str(value)


def _messages_or_text(value: Any) -> list[Any]:
    messages = parse_json(value) if type(value) is str else value
    return messages if type(messages) is list else [{"content": value}] if value else []


def _unflatten(attributes: Json, prefix: str) -> list[Any]:
    """The list that keys such as `PREFIX.0.tool_calls.1.name` spell out."""
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdecimal():
            *path, leaf = key[len(prefix) :].split(".")
            node = tree
            for step in path:
                if type(node.get(step)) is not dict:
                    node[step] = {}
                node = node[step]
            node.setdefault(leaf, value)
    return _elements(tree, "message")


def _elements(value: Any, wrapper: str) -> list[Any]:
    """A list, or numbered keys in their order, without the wrapper that OpenInference puts round each."""
    if type(value) is str:
        value = parse_json(value)
    if type(value) is dict:
        value = [value[key] for key in sorted(filter(str.isdecimal, value), key=int)]
    elements = value if type(value) is list else []
    return [element.get(wrapper, element) if type(element) is dict else element for element in elements]


def _parts(messages: list[Any], usual_role: str) -> list[Part]:
    parts: list[Part] = []
    for message in messages:
        first = len(parts)
        for part in _message_parts(message if type(message) is dict else {"content": message}, usual_role):
            if part.text is not None and part.kind not in ("call", "result") and part.text.strip() in ("", '""'):
                continue
            if len(parts) > first and parts[-1].kind == part.kind and part.kind not in ("call", "result", "unread"):
                part = Part(part.kind, "\n".join(filter(None, (parts.pop().text, part.text))) or None)
            parts.append(part)
    return parts


def _message_parts(message: Json, usual_role: str) -> Iterator[Part]:
    role = str(message.get("role") or usual_role).lower()
    if role in _RETOLD:
        return
    content = message.get("parts") or _elements(message.get("contents"), "message_content")
    if not content:
        content = _blocks_or_text(message.get("content"))
    elif type(message.get("content")) is str and not any(_type_of(block) == "text" for block in content):
        content = [*content, message["content"]]
    answers = message.get("tool_call_id") or (message.get("id") if role in ("tool", "function") else None)
    has_results = message.get("parts") or (type(content) is list and any(map(_is_result, content)))
    if (answers or role in ("tool", "function")) and not has_results:
        result = message.get("content", content)
        yield Part("result", recorded_text(result), name_or_none(answers), name_or_none(message.get("name")))
        return
    kind = _ROLES.get(role, "text")
    calls = _elements(message.get("tool_calls"), "tool_call")
    if function := message.get("function_call_name"):
        calls.append({"name": function, "arguments": message.get("function_call_arguments_json")})
    if type(content) is list:
        yield from (_block_part(block, kind) for block in content if not (calls and _is_call(block)))
    elif content is not None or not calls:
        yield Part(kind, recorded_text(content))
    yield from map(_call_part, calls)


def _blocks_or_text(content: Any) -> Any:
    """Flattened attributes hold a list of content blocks as JSON text."""
    if type(content) is list and all(type(block) is str or _type_of(block) for block in content):
        return content
    blocks = parse_json(content) if type(content) is str and content.startswith("[{") else content
    if type(blocks) is list and all(map(_type_of, blocks)):
        known = (*_CALLS, *_RESULTS, "text", "thinking", "image", "image_url")
        if any(_type_of(block) in known for block in blocks):
            return blocks
    return recorded_text(content)


def _type_of(block: Any) -> str | None:
    return name_or_none(first_of(block, "type", "kind")) if type(block) is dict else None


def _is_call(block: Any) -> bool:
    return _type_of(block) in _CALLS


def _is_result(block: Any) -> bool:
    return (_type_of(block) or "").endswith(_RESULTS)


def _block_part(block: Any, kind: TextKind) -> Part:
    if type(block) is not dict:
        return Part(kind, recorded_text(block))
    if _is_call(block):
        return _call_part(block)
    block_type = _type_of(block) or "text"
    if _is_result(block):
        result = first_of(block, "response", "result", "server_tool_call_response", "content", "output")
        answers = name_or_none(first_of(block, "tool_use_id", "tool_call_id", "toolCallId", "id"))
        return Part("result", recorded_text(result), answers, name_or_none(block.get("name")))
    if block_type in ("reasoning", "thinking", "redacted_thinking"):
        return Part("reasoning", recorded_text(first_of(block, "content", "text", "thinking", "reasoning", "summary")))
    if block_type.endswith(("text", "refusal")):
        return Part(kind, recorded_text(first_of(block, "content", "text", "refusal")))
    if "modality" in block or any(medium in block_type for medium in _MEDIA):
        return Part(kind, f"[{block.get('modality') or block_type.removesuffix('_url')}]")
    return Part("unread", f"a `{block_type}` part")


def _call_part(call: Json) -> Part:
    function = call["function"] if type(call.get("function")) is dict else call
    arguments = arguments_json(first_of(function, "arguments", "args", "server_tool_call", "input"))
    id, tool = first_of(call, "id", "toolCallId"), first_of(function, "name", "toolName")
    return Part("call", arguments, name_or_none(id), name_or_none(tool))


def first_of(fields: Json, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
