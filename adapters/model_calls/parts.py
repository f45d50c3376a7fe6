"""Messages of any dialect as parts, which is how a resent conversation is known again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

import orjson

from tracestore.adapters.dialects import Conversation
from tracestore.adapters.dialects.responses import add_item
from tracestore.adapters.openclaw.calls import inner_call, inner_result
from tracestore.model_requests import Part
from tracestore.sdk import SHAPE_ERRORS, ActionKind, Kind, Outcome, Transcript, as_text

_MEDIA_FIELDS = ("image_url", "input_audio", "file", "file_id", "file_data", "file_url", "source", "video_url")


class _Collector(Conversation):
    """Keeps what a dialect would write, less the wrapper that OpenClaw's Tool Search puts round every call."""

    def __init__(self) -> None:
        super().__init__(Transcript().session("", unique=True))
        self.parts: list[Part] = []

    def say(self, kind: ActionKind, text: str, citations: Sequence[str] = ()) -> None:
        if text.strip():
            self.parts.append(Part(kind, text, details={"citations": list(citations)} if citations else None))

    def call(self, call_id: object, tool: str, arguments: Any, kind: Kind | None = None) -> str:
        if type(tool) is not str:
            raise TypeError(f"a tool's name is {type(tool).__name__}, not text")
        tool, arguments = inner_call(tool, arguments) or (tool, arguments)
        self.parts.append(Part("call", id=str(call_id or ""), tool=tool, arguments=arguments, call_kind=kind))
        return ""

    def result(
        self, call_id: object, output: Any, outcome: Outcome = "ok", details: Any = None, time: object = None
    ) -> None:
        text = as_text(output) or ""
        if inner := inner_result(text):
            text, outcome = inner[0], inner[1] if outcome == "ok" else outcome
        self.parts.append(Part("result", text, str(call_id or ""), outcome=outcome, details=details))


def parts_of(item: Any) -> list[Part]:
    """What is not understood comes as an `unread` part, which holds the whole item, so that it is still compared."""
    collector = _Collector()
    try:
        unread = collector.session._unread if add_item(collector, item) else [f"a `{item.get('type')}` item"]
    except SHAPE_ERRORS:
        unread = ["a message of an unexpected shape"]
    parts = collector.parts + [Part("unread", what, arguments=item) for what in unread]
    if media := list(_media(item)):
        parts.append(Part("media", sha256(orjson.dumps(media)).hexdigest()[:12]))
    return parts


def _media(value: Any) -> Iterator[Any]:
    if type(value) is list:
        for inner in value:
            yield from _media(inner)
    elif type(value) is dict:
        yield from (value[name] for name in _MEDIA_FIELDS if value.get(name))
        yield from _media(value.get("content") or value.get("output"))
