"""Tool calls, whether made directly, through the `tool_call` wrapper, or by a Code Mode script."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects import parse_arguments, text_of
from tracestore.adapters.dialects.anthropic import Result
from tracestore.adapters.dialects.content import object_or_empty
from tracestore.sdk import Action, Outcome, SessionDraft, parse_json, timestamp

# These look up tools, not the web.
_CATALOG_TOOLS = ("tool_search", "tool_describe")
_FAILED = frozenset(
    {"error", "failed", "failure", "timeout", "timed_out", "blocked", "denied", "forbidden", "unavailable", "invalid"}
    | {"approval-unavailable", "disabled", "aborted", "cancelled", "canceled", "killed"}
)
# Fields of `details` that repeat the result's text or say nothing of the result.
_BULK = frozenset({"text", "aggregated", "content", "externalContent", "telemetry"})
_WRAPPED_RESULT = re.compile(r'\{\s*"tool":\s*\{\s*"id":')
_MISSING_RESULT = "[openclaw] missing tool result"


class Calls:
    def __init__(self, session: SessionDraft) -> None:
        self._session = session
        self._keys: dict[str, str] = {}  # By call id. Some providers use an id again, so the latest call has it.
        self._wrappers: dict[str, bool] = {}  # By key: whether the inner call's own record has come.
        self._spawns: dict[str, str] = {}  # By the child's session key.

    def request(self, key: str, block: dict[str, Any], time: object) -> Action:
        tool, arguments = block["name"], parse_arguments(block.get("arguments"))
        if inner := inner_call(tool, arguments):
            tool, arguments = inner
            self._wrappers[key] = False
        action = self._session.call(key, tool, arguments, time, "tool" if tool in _CATALOG_TOOLS else None)
        self._keys[block.get("id", key)] = key
        return action

    def nested(self, key: str, call: dict[str, Any]) -> str:
        """Takes the record of a whole inner call, and gives the key of its step."""
        tool, outer = str(call["toolName"]), self._keys.get(call.get("parentToolCallId", ""))
        result = _result_of(object_or_empty(call.get("result")), call.get("isError"))
        if outer and self._wrappers.get(outer) is False and (action := self._session.get(outer)):
            key, self._wrappers[outer], action.tool = outer, True, tool
            if type(call.get("input")) is dict and not action.input:
                action.input = call["input"]
        else:
            action = self._session.call(key, tool, call.get("input"), call.get("startedAt"))
            action.kind, action.within = "tool" if tool in _CATALOG_TOOLS else None, outer
            self._keys[call.get("toolCallId", key)] = key
        self._complete(key, action, result, call.get("timestamp"))
        return key

    def answer(self, message: dict[str, Any], time: object) -> bool:
        """Takes a `toolResult`. False where its call is not in the log."""
        key = self._keys.get(message["toolCallId"], "")
        action = self._session.get(key)
        if action is None:
            return False
        # A rewritten branch repeats results, shortened. Only a made-up or empty one gives way to a later one.
        if action.output and not action.output.startswith(_MISSING_RESULT):
            if self._wrappers.get(key) and message.get("isError") is True:
                action.outcome = "error"
            return True
        result = _result_of(message, message.get("isError"))
        if key in self._wrappers:
            result = _unwrapped(action, result)
        self._complete(key, action, result, time)
        return True

    def link_child(self, session_key: str, child: str) -> None:
        if action := self._session.get(self._spawns.get(session_key, "")):
            action.child = child

    def _complete(self, key: str, action: Action, result: Result, time: object) -> None:
        action.output, action.outcome, action.ended = result.output, result.outcome, timestamp(time)
        action.details = {name: value for name, value in result.details.items() if name not in _BULK} or None
        if type(child := result.details.get("childSessionKey")) is str:
            self._spawns[child] = key


def inner_call(tool: str, arguments: Any) -> tuple[str, Any] | None:
    """The tool and arguments that a `tool_call` wraps."""
    if tool != "tool_call" or type(arguments) is not dict or type(arguments.get("id")) is not str:
        return None
    # The id is a name, or a catalog id that ends in one. A model may leave out the `args` around the rest.
    beside = {name: value for name, value in arguments.items() if name != "id"}
    return arguments["id"].rpartition(":")[2], parse_arguments(arguments.get("args", beside))


def inner_result(text: str) -> tuple[str, Outcome] | None:
    """The wrapped call's output and outcome, out of the text that a `tool_call` gives the model."""
    if not _WRAPPED_RESULT.match(text, start := text.find("{")):
        return None
    inner = object_or_empty(object_or_empty(parse_json(text[start : text.rfind("}") + 1])).get("result"))
    return _result_of(inner, inner.get("isError"))[:2] if "content" in inner else None


def _result_of(result: dict[str, Any], is_error: object) -> Result:
    # An export puts the text "[Truncated]" in the place of whatever lies too deep.
    output, details = text_of(result.get("content")), object_or_empty(result.get("details"))
    failed = is_error is True or _marks_failure(details)
    if details.get("persistedDetailsTruncated"):
        # Details over 8 KiB leave a stub, but the text is the same JSON, at times inside a wrapper.
        details = object_or_empty(parse_json(output[output.find("{") : output.rfind("}") + 1]))
        details = details if output.startswith(("{", "SECURITY NOTICE", "\n<<<", "<<<")) else {}
        failed = failed or details.get("status") == "error"
    return Result(output, "error" if failed else "ok", details)


def _unwrapped(action: Action, wrapper: Result) -> Result:
    """The inner call's result out of the wrapper's, for when it left no record of its own."""
    if type(name := object_or_empty(wrapper.details.get("tool")).get("name")) is str:
        action.tool = name
    inner = wrapper.details.get("result")
    return _result_of(inner, wrapper.outcome == "error") if type(inner) is dict else wrapper


def _marks_failure(details: dict[str, Any]) -> bool:
    """OpenClaw's own test. Older releases leave `isError` false on a failure."""
    claims = (details.get("ok"), details.get("success"))
    if any(claim is False for claim in claims) or details.get("error") or details.get("timedOut") is True:
        return True
    status = str(details.get("status")).lower()
    if status in _FAILED and True not in claims:
        return True
    return status != "completed" and type(details.get("exitCode")) is int and details["exitCode"] != 0
