import pytest
from decoded import calls, decode, kinds, steps

from tracestore.adapters.dialects import anthropic_usage, openai_usage, parse_arguments, text_of

URL = "https://city.example/annex"


def read(*items):
    return decode("messages", {"run.json": [{"role": "user", "content": "いつ?"}, *items]})


def asks(*ids):
    made = [{"id": id, "function": {"name": "look", "arguments": f'{{"n": {n}}}'}} for n, id in enumerate(ids)]
    return {"role": "assistant", "content": None, "function_call": None, "tool_calls": made}


def answers(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, ""),
        ([{"type": "input_text", "text": "見て"}, {"type": "image", "source": {"data": "QUJD"}}], "見て\n[image]"),
        ([{"type": "refusal", "refusal": "No."}], "No."),
        ([{"url": URL}], f'[{{"url":"{URL}"}}]'),
        ({"type": "ticket", "seat": 4}, '{"type":"ticket","seat":4}'),
    ],
)
def test_content_becomes_text(content, text):
    assert text_of(content) == text


def test_broken_arguments_stay_text():
    assert [parse_arguments(given) for given in ('{"a": 1}', '{"a": ', "")] == [{"a": 1}, '{"a": ', {}]


def test_input_tokens_include_the_cache_in_both_apis():
    claude = anthropic_usage({"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 5})
    gpt = openai_usage({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 90}})
    assert {(usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) for usage in (claude, gpt)} == {
        (100, 90, None)
    }


def test_a_result_goes_to_the_nearest_unanswered_call_with_its_id():
    session = read(asks("x"), asks("x"), answers("x", "second"), asks("x"), answers("x", "third")).only
    assert [(call.outcome, call.output) for call in calls(session)] == [
        ("pending", None),
        ("ok", "second"),
        ("ok", "third"),
    ]


@pytest.mark.parametrize("id", ["x", "", None])
def test_parallel_calls_that_share_an_id_are_answered_in_order(id):
    session = read(asks(id, id), answers(id, "first"), answers(id, "second")).only
    assert [(call.input["n"], call.output) for call in calls(session)] == [(0, "first"), (1, "second")]


def test_the_oldest_form_and_free_text_tools():
    session = read(
        {"role": "assistant", "function_call": {"name": "look", "arguments": "{}"}},
        {"role": "function", "name": "look", "content": "seen"},
        {"role": "assistant", "tool_calls": [{"id": "c", "custom": {"name": "sum", "input": "12"}}]},
        {"type": "custom_tool_call", "id": "item", "call_id": "d", "name": "sum", "input": "34"},
        {"type": "custom_tool_call_output", "call_id": "d", "output": "7"},
    ).only
    assert [(call.input, call.output) for call in calls(session)] == [({}, "seen"), ("12", None), ("34", "7")]


def test_a_result_without_a_call_is_reported_and_kept():
    decoded = read(answers("gone", "late"))
    assert decoded.warnings == ["a result whose call is not in this log"]
    assert steps(decoded.only)[-1].input == "late"


def test_a_message_of_results_is_no_prompt():
    session = read(
        {"role": "assistant", "content": [{"type": "tool_use", "id": "u", "name": "look", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "u", "content": "no", "is_error": True}]},
    ).only
    assert kinds(session) == ["prompt", "look"]
    assert calls(session)[0].outcome == "error"


def test_anthropic_runs_tools_inside_its_reply():
    page = {"type": "document", "source": {"type": "text", "data": "4月3日"}}
    blocks = [
        {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {"query": "新館"}},
        {"type": "web_search_tool_result", "tool_use_id": "a", "content": {"type": "x_error", "error_code": "busy"}},
        {"type": "server_tool_use", "id": "b", "name": "web_fetch", "input": {"url": URL}},
        {"type": "web_fetch_tool_result", "tool_use_id": "b", "content": {"type": "web_fetch_result", "content": page}},
        {"type": "text", "text": "開館は"},
        {"type": "text", "text": "4月3日", "citations": [{"url": URL}]},
    ]
    _, search, fetch, reply = steps(read({"role": "assistant", "content": blocks}).only)
    assert (search.outcome, search.output, fetch.outcome, fetch.output) == ("error", "busy", "ok", "4月3日")
    assert (reply.output, reply.details) == ("開館は4月3日", {"citations": [URL]})


def test_openai_runs_tools_as_items():
    session = read(
        {"type": "web_search_call", "id": "a", "status": "completed", "action": {"type": "search", "query": "新館"}},
        {"type": "web_search_call", "id": "b", "status": "failed", "action": {"type": "open_page", "url": URL}},
        {"type": "mcp_call", "id": "c", "name": "verify", "arguments": "{}", "error": "refused"},
    ).only
    assert [(call.tool, call.kind, call.outcome) for call in calls(session)] == [
        ("web_search_call", "search", "ok"),
        ("web_search_call", "fetch", "error"),
        ("verify", None, "error"),
    ]
    assert session.blind == {"search_results"}
