"""A request to a model, in terms that are the same for every API. Adapters make these, and a rerun matches them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import orjson

from tracestore.log.actions import ActionKind
from tracestore.model import Kind, Outcome


@dataclass(eq=False)
class Part:
    """A text, a call or a result in a conversation. The text of `media` is a digest of an image or a file."""

    kind: ActionKind | Literal["call", "result", "media", "unread"]
    text: str = ""
    id: str = ""  # Of a call, and of its result.
    tool: str = ""
    arguments: Any = None
    call_kind: Kind | None = None
    outcome: Outcome = "ok"
    details: Any = None

    @cached_property
    def mark(self) -> Hashable:
        """Equal for a part and the same part sent again. A call is known without its id, which agents rewrite."""
        if self.kind == "call":
            return "call", self.tool, orjson.dumps(self.arguments, option=orjson.OPT_SORT_KEYS)
        return "text" if self.kind in ("message", "answer") else self.kind, self.id, self.text.strip()


class Request(NamedTuple):
    endpoint: str
    settings: dict[str, Any]  # All but the conversation: the model, the tools, the temperature.
    parts: Sequence[Part]


def results_by_call(parts: Sequence[Part]) -> dict[int, int]:
    """The place of each answered call, and that of its result. An id may be used again once it is answered."""
    waiting: dict[str, list[int]] = {}
    results = {}
    for at, part in enumerate(parts):
        if part.kind == "call":
            waiting.setdefault(part.id, []).append(at)
        elif part.kind == "result" and waiting.get(part.id):
            results[waiting[part.id].pop(0)] = at
    return results
