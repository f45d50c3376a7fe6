"""Every encoding of a request gives the same records, held against OpenTelemetry's own libraries."""

import base64
import random

import orjson
import pytest
from decoded import decode, kinds, lines, sample, steps
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import StatusCode
from otlp_spans import logs, pairs, request, research, span

from tracestore.adapters.otlp import Otlp, split_request, trace_id
from tracestore.sdk import Content
from tracestore.sdk.records import TORN


def with_base64_ids(value):
    if isinstance(value, dict):
        return {
            key: base64.b64encode(bytes.fromhex(inner)).decode() if key.endswith("Id") else with_base64_ids(inner)
            for key, inner in value.items()
        }
    return [with_base64_ids(inner) for inner in value] if isinstance(value, list) else value


def message(value):
    kind = ExportLogsServiceRequest if "resourceLogs" in value else ExportTraceServiceRequest
    return ParseDict(with_base64_ids(value), kind())


def records(data):
    return list(Otlp().records(Content(data)))


def values(data):
    return [record.value for record in records(data)]


ODD = span(9, {"n": -(2**63), "x": -0.25, "no": False, "deep": {"list": [1, ["語"]]}}) | {
    "kind": 3,
    "flags": 257,
    "droppedAttributesCount": 300,
    "events": [
        {"timeUnixNano": str(2**63 + 1), "name": "e", "attributes": [{"key": "b", "value": {"bytesValue": "AP8="}}]}
    ],
    "links": [{"traceId": "ab" * 16, "spanId": "cd" * 8}],
}
REQUEST = request(*research(), ODD)
WIRE = message(REQUEST).SerializeToString()
LOGS = logs((2, "gen_ai.user.message", {"content": "いつ？"}))
ENCODINGS = {
    "protobuf": WIRE,
    "collector's protobuf file": len(WIRE).to_bytes(4, "big") + WIRE,
    "base64 ids and enum names": orjson.dumps(MessageToDict(message(REQUEST))),
    "snake case": orjson.dumps(MessageToDict(message(REQUEST), preserving_proto_field_name=True)),
    "upper-case hex": lines(REQUEST).replace(b"abab", b"ABAB"),
    "tempo": lines({"batches": REQUEST["resourceSpans"]}),
    "indented, after a blank line": b"\n" + orjson.dumps(REQUEST, option=orjson.OPT_INDENT_2),
    "utf-16": lines(REQUEST).decode().encode("utf-16-be"),
    "its own records": lines(*split_request(REQUEST)),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_span_becomes_a_request_of_its_own(encoding):
    assert Otlp().sniff(sample("log", ENCODINGS[encoding]))
    assert values(ENCODINGS[encoding]) == [request(one) for one in (*research(), ODD)]


def test_logs_and_spans_back_to_back_are_told_apart():
    assert values(message(LOGS).SerializeToString() + WIRE) == [LOGS, *values(WIRE)]
    assert {trace_id(one) for one in values(WIRE)} == {f"{1:032x}"}


def test_metrics_are_recognised_as_holding_no_steps():
    metrics = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "tokens", "sum": {"isMonotonic": True}}]}]}]}
    for data in (lines(metrics), ParseDict(metrics, ExportMetricsServiceRequest()).SerializeToString()):
        assert "metrics" in Otlp().ignores(sample("m", data))
    assert Otlp().ignores(sample("both", lines(metrics, REQUEST))) is None


@pytest.mark.parametrize(
    "data", [b"\n\nnotes\n", b"\0" * 64, b'{"batches": [1]}', b'\n{\n "a": 1}', b'{"context": {}}']
)
def test_other_files_are_not_claimed(data):
    assert not Otlp().sniff(sample("other", data))


def test_the_console_exporter_agrees_with_the_protobuf_one():
    attributes = {"gen_ai.tool.name": "fetch", "gen_ai.tool.call.arguments": '{"url": "https://港.example"}'}
    made = (
        TracerProvider(shutdown_on_exit=False).get_tracer("t").start_span("x", attributes=attributes, start_time=10**18)
    )
    made.record_exception(OSError("HTTP 503"))
    made.set_status(StatusCode.ERROR)
    made.end(10**18 + 10**9)
    printed = decode("otlp", {"out": f"starting\n{made.to_json()}\n".encode()}).only
    sent = decode("otlp", {"out": encode_spans([made]).SerializeToString()}).only
    assert (printed.id, steps(printed), printed.tags) == (sent.id, steps(sent), sent.tags)
    assert (kinds(sent), steps(sent)[0].outcome, steps(sent)[0].output) == (["fetch"], "error", "HTTP 503")


def test_a_cut_file_gives_its_whole_spans_and_says_that_it_is_unfinished():
    whole = values(WIRE)
    for size in range(150, len(WIRE), 41):
        *read, last = records(WIRE[:size])
        assert ([record.value for record in read], last.problem) == (whole[: len(read)], TORN)
    assert len(read) == len(whole) - 1


def test_nesting_is_limited():
    deep = message(request(span(1, {"x": 1})))
    value = deep.resource_spans[0].scope_spans[0].spans[0].attributes[0].value
    for _ in range(60):
        value = value.array_value.values.add()
    with pytest.raises(ValueError, match="nested deeper"):
        list(split_request(deep.SerializeToString()))


def test_damaged_bytes_are_read_or_reported():
    chance, reported = random.Random(1), 0
    for _ in range(150):
        data = bytearray(WIRE)
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        decoded = decode("otlp", {"a.pb": bytes(data)})
        assert decoded.sessions or decoded.warnings
        reported += bool(decoded.warnings)
    assert reported


@pytest.mark.parametrize("bad", [b"\xff\xff", {"resourceSpans": [3]}, {"resourceSpans": [{"scopeSpans": "x"}]}])
def test_a_malformed_request_is_a_value_error(bad):
    with pytest.raises(ValueError):
        list(split_request(bad))


def test_a_number_that_json_cannot_hold_is_spelled_out():
    odd = span(1, {}) | {"attributes": [*pairs({"a": 1}), {"key": "x", "value": {"doubleValue": "-Infinity"}}]}
    assert values(message(request(odd)).SerializeToString()) == [request(odd)]
