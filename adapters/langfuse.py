"""Langfuse's traces and observations. They are read as the spans that its SDK would have sent for them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tracestore.adapters.dialects.content import object_or_empty, objects
from tracestore.adapters.dialects.gemini import fields_of
from tracestore.adapters.documents import unfolded
from tracestore.adapters.otlp.payloads import decoded, messages_in
from tracestore.adapters.otlp.platforms import Entry, Json, Platform
from tracestore.adapters.otlp.vendors import LANGFUSE
from tracestore.sdk import Content, Record, Sample

# Each observation gets these from its trace, so that it can be read alone.
_OF_THE_TRACE = ("sessionId", "projectId", "environment", "release", "scores")
# An observation keeps its span's attributes. Langfuse's own reading of the usage and the session replaces theirs.
_REPLACED = ("gen_ai.usage.", "llm.token_count.", "gen_ai.conversation.", "session.id", "langfuse.")
_ROOT = "trace"


class Langfuse(Platform):
    name = "langfuse"
    description = "Langfuse traces as its UI and API give them, and lists of observations"

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if type(first.get("observations")) is list:
            return {"id", "timestamp"} <= first.get("trace", first).keys() and (
                "trace" in first or "projectId" in first or any(map(_is_observation, first["observations"]))
            )
        return _is_observation((first.get("data") or [first])[0])

    def records(self, content: Content) -> Iterator[Record]:
        about: Json = {}
        for record in unfolded(content, "observations"):
            value = record.value
            if type(value) is not dict:
                yield record
            elif "observations" in value:
                trace = value["trace"] if type(value.get("trace")) is dict else value
                about = {name: trace[name] for name in _OF_THE_TRACE if trace.get(name)} | {"traceId": trace.get("id")}
                about["scores"] = _scores(trace.get("scores") or value.get("scores"))
                yield Record({"trace": trace | about | {"observations": None}, "observations": []}, record.line)
                # The same observations again, which the later records then replace.
                yield from (Record(about | inner, record.line) for inner in objects(trace.get("observations")))
            else:
                for inner in objects(value["data"]) if type(value.get("data")) is list else [value]:
                    is_own = inner.get("traceId") in (None, about.get("traceId"))
                    yield Record(inner | about if is_own else inner, record.line)

    def entry_of(self, record: Json) -> Entry:
        fields = fields_of(record["trace"] if "observations" in record else record)
        resource = {name: fields.get(name) for name in ("environment", "release")} | _scores(fields.get("scores"))
        resource["service.instance.id"] = fields.get("projectId")
        attributes, name = {"session.id": fields.get("sessionId")}, fields.get("name", "")
        if "observations" in record:
            # The trace itself. Its input and output stand in where a download leaves out the observations'.
            said = {f"gen_ai.{end}.messages": messages_in(decoded(fields.get(end))) for end in ("input", "output")}
            attributes |= said | {"gen_ai.operation.name": "invoke_workflow"}
            return Entry(fields["id"], _ROOT, None, name, fields["timestamp"], None, None, attributes, resource)
        error = str(fields.get("statusMessage", "")) if fields.get("level") == "ERROR" else None
        trace, parent = fields["traceId"], fields.get("parentObservationId") or _ROOT
        times = fields["startTime"], fields.get("endTime", None if "output" not in fields else fields["startTime"])
        return Entry(trace, fields["id"], parent, name, *times, error, _attributes(fields) | attributes, resource)


def _attributes(fields: Json) -> Json:
    metadata = object_or_empty(decoded(fields.get("metadata")))
    logged = object_or_empty(decoded(metadata.get("attributes")))
    kept = {name: value for name, value in logged.items() if not name.startswith(_REPLACED)}
    older = {"input": fields.get("inputUsage"), "output": fields.get("outputUsage")} | (fields.get("usage") or {})
    own = {name: fields.get(name) for name in ("type", "input", "output")} | {
        "model.name": fields.get("model") or fields.get("providedModelName"),
        "usage_details": fields.get("usageDetails") or {end: older[end] for end in ("input", "output") if older[end]},
        "cost_details": fields.get("costDetails"),
        "metadata.tool_call_id": metadata.get("tool_call_id"),
    }
    return kept | {LANGFUSE + name: value for name, value in own.items()}


def _is_observation(value: Any) -> bool:
    return type(value) is dict and {"id", "traceId", "type", "startTime", "level"} <= fields_of(value).keys()


def _scores(scores: Any) -> Json:
    """By name, from a trace's list of them."""
    if type(scores) is dict:
        return scores
    return {f"score.{score.get('name')}": score.get("stringValue") or score.get("value") for score in objects(scores)}
