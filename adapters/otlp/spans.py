"""Boils a span down to what sessions are made from, whichever convention it follows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from tracestore.adapters.dialects.endings import limit_in
from tracestore.adapters.dialects.gemini import parts_of
from tracestore.adapters.otlp.messages import (
    MESSAGE_EVENTS,
    Exchange,
    Part,
    arguments_json,
    exchange_in,
    exchange_of,
    first_of,
    name_or_none,
    recorded_text,
)
from tracestore.adapters.otlp.requests import Json, plain_attributes
from tracestore.adapters.otlp.vendors import LANGFUSE, LANGSMITH_KIND, SHOWN_ARGUMENTS, SHOWN_RESULT, in_common_terms
from tracestore.sdk import Record, Usage, parse_json

Role = Literal["model", "tool", "agent", "other"]

_ROLES: dict[str, dict[str, Role]] = {
    "openinference.span.kind": {"llm": "model", "tool": "tool", "agent": "agent"},
    "gen_ai.operation.name": {
        **dict.fromkeys(("chat", "text_completion", "generate_content", "llm_call"), "model"),
        **dict.fromkeys(("invoke_agent", "invoke_workflow"), "agent"),
        "execute_tool": "tool",
    },
    "llm.request.type": {"chat": "model", "completion": "model"},
    "traceloop.span.kind": {"tool": "tool", "agent": "agent", "workflow": "agent"},
    LANGSMITH_KIND: {"llm": "model", "tool": "tool"},
    f"{LANGFUSE}type": {"generation": "model", "tool": "tool", "agent": "agent"},
}
_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "traceloop.association.properties.thread_id",
    "traceloop.association.properties.session_id",
    "langsmith.metadata.thread_id",
    "langsmith.metadata.session_id",
    "langsmith.metadata.conversation_id",
    "langfuse.session.id",
)
_MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "embedding.model_name")
# In the order of Usage's fields.
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.details.cached_tokens",
        "gen_ai.usage.details.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    (
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.details.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
)
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "input.value", "traceloop.entity.input", SHOWN_ARGUMENTS)
_RESULT = ("gen_ai.tool.call.result", "tool_response", "output.value", "traceloop.entity.output", SHOWN_RESULT)
# ADK adds a span of this tool after calls that ran in parallel.
_MERGED_CALLS = "(merged tools)"
_RESPONSES = (
    "gen_ai.output.messages",
    "gen_ai.completion",
    "output.value",
    f"{LANGFUSE}output",
    "gcp.vertex.agent.llm_response",
)
_FINISH_REASONS = (
    "gen_ai.response.finish_reasons",
    "gen_ai.completion.0.finish_reason",
    "llm.finish_reason",
    "ai.response.finishReason",
)
_RESPONSE_ID = re.compile(r'"id":\s*"((?:chatcmpl-|resp_|msg_|cmpl-|gen-)[\w-]+)"')
_CALL_ID = re.compile(r'"(?:lc_)?tool_call_id":\s*"([^"]+)"')


@dataclass(slots=True, eq=False)
class Span:
    trace: str
    id: str
    at: Record  # Where it was read, without its value.
    parent_id: str = ""
    start: int = 0
    end: int = 0
    role: Role = "other"
    conversation: str | None = None
    agent: str | None = None
    resource: Json = field(default_factory=dict)
    error: str | None = None  # None unless it failed. It may fail without a word.
    usage: Usage | None = None
    response_id: str | None = None
    finish_reason: str | None = None
    exchange: Exchange = field(default_factory=lambda: Exchange([], []))
    call: Part | None = None  # Where the role is "other", what it is if a model called a tool of its name.
    result: str | None = None
    cut: list[str] = field(default_factory=list)  # The attributes whose messages are not whole JSON.
    running: bool = False  # It was saved before it ended.

    def share_parts(self, known: dict[Part, Part]) -> None:
        """Holds the history that every span repeats only once."""
        for parts in self.exchange:
            parts[:] = [known.setdefault(part, part) for part in parts]


def read_span(raw: Json, at: Record, problems: list[str]) -> Span:
    span = Span(*ids_of(raw), at, str(raw.get("parentSpanId") or ""))
    span.start = int(raw.get("startTimeUnixNano") or 0)
    span.end = max(span.start, int(raw.get("endTimeUnixNano") or 0))
    events = [(event.get("name"), plain_attributes(event.get("attributes"))) for event in raw.get("events") or ()]
    if (status := raw.get("status") or {}).get("code") == 2:
        thrown = (more.get("exception.message") for name, more in events if name == "exception")
        span.error = next(filter(None, thrown), status.get("message") or "")
    describe_span(span, str(raw.get("name") or ""), plain_attributes(raw.get("attributes")), events, problems)
    if span.role in ("model", "tool") and (dropped := raw.get("droppedAttributesCount")) and int(dropped):
        problems.append(
            f"the exporter dropped {dropped} attributes of a span, so messages or tokens may be missing; "
            "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
        )
    return span


def describe_span(span: Span, name: str, attributes: Json, events: list[tuple[Any, Json]], problems: list[str]) -> None:
    """Fills in what the attributes and events say."""
    logged, attributes = attributes, in_common_terms(attributes, name)
    span.role, span.conversation = role_of(attributes), conversation_of(attributes)
    span.agent = name_or_none(first_of(attributes, "gen_ai.agent.name", "agent.name", "agent_name"))
    span.usage = usage_of(attributes, problems)
    if span.error is not None:
        span.error = str(span.error).partition("Traceback (most recent call last)")[0].strip()
    if span.role in ("model", "agent"):
        _read_messages(span, attributes, events, problems)
        if span.role == "model" and span.finish_reason is None:
            responses = (*map(logged.get, _RESPONSES), *(more for event, more in events if event == "gen_ai.choice"))
            span.finish_reason = next(filter(None, map(limit_in, responses)), None)
    elif span.role == "tool" or str(attributes.get(f"{LANGFUSE}type")).lower() == "span":
        _read_call(span, name, attributes)


def ids_of(raw: Json) -> tuple[str, str]:
    trace, span = raw["traceId"], raw["spanId"]
    if not (type(trace) is str and type(span) is str and trace and span):
        raise ValueError("a span needs a trace id and a span id")
    return trace, span


def role_of(attributes: Json) -> Role:
    if _MERGED_CALLS in (attributes.get("gen_ai.tool.name"), attributes.get("tool.name")):
        return "other"
    declared = [roles.get(str(attributes[key]).lower(), "other") for key, roles in _ROLES.items() if key in attributes]
    if declared:
        return next((role for role in declared if role != "other"), "other")
    if "gen_ai.tool.name" in attributes:
        return "tool"
    if "all_messages_events" in attributes or "agent_name" in attributes:
        return "agent"
    # Early conventions name no operation, and an attribute limit may have dropped it.
    signs = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "gen_ai.output.messages")
    return "model" if any(sign in attributes for sign in signs) else "other"


def conversation_of(attributes: Json) -> str | None:
    return name_or_none(first_of(attributes, *_CONVERSATION))


def response_id_of(attributes: Json) -> str | None:
    if logged := name_or_none(attributes.get("gen_ai.response.id")):
        return logged
    found = _RESPONSE_ID.findall(str(attributes.get("output.value", "")))
    # A response of OpenAI's holds messages with ids like those of Anthropic's responses.
    return min(found, key=lambda id: id.startswith("msg_"), default=None)


def usage_of(attributes: Json, problems: list[str]) -> Usage | None:
    logged = [first_of(attributes, *names) for names in _TOKENS]
    if logged[0] is None and logged[1] is None:
        return None
    cost = first_of(attributes, "operation.cost", "llm.cost.total", "gen_ai.usage.cost")
    try:
        given, written, read, cached = (None if count is None else int(count) for count in logged)
        model = name_or_none(first_of(attributes, *_MODEL))
        usage = Usage(given, written, read, cached, model, None if cost is None else float(cost))
        usage.check()
    except (TypeError, ValueError) as error:
        problems.append(f"a span's usage cannot be read ({error!s:.80})")
        return None
    return usage


def _read_messages(span: Span, attributes: Json, events: list[tuple[Any, Json]], problems: list[str]) -> None:
    if span.role == "agent":
        # A run restates its model calls. This much stands in where those recorded no messages.
        span.exchange = exchange_in({key: attributes[key] for key in attributes if key.startswith("gen_ai.")}, [])
        if answer := recorded_text(attributes.get("final_result")):
            span.exchange.reply[:] = [Part("text", answer)]
        return
    span.response_id = response_id_of(attributes)
    reason = first_of(attributes, *_FINISH_REASONS)
    span.finish_reason = name_or_none(reason[0] if type(reason) is list and reason else reason)
    if attributes.get("gen_ai.operation.name") == "llm_call":
        span.exchange.reply[:] = _streamed_reply(attributes.get("gen_ai.output.messages"), problems)
        return
    for name, more in events:
        if str(name).startswith(("gen_ai.content.", "gen_ai.client.")):
            attributes = more | attributes
    span.exchange = exchange_in(attributes, span.cut)
    if not any(span.exchange):
        bodies = ((name, more.get("gen_ai.event.content", more)) for name, more in events if name in MESSAGE_EVENTS)
        span.exchange = exchange_of(bodies)
    problems += (f"`{name}` is cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" for name in span.cut)


def _streamed_reply(logged: Any, problems: list[str]) -> list[Part]:
    """Gemini CLI's span lists the chunks of a reply. Its log records have the request whole, and the calls with ids."""
    if type(logged) is not str or not logged.startswith("["):
        return []
    if type(chunks := parse_json(logged)) is not list:
        problems.append("Gemini CLI cut a long reply short; its own log has all of it")
        return []
    parts = [part for chunk in chunks if chunk for part in parts_of(chunk.get("parts"))]
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    return [Part("text", text)] if text.strip() else []


def _read_call(span: Span, span_name: str, attributes: Json) -> None:
    name = first_of(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    arguments, result = first_of(attributes, *_ARGUMENTS), first_of(attributes, *_RESULT)
    result, message = _unwrap_result(result)
    if message.get("status") == "error" and span.error is None:
        span.error = ""
    call_id = first_of(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id") or message.get("tool_call_id")
    if not call_id and (found := _CALL_ID.search(str(attributes.get("metadata")))):
        call_id = found[1]
    tool = name_or_none(name) or span_name.removeprefix("execute_tool ").removesuffix(".tool")
    span.call = Part("call", arguments_json(_unwrap_arguments(arguments)), name_or_none(call_id), tool)
    span.result = recorded_text(result)


def _unwrap_arguments(logged: Any) -> Any:
    value = parse_json(logged) if type(logged) is str else logged
    if type(value) is not dict:
        return logged
    if "input_str" in value:
        return value.get("inputs") or value["input_str"]
    if type(value.get("args")) is list and type(value.get("kwargs")) is dict:
        positional, named = value["args"], value["kwargs"]
        if not positional:
            return named
        return positional[0] if len(positional) == 1 and not named else {"args": positional, **named}
    return value


def _unwrap_result(logged: Any) -> tuple[Any, Json]:
    """A result without the LangChain message that it may be serialised in, and that message."""
    value = parse_json(logged) if type(logged) is str and logged.startswith("{") else logged
    if type(value) is dict and value.keys() == {"output", "kwargs"}:
        value = logged = value["output"]
    if type(value) is dict:
        for message in (value.get("data"), value.get("kwargs"), value):
            if type(message) is dict and "tool_call_id" in message and "content" in message:
                return message["content"], message
    return logged, {}
