"""How spans become sessions and steps. test_otlp_encodings.py covers how files become spans."""

import random

import pytest
from decoded import calls, decode, input_tokens, kinds, lines, steps, usages
from otlp_spans import agent, answering, as_json, calling, chat, logs, pairs, request, research, span, text, tool

from tracestore.adapters.otlp import Otlp
from tracestore.ingest.decoding import Decoding
from tracestore.sdk import Content

ASK, DONE = text("user", "When?"), text("assistant", "In April.")
THREAD = "thread-Zq81LmWd02KpXv7Ty"


def read(*spans):
    decoded = decode("otlp", {"a.jsonl": lines(request(*spans))})
    assert decoded.warnings == []
    return decoded


def told(sessions):
    return [(s.id, s.parent, list(s._entries), steps(s), usages(s), s.blind) for s in sessions]


def test_a_call_is_one_step_and_an_agent_inside_it_a_subagent():
    desk, checker = read(*research()).sessions
    assert kinds(desk) == ["context", "prompt", "web_fetch", "ask_checker", "text"]
    fetch, delegation = calls(desk)
    assert (fetch.outcome, fetch.output, fetch.details) == ("error", "The tool failed.", {"error": "HTTP 503"})
    assert (delegation.child, checker.parent, kinds(checker)) == (checker.id, desk.id, ["prompt", "text"])
    assert (input_tokens(desk), input_tokens(checker)) == (200, 7)
    assert desk.tags == {"service.name": "harbour-desk", "agent": "desk"}


@pytest.mark.parametrize("seed", range(8))
def test_order_of_arrival_retries_and_flushes_change_nothing(seed):
    spans = research() + research()[:3]
    random.Random(seed).shuffle(spans)
    decoding = Decoding(Otlp(), [("a.jsonl", "a")])
    for one in spans:
        decoding.feed(Otlp().records(Content(lines(request(one)))))
        out = decoding.flush()
    assert told(out._sessions.values()) == told(read(*research()).sessions)


def test_every_record_belongs_to_its_session_so_that_it_can_be_forgotten():
    decoding = Decoding(Otlp(), [("a.jsonl", "a")], track_owners=True)
    data = lines(request(*research(), chat(20, [ASK], DONE, trace=2), research()[0]), logs((20, "other", "x"), trace=2))
    decoding.feed(Otlp().records(Content(data)))
    owners = {index: id for id, _, index in decoding.flush()._owners}
    desk, checker, other = f"{1:032x}", f"{5:016x}-{1:032x}", f"{2:032x}"
    assert [owners[index] for index in range(10)] == [desk] * 2 + [checker] * 2 + [desk] * 3 + [other, desk, other]


def test_a_model_that_a_tool_consults_costs_tokens_but_starts_no_turn():
    session = read(tool(1, "summarise", {}, "Short.", end=3), chat(2, [ASK], DONE, parent=1)).only
    assert (kinds(session), input_tokens(session)) == (["summarise"], 100)


def test_a_loop_inside_a_tool_is_a_subagent_even_without_an_agent_span():
    inner = chat(2, [ASK], calling(("c", "look", {})), parent=1), tool(3, "look", {}, "x", "c", parent=1)
    outer, subagent = read(tool(1, "delegate", end=9), *inner).sessions
    assert (kinds(outer), kinds(subagent), subagent.parent) == (["delegate"], ["prompt", "look"], outer.id)


def test_a_tool_inside_a_tool_is_within_it_unless_it_is_the_same_call():
    session = read(tool(1, "run", end=9), tool(2, "run", result="x", parent=1), tool(3, "fetch", parent=1)).only
    assert [(c.tool, c.output, bool(c.within)) for c in calls(session)] == [("run", "x", False), ("fetch", None, True)]


def test_nested_agents_are_one_and_a_trace_without_calls_is_no_session():
    lone = span(9, {"gen_ai.operation.name": "create_agent"}, trace=2)
    assert kinds(read(agent(1), agent(2, parent=1), chat(3, [ASK], DONE, parent=2), lone).only) == ["prompt", "text"]


def test_a_clients_span_under_the_frameworks_is_the_same_response():
    session = read(chat(1, [ASK], DONE, more={"operation.cost": 0.25}, end=3), chat(2, parent=1)).only
    assert kinds(session) == ["prompt", "text"]
    assert [(usage.input_tokens, usage.cost) for usage in usages(session)] == [(100, 0.25)]


def test_twins_in_two_traces_count_once_but_a_reused_response_id_does_not_make_twins():
    same = {"gen_ai.response.id": "chatcmpl-7"}
    framework = agent(1), chat(2, [ASK], DONE, tokens=None, more=same, parent=1, end=4)
    session = read(*framework, chat(3, [ASK], DONE, more=same, trace=2)).only
    assert (kinds(session), input_tokens(session)) == (["prompt", "text"], 100)
    assert len(read(*framework, chat(5, [ASK], DONE, more=same, trace=2)).sessions) == 2


@pytest.mark.parametrize("history", [[], [ASK, DONE]])
def test_a_repeated_prompt_is_a_new_turn_with_or_without_history(history):
    thread = {"gen_ai.conversation.id": THREAD}
    session = read(chat(1, [ASK], DONE, more=thread), chat(2, [*history, ASK], DONE, more=thread, trace=2)).only
    assert (session.id, kinds(session)) == (THREAD, ["prompt", "text", "prompt", "text"])


def test_a_failed_model_call_is_an_error_and_its_retry_no_new_prompt():
    session = read(chat(1, [ASK], tokens=None, error="overloaded"), chat(2, [ASK], DONE)).only
    assert kinds(session) == ["prompt", "error", "text"]


def test_history_from_before_the_first_span_is_inherited():
    before = [ASK, calling(("c", "look", {})), answering("c", "x"), DONE]
    session = read(chat(1, [*before, text("user", "Sure?")], DONE)).only
    assert [step.inherited for step in steps(session)] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("conversation", "instances", "sessions"),
    [(THREAD, "xy", 1), ("news-01", "xy", 2), ("news-01", "xx", 1), ("experiment-baseline-20260401", "xy", 2)],
)
def test_a_conversation_spans_files_only_if_its_id_cannot_be_a_coincidence(conversation, instances, sessions):
    named = {"session.id": conversation}
    files = {
        f"{n}.json": lines(request(chat(n, [ASK], DONE, more=named, trace=n), resource={"service.instance.id": id}))
        for n, id in enumerate(instances, 1)
    }
    assert len(decode("otlp", files).sessions) == sessions
    one, other = (set(Otlp().links(path, Otlp().records(Content(data)))) for path, data in files.items())
    assert bool(one & other) == (sessions == 1)


def test_parallel_calls_without_ids_on_their_spans_pair_by_arguments():
    reply = calling(("a", "fetch", {"url": "https://a.example"}), ("b", "fetch", {"url": "https://b.example"}))
    ran = tool(2, "fetch", "https://b.example", "B"), tool(3, "fetch", "https://a.example", error="gone")
    got = [(call.input["url"], call.outcome) for call in calls(read(chat(1, [ASK], reply), *ran).only)]
    assert got == [("https://a.example", "error"), ("https://b.example", "ok")]


@pytest.mark.parametrize("id", ["call_0", None])
def test_calls_whose_ids_repeat_or_are_missing_stay_apart(id):
    again = calling((id, "poll", {}))
    second = [ASK, again, answering(id, "busy")]
    session = read(chat(1, [ASK], again), chat(2, second, again), chat(3, [*second, again, answering(id, "up")], DONE))
    assert [call.output for call in calls(session.only)] == ["busy", "up"]


def test_a_call_whose_model_span_was_lost_is_not_doubled_by_the_history():
    sent = [ASK, calling(("c", "look", {"q": 1})), answering("c", "x")]
    assert len(calls(read(tool(1, "look", {"q": 1}, "x"), chat(2, sent, DONE)).only)) == 1


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"args": [], "kwargs": {"q": 1}}, {"type": "tool", "data": {"content": "x", "tool_call_id": "c"}}),
        (
            {"input_str": "{'q': 1}", "inputs": {"q": 1}},
            {"output": {"kwargs": {"content": "x", "tool_call_id": "c"}}, "kwargs": {}},
        ),
    ],
)
def test_frameworks_wrappers_are_taken_off(arguments, result):
    (call,) = calls(read(tool(1, "look", arguments, as_json(result))).only)
    assert (call.input, call.output) == ({"q": 1}, "x")


def test_openinference_messages_are_sorted_by_number_and_said_once():
    attributes = {"openinference.span.kind": "LLM"}
    for n in sorted(range(12), key=str):
        attributes |= {
            f"llm.input_messages.{n}.message.role": "user",
            f"llm.input_messages.{n}.message.content": str(n),
        }
    reply = {"content": "Hi", "contents.0.message_content.type": "text", "contents.0.message_content.text": "Hi"}
    attributes |= {f"llm.output_messages.0.message.{key}": value for key, value in reply.items()}
    assert [step.input or step.output for step in steps(read(span(1, attributes)).only)] == [*map(str, range(12)), "Hi"]


def test_openllmetry_flattened_messages():
    attributes = {"llm.request.type": "chat", "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "When?"}
    reply = {"content": '""', "tool_calls.0.name": "look", "tool_calls.0.arguments": '{"q": '}
    session = read(span(1, attributes | {f"gen_ai.completion.0.{key}": value for key, value in reply.items()})).only
    assert (kinds(session), calls(session)[0].input, calls(session)[0].outcome) == (
        ["prompt", "look"],
        '{"q": ',
        "pending",
    )


def test_events_in_an_attribute_and_span_events():
    reply = {"content": [{"kind": "thinking", "text": "Hm."}, {"kind": "text", "text": "April."}]}
    events = [
        {"event.name": "gen_ai.user.message", "content": "When?"},
        {"event.name": "gen_ai.choice", "message": reply},
    ]
    assert kinds(read(chat(1, more={"events": as_json(events)})).only) == ["prompt", "reasoning", "text"]
    content = {"gen_ai.prompt": as_json([{"role": "user", "content": "When?"}]), "gen_ai.completion": "April."}
    early = chat(1) | {"events": [{"name": "gen_ai.content.prompt", "attributes": pairs(content)}]}
    assert [step.input or step.output for step in steps(read(early).only)] == ["When?", "April."]


@pytest.mark.parametrize("spans", [[], [chat(1), chat(2)]])
def test_log_records_give_the_messages_once_with_or_without_their_spans(spans):
    call = {"tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]}
    sent = logs(
        (1, "gen_ai.user.message", {"content": "When?"}),
        (1, "gen_ai.choice", {"message": call}),
        (2, "gen_ai.user.message", {"content": "When?"}),
        (2, "gen_ai.assistant.message", call),
        (2, "gen_ai.tool.message", {"id": "c", "content": "x"}),
        (2, "gen_ai.choice", {"message": {"content": "April."}}),
    )
    session = decode("otlp", {"a.jsonl": lines(sent, request(*spans), sent)}).only
    assert (kinds(session), calls(session)[0].output) == (["prompt", "look", "text"], "x")


def test_a_tool_that_the_provider_ran():
    parts = [
        {"type": "server_tool_call", "id": "s", "name": "web_search", "server_tool_call": {"query": "ferry"}},
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"results": []}},
    ]
    (call,) = calls(read(chat(1, [ASK], {"role": "assistant", "parts": parts})).only)
    assert (call.input, call.output, call.outcome) == ({"query": "ferry"}, '{"results":[]}', "ok")


def test_a_runs_result_stands_in_for_messages_that_were_not_recorded():
    session = read(agent(1, more={"final_result": "April."}), chat(2, parent=1), tool(3, "look", parent=1)).only
    assert (kinds(session), "answers" in session.blind) == (["look", "text"], False)


def test_what_was_not_recorded_is_a_blind_spot():
    hidden = chat(1, [text("user", "__REDACTED__")], calling(("c", "verify", None))), tool(2, "verify", call_id="c")
    decoded = decode("otlp", {"a.jsonl": lines(request(*hidden))})
    assert ["content capture off" in warning for warning in decoded.warnings] == [True]
    assert decoded.only.blind == {"prompts", "answers", "arguments", "results", "search_results"}
    assert read(*research()).sessions[0].blind == set()


def test_what_the_exporter_cut_is_reported_and_the_rest_is_read():
    cut = chat(1, None, DONE, more={"gen_ai.input.messages": '[{"role": "us'}) | {"droppedAttributesCount": 3}
    decoded = decode("otlp", {"a.json": request(cut, {"name": "no ids"}, 7, tool(2, "look"))})
    assert kinds(decoded.only) == ["text", "look"]
    assert ["cut short" in decoded.warnings[0], "dropped 3" in decoded.warnings[1]] == [True, True]
    assert "traceId" in decoded.warnings[2]


def test_spans_that_are_each_others_parents_are_still_read():
    assert kinds(read(tool(1, "a", parent=2), tool(2, "b", parent=1), tool(3, "c", parent=3)).only) == ["a", "b", "c"]


def test_gemini_clis_request_is_in_a_log_record_and_its_reply_in_the_chunks_on_its_span():
    parts = ({"text": "Hm", "thought": True}, {"text": "In "}, {"text": "April."})
    attributes = {
        "gen_ai.operation.name": "llm_call",
        "gen_ai.input.messages": '[{"role":"user","par...[TRUNCATED: original length 12000]',
        "gen_ai.output.messages": as_json([*({"role": "model", "parts": [part]} for part in parts), None]),
    }
    asked = logs((2, "gen_ai.client.inference.operation.details", "a request"))
    record = asked["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0]
    record["attributes"] = pairs({"gen_ai.input.messages": as_json([ASK])})
    decoded = decode("otlp", {"a.jsonl": lines(asked, request(span(2, attributes)))})
    assert [step.input or step.output for step in steps(decoded.only)] == ["When?", "In April."]
    assert decoded.warnings == []
