"""What became of a call. Codex has no one failure flag, and wraps output in several ways."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects.anthropic import Result
from tracestore.adapters.dialects.content import text_of
from tracestore.sdk import Action, Kind, Outcome, parse_json

_HEADER = re.compile(
    r"((?:(?:Chunk ID|Wall time|Exit code|Process|Script|Original token count|Total output lines)\b.*\n)+)Output:\n*"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
# The other header lines differ from run to run, and would make equal results look different.
_WORTH_KEEPING = re.compile(
    r"^(?:(?:Exit code:|Process exited with code) (?!0$)|Process running|Script (?!completed)).*\n", re.M
)
_FAILED = (
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "Script failed",
    "failed to parse function arguments",
    "failed in sandbox",
    "unsupported call",
    "unsupported custom tool call",
)
_CANCELLED = re.compile(r"(?:Wall time.*\n)?(?:aborted(?: by user.*)?|(?:exec command|patch) rejected by user)\s*\Z")
_STATUSES: dict[str, Outcome] = {"failed": "error", "declined": "cancelled", "in_progress": "pending"}
_PAGE_SEARCH = re.compile(r"'(.*)' in (https?://\S+)", re.S)
_WEB_KINDS: dict[str, Kind] = {"search": "search", "open_page": "fetch"}


def read_output(output: Any) -> Result:
    """The `output` of a response item, without its wrapping."""
    if isinstance(output, str) and output.startswith(('{"output"', '[{"')):
        output = _unwrapped(output)
    if isinstance(output, dict) and isinstance(output.get("metadata"), dict):
        return _exited(text_of(output.get("output")), output["metadata"].get("exit_code"))
    if isinstance(output, dict) and "content" in output:
        return Result(text_of(output["content"]), "error" if output.get("success") is False else "ok")
    text, code = text_of(output), None
    if header := _HEADER.match(text):
        body = text[header.end() :]
        if body.startswith('[{"') and isinstance(blocks := _unwrapped(body), list):
            body = text_of(blocks)
        text = "".join(_WORTH_KEEPING.findall(header[1])) + body
        code = int(found[1]) if (found := _EXIT_CODE.search(header[1])) else None
    if code is not None:
        return _exited(text, code)
    return Result(text, "error" if text.startswith(_FAILED) else "cancelled" if _CANCELLED.match(text) else "ok")


def _unwrapped(text: str) -> Any:
    """Older versions log a command's result, or an MCP server's content blocks, as JSON text."""
    value = parse_json(text)
    if isinstance(value, list) and all(part.get("type") in ("text", "image") for part in value if type(part) is dict):
        return value
    return value if isinstance(value, dict) and "metadata" in value else text


def _exited(text: str, code: object) -> Result:
    return Result(text, "error", {"exit_code": code}) if code else Result(text)


def item_action(item: dict[str, Any], tool: str) -> Action:
    """A call as the events tell it: an item of `codex exec`, or the twin of a response item."""
    action = Action(tool=tool, outcome=_STATUSES.get(item.get("status") or "", "ok"))
    call = item.get("invocation") or item
    if "server" in call:
        action.tool, action.input = call["tool"], call.get("arguments")
        _read_mcp_result(item, action)
    elif "command" in item or "exit_code" in item:
        action.input = {"command": item.get("command")}
        action.output = item.get("aggregated_output") or _streams(item)
        if item.get("exit_code") and action.outcome != "cancelled":
            action.outcome, action.details = "error", {"exit_code": item["exit_code"]}
    elif "changes" in item or "success" in item:
        action.input, action.output = {"changes": item.get("changes")}, _streams(item)
        if item.get("success") is False and action.outcome != "cancelled":
            action.outcome = "error"
    elif tool.startswith("web_search"):
        action.input = _web_action(item)
        action.kind = _WEB_KINDS.get(action.input.get("type", "search"), "tool")
    else:
        action.input = {name: value for name, value in item.items() if name not in ("id", "type", "status", "tool")}
    return action


def _streams(item: dict[str, Any]) -> str:
    return str(item.get("stdout") or "") + str(item.get("stderr") or "")


def _read_mcp_result(item: dict[str, Any], action: Action) -> None:
    result = item.get("result") or {}
    error = item.get("error") or result.get("Err")
    result = result.get("Ok") or result
    if error:
        action.output = text_of(error.get("message", error) if isinstance(error, dict) else error)
    elif result:
        action.output = text_of(result.get("content") or None)
    if error or result.get("isError") or result.get("is_error"):
        action.outcome = "error"
    if structured := result.get("structuredContent") or result.get("structured_content"):
        action.details = {"structuredContent": structured}


def _web_action(item: dict[str, Any]) -> dict[str, Any]:
    """Some versions say only `other`, and leave the action to be told from the query."""
    action: dict[str, Any] = item.get("action") or {}
    if action.get("type") not in (None, "other"):
        return action
    query = item.get("query") or ""
    if found := _PAGE_SEARCH.fullmatch(query):
        return {"type": "find_in_page", "url": found[2], "pattern": found[1]}
    if re.fullmatch(r"https?://\S+", query):
        return {"type": "open_page", "url": query}
    return {"type": "search", "query": query} if query else {}
