"""Anthropic's content blocks."""

from __future__ import annotations

from itertools import groupby
from typing import Any, NamedTuple

from tracestore.adapters.dialects.content import citations_in, parse_arguments, text_of, unknown_parts
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.sdk import ActionKind, Outcome

CALLS = frozenset({"tool_use", "server_tool_use", "mcp_tool_use"})
_REASONING = frozenset({"thinking", "redacted_thinking"})


class Result(NamedTuple):
    output: str
    outcome: Outcome = "ok"
    details: Any = None


def is_result(block_type: str) -> bool:
    return block_type.endswith("tool_result")


def result_of(block: dict[str, Any]) -> Result:
    """What a `tool_result` block says, or the block that answers a tool which the provider ran."""
    content = block.get("content")
    if block["type"] == "web_search_tool_result" and type(content) is list:
        hits = [{"title": hit.get("title"), "url": hit.get("url")} for hit in content]
        return Result("\n".join(f"{hit['title'] or ''} {hit['url']}".strip() for hit in hits), "ok", {"results": hits})
    if block["type"] != "tool_result" and type(content) is dict:
        if str(content.get("type")).endswith("_error"):
            return Result(text_of(content.get("error_code") or content), "error")
        if content.get("type") == "web_fetch_result":
            return Result(text_of(content.get("content")), "ok", {"url": content.get("url")})
    return Result(text_of(content), "error" if block.get("is_error") else "ok")


def add_blocks(conversation: Conversation, content: Any, text_kind: ActionKind) -> None:
    """Writes a message's content in order. Plain text and the other dialects' parts are taken too."""
    if type(content) is not list:
        conversation.say(text_kind, text_of(content))
        return
    for is_step, run in groupby(content, _is_step):
        blocks = list(run)
        if is_step:
            for block in blocks:
                _add_step(conversation, block)
        else:
            for name in unknown_parts(blocks):
                conversation.session.leave_unread(name)
            citations = citations_in(blocks)
            # Citations cut a reply into blocks in the middle of its sentences.
            text = "".join(map(text_of, blocks)) if citations else text_of(blocks)
            conversation.say(text_kind, text, citations)


def _is_step(block: Any) -> bool:
    kind = block.get("type") if type(block) is dict else None
    return type(kind) is str and (kind in CALLS or kind in _REASONING or is_result(kind))


def _add_step(conversation: Conversation, block: dict[str, Any]) -> None:
    if block["type"] in CALLS:
        conversation.call(block.get("id"), block["name"], parse_arguments(block.get("input")))
    elif block["type"] in _REASONING:
        conversation.say("reasoning", text_of(block.get("thinking")))
    else:
        conversation.result(block.get("tool_use_id"), *result_of(block))
