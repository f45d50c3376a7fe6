"""Reduces a request to what is compared, as the nodes of a diff."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from tracestore.classify.payload import strip_wrappers
from tracestore.errors import TracestoreError
from tracestore.model_requests import Part, Request, results_by_call
from tracestore.replay.diff.align import Alignment, align
from tracestore.replay.diff.normalise import steady_fields
from tracestore.replay.diff.options import Options
from tracestore.replay.diff.outline import Node
from tracestore.replay.rerun.dates import now_pattern
from tracestore.sdk.values import parse_json
from tracestore.secrets import mask_value
from tracestore.util.json_values import with_leaves

# These name the caller or steer a cache, and the model never sees them.
_UNSEEN = frozenset({"user", "metadata", "safety_identifier", "prompt_cache_key", "cache_control", "client_metadata"})


class Matcher:
    """`moments` are when the two runs began. `ignore_text` holds regular expressions."""

    def __init__(self, options: Options, ignore_text: Iterable[str], moments: Iterable[datetime]) -> None:
        self._options = options
        self._ignored = [_compiled(pattern) for pattern in ignore_text]
        self._now = now_pattern(moments)
        # Each request repeats the one before, and normalising is the slow part.
        self._nodes: dict[Hashable, Node] = {}

    def key(self, request: Request) -> tuple[bytes, ...]:
        """Equal for requests that match."""
        return tuple(node.identity for node, _ in self._outline(request))

    def likeness(self, part: Part) -> bytes:
        return self._node_of(part, None).identity

    def differences(self, recorded: Request, new: Request, steps: Mapping[Hashable, int]) -> Alignment:
        """`steps` gives the recording's step numbers by the marks of their parts."""
        before = [replace(node, line=steps.get(mark, 0)) for node, mark in self._outline(recorded)]
        after = [replace(node) for node, _ in self._outline(new)]
        # These are no steps, so they are shown only where they differ.
        same = {node.identity for node in before if node.kind in ("request", "tools")} & {n.identity for n in after}
        before, after = ([node for node in side if node.identity not in same] for side in (before, after))
        return align(before, after)

    def _outline(self, request: Request) -> list[tuple[Node, Hashable]]:
        settings = {name: value for name, value in request.settings.items() if name not in _UNSEEN}
        tools = settings.pop("tools", None)
        nodes: list[tuple[Node, Hashable]] = [
            (self._node("request", None, {"endpoint": request.endpoint, **settings}), None),
            (self._once(repr(tools), lambda: self._node("tools", None, _by_name(tools))), None),
        ]
        parts = request.parts
        # A result stands with its call, so the order in which parallel calls ended is no difference.
        results = results_by_call(parts)
        paired = set(results.values())
        for at, part in enumerate(parts):
            if part.kind != "result":
                result = parts[results[at]] if at in results else None
                nodes.append((self._node_of(part, result), (result or part).mark))
        alone = (part for at, part in enumerate(parts) if part.kind == "result" and at not in paired)
        nodes += [(self._node_of(part, None), part.mark) for part in sorted(alone, key=lambda part: part.id)]
        return [(node, mark) for node, mark in nodes if node.fields or node.tool]

    def _node_of(self, part: Part, result: Part | None) -> Node:
        def make() -> Node:
            if part.kind == "call":
                arguments = part.arguments if isinstance(part.arguments, dict) else {"input": part.arguments}
                named = {f"input.{name}" if name in ("result", "outcome") else name: v for name, v in arguments.items()}
                return self._node("tool", part.tool, named, result)
            if part.kind == "result":
                return self._node("tool", None, {}, part)
            text = self._now.sub("<now>", part.text) if part.kind in ("context", "prompt") else part.text
            kind = "message" if part.kind in ("text", "answer") else part.kind
            return self._node(kind, None, {"text": text.strip(), "item": part.arguments})

        if part.kind == "unread":
            return make()
        return self._once((part.mark, part.outcome, result and (result.text, result.outcome)), make)

    def _once(self, key: Hashable, make: Callable[[], Node]) -> Node:
        if key not in self._nodes:
            self._nodes[key] = make()
        return self._nodes[key]

    def _node(self, kind: str, tool: str | None, given: dict[str, Any], result: Part | None = None) -> Node:
        fields = dict(steady_fields("", self._cleaned(given))) if given else {}
        if result:
            value = parse_json(text := strip_wrappers(result.text), text)
            fields.update(steady_fields("result", self._cleaned(value), result=True))
            fields |= {"outcome": result.outcome} if result.outcome != "ok" else {}
        owners = (kind, tool or ("system" if kind == "context" else kind))
        return Node(kind, tool, {name: v for name, v in fields.items() if not self._options.ignores(owners, name)})

    def _cleaned(self, value: Any) -> Any:
        """A committed recording has its secrets masked, so both sides are."""
        return mask_value(with_leaves(value, self._without_ignored) if self._ignored else value)

    def _without_ignored(self, value: Any) -> Any:
        for pattern in self._ignored if isinstance(value, str) else ():
            value = pattern.sub("", value)
        return value


def nearest(key: Sequence[bytes], candidates: Sequence[Sequence[bytes]]) -> int:
    """The place of the first candidate that has the fewest nodes which differ."""
    own = set(key)
    return min(range(len(candidates)), key=lambda at: len(own.symmetric_difference(candidates[at])))


def _by_name(tools: Any) -> dict[str, Any]:
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return {"tools": tools}
    described = (tool["function"] if isinstance(tool.get("function"), dict) else tool for tool in tools)
    return {
        str(tool.get("name") or tool.get("server_label") or tool.get("type")): {
            name: value for name, value in tool.items() if name not in _UNSEEN
        }
        for tool in described
    }


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        message = f"`{pattern}` is not a regular expression: {error}"
        raise TracestoreError(message, "put a backslash before each bracket that is plain text") from None
