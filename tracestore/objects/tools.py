"""What agent frameworks put around a tool's function: an argument for their context, and an object of their own."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

from tracestore.errors import TracestoreError

# The framework fills these in, not the model. They hold clients and secrets, and differ in each run.
_INJECTED = re.compile(
    r"\b(RunContext|RunContextWrapper|ToolContext|ToolRuntime|RunnableConfig|(Async)?CallbackManager(ForToolRun)?"
    r"|Injected(ToolArg|ToolCallId|State|Store)|(mcp|fastmcp|google\.adk|llama_index)\.[\w.]*Context)\b"
)


def is_injected(parameter: inspect.Parameter) -> bool:
    """Judged by the annotation's spelling, since it may be text, and a framework is never imported."""
    return parameter.name == "tool_context" or _INJECTED.search(repr(parameter.annotation)) is not None


def is_context(value: object) -> bool:
    """For an argument without an annotation, or with an alias."""
    return any(_INJECTED.search(f"{kind.__module__}.{kind.__name__}") for kind in type(value).__mro__)


def wrap_tool_object(tool: Any, wrap: Callable[..., Any], name: str | None) -> Any | None:
    """A copy of a LangChain tool with its functions wrapped. None for a plain function."""
    if hasattr(tool, "model_copy") and hasattr(tool, "args_schema"):
        functions = {field: function for field in ("func", "coroutine") if (function := getattr(tool, field, None))}
        if functions:
            wrapped = {field: wrap(function, name=name or tool.name) for field, function in functions.items()}
            return tool.model_copy(update=wrapped)
    elif callable(tool):
        return None
    raise TracestoreError(
        f"a {type(tool).__name__} is not a function, so its calls cannot be recorded",
        "wrap the function first, and make the framework's tool of that: put this decorator below the framework's",
    )
