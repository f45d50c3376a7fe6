import errno
import gzip
import http.client
import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import orjson
import pytest
from harness import store_of, write_lines
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from otlp_spans import chat, logs, pairs, request, research, span, text

from tracestore.adapters.live.listening import listen, server_for
from tracestore.adapters.live.otlp_bodies import JSON, PROTOBUF
from tracestore.adapters.live.otlp_receiver import Limits, Receiver
from tracestore.adapters.live.otlp_writer import TraceWriter
from tracestore.adapters.otlp.decoder import OtlpDecoder
from tracestore.errors import storage_failure
from tracestore.ingest import receiving
from tracestore.ingest.linked import reread_everything
from tracestore.util.locks import exclusive

RUN = orjson.dumps(request(*research()))


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return orjson.loads(self.body)


@pytest.fixture
def serve(store):
    """Starts a receiver on loopback, and gives a function that posts to it."""

    def start(token=None, max_waiting=64, **limits):
        listener = cleanup.enter_context(listen("localhost", 0, has_token=False))
        warnings = []
        writer = cleanup.enter_context(closing(TraceWriter(store, {}, warnings.append, max_waiting)))
        server = server_for(Receiver(writer, token, warnings.append, Limits(**{"store_seconds": 60} | limits)))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(setattr, server, "should_exit", True)

        def post(body, path="/v1/traces", type=JSON, method="POST", **headers):
            headers = {"content-type": type} | {name.replace("_", "-"): value for name, value in headers.items()}
            with closing(http.client.HTTPConnection(*listener.getsockname(), timeout=60)) as connection:
                connection.request(method, path, orjson.dumps(body) if isinstance(body, dict) else body, headers)
                response = connection.getresponse()
                return Reply(response.status, dict(response.getheaders()), response.read())

        post.warnings = warnings
        return post

    with ExitStack() as cleanup:
        yield start


def steps_in(store):
    store.refresh()
    return store.read.sql("select session, n, kind, tool, outcome, input, output, inherited from steps order by 1, 2")


def steps_of_file(*requests):
    with store_of(write_lines("spans.jsonl", *requests)) as store:
        return steps_in(store)


def turn(n):
    said = [message for at in range(1, n + 1) for message in (text("user", f"問 {at}"), text("assistant", f"答 {at}"))]
    return chat(n, said[:-1], said[-1], trace=99 - n, more={"gen_ai.conversation.id": "c0ffee5a" * 4})


def test_a_batch_is_stored_before_it_is_acknowledged_and_a_retry_adds_nothing(serve, store):
    post = serve()
    reply = post(RUN, type="Application/JSON; charset=utf-8")
    assert (reply.status, reply.body, reply.headers["content-type"]) == (200, b"{}", JSON)
    assert steps_in(store) == steps_of_file(request(*research())) != []
    end = store.log.end()
    members = gzip.compress(RUN[:100]) + gzip.compress(RUN[100:])
    assert post(iter([members[:50], members[50:]]), content_encoding="gzip").status == 200
    assert post(zlib.compress(RUN), content_encoding="deflate").status == 200
    assert store.log.end() == end


def test_spans_from_many_clients_in_any_order_give_the_same_steps(serve, store):
    spans = [*research(), *map(turn, (13, 11, 14, 12))]
    post = serve()
    with ThreadPoolExecutor(4) as clients:
        assert {reply.status for reply in clients.map(post, map(request, spans))} == {200}
    assert steps_in(store) == steps_of_file(request(*spans))
    assert {result.status for result in reread_everything(store)} == {"unchanged"}


def test_a_conversation_is_parsed_once_however_it_arrives(serve, store):
    post = serve()
    with patch.object(OtlpDecoder, "feed", autospec=True, side_effect=OtlpDecoder.feed) as feed:
        post(request(*map(turn, range(1, 6))))
        post(request(turn(6)))
        post(request(turn(7)))
    assert feed.call_count == 7
    assert len(steps_in(store)) == 14


@pytest.fixture
def long_trace(monkeypatch):
    """The lines of a trace that counts as long from its 40th span on, and whose steps wait for an hour or so."""
    monkeypatch.setattr(receiving, "LONG_RECORDS", 40)
    monkeypatch.setattr(receiving, "_PATIENCE", 10**6)
    spans = [span(n, {"gen_ai.tool.name": "t", "gen_ai.tool.call.arguments": str(n)}) for n in range(1, 121)]
    return [orjson.dumps(request(one)) + b"\n" for one in spans], steps_of_file(request(*spans))


def test_a_long_trace_is_not_derived_for_each_batch_and_is_whole_in_the_end(store, long_trace):
    lines, expected = long_trace
    with (
        patch.object(OtlpDecoder, "flush", autospec=True, side_effect=OtlpDecoder.flush) as flush,
        closing(TraceWriter(store, {}, pytest.fail)) as writer,
    ):
        for batch in (b"".join(lines[:40]), *lines[40:], lines[-1]):
            writer.submit({"t": batch}).result()
        assert flush.call_count < 12 and len(steps_in(store)) < 120
    assert steps_in(store) == expected


def test_waiting_steps_are_derived_once_the_batches_stop(store, long_trace, monkeypatch):
    lines, expected = long_trace
    monkeypatch.setattr(receiving, "_PATIENCE", 1)
    with closing(TraceWriter(store, {}, pytest.fail)) as writer:
        for batch in (b"".join(lines[:-1]), lines[-1]):
            writer.submit({"t": batch}).result()
        deadline = time.monotonic() + 20
        while steps_in(store) != expected:
            assert time.monotonic() < deadline


def test_steps_that_waited_at_a_kill_are_derived_at_the_next_start(store, long_trace):
    lines, expected = long_trace
    killed = receiving.Receiving(store, "otlp", {})
    for batch in (b"".join(lines[:-1]), lines[-1]):
        killed.append({"t": batch})
    assert steps_in(store) == expected[:-1]
    TraceWriter(store, {}, pytest.fail).close()
    assert steps_in(store) == expected


def test_two_receivers_may_share_a_long_trace(store, long_trace):
    lines, expected = long_trace
    pair = [receiving.Receiving(store, "otlp", {}) for _ in range(2)]
    for n, batch in enumerate((b"".join(lines[:110]), *lines[110:])):
        pair[n % 2].append({"t": batch})
    for one in pair:
        one.derive(due_by=float("inf"))
    assert steps_in(store) == expected


def test_log_records_join_their_span(serve, store):
    events = logs(
        (2, "gen_ai.user.message", {"content": "いつ？"}), (2, "gen_ai.choice", {"message": {"content": "明日"}})
    )
    post = serve()
    assert post(events, "/v1/logs").body == post(request(chat(2))).body == b"{}"
    assert [step["output"] or step["input"] for step in steps_in(store)] == ["いつ？", "明日"]


@pytest.mark.parametrize(("service", "agent"), [("claude-code", "Claude Code"), ("codex_exec", "Codex")])
def test_an_agent_with_telemetry_of_its_own_is_pointed_to_its_logs(serve, service, agent):
    post, body = serve(), request(chat(2))
    body["resourceSpans"][0]["resource"] = {"attributes": pairs({"service.name": service})}
    assert post(body).status == 200
    assert [line for line in post.warnings if line.startswith(agent) and "ingest --discover --follow" in line]


def test_what_is_left_out_is_named(serve, store):
    post = serve()
    metrics = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "tokens"}]}]}]}
    assert post(metrics, "/v1/metrics").json == {
        "partialSuccess": {"rejectedDataPoints": "0", "errorMessage": "metrics are not stored"}
    }
    assert post(logs((1, "started", "up"), trace=0), "/v1/logs").json["partialSuccess"]["rejectedLogRecords"] == "1"
    assert "nothing was stored" in post({"spans": []}).json["partialSuccess"]["errorMessage"]
    assert (post({}).body, post(b"", type=PROTOBUF).body) == (b"{}", b"")
    nameless = post(b"\x0a\x0d\x12\x0b\x12\x09\x39" + bytes(8), type=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(nameless.body).partial_success.rejected_spans == 1
    assert steps_in(store) == []
    assert post(request(turn(1), {"name": "no ids"})).json["partialSuccess"]["rejectedSpans"] == "1"
    assert len(steps_in(store)) == 2
    assert "metrics are not stored" in post.warnings


def test_bad_requests_are_refused_whole(serve, store):
    post, end = serve(body_bytes=20_000), store.log.end()
    damaged_later = request(turn(1))
    damaged_later["resourceSpans"].append("junk")
    repeated_resource = request(*[{"traceId": "1" * 32, "spanId": "1"}] * 100, resource={"note": "x" * 9000})
    refused = {
        400: [
            *map(post, (RUN[:-9], b"[]", b"\xff\xfe", b"[" * 9000, damaged_later)),
            *(post(body, content_encoding="gzip") for body in (RUN, gzip.compress(RUN)[:-4])),
        ],
        403: [post(RUN, origin="https://page.example")],
        404: [post(RUN, "/")],
        405: [post(None, method="GET")],
        413: [post(b" " * 20_001), post(gzip.compress(bytes(10**6)), content_encoding="gzip"), post(repeated_resource)],
        415: [post(RUN, type="text/plain"), post(RUN, content_encoding="br")],
    }
    for status, replies in refused.items():
        assert [(reply.status, bool(reply.json["message"])) for reply in replies] == [(status, True)] * len(replies)
    for body in (b"\x0a\x7fshort", RUN, bytes(5)):
        reply = post(body, type=PROTOBUF)
        assert (reply.status, reply.headers["content-type"], reply.body[:1]) == (400, PROTOBUF, b"\x12")
    assert store.log.end() == end


def test_a_token_is_required_once_set(serve, store):
    post = serve(token="tide-table")
    for headers in ({}, *({"authorization": value} for value in ("Bearer tide", "Basic tide-table", "Bearer é"))):
        reply = post(RUN, **headers)
        assert (reply.status, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert steps_in(store) == [] and "tide" not in "".join(post.warnings)
    assert post(RUN, authorization="bearer tide-table").status == 200


def test_a_held_write_lock_is_answered_with_503_and_nothing_is_lost(serve, store):
    hasty, patient = serve(store_seconds=0.05), serve()
    with exclusive(os.path.join(store.folder, "log.lock")):
        for _ in range(2):
            reply = hasty(RUN)
            assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    assert patient(RUN).status == 200
    assert steps_in(store) == steps_of_file(request(*research()))


def test_a_full_queue_is_answered_at_once(serve, store):
    post = serve(max_waiting=1)
    with ThreadPoolExecutor(2) as clients:
        with exclusive(Path(store.folder, "log.lock")):
            replies = [clients.submit(post, RUN) for _ in range(2)]
            assert next(as_completed(replies)).result().status == 503
        assert sorted(reply.result().status for reply in replies) == [200, 503]


def test_a_full_disk_is_answered_with_503(serve, store):
    post = serve()
    with patch.object(store.log, "append", side_effect=storage_failure("store", OSError(errno.ENOSPC, "No space"))):
        assert post(RUN).status == 503
    assert "free some space" in post.warnings[0]
    assert post(RUN).status == 200 and steps_in(store)
