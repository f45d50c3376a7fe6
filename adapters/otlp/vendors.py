"""Puts the attributes of ADK, LangSmith and Langfuse into the terms of the GenAI conventions."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects import anthropic_usage, gemini, langchain, openai_usage
from tracestore.adapters.dialects.content import without_nulls
from tracestore.adapters.otlp.messages import first_of
from tracestore.adapters.otlp.payloads import Json, decoded, messages_in
from tracestore.sdk import Usage

LANGSMITH_KIND = "langsmith.span.kind"
LANGFUSE = "langfuse.observation."
# What a platform shows of a call. It counts only where the span's own instrumentor wrote nothing.
SHOWN_ARGUMENTS, SHOWN_RESULT = "platform.arguments", "platform.result"
_ADK = "gcp.vertex.agent."
_CUT_JSON = re.compile(r'\[?\{\s*"')
_TOOL_PREFIX = re.compile(r"execute_tool |running tool: ")


def in_common_terms(attributes: Json, span_name: str) -> Json:
    if LANGSMITH_KIND in attributes:
        attributes = attributes | _langsmith(attributes, span_name)
    if f"{LANGFUSE}type" in attributes:
        attributes = attributes | _langfuse(attributes, span_name)
    if f"{_ADK}event_id" in attributes:
        attributes = attributes | _adk(attributes)
    return attributes


def _adk(attributes: Json) -> Json:
    # With content turned off, ADK writes an empty object.
    asked, replied, arguments, result = (
        decoded(attributes.get(_ADK + name)) or None
        for name in ("llm_request", "llm_response", "tool_call_args", "tool_response")
    )
    if "gen_ai.tool.name" not in attributes:
        # OpenInference's flattened messages let parallel results overwrite the messages after them, so take the whole.
        whole = (asked or decoded(attributes.get("input.value")), replied or decoded(attributes.get("output.value")))
        known = "gen_ai.output.messages" in attributes or "gen_ai.input.messages" in attributes
        return {} if known else _exchange(*(payload if type(payload) is dict else None for payload in whole))
    if result is None:
        result = decoded(first_of(attributes, "gen_ai.tool.call.result", "output.value"))
        if type(result) is dict and result.keys() >= {"name", "response"}:
            result = result["response"]
    found = {"gen_ai.tool.call.arguments": arguments} if arguments else {}
    if result is not None:
        found["gen_ai.tool.call.result"] = gemini.result_of({"response": result})[0]
    return found


def _langsmith(attributes: Json, span_name: str) -> Json:
    kind = attributes[LANGSMITH_KIND]
    if kind not in ("llm", "tool"):
        return {}
    inputs, outputs = (decoded(attributes.get(name)) or None for name in ("gen_ai.prompt", "gen_ai.completion"))
    if kind == "tool":
        result = outputs["output"] if type(outputs) is dict and outputs.keys() == {"output"} else outputs
        return _call(attributes.get("gen_ai.tool.name") or span_name, inputs, result)
    found = _exchange(inputs, outputs) | {"gen_ai.prompt": None, "gen_ai.completion": None}
    counted = {"usage_metadata": decoded(attributes.get("langsmith.metadata.usage_metadata"))}
    return found | _counts(_usage_in(outputs) or langchain.usage_of(counted))


def _usage_in(outputs: Any) -> Usage | None:
    """Of a LangChain model's result, or of a response that a wrapped client logged."""
    if type(outputs) is not dict:
        return None
    generation = outputs.get("generations")
    while type(generation) is list and generation:
        generation = generation[0]
    reply = langchain.unwrap(generation.get("message")) if type(generation) is dict else None
    summary = {"response_metadata": outputs.get("llm_output") or outputs.get("llmOutput")}
    usage = langchain.usage_of(reply or outputs) or langchain.usage_of(summary)
    if usage is None and type(counts := outputs.get("usage")) is dict:
        return anthropic_usage(counts) if "cache_read_input_tokens" in counts else openai_usage(counts)
    return usage


def _langfuse(attributes: Json, span_name: str) -> Json:
    kind = str(attributes[f"{LANGFUSE}type"]).lower()
    inputs, outputs = (attributes.get(LANGFUSE + name) for name in ("input", "output"))
    if kind == "generation":
        found = _exchange(decoded(inputs), decoded(outputs))
        found |= without_nulls({"gen_ai.response.model": attributes.get(f"{LANGFUSE}model.name")})
        cost = decoded(attributes.get(f"{LANGFUSE}cost_details"))
        found |= without_nulls({"gen_ai.usage.cost": cost.get("total") if type(cost) is dict else None})
        return found | _counts(_langfuse_usage(decoded(attributes.get(f"{LANGFUSE}usage_details"))))
    if kind not in ("tool", "span"):
        return {}
    arguments, prefix = decoded(inputs), _TOOL_PREFIX.match(span_name)
    if type(arguments) is dict and arguments.keys() == {"input"} and type(decoded(arguments["input"])) is dict:
        arguments = decoded(arguments["input"])
    named = first_of(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    found = _call(named or span_name[prefix.end() if prefix else 0 :], arguments, decoded(outputs))
    found |= without_nulls({"tool_call.id": decoded(attributes.get(f"{LANGFUSE}metadata.tool_call_id"))})
    # Older traces have no type for tools. Where a plain span does not say that it is one, a model's call of it may.
    return found | {"gen_ai.operation.name": "execute_tool"} if named or prefix else found


def _langfuse_usage(details: Any) -> Usage | None:
    """Langfuse's kinds of tokens are meant not to overlap. Where `total` shows that they do, `input` has them all."""
    if type(details) is not dict or not details:
        return None
    if "prompt_tokens" in details:
        return openai_usage(details)
    counts = {name: count for name, count in details.items() if type(count) is int}

    def sum_of(*words: str) -> int | None:
        found = [count for name, count in counts.items() if any(word in name for word in words)]
        return sum(found) if found else None

    given, written = sum_of("input"), sum_of("output")
    if "input" in counts and counts.get("total") == counts["input"] + counts.get("output", 0):
        given, written = counts["input"], counts.get("output")
    return Usage(given, written, sum_of("cache_read", "cached"), sum_of("cache_creation", "cache_write"))


def _exchange(request: Any, response: Any) -> Json:
    found = {}
    for name, payload in (("gen_ai.input.messages", request), ("gen_ai.output.messages", response)):
        # JSON that is still text was cut short. It is passed on as it is, to be reported.
        is_cut = type(payload) is str and _CUT_JSON.match(payload)
        found[name] = payload if is_cut else messages_in(payload) or None
    return without_nulls(found)


def _call(tool: Any, arguments: Any, result: Any) -> Json:
    return without_nulls({"tool.name": tool, SHOWN_ARGUMENTS: arguments, SHOWN_RESULT: result})


def _counts(usage: Usage | None) -> Json:
    if usage is None:
        return {}
    return without_nulls(
        {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
            "gen_ai.response.model": usage.model,
        }
    )
