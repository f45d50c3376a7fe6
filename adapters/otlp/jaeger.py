"""The JSON that Jaeger's UI saves and its API returns, as an OTLP request."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.otlp.requests import Json, any_value


def jaeger_traces(value: Json) -> list[Json]:
    """Empty unless this is Jaeger's: a list of traces under `data`, or one trace."""
    listed = value.get("data", [value])
    return [trace for trace in listed if _is_trace(trace)] if type(listed) is list else []


def _is_trace(value: Any) -> bool:
    return type(value) is dict and "traceID" in value and type(value.get("spans")) is list


def as_request(trace: Json, span: Json) -> Json:
    process = span.get("process") or (trace.get("processes") or {}).get(span.get("processID")) or {}
    resource = _pairs([{"key": "service.name", "value": process.get("serviceName")}, *(process.get("tags") or ())])
    return {"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [{"spans": [_span(span)]}]}]}


def _span(span: Json) -> Json:
    tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or ()}
    parents = [link["spanID"] for link in span.get("references") or () if link.get("refType") == "CHILD_OF"]
    parent = parents[0] if parents else span.get("parentSpanID")
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    start = int(span["startTime"])  # Microseconds.
    return {
        # Older releases leave out an id's leading zeros.
        "traceId": span["traceID"].zfill(32),
        "spanId": span["spanID"].zfill(16),
        "parentSpanId": parent.zfill(16) if parent else "",
        "name": span.get("operationName"),
        "startTimeUnixNano": str(start * 1000),
        "endTimeUnixNano": str((start + int(span.get("duration") or 0)) * 1000),
        "attributes": _pairs(span.get("tags") or []),
        "events": list(map(_event, span.get("logs") or ())),
        "status": {"code": 2 if failed else 0, "message": tags.get("otel.status_description") or ""},
    }


def _event(log: Json) -> Json:
    fields = log.get("fields") or []
    name = next((field.get("value") for field in fields if field["key"] == "event"), "")
    return {"name": name, "attributes": _pairs(fields)}


def _pairs(tags: list[Json]) -> list[Json]:
    return [{"key": tag["key"], "value": any_value(tag.get("value"))} for tag in tags]
