"""Accounts for what a message holds beside the fields that the dialects read."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects.chat import ARGUMENT_KEYS
from tracestore.adapters.messages.shapes import Item
from tracestore.sdk import SessionDraft
from tracestore.sdk.by_hand import field_name

_READ = frozenset({"role", "content", "tool_calls", "function_call", "refusal", "reasoning", "reasoning_content"})
# A field whose name has one of these words describes the message, or repeats it as the provider gave it.
_ABOUT = frozenset(
    {"annotations", "attachments", "audio", "cache", "citations", "cost", "extra", "files", "filter", "images"}
    | {"logprobs", "meta", "metadata", "parsed", "provider", "raw", "reasoning", "response", "safety", "thinking"}
    | {"timing", "token", "tokens", "usage"}
)
_OF_A_TOOL = frozenset({"tool", "function", "call", "result", "observation", "action", "ipython"})
# How open models write a call into their text.
_CALL_MARKUP = re.compile(r"^\s*(<tool_call>|<tool_use>|<function_calls>|<function=|\[TOOL_CALLS\])", re.MULTILINE)


def account_for(session: SessionDraft, message: Item, gave_steps: bool) -> None:
    role, content = message["role"], message.get("content")
    if role in ("tool", "function"):
        if "content" not in message:
            session.leave_unread("a result without `content`")
        return
    if role != message.get("name") and not _OF_A_TOOL.isdisjoint(_words(role)):
        session.leave_unread(f"a message from `{role}`")
    if role in ("system", "developer"):
        return
    if type(content) is dict and content.get("type") != "text" and _is_nested(content):
        session.leave_unread("a `content` that is an object")
    if role == "assistant" and type(content) is str and not message.get("tool_calls"):
        session.pass_over(content)
        if markup := _CALL_MARKUP.search("".join(content.split("```")[::2])):
            session.leave_unread(f"a call written as `{markup[1]}` text")
    if role == "assistant" and type(content) is list:
        texts = (block for block in content if type(block) is dict and "text" in block and len(block) > 2)
        session.pass_over([value for block in texts for name, value in block.items() if name != "text"])
    for call in message.get("tool_calls") or ():
        function = call.get("function") or call.get("custom") or call
        if function.keys().isdisjoint(ARGUMENT_KEYS) and _is_nested(function):
            session.leave_unread("the arguments of a call")
    others = {name: value for name, value in message.items() if value and name not in _READ}
    for name, value in others.items():
        is_content = _is_nested(value) or (type(value) in (dict, list) and not gave_steps)
        if is_content and _ABOUT.isdisjoint(_words(name)):
            session.leave_unread(f"a message's `{name}`")
    if role == "assistant" and not gave_steps and not message.keys() & (_READ - {"role"}):
        session.leave_unread("a reply without `content`")
    session.pass_over([others, content] if type(content) is dict else others)


def _words(name: str) -> list[str]:
    return field_name(name).split("_")


def _is_nested(value: Any) -> bool:
    """Whether it is more than a plain list, or an object of plain values."""
    inner = value.values() if type(value) is dict else value if type(value) is list else ()
    return any(each and type(each) in (dict, list) for each in inner)
