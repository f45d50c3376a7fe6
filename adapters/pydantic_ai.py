"""Pydantic AI's message history, as `all_messages_json()` writes it."""

from __future__ import annotations

from itertools import islice
from typing import Any

from tracestore.adapters.dialects import parse_arguments, text_of
from tracestore.adapters.dialects.labels import file_stem, scalar_tags
from tracestore.adapters.dialects.speaker import Speaker
from tracestore.sdk import (
    Adapter,
    Decoder,
    Outcome,
    Record,
    Sample,
    SessionDraft,
    Transcript,
    Usage,
    as_text,
)

Part = dict[str, Any]

_OUTCOMES: dict[str | None, Outcome] = {
    None: "ok",
    "success": "ok",
    **dict.fromkeys(("denied", "interrupted", "skipped"), "cancelled"),
}
_CONTEXT = ("system-prompt", "instruction", "instruction-delta", "capability")
# These change how the next request is made, and are no part of a turn.
_SETTINGS = (
    *("tool-availability-delta", "capability-load-delta", "model-settings-delta"),
    *("instruction-digest", "instruction-baseline"),
)
_MEDIA = {"image-url": "[image]", "audio-url": "[audio]", "video-url": "[video]", "cache-point": ""}
_FILES = ("binary", "document-url", "uploaded-file")


def _is_message(value: Any) -> bool:
    if type(value) is not dict or value.get("kind") not in ("request", "response"):
        return False
    return type(value.get("parts")) is list and all("part_kind" in part for part in value["parts"])


def _messages_in(value: Any) -> list[Any]:
    """The value as a message, a list of them, or an object that holds such a list."""
    lists = [value] if type(value) is list else [[value], *value.values()]
    return next((inner for inner in lists if type(inner) is list and inner and _is_message(inner[0])), [])


class PydanticAiDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._histories: dict[str, _History] = {}
        self._running: dict[int | None, _History] = {}

    def feed(self, record: Record) -> None:
        value = record.value
        messages = _messages_in(value) or [value]
        is_alone = messages[0] is value
        history = self._running.get(record.array) if is_alone else None
        for message in messages:
            # Before conversations had ids, one is known by when it began.
            logged = message.get("conversation_id")
            if logged or history is None:
                history = self._history(logged, message, record.path)
            self.out.claim(history.session)
            history.add(message)
        if history and is_alone:
            self._running[record.array] = history
        elif history:
            history.session.tags |= scalar_tags(value)

    def _history(self, logged: str | None, first: Part, path: str) -> _History:
        id = logged or f"run-{_moment(first)}"
        if id not in self._histories:
            history = self._histories[id] = _History(self.out.session(id))
            if not logged:
                history.session.name = file_stem(path) + f":{len(self._histories)}" * (len(self._histories) > 1)
        return self._histories[id]


def _moment(message: Part) -> str | None:
    given: str | None = message.get("timestamp") or next((part.get("timestamp") for part in message["parts"]), None)
    return given


class _History(Speaker):
    """One conversation. A file that is saved after each turn repeats the earlier ones."""

    def __init__(self, session: SessionDraft) -> None:
        super().__init__(session)
        self._seen: set[int] = set()
        self._instructions: str | None = None
        self._texts: list[str] = []  # The keys of the latest response's texts.

    def add(self, message: Part) -> None:
        moment = _moment(message)
        mark = hash((moment, as_text(message["parts"])))
        if moment and mark in self._seen:
            return
        self._seen.add(mark)
        self.begin(moment, moment)
        if message.get("instructions") not in (None, self._instructions):
            self._instructions = message["instructions"]
            self.say("context", message["instructions"])
        if message["kind"] == "response":
            self._texts = []
        for part in message["parts"]:
            self._add_part(part)
        self.end_reply(message.get("finish_reason"))
        if message["kind"] == "response" and message.get("usage"):
            self.add_usage(_usage(message["usage"], message.get("model_name")))

    def _add_part(self, part: Part) -> None:
        kind, content = part["part_kind"], part.get("content")
        if kind == "text":
            sources = [source for citation in part.get("citations") or () for source in citation["sources"]]
            key = self.say("text", content or "", [source["url"] for source in sources if source.get("url")])
            self._texts += filter(None, [key])
        elif kind in ("tool-call", "builtin-tool-call"):
            arguments = parse_arguments(part.get("args") or {})
            self.call(part.get("tool_call_id") or part["tool_name"], part["tool_name"], arguments)
        elif kind in ("tool-return", "builtin-tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
            self._add_result(part)
        elif kind in ("retry-prompt", "retry-feedback"):
            for key in self._texts:  # The framework refused them, so they were no answer.
                if text := self.session.get(key):
                    text.kind = "message"
            self.say("context", _text(content))
        elif kind == "user-prompt":
            self.say("prompt", _text(content))
        elif kind == "thinking":
            self.say("reasoning", content or "")
        elif kind == "compaction":
            self.say("compaction", content or "[encrypted summary]")
        elif kind == "file":
            self.say("text", "[file]")
        elif kind == "speech":
            self.say("prompt" if part["speaker"] == "user" else "text", part.get("transcript") or "[audio]")
        elif kind in _CONTEXT:
            self.say("context", _text(content))
        elif kind not in _SETTINGS:
            self.session.leave_unread(f"a `{kind}` part")

    def _add_result(self, part: Part) -> None:
        outcome = "error" if part["part_kind"] == "retry-prompt" else _OUTCOMES.get(part.get("outcome"), "error")
        call = part.get("tool_call_id") or part["tool_name"]
        step = self.result(call, _text(part.get("content")), outcome, time=part.get("timestamp"))
        is_output = part.get("tool_kind") == "output" or part["tool_name"].startswith("final_result")
        if step and is_output and outcome == "ok":
            # With an `output_type`, the model answers by a call, which the framework only acknowledges.
            step.kind, step.output, step.details = "answer", _fields_as_text(step.input), step.input
            step.tool = step.outcome = step.input = None


def _text(content: Any) -> str:
    """Text, media, a list of both, or a tool's own data."""
    if type(content) is list and any(type(part) is dict and "kind" in part for part in content):
        labels = [_label(part) for part in content]
        if None not in labels:
            return "\n".join(filter(None, labels))
    return text_of(content) if (label := _label(content)) is None else label


def _label(part: Any) -> str | None:
    if type(part) is not dict:
        return part if type(part) is str else None
    kind = str(part.get("kind"))
    if kind.endswith("-content"):
        return as_text(part.get("content"))
    return "[file]" if kind in _FILES else _MEDIA.get(kind)


def _fields_as_text(output: Any) -> str:
    if type(output) is not dict:
        return text_of(output)
    if len(output) == 1:
        return text_of(next(iter(output.values())))
    return "\n".join(f"{name}: {text_of(value)}" for name, value in output.items())


def _usage(counts: Part, model: str | None) -> Usage:
    return Usage(
        counts.get("input_tokens", counts.get("request_tokens")),
        counts.get("output_tokens", counts.get("response_tokens")),
        counts.get("cache_read_tokens"),
        counts.get("cache_write_tokens"),
        model,
        None if counts.get("cost") is None else float(counts["cost"]),
    )


class PydanticAi(Adapter):
    name = "pydantic-ai"
    description = "Pydantic AI: all_messages_json()"
    decoder = PydanticAiDecoder

    def sniff(self, sample: Sample) -> bool:
        return any(map(_messages_in, islice(sample.values(), 3)))
