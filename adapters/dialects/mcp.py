"""The result of an MCP tool, as hosts embed it in their own logs."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects.anthropic import Result
from tracestore.adapters.dialects.content import text_of


def is_mcp_result(value: Any) -> bool:
    fields = {"content", "isError", "structuredContent", "resultType", "_meta"}
    return type(value) is dict and type(value.get("content")) is list and value.keys() <= fields


def mcp_result(result: dict[str, Any]) -> Result:
    """What the model was shown: a tool may add a second copy for the user alone."""
    shown = [part for part in result.get("content") or () if "assistant" in _audience(part)]
    structured = result.get("structuredContent")
    details = {"structuredContent": structured} if shown and structured else None
    return Result(text_of(shown or structured), "error" if result.get("isError") is True else "ok", details)


def _audience(part: Any) -> Any:
    return (type(part) is dict and (part.get("annotations") or {}).get("audience")) or ("assistant",)
