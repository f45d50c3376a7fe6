"""A step and a usage as the log records them, before any classification."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from tracestore.log.compression import compress, decompress
from tracestore.log.frames import Frame
from tracestore.model import Kind, Outcome

ActionKind = Kind | Literal["text"]
_TEXT = {str, type(None)}


@dataclass(slots=True)
class Action:
    """What an adapter saw of one step."""

    kind: ActionKind | None = None  # None leaves a call to the classifier.
    tool: str | None = None  # As the log spells it, after unwrapping.
    input: Any = None
    output: str | None = None
    details: Any = None  # The structured result, where it tells more than the text does.
    outcome: Outcome | None = None
    time: str | None = None
    ended: str | None = None
    item: str | None = None  # Only where the log names it outside the arguments.
    child: str | None = None  # From `Transcript.identify`: the subagent that this call started.
    within: str | None = None  # The key of the script call that made this call.
    inherited: bool = False  # The log itself marks it as a copy of another session's step.
    dropped: bool = False  # The agent later rewound past it.
    parallel: bool = False  # It was called while the call before it still awaited its result.


@dataclass(slots=True)
class Usage:
    """What one model response used. None is unknown."""

    input_tokens: int | None = None  # Cached tokens included.
    output_tokens: int | None = None  # Reasoning included.
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    model: str | None = None
    cost: float | None = None  # US dollars, as logged.
    step: str | None = None  # The key of the step that the response began with.
    total: bool = False  # It covers many responses.
    inherited: bool = False
    cache_write_1h_tokens: int | None = None  # Those of the cache writes that are kept for an hour, and cost more.

    def check(self) -> None:
        cached = self.cache_read_tokens, self.cache_write_tokens, self.cache_write_1h_tokens
        for count in (self.input_tokens, self.output_tokens, *cached):
            if count is not None and not (type(count) is int and 0 <= count < 2**48):
                raise TypeError(f"a token count is {count!r:.40}")
        if self.cost is not None and not (type(self.cost) in (int, float) and math.isfinite(self.cost)):
            raise TypeError(f"a cost is {self.cost!r:.40}")
        if self.model is not None and type(self.model) is not str:
            raise TypeError(f"a model's name is {self.model!r:.40}")


def pack_action(action: Action) -> bytes:
    """A zstd frame of the fields as a JSON array, in the order above. New fields may only be added at the end."""
    a = action
    # Adapters pass on what the log holds, and a damaged log can hold anything in any field.
    if not _TEXT.issuperset(map(type, (a.tool, a.output, a.time, a.ended, a.item, a.child, a.within))):
        for name in ("tool", "output", "time", "ended", "item", "child", "within"):
            setattr(a, name, _text(getattr(a, name)))
    fields = [a.kind, a.tool, a.input, a.output, a.details, a.outcome, a.time, a.ended]
    a.inherited, a.dropped = bool(a.inherited), bool(a.dropped)
    if a.item is not None or a.child or a.within or a.inherited or a.dropped or a.parallel:
        fields += [a.item, a.child, a.within, a.inherited, a.dropped]
    if a.parallel:
        fields.append(True)
    return compress(orjson.dumps(fields))


def unpack_action(frame: Frame) -> Action:
    return Action(*orjson.loads(decompress(bytes(frame))))


def _text(value: object) -> str | None:
    return value if value is None or type(value) is str else orjson.dumps(value).decode()
