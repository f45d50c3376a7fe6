import json
import os
import signal
import socket
import sys
from unittest.mock import patch

import pytest
from harness import run
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from otlp_spans import text
from running import read_until, running

TOKEN = "harbour-tide-table"


def trace_a_run(exporter, question):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("desk").start_as_current_span
    with span("invoke_agent desk", attributes={"gen_ai.operation.name": "invoke_agent"}):
        said = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps([text("user", question)]),
            "gen_ai.output.messages": json.dumps([text("assistant", "6月1日です。")]),
            "gen_ai.usage.input_tokens": 12,
        }
        with span("chat", attributes=said):
            pass
    provider.shutdown()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_sdk_exports_to_it(monkeypatch, stop, status):
    monkeypatch.setenv("TRACESTORE_TOKEN", TOKEN)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with running("serve", "--port", 0, "--tag", "arm=b") as process:
        endpoint = read_until(process.stderr, "Listening on http://127.0.0.1:").split()[-1] + "/v1/traces"
        for compression in Compression.NoCompression, Compression.Gzip:
            exporter = OTLPSpanExporter(endpoint, headers={"Authorization": f"Bearer {TOKEN}"}, compression=compression)
            trace_a_run(exporter, "いつ？")
        trace_a_run(OTLPSpanExporter(endpoint), "without the token")
        process.send_signal(stop)
        said = process.stderr.read() + process.stdout.read()
        assert process.wait() == status
    assert said.count("answered 401") == 1 and TOKEN not in said
    query = "select title, steps, input_tokens, json_extract(tags, '$.arm') as arm from sessions"
    assert run("sql", query, "--json").json == [{"title": "いつ？", "steps": 2, "input_tokens": 12, "arm": "b"}] * 2


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "desk.example"])
def test_another_address_is_refused_without_a_token(host):
    # Even if the refusal were broken, nothing here could bind or look up a name.
    with patch("tracestore.adapters.live.listening.socket") as sockets:
        sockets.create_server.side_effect = AssertionError("it tried to listen")
        ran = run("serve", "--host", host, "--token", " ")
    assert ran.status == 2 and "needs a bearer token" in ran.err
    assert not sockets.mock_calls and not os.path.exists(os.environ["TRACESTORE_STORE"])


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = run("serve", "--port", taken.getsockname()[1])
    assert ran.status == 2 and "choose another --port" in ran.err


def test_the_missing_extra_is_named():
    with patch.dict(sys.modules, uvicorn=None):
        sys.modules.pop("tracestore.adapters.live.listening", None)
        ran = run("serve", "--port", 0)
    assert ran.status == 2 and "needs the `otlp` extra" in ran.err
