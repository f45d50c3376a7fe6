import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import TRACESTORE, run, write_lines
from peers import calling, converse, said, stderr

RESEARCH_SERVER = '''
import os
from mcp.server import MCPServer

server = MCPServer("research")

@server.tool()
def lookup(query: str) -> dict[str, str]:
    """Looks a story up."""
    if query == "down":
        raise ConnectionError("no route")
    return {"found": query, "process": str(os.getpid())}

server.run()
'''
CALLS = [("lookup", {"query": query}) for query in ("路面電車", "down", "bus")]


def proxy(*arguments, stdin=b""):
    return subprocess.run([TRACESTORE, "proxy", *arguments], input=stdin, capture_output=True, timeout=60)


def session_of(tag):
    return run("sessions", "--tag", f"run={tag}", "--json").json[0]["id"]


def outcomes(results):
    return [(result.content, result.structured_content, result.is_error) for result in results]


def request(id, name, **arguments):
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(("recorded_as", "other"), [("legacy", "auto"), ("auto", "legacy")])
def test_the_official_client_is_recorded_and_played_back(recorded_as, other):
    server = ["--", sys.executable, "-c", RESEARCH_SERVER]
    tools, live = converse(["proxy", "--tag", "run=live", *server], calling(*CALLS), recorded_as)
    steps = run("show", session_of("live"), "--json").json["steps"]
    assert [(step["input"]["query"], step["outcome"]) for step in steps] == [
        ("路面電車", "ok"),
        ("down", "error"),
        ("bus", "ok"),
    ]

    for mode in (recorded_as, other):
        playback = ["proxy", "--playback", session_of("live"), "--tag", f"run={mode}"]
        played_tools, played = converse(playback, calling(*CALLS), mode)
        assert (played_tools, outcomes(played)) == (tools, outcomes(live))
        assert "error" not in stderr() and "warning" not in stderr()
        assert run("diff", session_of("live"), session_of(mode), "--json").json["same"] is True


def test_a_played_back_verdict_counts_for_the_new_run_too():
    verdict = {"status": "PASS", "primary_source_found": False}
    reply = "Recorded (tsr_0123456789abcdef0123)."
    log = write_lines("host.jsonl", {"session": "s", "tool": "verify", "input": verdict, "output": reply})
    run("ingest", log)
    played = proxy(
        "--playback", "s", "--tag", "run=again", stdin=json.dumps(request(1, "verify", **verdict)).encode() + b"\n"
    )
    assert b"Recorded (tsr_" in played.stdout
    findings = run("check", "--json").json["findings"]
    assert session_of("again") in {finding["session"] for finding in findings}
    assert len(findings) == 2
    assert run("diff", "s", session_of("again"), "--level", "full", "--json").json["same"] is True


def test_until_goes_live_after_that_step():
    recorded = {"session": "s", "tool": "research__lookup", "output": "then", "outcome": "error"}
    write_lines("host.jsonl", *(recorded | {"input": arguments} for _, arguments in CALLS))
    options = ["proxy", "--playback", "host.jsonl", "--until", "2", "--", sys.executable, "-c", RESEARCH_SERVER]
    _, results = converse(options, calling(*CALLS, ("lookup", {"query": "new"})))
    assert [said(result) for result in results[:2]] == ["then", "then"]
    assert [result.structured_content["found"] for result in results[2:]] == ["bus", "new"]


def test_a_call_that_was_not_recorded_fails_loudly():
    refusal = {"code": -32602, "message": "no such tool"}
    result = {"content": [{"type": "text", "text": "report"}], "isError": False, "metadata": {"visitedUrls": []}}
    write_lines(
        "capture.jsonl",
        *(request(1, "research", query="tram line"), {"jsonrpc": "2.0", "id": 1, "result": result}),
        *(request(2, "gone"), {"jsonrpc": "2.0", "id": 2, "error": refusal | {"data": 1}}),
    )
    asked = write_lines(
        "asked", [request("a", "research", query="tram line")], request(0, "gone"), request(7, "research")
    )
    ran = proxy("--playback", "capture.jsonl", "--", "never-started", stdin=asked.read_bytes())
    batch, refused, missed = map(json.loads, ran.stdout.splitlines())
    assert batch == [{"jsonrpc": "2.0", "id": "a", "result": result}]
    assert refused == {"jsonrpc": "2.0", "id": 0, "error": refusal | {"data": 1}}
    assert missed["result"]["isError"] and "nearest is step 1" in missed["result"]["content"][0]["text"]
    assert ran.returncode == 1 and b"tram line" in ran.stderr


def test_every_byte_passes_and_so_does_the_exit_status():
    sent = json.dumps(request(1, "research", query="あ" * 200_000)).encode() + b"\r\n\n\xff\x00junk\nno newline"
    answer = (
        b'{"level":30}\n\x1b[u{"id":1, "jsonrpc":"2.0","result":{"content":[{"type":"text","text":"\\ud83d"}]}}\n\xfe'
    )
    Path("answer").write_bytes(answer)
    ran = proxy("--", "sh", "-c", "cat > got; cat answer; echo aside >&2; exit 7", stdin=sent)
    assert (Path("got").read_bytes(), ran.stdout, ran.returncode) == (sent, answer, 7)
    assert ran.stderr.endswith(b"\naside\n")
    assert run("sql", "select outcome, output from steps", "--json").json == [{"outcome": "ok", "output": "\ufffd"}]


@pytest.mark.parametrize(("script", "status"), [("trap 'exit 5' TERM", 5), (":", -signal.SIGTERM)])
def test_a_signal_reaches_the_server(script, status):
    server = ["sh", "-c", f"{script}; echo ready; while :; do sleep 0.05; done"]
    with subprocess.Popen([TRACESTORE, "proxy", *server], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(60) == status


def test_a_store_fault_does_not_stop_the_relay():
    Path("file").touch()
    ran = proxy("--store", "file", "--", "cat", stdin=b"hello\n")
    assert (ran.stdout, ran.returncode) == (b"hello\n", 0) and b"2 lines of this session were not" in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give the server's command"),
        (["--until", "1", "cat"], "needs --playback"),
        (["./nowhere"], "cannot be started"),
    ],
)
def test_wrong_calls(arguments, message):
    refused = run("proxy", *arguments)
    assert refused.status == 2 and message in refused.err
