import orjson
import pytest
from decoded import calls, decode, lines, sample, steps

from tracestore.adapters.mcp import Mcp
from tracestore.sdk import Content
from tracestore.sdk.records import TORN

CONNECTION = "5b0c7a52-91de-4c0b-8d55-3f1f6f0a77e1"


def ask(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(id, name="look", **more):
    return ask(id, "tools/call", name=name, arguments={"q": "港"}, **more)


def reply(id, text="found", **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}, "jsonrpc": "2.0", "id": id}


def refuse(id):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": -32602, "message": "no such tool"}}


def read(*messages):
    decoded = decode("mcp", {"capture": lines(*messages)})
    assert decoded.warnings == []
    return decoded


def results(session):
    return [(step.outcome, step.output) for step in calls(session)]


def desktop(*entries, layout="[tides] [info]", millisecond=100):
    return "".join(
        f"2026-04-02T09:00:{second:02}.{millisecond}Z {layout} Message from {sender}: "
        f"{payload if isinstance(payload, str) else orjson.dumps(payload).decode()} {{ metadata: undefined }}\n"
        for second, (sender, payload) in enumerate(entries)
    ).encode()


def enveloped(sender, message, connection=CONNECTION):
    body = {"text": message} if isinstance(message, str) else {"message": message}
    return {"time": "2026-04-02T09:00:00Z", "from": sender, "connection": connection, **body}


def test_responses_pair_by_id_and_its_type_in_any_order():
    session = read(call(0), call(1), call("1"), reply("1", "c"), refuse(1), reply(0, "a", isError=True)).only
    assert results(session) == [("error", "a"), ("error", "no such tool"), ("ok", "c")]


@pytest.mark.parametrize("order", [1, -1])
def test_the_servers_own_request_may_reuse_an_id(order):
    accepted = {"jsonrpc": "2.0", "id": 1, "result": {"action": "accept"}}
    session = read(call(1), ask(1, "elicitation/create"), *[accepted, reply(1)][::order]).only
    assert results(session) == [("ok", "found")]


def test_direction_settles_a_collision_that_shape_cannot():
    sent = [("client", call(1)), ("server", ask(1, "roots/list")), ("server", refuse(1))]
    assert results(read(*(enveloped(*one) for one in sent)).only) == [("error", "no such tool")]


def test_each_handshake_starts_a_session_together_with_its_probe():
    named = {"jsonrpc": "2.0", "id": 2, "result": {"serverInfo": {"name": "tides"}}}
    opening = ask(1, "server/discover"), refuse(1), ask(2, "initialize"), named
    first, second = read(*opening, call(3), *opening, call(3), reply(3)).sessions
    assert (first.name, results(first)) == ("tides-1", [("pending", None)])
    assert (second.name, results(second)) == ("tides-2", [("ok", "found")])


def test_a_call_sent_again_with_input_is_one_call():
    needs_input = {"jsonrpc": "2.0", "id": 1, "result": {"resultType": "input_required", "requestState": "s"}}
    assert results(read(call(1), needs_input).only) == [("pending", None)]
    assert results(read(call(1), needs_input, call(2, requestState="s"), reply(2)).only) == [("ok", "found")]


def test_a_cancelled_call_stays_cancelled():
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1, "reason": "slow"}}
    assert results(read(call(1), cancel).only) == [("cancelled", "slow")]
    assert calls(read(call(1), cancel, refuse(1)).only)[0].outcome == "cancelled"


def test_an_orphan_response_is_reported():
    decoded = decode("mcp", {"capture": lines(call(1), reply("1"))})
    assert (results(decoded.only), decoded.warnings) == (
        [("pending", None)],
        ['a response to id "1", which no open request has'],
    )


def test_details_hold_only_what_the_text_does_not():
    research = {"visitedUrls": [], "learnings": []}
    answers = (
        reply(1, "Error during deep research: 503", metadata=research),
        reply(2, '{"a": 1}', structuredContent={"a": 1}),
        reply(3, "one hit", structuredContent={"hits": 1}),
    )
    got = [(step.outcome, step.details) for step in calls(read(call(1), call(2), call(3), *answers).only)]
    assert got == [("ok", {"metadata": research}), ("ok", None), ("ok", {"structuredContent": {"hits": 1}})]


def test_blocks_that_are_not_text():
    blocks = [
        {"type": "image", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}},
        {"type": "resource_link", "name": "Notice", "uri": "https://port.example/41"},
    ]
    session = read(call(1), reply(1, content=blocks)).only
    assert results(session) == [("ok", "[image]\ninside\nNotice https://port.example/41")]


def test_our_envelope_keeps_whole_results_and_interleaved_connections_apart():
    other = CONNECTION.replace("5b", "6c")
    picture = reply(1, content=[{"type": "image", "data": "AAAA"}], _meta={"k": 1})
    first, second = read(
        enveloped("server", "starting"),
        enveloped("client", call(1)),
        enveloped("client", call(1), other),
        enveloped("server", "\x1b[u" + orjson.dumps(picture).decode()),
        enveloped("server", refuse(1), other),
    ).sessions
    assert (first.id, calls(first)[0].details) == (CONNECTION, picture["result"])
    assert (second.id, calls(second)[0].details) == (other, refuse(1)["error"])
    assert [entry.line for entry in first._entries.values()] == [2]


CLEAN = lines(call(1), call(2), reply(2), reply(1, "遅い"))
SPELLINGS = {
    "polluted": b'{"level":30,"text":"hi"}\n\x1b[s[09:00] plan:\n{\n  "open": [\n'
    + lines(call(1), call(2))
    + b"[1]\n\x1b[u"
    + lines(reply(2), reply(1, "遅い")),
    "batches": lines([call(1), call(2)], [reply(2), reply(1, "遅い")]),
    "event stream": b"".join(b"event: message\ndata: " + line + b"\n\n" for line in CLEAN.splitlines()),
    "indented": b"".join(orjson.dumps(orjson.loads(line), option=orjson.OPT_INDENT_2) for line in CLEAN.splitlines()),
    "one array": b"[\n" + b",\n".join(CLEAN.splitlines()) + b"\n]",
    "utf-16": CLEAN.decode().replace("\n", "\r\n").encode("utf-16"),
    "shift_jis": CLEAN.decode().replace("港", "\\u6e2f").encode("cp932"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_read_like_the_clean_capture(spelling):
    data = SPELLINGS[spelling]
    assert Mcp().sniff(sample("capture", data))
    rewritten = lines(*(record.value for record in Mcp().records(Content(data))))
    for decoded in (decode("mcp", {"capture": data}), decode("mcp", {"capture": rewritten})):
        assert (steps(decoded.only), decoded.warnings) == (steps(decode("mcp", {"capture": CLEAN}).only), [])


def test_a_broken_message_and_a_torn_one_are_reported():
    decoded = decode("mcp", {"capture": b'{"jsonrpc":"2.0","id\n' + CLEAN[:-9]})
    assert decoded.warnings == ["a message that is not valid JSON", TORN]
    assert results(decoded.only) == [("pending", None), ("ok", "found")]


def test_claude_desktops_two_logs_tell_the_same_session():
    sent = ("client", ask(0, "initialize")), ("client", call(1)), ("server", reply(1, "a { metadata: b"))
    own = decode("mcp", {"mcp-server-tides.log": desktop(*sent) + b"stderr text\n"}).only
    combined = decode("mcp", {"mcp.log": desktop(*sent, layout="[info] [tides]", millisecond=101)}).only
    assert (own.id, list(own._entries)) == (combined.id, list(combined._entries))
    assert own.rank > combined.rank
    (step,) = calls(own)
    assert (step.output, step.time, step.ended) == (
        "a { metadata: b",
        "2026-04-02T09:00:01.100Z",
        "2026-04-02T09:00:02.100Z",
    )


def test_summaries_give_counts_and_say_what_is_missing():
    asked = [("client", f'method="tools/call" id={id} params') for id in (5, 6)]
    data = desktop(*asked, ("server", "id=6 error"), ("server", "id=5 result(2 blocks)"))
    decoded = decode("mcp", {"log": data})
    assert Mcp().sniff(sample("log", data))
    assert results(decoded.only) == [("ok", None), ("error", None)]
    assert {"arguments", "results"} <= decoded.only.blind
    (warning,) = decoded.warnings
    assert "only summarises" in warning


@pytest.mark.parametrize(
    "value", [ask(1, "eth_getBalance"), {"role": "user", "content": orjson.dumps(call(1)).decode()}, {"connection": 1}]
)
def test_other_json_is_not_claimed(value):
    assert not Mcp().sniff(sample("other", lines(value)))
