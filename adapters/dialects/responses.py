"""The items of OpenAI's Responses API."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects.chat import Call, add_message
from tracestore.adapters.dialects.content import parse_arguments, text_of
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.sdk import Action, Kind, Outcome

# The application runs these and sends an output item. The provider runs every other `*_call` itself.
_ANSWERED_LATER = frozenset(
    {"function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call", "apply_patch_call"}
    | {"tool_search_call"}
)
_WEB_ACTIONS: dict[str, Kind] = {"search": "search", "open_page": "fetch", "find_in_page": "tool"}
_OUTCOMES: dict[str, Outcome] = {
    "failed": "error",
    "incomplete": "cancelled",
    **dict.fromkeys(("in_progress", "searching", "interpreting", "generating", "calling"), "pending"),
}
# All that the OpenAI Agents SDK leaves of an exception.
_TOOL_RAISED = "An error occurred while running the tool."
_ARGUMENT_FIELDS = ("action", "operation", "queries", "code", "revised_prompt")


def reasoning_of(item: dict[str, Any]) -> str:
    """The readable part of a `reasoning` item, which may be empty."""
    return text_of(item.get("content") or item.get("summary") or None)


def call_of(item: dict[str, Any]) -> Call:
    """Any `*_call` item. One without a name goes by its type."""
    if "arguments" in item:
        arguments = parse_arguments(item["arguments"])
    elif "input" in item:
        arguments = item["input"]
    elif type(item.get("action")) is dict:
        arguments = {name: value for name, value in item["action"].items() if name != "sources" and value is not None}
    else:
        arguments = {name: item[name] for name in _ARGUMENT_FIELDS if item.get(name) is not None}
    return Call(item.get("call_id") or item.get("id"), item.get("name") or item["type"], arguments)


def hosted_call(item: dict[str, Any]) -> Action:
    """A call that the provider ran, such as `web_search_call`: the one item is both the call and its result."""
    _, tool, arguments = call_of(item)
    outcome = "error" if item.get("error") else _OUTCOMES.get(item.get("status") or "", "ok")
    output = item.get("error") or item.get("output") or item.get("outputs") or item.get("results")
    step = Action(_kind_of(item), tool, arguments, text_of(output) or None, outcome=outcome)
    if item["type"] == "web_search_call":
        action = item.get("action") or {}
        if action.get("sources") is not None:
            step.details = {"results": [{"url": source["url"]} for source in action["sources"] if source.get("url")]}
    elif item["type"] == "image_generation_call" and item.get("result"):
        step.output = "[image]"
    return step


def add_item(conversation: Conversation, item: dict[str, Any]) -> bool:
    """Writes an item, or a message of any dialect. False for a type that is not known."""
    kind = item.get("type") or ""
    if "role" in item:
        add_message(conversation, item)
    elif kind == "reasoning":
        conversation.say("reasoning", reasoning_of(item))
    elif kind in _ANSWERED_LATER:
        conversation.call(*call_of(item))
    elif kind.endswith("_output"):
        output = text_of(item.get("output"))
        failed = item.get("status") == "failed" or output.startswith(_TOOL_RAISED)
        conversation.result(item.get("call_id") or item.get("id"), output, "error" if failed else "ok")
    elif kind.endswith("_call"):
        _add_hosted(conversation, item)
    elif kind == "compaction":
        conversation.say("compaction", "[encrypted summary]")
    else:
        return kind in ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference")
    return True


def _kind_of(item: dict[str, Any]) -> Kind | None:
    if item["type"] != "web_search_call":
        return None
    return _WEB_ACTIONS.get((item.get("action") or {}).get("type") or "search", "tool")


def _add_hosted(conversation: Conversation, item: dict[str, Any]) -> None:
    step, call = hosted_call(item), call_of(item)
    conversation.call(*call, kind=_kind_of(item))
    conversation.result(call.id, step.output, step.outcome or "ok", step.details)
    if step.kind == "search" and step.details is None:
        conversation.session.blind.add("search_results")
