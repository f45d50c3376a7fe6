"""LangChain's messages, as `model_dump`, `messages_to_dict` or `dumpd` writes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tracestore.adapters.dialects import anthropic, chat, responses
from tracestore.adapters.dialects.content import parse_arguments, text_of
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.adapters.dialects.endings import limit_in
from tracestore.adapters.dialects.usage import anthropic_usage, openai_usage
from tracestore.sdk import ActionKind, Outcome, Usage

Message = dict[str, Any]

_CLASSES = ("Human", "AI", "Tool", "System", "Function", "Chat", "Remove")
# A streamed message has its class's name as its type, and LangChain.js writes the class alone.
_TYPES = {
    spelling: name.lower() for name in _CLASSES for spelling in (name.lower(), f"{name}Message", f"{name}MessageChunk")
}
_OF_A_REPLY = ("content", "tool_calls", "invalid_tool_calls", "additional_kwargs", "response_metadata")
# Blocks of the content that the message's own `tool_calls` repeat.
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call", "custom_tool_call")


def unwrap(value: Any) -> Message | None:
    """The fields of a message in any wrapper, with `type` as `human`, `ai`, `tool` and so on. Else None."""
    if type(value) is not dict:
        return None
    kind, fields = value.get("type"), value
    if kind == "constructor" and type(value.get("id")) is list and value["id"]:
        kind, fields = value["id"][-1], value.get("kwargs") or {}
    elif type(value.get("data")) is dict and "content" not in value:
        fields = value["data"]
    if type(fields) is not dict or "content" not in fields:
        return None
    # A subclass of the user's own keeps its base's `type`.
    known = _TYPES.get(str(kind)) or _TYPES.get(str(fields.get("type")))
    return {**fields, "type": known} if known else None


def calls_in(message: Message) -> list[chat.Call]:
    """Also those whose arguments could not be parsed, and those that old releases left as the provider gave them."""
    listed = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    calls = [chat.Call(call.get("id"), call["name"] or "unnamed", parse_arguments(call.get("args"))) for call in listed]
    return calls or list(chat.calls_in(message.get("additional_kwargs") or {}))


def usage_of(message: Message) -> Usage | None:
    about = message.get("response_metadata") or {}
    model = about.get("model_name") or about.get("model")
    if counts := message.get("usage_metadata"):
        cache = counts.get("input_token_details") or {}
        given, written = counts.get("input_tokens"), counts.get("output_tokens")
        return Usage(given, written, cache.get("cache_read"), cache.get("cache_creation"), model)
    if counts := about.get("token_usage"):
        return openai_usage(counts, model)
    return anthropic_usage(about["usage"], model) if about.get("usage") else None


def add_message(conversation: Conversation, message: Message) -> None:
    """Writes a message that `unwrap` gave, without its usage. Call `begin_message` first."""
    kind, content, extra = message["type"], message["content"], message.get("additional_kwargs") or {}
    if kind in ("tool", "function"):
        outcome: Outcome = "error" if message.get("status") == "error" else "ok"
        conversation.result(message.get("tool_call_id"), text_of(content), outcome, message.get("artifact"))
    elif kind == "ai":
        _add_reply(conversation, message, extra)
    elif kind != "remove":
        anthropic.add_blocks(conversation, content, _text_kind(message, extra))


def _text_kind(message: Message, extra: dict[str, Any]) -> ActionKind:
    if extra.get("lc_source") == "summarization":
        return "compaction"
    return chat.text_kind(message if message["type"] == "chat" else {"role": message["type"]})


def _add_reply(conversation: Conversation, message: Message, extra: dict[str, Any]) -> None:
    content, calls = message["content"], calls_in(message)
    conversation.say("reasoning", text_of(extra.get("reasoning_content")))
    if type(content) is list:
        content = list(_common_blocks(conversation, content, bool(calls)))
    anthropic.add_blocks(conversation, content or extra.get("refusal"), "text")
    for call in calls:
        conversation.call(*call)
    about = message.get("response_metadata") or {}
    conversation.end_reply(limit_in(about) or about.get("finish_reason") or about.get("stop_reason"))
    conversation.session.pass_over([value for name, value in message.items() if name not in _OF_A_REPLY])


def _common_blocks(conversation: Conversation, blocks: list[Any], has_calls: bool) -> Iterator[Any]:
    """LangChain's standard blocks in Anthropic's spelling. OpenAI's hosted calls are written as they are met."""
    for given in blocks:
        block = given["value"] if type(given) is dict and given.get("type") == "non_standard" else given
        kind = str(block.get("type")) if type(block) is dict else "text"
        if kind in _CALL_BLOCKS and has_calls:
            continue
        if kind in ("tool_call", "server_tool_call"):
            yield {"type": "tool_use", "id": block.get("id"), "name": block["name"], "input": block.get("args")}
        elif kind == "server_tool_result":
            result = {"content": block.get("output"), "is_error": block.get("status") == "error"}
            if result["content"] is None:
                conversation.session.blind.add("search_results")
            yield {"type": "tool_result", "tool_use_id": block.get("tool_call_id"), **result}
        elif kind in ("reasoning", "reasoning_content"):
            thought = block.get(kind) or responses.reasoning_of(block)
            yield {"type": "thinking", "thinking": thought.get("text") if type(thought) is dict else thought}
        elif kind.endswith("_call") and "status" in block:
            responses.add_item(conversation, block)
        else:
            yield block
