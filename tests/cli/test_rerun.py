"""`record` and `rerun`, with the agent as a function in this process, and in a few tests as a real child."""

import gzip
import json
import os
import re
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import httpx2
import pytest
from harness import DEMO, ingested, run
from model_server import (
    DOWN,
    KEY,
    PAGE,
    URL,
    ModelServer,
    anthropic_agent,
    chat_agent,
    http_client,
    post,
    responses_agent,
)

from tracestore import load
from tracestore.adapters.model_calls.threads import Threads
from tracestore.replay.playback import Playback

TOOLS = {"web_fetch": lambda url: DOWN, "verify": lambda **_: "Recorded"}
AGENTS = [chat_agent, responses_agent, anthropic_agent]
each_agent = pytest.mark.parametrize("agent", AGENTS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(autouse=True)
def model(monkeypatch):
    for name in [
        name for name in os.environ if name.upper().startswith(("OPENAI_", "ANTHROPIC_", "HTTP", "ALL_PROXY"))
    ]:
        monkeypatch.delenv(name)
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setattr("tracestore.cli.rerunning.director.PATIENCE_SECONDS", 1.5)
        yield server
        server.shutdown()


class Outcome:
    """A command's result, with what the agent returned or raised."""

    def __init__(self, arguments, agent):
        def child(command, variables, is_stopped):
            with patch.dict(os.environ, variables):
                try:
                    self.answer = agent()
                except Exception as error:
                    self.answer = error
            return int(isinstance(self.answer, Exception))

        with patch("tracestore.cli.rerunning.child._run", child):
            self.status, self.out, self.err = run(*arguments, "--", "agent")


def record(agent, *options):
    outcome = Outcome(["record", "--name", "first", "--out", "run.jsonl", *options], agent)
    assert outcome.status == 0, (outcome.answer, outcome.err)
    return outcome


def rerun(agent, *options, session="run.jsonl"):
    return Outcome(["rerun", session, *options], agent)


def steps(reference="run.jsonl"):
    return [(step["kind"], step["outcome"]) for step in run("show", reference, "--json").json["steps"]]


def stored_bytes():
    exported = Path(f"raw-{uuid4()}")
    assert run("export", "--format", "raw", "--out", exported).status == 0
    return b"".join(path.read_bytes() for path in exported.rglob("*") if path.is_file())


@each_agent
@both_ways
def test_a_run_is_recorded_and_runs_again_with_no_key(agent, stream, model, monkeypatch):
    first = record(lambda: agent(TOOLS, stream), "--tag", "arm=a")
    (session,) = load("run.jsonl")
    assert [(step.kind, step.text) for step in session.steps] == [
        ("context", "調査員です。"),
        ("prompt", "開業日は？"),
        ("message", "調べます。"),
        ("fetch", DOWN),
        ("verify", "Recorded"),
        ("answer", "採用: 開業日は不明"),
    ]
    assert (session.input_tokens, session.output_tokens, session.tags) == (300, 30, {"arm": "a"})
    assert (session.name, session.status, first.out) == ("first", "finished", "")
    assert all(KEY in str(request.headers) for request in model.requests)

    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    again = rerun(lambda: agent(TOOLS, stream), "--name", "again", session="first" if stream else "run.jsonl")
    assert (again.status, again.answer, len(model.requests)) == (0, first.answer, 3)
    assert run("diff", "first", "again", "--level", "full").status == 0


@each_agent
def test_what_if_the_page_had_loaded(agent, model):
    record(lambda: agent(TOOLS, True))
    Path("page.txt").write_bytes(f"{PAGE}\r\n".encode("cp932"))
    what_if = rerun(lambda: agent(TOOLS, True), "--edit", "4=page.txt", "--name", "what-if")
    assert (what_if.status, what_if.answer) == (0, "採用: 5月3日開業")
    live = [json.dumps(json.loads(request.content), ensure_ascii=False) for request in model.requests[3:]]
    assert [(f'"{PAGE}"' in sent, DOWN in sent, '"is_error": true' in sent) for sent in live] == [
        (True, False, False)
    ] * 2
    assert steps("what-if")[3] == ("fetch", "ok")
    assert "primary_source_found: false → true" in what_if.err
    assert "- A step 5: error[pass-without-primary-source]" in what_if.err
    assert "replayed 1 request, and 2 went live" in what_if.err


def test_no_key_is_made_up_that_the_recorded_run_did_without(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    record(lambda: post("a"))
    monkeypatch.delenv("OPENAI_API_KEY")

    def agent():
        return post("a") and [name for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY") if name in os.environ]

    assert (rerun(agent).answer, rerun(agent, "--until", "3").answer) == (["OPENAI_API_KEY"], [])


def test_a_conversation_that_the_server_keeps_is_followed_and_edited():
    def agent():
        return responses_agent(TOOLS, chained=True)

    record(agent)
    assert [kind for kind, _ in steps()] == ["context", "prompt", "message", "fetch", "verify", "answer"]
    assert rerun(agent).status == 0
    Path("page.txt").write_text(PAGE)
    assert "primary_source_found: false → true" in rerun(agent, "--edit", "4=page.txt").err


@pytest.mark.parametrize(("agent", "step"), [(anthropic_agent, 1), (chat_agent, 2), *((one, 6) for one in AGENTS)])
def test_instructions_a_prompt_and_an_answer_can_be_edited(agent, step, model):
    record(lambda: agent(TOOLS, True))
    Path("text.txt").write_text("別の文")
    edited = rerun(lambda: agent(TOOLS, True), "--edit", f"{step}=text.txt", "--out", "edited.jsonl")
    assert edited.status == 0, (edited.answer, edited.err)
    assert load("edited.jsonl")[0].steps[step - 1].text == "別の文"
    if step == 6:
        assert (edited.answer, len(model.requests)) == ("別の文", 3)
    else:
        assert ["別の文".encode() in request.content for request in model.requests[3:]] == [True] * 3


def test_of_two_equal_calls_only_the_named_one_is_edited(model):
    model.script = lambda sent: ("done", []) if sent.count("tool_call_id") == 3 else ("", [("web_fetch", {"url": URL})])
    record(lambda: chat_agent(TOOLS))
    Path("page.txt").write_text(PAGE)
    assert rerun(lambda: chat_agent(TOOLS), "--edit", "4=page.txt").status == 0
    sent = json.loads(model.requests[-1].content)["messages"]
    assert [message["content"] for message in sent if message["role"] == "tool"] == [DOWN, PAGE, DOWN]


@pytest.mark.parametrize(("until", "live"), [(2, 3), (4, 2), (6, 0)])
def test_until_goes_live_after_a_step(until, live, model):
    record(lambda: chat_agent(TOOLS))
    again = rerun(lambda: chat_agent(TOOLS), "--until", until)
    assert (again.status, len(model.requests) - 3) == (0, live)
    assert "No difference" in again.err and "0 came, 0 went" in again.err


def test_a_difference_is_shown_and_never_goes_live(model):
    record(lambda: chat_agent(TOOLS))
    changed = TOOLS | {"web_fetch": lambda url: PAGE}
    for options in ([], ["--until", "5"]):
        again = rerun(lambda: chat_agent(changed), *options, "--out", "run.jsonl")
        assert (again.status, len(model.requests)) == (1, 3)
        assert "request 2 differs from the recording" in again.err
        assert f'result: "{DOWN}" → "{PAGE}"' in again.err and re.search("~ +4 +web_fetch", again.err)
    assert rerun(lambda: chat_agent(changed), "--ignore", "web_fetch.result").status == 0
    assert rerun(lambda: chat_agent(changed), "--ignore-text", f"{PAGE}|{DOWN}").status == 0


def test_a_request_too_few_or_too_many_fails_though_the_agent_succeeds():
    record(lambda: [post("a"), post("b")])
    few, many = rerun(lambda: post("a")), rerun(lambda: [post("a"), post("b"), post("c")])
    assert (few.status, many.status) == (1, 1)
    assert "request 2 of the recording, which made step 5, never came" in few.err
    assert "request 3 is new" in many.err
    assert "no request came at all" in rerun(lambda: None).err


def test_ids_times_and_todays_date_are_no_difference():
    def agent(now, other="2020-01-01"):
        system = f"{now:%A, %B %d, %Y %H:%M} / {now:%Y年%m月%d日} / {now.isoformat()} / {uuid4()} / {other}"
        return chat_agent(TOOLS | {"web_fetch": lambda url: f"{DOWN} in {now.microsecond}ms"}, system=system)

    then = datetime.now().astimezone() - timedelta(days=40)
    record(lambda: agent(then))
    header, *rest = Path("run.jsonl").read_text().splitlines(keepends=True)
    Path("run.jsonl").write_text(json.dumps(json.loads(header) | {"started": then.isoformat()}) + "\n" + "".join(rest))
    assert rerun(lambda: agent(datetime.now())).status == 0
    assert rerun(lambda: agent(datetime.now(), "2020-01-02")).status == 1


def test_parallel_results_come_in_any_order_but_belong_to_their_calls(model):
    model.script = lambda sent: ("done", []) if "tool_call_id" in sent else ("", [("f", {"n": 1}), ("f", {"n": 2})])

    def agent(results):
        messages = [{"role": "user", "content": "a"}]
        said = post({"messages": messages}).json()["choices"][0]["message"]
        answers = [{"role": "tool", "tool_call_id": said["tool_calls"][at]["id"], "content": x} for at, x in results]
        post({"messages": [*messages, said, *answers]})

    record(lambda: agent([(0, "one"), (1, "two")]))
    assert [step.parallel for step in load("run.jsonl")[0].steps if step.tool] == [False, True]
    assert rerun(lambda: agent([(1, "two"), (0, "one")])).status == 0
    assert rerun(lambda: agent([(1, "one"), (0, "two")])).status == 1


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "httpx2", None)
    monkeypatch.delitem(sys.modules, "tracestore.adapters.live.model_proxy.server", raising=False)
    assert "needs the `rerun` extra" in run("record", "--", "agent").err


def test_another_image_or_setting_is_a_difference():
    def ask(image, **settings):
        content = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}]
        return post({"model": "m", "messages": [{"role": "user", "content": content}], **settings})

    record(lambda: ask("AAAA", temperature=0, user="ann"))
    assert rerun(lambda: ask("AAAA", temperature=0, user="bob")).status == 0
    assert "media" in rerun(lambda: ask("BBBB", temperature=0)).err
    assert "temperature: 0 → 1" in rerun(lambda: ask("AAAA", temperature=1)).err


def test_concurrent_conversations_come_in_any_order_and_stay_apart(model):
    def together(prompts):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda prompt: chat_agent(TOOLS, prompt=prompt), prompts))

    meeting = threading.Barrier(2)
    model.raw = lambda _: meeting.wait(10) is None
    record(lambda: together("ab"))
    turn = ["prompt", "message", "fetch", "verify", "answer"]
    assert [kind for kind, _ in steps("first")] == ["context", *turn, *turn]
    for name in ("ab", "ba"):
        assert rerun(lambda name=name: [chat_agent(TOOLS, prompt=one) for one in name], "--name", name).status == 0
        assert run("diff", "first", name).status == 0
    model.raw = None
    Path("page.txt").write_text(PAGE)
    answers = rerun(lambda: together("ab"), "--edit", "4=page.txt").answer
    assert sorted(answers) == ["採用: 5月3日開業", "採用: 開業日は不明"]


def test_requests_made_one_by_one_must_keep_their_order_unless_they_come_at_once():
    def at_once():
        with ThreadPoolExecutor() as pool:
            early = pool.submit(post, "b")
            time.sleep(0.05)
            return post("a"), early.result()

    record(lambda: [post("a"), post("b")])
    assert rerun(at_once).status == 0
    assert 'text: "a" → "b"' in rerun(lambda: [post("b"), post("a")]).err


def test_an_error_and_its_retry_pass_and_are_replayed(model):
    model.raw = lambda handler: len(model.requests) == 2 and handler.reply(429, b'{"error": "slow"}', retry_after_ms=1)
    record(lambda: chat_agent(TOOLS))
    assert [kind for kind, _ in steps()] == ["context", "prompt", "message", "fetch", "error", "verify", "answer"]
    again = rerun(lambda: chat_agent(TOOLS))
    assert (again.status, len(model.requests)) == (0, 4) and "replayed 4 requests" in again.err


def test_bytes_pass_unchanged_and_at_once(model):
    first, heard = b'data: {"choices": [{"delta": {"content": "\xe3\x81', threading.Event()
    rest = b'\x82"}, "finish_reason": "stop"}]}\r\n\r\n: a comment\r\n\r\n'

    def slowly(handler):
        handler.start_stream()
        handler.chunk(first)
        if heard.wait(5):
            handler.chunk(rest)
        handler.chunk(b"")
        return True

    def agent():
        body = b'{ "messages":[{"role":"user","content":"\\u3042"}] }'
        with http_client().stream(
            "POST", os.environ["OPENAI_BASE_URL"] + "/chat/completions?a=%20", content=body
        ) as response:
            return b"".join(heard.set() or chunk for chunk in response.iter_raw()), body

    model.raw = slowly
    assert record(agent).answer == (first + rest, model.requests[0].content) == rerun(agent).answer
    assert model.requests[0].path == "/v1/chat/completions?a=%20"
    assert load("run.jsonl")[0].steps[-1].text == "あ"


def test_a_compressed_response_and_another_endpoint_are_replayed(model):
    model.raw = lambda handler: handler.reply(200, gzip.compress(b'{"data": [0.5]}'), content_encoding="gzip")

    def agent(text="a"):
        return post({"input": text}, "/embeddings").json()

    assert record(agent).answer == rerun(agent).answer == {"data": [0.5]}
    assert 'input: "a" → "b"' in rerun(lambda: agent("b")).err


def test_a_stream_that_broke_off_breaks_off_again(model):
    def breaking(handler):
        handler.start_stream()
        handler.chunk(b'data: {"choices": [{"delta": {"content": "half"}}]}\n\n')
        handler.close_connection = True
        return True

    def agent():
        with pytest.raises(httpx2.RemoteProtocolError):
            post("a")

    model.raw = breaking
    record(agent)
    assert steps() == [("prompt", None), ("error", None)]
    assert rerun(agent).status == 0


def test_credentials_never_reach_the_disk_and_the_file_masks_secrets(model):
    secret = "sk-" + "Zq8Lw3Xn5Rt7Vb9Kd2Hf4Jm6"
    model.script = lambda sent: (f"the key is {secret}", [])
    model.raw = lambda handler: "?" in handler.path and handler.reply(401, f"{KEY} q-987654321 are wrong".encode())

    def agent():
        post("a", "/chat/completions?api-key=q-987654321", headers={"authorization": f"Bearer {KEY}", "x-other": "h1"})
        return [one(TOOLS, True, prompt=f"use {secret}") for one in AGENTS]

    record(agent)
    saved, stored = Path("run.jsonl").read_bytes(), stored_bytes()
    assert not any(text.encode() in saved + stored for text in (KEY, "q-987654321", "x-other"))
    assert secret.encode() in stored and secret not in str([step.text for step in load("run.jsonl")[0].steps])
    assert not any(secret[at : at + 6].encode() in saved for at in range(3, len(secret) - 6))
    assert rerun(agent).answer == ["the key is sk-********"] * 3
    # The masked copy must not double the steps of the stored one.
    before = steps("first")
    run("ingest", "run.jsonl")
    assert steps("first") == before


def publishing(sent):
    return ("done", []) if "tool_call_id" in sent else ("", [("publish_article", {"text": "記事"})])


def test_a_side_effect_is_refused_unless_it_is_allowed_or_played_back(model):
    model.script, published = publishing, []

    def publish_article(text):
        published.append(text)
        return "ok"

    def agent(wrap=lambda tool: tool):
        return chat_agent({"publish_article": wrap(publish_article)})

    record(agent)
    refused, live = rerun(agent), rerun(agent, "--until", "0")
    assert (refused.status, live.status, len(published)) == (2, 2, 1)
    assert "step 3 asks for `publish_article`" in refused.err and "proxy --playback" in refused.err
    assert "the live model asks for `publish_article`" in live.err
    assert (rerun(lambda: agent(Playback("first").tool)).status, len(published)) == (0, 1)
    assert (rerun(lambda: agent(Playback("first", until=1).tool)).status, len(published)) == (2, 1)
    assert (rerun(agent, "--allow-side-effects").status, len(published)) == (0, 2)


def test_openclaws_wrappers_are_seen_through(model):
    inner = {"tool": {"id": "openclaw:core:web_fetch"}, "result": {"content": [{"type": "text", "text": PAGE}]}}
    calls = iter([("web_fetch", {"url": URL}), ("message", {"action": "send", "message": "記事"})])
    model.script = lambda _: ("", [("tool_call", dict(zip(("id", "args"), next(calls), strict=True)))])

    def agent():
        messages = [{"role": "user", "content": text} for text in ("調べて", "<<<BEGIN>>> a note <<<END>>>")]
        said = post({"messages": messages}).json()["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": "rewritten", "content": f"NOTICE\n{json.dumps(inner)}\n<<<END>>>"}
        said["tool_calls"][0]["id"] = "rewritten"
        post({"messages": [messages[0], said, result, messages[1]]})

    record(agent)
    assert steps() == [("prompt", None), ("context", None), ("fetch", "ok"), ("tool", "pending")]
    assert load("run.jsonl")[0].steps[2].output == PAGE
    assert "step 4 asks for `message`" in rerun(agent).err


def test_an_edit_of_a_playback_goes_with_a_rerun():
    record(lambda: chat_agent(TOOLS))

    def agent():
        return chat_agent(
            TOOLS | {"web_fetch": Playback("first", edits={4: PAGE}).tool(TOOLS["web_fetch"], name="web_fetch")}
        )

    assert rerun(agent, "--until", "4").answer == "採用: 5月3日開業"


def test_a_long_run_takes_space_in_proportion_to_its_conversation(model):
    def agent():
        history = []
        for n in range(40):
            # The instructions change, old messages are dropped, and a cache mark moves along.
            asked = {"role": "user", "content": f"question {n} " + "x" * 2000}
            messages = [{"role": "system", "content": f"turn {n}"}, *history[-50:], asked | {"cache_control": {}}]
            reply = post({"model": "m", "messages": messages, "tools": [{"name": "y" * 2000}]}).json()
            history += [asked, reply["choices"][0]["message"]]

    model.script = lambda _: (f"answer {len(model.requests)}", [])
    record(agent)
    assert Path("run.jsonl").stat().st_size < 3 * 40 * 2000 < sum(len(one.content) for one in model.requests) / 5
    assert [kind for kind, _ in steps()] == ["context", "prompt", "answer"] * 40


def test_a_fault_of_the_store_fails_no_call():
    Path("not-a-folder").write_text("")
    first = record(lambda: chat_agent(TOOLS), "--store", "not-a-folder")
    assert first.answer == "採用: 開業日は不明" and "not recorded" in first.err
    assert len(steps()) == 6


def test_what_the_proxy_refuses(model, monkeypatch):
    def agent():
        address = httpx2.URL(os.environ["OPENAI_BASE_URL"])
        statuses = [
            post("x" * 2000).status_code,
            http_client().post(address.copy_with(path="/v1/messages")).status_code,
        ]
        for target in (f"{model.url}/v1/models", "/openai/v1/../admin"):
            with socket.create_connection((address.host, address.port)) as connection:
                connection.sendall(f"GET {target} HTTP/1.1\r\nhost: x\r\n\r\n".encode())
                statuses.append(int(connection.recv(12)[9:]))
        return address.host, statuses

    monkeypatch.setattr("tracestore.adapters.live.model_proxy.server.LARGEST_BODY", 1000)
    refused = record(agent)
    assert (refused.answer, model.requests) == (("127.0.0.1", [413, 404, 400, 400]), [])
    assert "larger than the limit" in refused.err and "nothing was recorded" in refused.err
    assert not Path("run.jsonl").exists()


def test_an_agent_that_is_set_up_by_file(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def agent():
        body = {"model": "m", "messages": [{"role": "user", "content": "a"}]}
        paths = ("/v1/chat/completions", "/chat/completions")
        return [http_client().post(f"http://127.0.0.1:{port}{path}", json=body).json() for path in paths]

    first = record(agent, "--port", port, "--upstream", f"{model.url}/v1")
    assert [request.path for request in model.requests] == ["/v1/chat/completions"] * 2
    assert rerun(agent, "--port", port).answer == first.answer
    assert "the proxy itself" in rerun(agent, "--port", port, "--upstream", f"http://127.0.0.1:{port}").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DEMO / "sound-run.jsonl"], "does not hold the model's responses"),
        (["run.jsonl", "--until", "9"], "there is no step 9"),
        (["run.jsonl", "--edit", "3=run.jsonl"], "the model never saw a result"),
        (["run.jsonl", "--edit", "page.txt"], "STEP=FILE"),
        (["run.jsonl", "--ignore-text", "("], "not a regular expression"),
        (["run.jsonl", "--upstream", "localhost:1"], "not an HTTP address"),
        (["run.jsonl", "--out", "run.jsonl/x"], "cannot be written"),
        (["damaged.jsonl"], "damaged.jsonl:2: the recording is damaged"),
        (["newer.jsonl"], "version 2"),
    ],
)
def test_what_cannot_be_rerun_is_refused_before_the_agent_starts(arguments, message):
    record(lambda: post("a"))
    header, request, *rest = Path("run.jsonl").read_text().splitlines(keepends=True)
    Path("damaged.jsonl").write_text("".join([header, "<<<<<<< HEAD\n", request, *rest]))
    Path("newer.jsonl").write_text("".join([header.replace('calls":1', 'calls":2'), request, *rest]))
    refused = Outcome(["rerun", *arguments], None)
    assert (refused.status, hasattr(refused, "answer")) == (2, False)
    assert message in refused.err


CHILD = """
import json, os, sys, time, urllib.request
def ask(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    return urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).status
"""


def child(code):
    return ["--", sys.executable, "-S", "-c", CHILD + code]


def test_a_childs_output_and_status_pass_through(capfd):
    command = child("print(ask('a')); sys.exit(7)")
    assert run("record", "--name", "first", *command)[:2] == run("rerun", "first", *command)[:2] == (7, "")
    assert capfd.readouterr().out == "200\n200\n"
    assert "cannot be started" in run("record", "--", "./missing").err


def test_a_killed_agent_leaves_what_was_recorded(model):
    def kill(handler):
        with suppress(ValueError):
            os.kill(int(json.loads(handler.content)["messages"][0]["content"]), 9)
            return handler.rfile.read() is not None  # Until the proxy hangs up.

    model.raw = kill
    assert run("record", "--out", "run.jsonl", *child("ask('a'); ask(str(os.getpid()))")).status == 137
    (session,) = ingested("run.jsonl")
    assert [step.kind for step in session.steps] == ["prompt", "message", "fetch", "prompt", "error"]
    assert session.status == "interrupted"


def test_an_agent_that_goes_on_after_a_difference_is_ended(monkeypatch):
    monkeypatch.setattr("tracestore.cli.rerunning.child._GRACE_SECONDS", 0.05)
    record(lambda: post("a"))
    assert run("rerun", "first", *child("try: ask('b')\nexcept OSError: time.sleep(600)")).status == 1


def test_a_shared_system_prompt_opens_the_session_whichever_request_was_written_first(model, monkeypatch):
    # Requests that come at once are now and then written in another order than they were numbered.
    begin = Threads.begin
    monkeypatch.setattr(Threads, "begin", lambda threads, rank: begin(threads, (rank[0], -rank[1])))
    record(lambda: [chat_agent(TOOLS, prompt=one) for one in "ab"])
    assert [kind for kind, _ in steps("first")][:2] == ["context", "prompt"]
