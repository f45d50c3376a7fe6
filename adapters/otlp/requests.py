"""Splits any encoding of OTLP into requests of one span or log record each, in OTLP JSON as the spec writes it."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from tracestore.adapters.dialects.content import camel_name
from tracestore.adapters.otlp.wire import Item, protobuf_items

Json = dict[str, Any]

_ITEMS = {"Spans": "spans", "Logs": "logRecords", "Metrics": "metrics"}
_SIGNALS = {
    **{f"resource{signal}": signal for signal in _ITEMS},
    **{f"resource_{signal.lower()}": signal for signal in _ITEMS},
    "batches": "Spans",  # Tempo's name.
}
_SPAN_KINDS = {"INTERNAL": 1, "SERVER": 2, "CLIENT": 3, "PRODUCER": 4, "CONSUMER": 5}
_STATUS_CODES = {"OK": 1, "ERROR": 2}
_SEVERITIES = {
    f"{name}{step + 1 if step else ''}": 4 * level + step + 1
    for level, name in enumerate(("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"))
    for step in range(4)
}
_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
_HEX = re.compile("[0-9a-fA-F]+")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def split_request(request: Json | bytes) -> Iterator[Json]:
    """One request for each span, log record or metric of `request`, which is parsed JSON or protobuf bytes.

    Raises ValueError where it is malformed, after giving what came before.
    """
    try:
        for item in protobuf_items(request) if isinstance(request, bytes) else _json_items(request):
            group = {"scope": item.scope, _ITEMS[item.signal]: [_to_spec(item.value)]}
            yield {f"resource{item.signal}": [{"resource": item.resource, f"scope{item.signal}": [group]}]}
    except (TypeError, AttributeError, KeyError, RecursionError) as error:
        raise ValueError(f"it is not shaped like an OTLP request ({error})") from None


def only_item(request: Json) -> Item:
    """What a request from `split_request` holds."""
    ((key, (group,)),) = request.items()
    signal = _SIGNALS[key]
    (scoped,) = group[f"scope{signal}"]
    return Item(signal, group["resource"], scoped["scope"], scoped[_ITEMS[signal]][0])


def signals_in(value: Json) -> set[str]:
    """Which of "Spans", "Logs" and "Metrics" a JSON object holds. Empty if it is not OTLP."""
    if signal := _console_signal(value):
        return {signal}
    value = _unwrapped(value)
    return {
        _SIGNALS[key]
        for key in value.keys() & _SIGNALS
        if type(value[key]) is list and (key != "batches" or any(map(_is_resource_group, value[key])))
    }


def _is_resource_group(value: Any) -> bool:
    return type(value) is dict and ("scopeSpans" in value or "instrumentationLibrarySpans" in value)


def _unwrapped(value: Json) -> Json:
    """Tempo's newer API puts the request under `trace`, and Jaeger's under `result`."""
    inner = value.get("trace") or value.get("result")
    return inner if type(inner) is dict and "resourceSpans" in inner else value


def _json_items(request: Json) -> Iterator[Item]:
    if signal := _console_signal(request):
        yield _console_item(signal, request)
        return
    for key, groups in _unwrapped(request).items():
        if not (signal := _SIGNALS.get(key)):
            continue
        for group in (_camel_case(groups) if "_" in key else groups) or ():
            for scoped in group.get(f"scope{signal}") or group.get(f"instrumentationLibrary{signal}") or ():
                scope = scoped.get("scope") or scoped.get("instrumentationLibrary") or {}
                for item in scoped.get(_ITEMS[signal]) or ():
                    yield Item(signal, group.get("resource") or {}, scope, item if type(item) is dict else {})


def _camel_case(value: Any) -> Any:
    # Attribute names are values in OTLP, so every key is a field's name.
    if type(value) is dict:
        return {camel_name(key): _camel_case(inner) for key, inner in value.items()}
    return [_camel_case(inner) for inner in value] if type(value) is list else value


def _to_spec(item: Json) -> Json:
    """With hex ids and numbered enums, where a stock protobuf printer writes base64 and names."""
    item = item.copy()
    for key, digits in _ID_DIGITS.items():
        if type(item.get(key)) is str:
            item[key] = _hex_id(item[key], digits)
    for key, numbers in (("kind", _SPAN_KINDS), ("code", _STATUS_CODES), ("severityNumber", _SEVERITIES)):
        if type(item.get(key)) is str:
            name = re.split("[._]", item[key])[-1].upper()
            item[key] = int(name) if name.isdecimal() else numbers.get(name, 0)
    if type(item.get("status")) is dict:
        item["status"] = _to_spec(item["status"])
    if type(item.get("links")) is list:
        item["links"] = [_to_spec(link) for link in item["links"] if type(link) is dict]
    return item


def _hex_id(text: str, digits: int) -> str:
    # Hex is valid base64 too, so length decides.
    bare = text.removeprefix("0x")
    if len(bare) == digits and _HEX.fullmatch(bare):
        return bare.lower()
    try:
        decoded = base64.urlsafe_b64decode(text + "==").hex()
    except (binascii.Error, ValueError):
        return text
    return decoded if len(decoded) == digits else text


def _console_signal(value: Json) -> str | None:
    context = value.get("context")
    if type(context) is dict and "span_id" in context and "trace_id" in context and "start_time" in value:
        return "Spans"
    return "Logs" if "severity_number" in value and "trace_id" in value and "body" in value else None


def _console_item(signal: str, printed: Json) -> Item:
    """What the Python SDK's console exporters print."""
    item = _console_common(printed)
    if signal == "Logs":
        severity = re.search(r"\d+(?=>?$)", str(printed["severity_number"]))
        item |= {"body": any_value(printed["body"]), "eventName": printed.get("event_name") or ""}
        item["severityNumber"] = int(severity[0]) if severity else 0
    else:
        status = printed.get("status") or {}
        item |= {
            "parentSpanId": printed.get("parent_id") or "",
            "kind": printed.get("kind") or 0,
            "startTimeUnixNano": _nanoseconds(printed["start_time"]),
            "endTimeUnixNano": _nanoseconds(printed.get("end_time")),
            "status": {"code": status.get("status_code") or 0, "message": status.get("description") or ""},
            "events": [_console_common(event) for event in printed.get("events") or ()],
            "links": [_console_common(link) for link in printed.get("links") or ()],
        }
    resource = printed.get("resource")
    attributes = resource.get("attributes", resource) if type(resource) is dict else {}
    return Item(signal, {"attributes": _pairs(attributes)}, {}, item)


def _console_common(printed: Json) -> Json:
    ids = printed.get("context") or printed
    item: Json = {"attributes": _pairs(printed.get("attributes") or {})}
    if "trace_id" in ids:
        item |= {"traceId": ids["trace_id"], "spanId": ids["span_id"]}
    if "name" in printed:
        item["name"] = printed["name"]
    if "timestamp" in printed:
        item["timeUnixNano"] = _nanoseconds(printed["timestamp"] or printed.get("observed_timestamp"))
    return item


def _nanoseconds(text: str | None) -> str:
    if not text:
        return "0"
    moment = datetime.fromisoformat(text)
    return str((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000)


def _pairs(attributes: Json) -> list[Json]:
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def any_value(value: Any) -> Json:
    """A plain value as OTLP's AnyValue."""
    match value:
        case str():
            return {"stringValue": value}
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": [any_value(inner) for inner in value]}}
        case dict():
            return {"kvlistValue": {"values": _pairs(value)}}
    return {}


def plain_value(value: Json | None) -> Any:
    """An AnyValue as a plain value."""
    for kind, inner in (value or {}).items():
        if kind in ("stringValue", "boolValue", "doubleValue"):
            return inner
        if kind == "intValue":
            number = int(inner)
            return number if abs(number) < 2**63 else str(number)
        if kind == "arrayValue":
            return [plain_value(element) for element in inner.get("values") or ()]
        if kind == "kvlistValue":
            return plain_attributes(inner.get("values"))
        if kind == "bytesValue":
            return "[bytes]"
    return None


def plain_attributes(pairs: list[Json] | None) -> Json:
    return {str(pair.get("key", "")): plain_value(pair.get("value")) for pair in pairs or ()}
