"""OTLP JSON in the GenAI conventions: a request for each session, a trace for each turn."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import groupby
from typing import Any

import orjson

from tracestore import __version__
from tracestore.export.masked_sessions import Family
from tracestore.export.replies import Message, messages_of, result_text, tags_with_parent, total
from tracestore.model import Session, Step
from tracestore.prices import provider_of
from tracestore.sdk.values import as_text
from tracestore.util.amounts import moment_of

Fields = dict[str, Any]
_INTERNAL, _CLIENT, _ERROR = 1, 3, 2
# The conventions' names, where they differ from genai-prices'.
_PROVIDERS = {
    "aws": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google": "gcp.gen_ai",
    "mistral": "mistral_ai",
    "x-ai": "x_ai",
}
_FAILED = {"error.type": "_OTHER"}  # Logs have an error's text, and not its class.
_USAGE = {
    "gen_ai.usage.input_tokens": "input_tokens",
    "gen_ai.usage.output_tokens": "output_tokens",
    "gen_ai.usage.cache_read.input_tokens": "cache_read_tokens",
    "gen_ai.usage.cache_creation.input_tokens": "cache_write_tokens",
    "gen_ai.usage.cost": "logged_cost",
}


def render(families: Iterable[Family]) -> Iterator[bytes]:
    for family in families:
        # A subagent's spans stand under the call that started it. One with no such call has traces of its own.
        waiting = {session.id: session for session in family.root.family()}
        while waiting:
            session = waiting.pop(next(iter(waiting)))
            spans = list(_Spans(session, waiting, _nanoseconds(session.started) or time.time_ns()).of_turns())
            resource = {"attributes": _attributes({"service.name": session.format} | tags_with_parent(session))}
            scoped = {"scope": {"name": "tracestore", "version": __version__}, "spans": spans}
            request = {"resourceSpans": [{"resource": resource, "scopeSpans": [scoped]}]}
            yield orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE)


class _Spans:
    def __init__(self, session: Session, subagents: dict[str, Session], clock: int) -> None:
        self._session, self._subagents, self._clock = session, subagents, clock
        self._messages = [message for message in messages_of(session) if not message.first.inherited]

    def of_turns(self) -> Iterator[Fields]:
        for turn, messages in groupby(self._messages, lambda message: message.first.turn):
            yield from self._run(list(messages), self._id(f"trace {turn}", 32), None)

    def _run(self, messages: list[Message], trace: str, parent: str | None) -> list[Fields]:
        id, start = self._id(f"run {messages[0].first.key}"), self._tick(messages[0].first.time)
        spans: list[Fields] = []
        sent: list[Message] = []
        for message in messages:
            if not message.is_reply and message.first.kind != "error":
                sent.append(message)
                continue
            spans.append(self._chat(sent, message) | {"traceId": trace, "parentSpanId": id})
            sent = []
            for call in message.calls:
                spans += self._tool(call, trace, id) if call.outcome != "pending" else ()
        if sent:
            spans.append(self._chat(sent, None) | {"traceId": trace, "parentSpanId": id})
        end = max(int(span["endTimeUnixNano"]) for span in spans)
        run = self._span(id, "invoke_agent", self._session.format, start, end, {})
        return [run | {"traceId": trace, "parentSpanId": parent or ""}, *spans]

    def _chat(self, sent: list[Message], reply: Message | None) -> Fields:
        """Each span has only what is new to the model, where an instrumented client would repeat the history."""
        own = reply or sent[-1]
        given = [{"role": "user" if m.first.kind == "prompt" else "system", "parts": _parts(m)} for m in sent]
        attributes: Fields = {"gen_ai.input.messages": given or None} | _model(own.model)
        attributes |= _FAILED if own.first.kind == "error" else {}
        attributes |= {name: total(own.spends, figure) for name, figure in _USAGE.items()}
        if own.is_reply:
            reason = "tool_call" if own.calls else "stop"
            attributes["gen_ai.output.messages"] = [
                {"role": "assistant", "parts": _parts(own), "finish_reason": reason}
            ]
        start = self._tick(sent[0].first.time if sent else own.first.time)
        span = self._span(
            self._id(f"chat {own.first.key}"), "chat", own.model, start, self._tick(own.first.time), attributes
        )
        failed = {"status": {"code": _ERROR, "message": own.text()}} if own.first.kind == "error" else {}
        return span | {"kind": _CLIENT} | failed

    def _tool(self, call: Step, trace: str, parent: str) -> list[Fields]:
        id, start = self._id(f"tool {call.key}"), self._tick(call.time)
        attributes = {
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.call.id": call.key,
            "gen_ai.tool.call.arguments": as_text(call.input),
            "gen_ai.tool.call.result": result_text(call),
        } | (_FAILED if call.outcome == "error" else {})
        span = self._span(id, "execute_tool", call.tool, start, max(start, _nanoseconds(call.ended)), attributes)
        span |= {"traceId": trace, "parentSpanId": parent} | (
            {"status": {"code": _ERROR}} if call.outcome == "error" else {}
        )
        if (subagent := self._subagents.pop(call.child or "", None)) is None:
            return [span]
        inner = _Spans(subagent, self._subagents, start)
        return [span, *(inner._run(inner._messages, trace, id) if inner._messages else ())]

    def _span(self, id: str, operation: str, subject: str | None, start: int, end: int, attributes: Fields) -> Fields:
        common = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._session.id}
        return {
            "spanId": id,
            "name": f"{operation} {subject or ''}".strip(),
            "kind": _INTERNAL,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(end),
            "attributes": _attributes(common | attributes),
        }

    def _tick(self, logged: str | None) -> int:
        """Spans are ordered by time alone, so it must rise even where the log's stands still or is missing."""
        self._clock = max(self._clock + 1, _nanoseconds(logged))
        return self._clock

    def _id(self, of: str, digits: int = 16) -> str:
        return sha256(f"{self._session.id} {of}".encode()).hexdigest()[:digits]


def _model(model: str | None) -> Fields:
    provider = (model and provider_of(model)) or ""
    names = dict.fromkeys(("gen_ai.request.model", "gen_ai.response.model"), model)
    return names | {"gen_ai.provider.name": _PROVIDERS.get(provider, provider) or None}


def _parts(message: Message) -> list[Fields]:
    texts = {"reasoning": message.text(reasoning=True), "text": message.text()}
    parts: list[Fields] = [{"type": type, "content": text} for type, text in texts.items() if text]
    return parts + [{"type": "tool_call", "id": c.key, "name": c.tool, "arguments": c.input} for c in message.calls]


def _nanoseconds(text: str | None) -> int:
    return round(moment.timestamp() * 1000) * 1_000_000 if (moment := moment_of(text)) else 0


def _attributes(values: Fields) -> list[Fields]:
    return [{"key": key, "value": _any_value(value)} for key, value in values.items() if value is not None]


def _any_value(value: Any) -> Fields:
    if isinstance(value, (bool, float)):
        return {"boolValue" if isinstance(value, bool) else "doubleValue": value}
    return {"intValue": str(value)} if isinstance(value, int) and value < 2**63 else {"stringValue": as_text(value)}
