"""OpenAI's chat messages. Anthropic's differ only in their content, so they are read here too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from tracestore.adapters.dialects.anthropic import add_blocks
from tracestore.adapters.dialects.content import citations_in, parse_arguments, text_of
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.sdk import ActionKind

ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
_KIND_OF_ROLE: dict[str, ActionKind] = {
    "user": "prompt",
    "human": "prompt",
    "system": "context",
    "developer": "context",
}
_WHY_IT_STOPPED = ("finish_reason", "stop_reason", "status")
_KIND_OF_PHASE: dict[str, ActionKind] = {"commentary": "message", "final_answer": "answer"}


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: Any


def calls_in(message: dict[str, Any]) -> Iterator[Call]:
    """The calls in `tool_calls`, or the one `function_call` of the oldest form."""
    for call in message.get("tool_calls") or ():
        if custom := call.get("custom"):
            yield Call(call.get("id"), custom["name"], custom.get("input"))
        else:
            function = call.get("function") or call
            given = next((function[key] for key in ARGUMENT_KEYS if key in function), call.get("args"))
            yield Call(call.get("id"), function["name"], parse_arguments(given))
    if function := message.get("function_call"):
        yield Call(None, function["name"], parse_arguments(function.get("arguments")))


def since_last_reply(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What a request adds to the conversation that it repeats."""
    replies = (place for place in range(len(history), 0, -1) if history[place - 1]["role"] == "assistant")
    return history[next(replies, 0) :]


def reasoning_in(message: dict[str, Any]) -> str:
    return text_of(message.get("reasoning_content") or message.get("reasoning"))


def text_kind(message: dict[str, Any]) -> ActionKind:
    """The kind of step that a message's text is. Any role that is not the user's or the system's is a model's."""
    role = message["role"].lower()
    if role.endswith("(thought)"):  # As Magentic-One marks its orchestrator's notes.
        return "reasoning"
    return _KIND_OF_ROLE.get(role) or _KIND_OF_PHASE.get(message.get("phase") or "", "text")


def add_message(conversation: Conversation, message: dict[str, Any]) -> None:
    """Writes a message of any dialect: its reasoning, text and calls, or the result that it holds."""
    content = message.get("content")
    if message["role"] in ("tool", "function"):
        failed = message.get("is_error") or message.get("status") == "error"
        conversation.result(message.get("tool_call_id"), text_of(content), "error" if failed else "ok")
        return
    conversation.say("reasoning", reasoning_in(message))
    if message.get("annotations"):
        conversation.say(text_kind(message), text_of(content), citations_in([message]))
    else:
        add_blocks(conversation, content or message.get("refusal"), text_kind(message))
    for call in calls_in(message):
        conversation.call(*call)
    if message["role"] == "assistant":
        # A message in a list has ended, whether or not the list says why.
        conversation.end_reply(next(filter(None, map(message.get, _WHY_IT_STOPPED)), "stop"))
