"""LangSmith's and Langfuse's downloads, and the same dialects in OTLP."""

import json
from pathlib import Path

import pytest
from decoded import calls, decode, input_tokens, kinds, lines, steps, usages
from harness import FIXTURES, ingested, write_lines

from tracestore.adapters.otlp.requests import any_value

RUNS = [json.loads(line) for line in (FIXTURES / "formats/langsmith/runs.jsonl").read_text().splitlines()]
ASKED, ARGUMENTS = {"role": "user", "content": "満潮は?"}, {"port": "塩釜"}


def observation(n, type, name="step", trace="t1", **fields):
    times = {"startTime": f"2026-09-01T00:00:{n:02}Z", "endTime": f"2026-09-01T00:00:{n:02}.5Z"}
    return {"id": f"o{n}", "traceId": trace, "type": type, "name": name, "level": "DEFAULT", **times, **fields}


def download(*observations, id="t1", **trace):
    return {"trace": {"id": id, "timestamp": observations[0]["startTime"], **trace}, "observations": observations}


def langfuse(*observations, **trace):
    return decode("langfuse", {"trace.json": download(*observations, **trace)}).only


FUNCTION = {"id": "c", "function": {"name": "tide", "arguments": json.dumps(ARGUMENTS)}}
DIALECTS = {
    "chat": (
        {"messages": [ASKED], "tools": []},
        {"choices": [{"message": {"role": "assistant", "content": None, "tool_calls": [FUNCTION]}}]},
    ),
    "responses": (
        {"model": "m", "input": ASKED["content"]},
        {"output": [{"type": "function_call", "call_id": "c", **FUNCTION["function"]}], "instructions": "echoed"},
    ),
    "anthropic": (
        [ASKED | {"content": [{"type": "text", "text": ASKED["content"]}]}],
        [{"type": "tool_use", "id": "c", "name": "tide", "input": ARGUMENTS}],
    ),
    "gemini": (
        {"contents": [{"role": "user", "parts": [{"text": ASKED["content"], "function_call": None}]}]},
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "tide", "args": ARGUMENTS}}]}}]},
    ),
    "langchain": (
        [ASKED, {"role": "tool", "content": {"type": "function", "function": {"name": "tide"}}}],
        {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "name": "tide", "args": ARGUMENTS}]},
    ),
    "older langchain": ([ASKED], {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [FUNCTION]}}),
    "events": (
        [ASKED | {"event.name": "gen_ai.user.message"}],
        {"event.name": "gen_ai.choice", "message": {"role": "assistant", "tool_calls": [FUNCTION]}},
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("saved", [lambda value: value, json.dumps], ids=["structured", "text"])
def test_a_generation_is_read_in_its_frameworks_dialect(dialect, saved):
    asked, replied = map(saved, DIALECTS[dialect])
    session = langfuse(
        observation(1, "GENERATION", input=asked, output=replied),
        observation(2, "SPAN", "running tool: tide", input=saved({"input": ARGUMENTS}), output=saved("5時")),
    )
    prompt, call = steps(session)
    assert (prompt.input, call.tool, call.input, call.output) == (ASKED["content"], "tide", ARGUMENTS, "5時")
    assert not session._unread


def test_a_structured_reply_is_an_answer_unless_it_hides_calls():
    plain = langfuse(observation(1, "GENERATION", input="いつ?", output={"output": "5時", "confidence": 0.9}))
    assert (steps(plain)[-1].output, plain._unread) == ('{"output":"5時","confidence":0.9}', [])
    for hidden in (
        {"toolCalls": [{"tide": ARGUMENTS}]},
        {"role": "assistant", "content": [{"type": "run"}]},
        '[{"role',
    ):
        assert langfuse(observation(1, "GENERATION", input="いつ?", output=hidden))._unread


@pytest.mark.parametrize(
    "details",
    [
        {"input": 70, "input_cache_read": 30, "output": 4, "output_reasoning": 1, "total": 105},
        {"input": 100, "input_cached_tokens": 30, "output": 5, "total": 105},
        {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 5},
        {"input": 100, "prompt_details.cache_read": 30, "output": 5},
        {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 30}},
    ],
)
def test_langfuse_input_tokens_include_the_cache_once(details):
    (usage,) = usages(langfuse(observation(1, "GENERATION", usageDetails=details)))
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == (100, 5, 30)


def test_downloads_without_content_join_by_session_and_speak_through_their_traces():
    for n, (asked, replied) in enumerate([("満潮は?", "5時"), ("干潮は?", "11時")], 1):
        inner = observation(n, "GENERATION", trace=f"t{n}", inputUsage=10)
        whole = download(inner, id=f"t{n}", sessionId="desk", projectId="p", input=asked, output=replied)
        whole["trace"]["observations"] = [inner]
        write_lines(f"traces/{n}.json", whole)
    (session,) = ingested("traces")
    assert [step.input or step.output for step in session.steps] == ["満潮は?", "5時", "干潮は?", "11時"]
    assert (session.name, session.input_tokens) == ("desk", 20)


@pytest.mark.parametrize("shape", ["trace", "page", "lines"])
def test_langfuses_api_and_lists_read_as_its_download(shape):
    whole = json.loads((FIXTURES / "formats/langfuse/trace.json").read_text())
    listed = whole["observations"]
    values = {"trace": [whole["trace"] | {"observations": listed}], "page": [{"data": listed}], "lines": listed}
    (session,) = ingested(write_lines("saved.json", *values[shape]))
    assert (session.format, session.input_tokens) == ("langfuse", 700)
    assert [step.outcome for step in session.steps] == [None, "ok", "error", None]


def test_langsmith_sessions_are_threads_and_not_projects():
    def trace(n, thread):
        text = json.dumps(RUNS).replace("3f5b7d9", f"3f5b7d{n}").replace("T00:00", f"T00:0{n}")
        return json.loads(text.replace('"aoba"', json.dumps(thread)))

    sessions = decode("langsmith", {"runs.jsonl": lines(*trace(2, "a"), *trace(1, "a"), *trace(3, "b"))}).sessions
    assert [(session.name, len(calls(session)), input_tokens(session)) for session in sessions] == [
        ("a", 4, 1400),
        ("b", 2, 700),
    ]
    assert calls(sessions[1])[1].details == {"error": "RuntimeError('HTTP 503')"}


def test_langsmith_runs_may_be_nested_and_carry_the_services_sums():
    root = RUNS[0] | {"child_runs": RUNS[1:], "prompt_tokens": 700, "completion_tokens": 60}
    Path("runs.json").write_text(json.dumps({"runs": [root], "cursors": {}}))
    (session,) = ingested("runs.json")
    assert (len(session.steps), session.input_tokens) == (4, 700)


def test_a_run_that_has_not_ended_is_pending_until_it_comes_again():
    running = RUNS[3] | {"end_time": None, "outputs": None}
    for listed, outcome in (([running], "pending"), ([running, RUNS[3]], "ok"), ([RUNS[3], running], "ok")):
        assert calls(decode("langsmith", {"runs.jsonl": lines(*RUNS[:2], *listed)}).only)[0].outcome == outcome


def test_a_flattened_history_gives_each_prompt_once():
    opening = "System: 出典を示す\nHuman: 貯水率は?\n二行目"
    first = RUNS[1] | {"inputs": {"prompts": [opening]}}
    second = RUNS[4] | {"inputs": {"prompts": [f"{opening}\nAI: \nTool: 議事録\nHuman: 頁の中の行"]}}
    session = decode("langsmith", {"runs.jsonl": lines(first, *RUNS[2:4], second)}).only
    assert kinds(session) == ["context", "prompt", "web_fetch", "web_fetch", "text"]
    assert steps(session)[1].input == "貯水率は?\n二行目"


def spans(*attributes):
    listed = [
        {
            "traceId": "ab" * 16,
            "spanId": f"{n:016}",
            "name": "tide",
            "startTimeUnixNano": 10**18 + n * 10**9,
            "attributes": [
                {"key": key, "value": any_value(value if isinstance(value, str) else json.dumps(value))}
                for key, value in each.items()
            ],
        }
        for n, each in enumerate(attributes, 1)
    ]
    return decode("otlp", {"spans.json": {"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}}).only


FAILED = {"type": "tool", "content": "休止中", "tool_call_id": "c", "status": "error"}
ADK = {"gcp.vertex.agent.event_id": "e"}


@pytest.mark.parametrize(
    ("model", "tool"),
    [
        (
            {
                "langsmith.span.kind": "llm",
                "gen_ai.prompt": DIALECTS["chat"][0],
                "gen_ai.completion": DIALECTS["chat"][1],
            },
            {"langsmith.span.kind": "tool", "gen_ai.prompt": ARGUMENTS, "gen_ai.completion": {"output": FAILED}},
        ),
        (
            {
                "langfuse.observation.type": "generation",
                "langfuse.observation.input": DIALECTS["langchain"][0],
                "langfuse.observation.output": DIALECTS["langchain"][1],
            },
            {"langfuse.observation.type": "tool", "langfuse.observation.output": FAILED},
        ),
    ],
    ids=["langsmith", "langfuse"],
)
def test_the_platforms_own_spans(model, tool):
    prompt, call = steps(spans(model, tool))
    assert (prompt.input, call.input, call.output, call.outcome) == (ASKED["content"], ARGUMENTS, "休止中", "error")


@pytest.mark.parametrize(
    "names", [("input.value", "output.value"), ("gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response")]
)
def test_adk_spans_hold_geminis_whole_requests(names):
    wrapped = {"id": "adk-1", "name": "tide", "response": {"result": "5時"}}
    prompt, call = steps(
        spans(
            ADK | {"gen_ai.request.model": "m"} | dict(zip(names, DIALECTS["gemini"], strict=True)),
            ADK | {"gen_ai.tool.name": "tide", "gen_ai.tool.call.id": "adk-1", "output.value": wrapped},
            ADK | {"gen_ai.tool.name": "(merged tools)"},
        )
    )
    assert (prompt.input, call.input, call.output) == (ASKED["content"], ARGUMENTS, "5時")
