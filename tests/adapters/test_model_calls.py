import re

import pytest
from harness import ROOT, ingested, write_lines

from tracestore.adapters.model_calls import streams
from tracestore.sdk import parse_json

HEADER = {"tracestore_model_calls": 1, "session": "7d1c2f60" * 4, "started": "2026-04-02T09:00:00+09:00"}


def chat_calls(*pieces):
    events = [{"choices": [{"delta": {"role": "assistant", "tool_calls": [piece]}}]} for piece in pieces]
    message = streams.join_chat(events)["choices"][0]["message"]
    return [(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in message["tool_calls"]]


@pytest.mark.parametrize("indices", [({"index": 0}, {"index": 1}), ({"index": 0}, {"index": 0}), ({}, {})])
def test_streamed_calls_are_told_apart_however_the_server_numbers_them(indices):
    first, second = indices
    assert chat_calls(
        first | {"id": "a", "function": {"name": "f", "arguments": "{"}},
        first | {"id": "", "function": {"name": "f", "arguments": "}"}},
        second | {"id": "b", "function": {"name": "g", "arguments": "[]"}},
    ) == [("a", "f", "{}"), ("b", "g", "[]")]


def test_a_message_survives_being_streamed():
    content = [
        {"type": "thinking", "thinking": "考える\u2028", "signature": "c2ln"},
        {"type": "text", "text": "a\n\nb"},
        {"type": "tool_use", "id": "t", "name": "f", "input": {"q": [1]}},
    ]
    reply = {"content": content, "stop_reason": "tool_use", "stop_sequence": None, "usage": {"output_tokens": 3}}
    assert streams.join_message(streams.read_events(streams.split_message(reply))) == reply


def exchange(path, text):
    request = {"request": 1, "method": "POST", "path": path, "body": {"messages": [{"role": "user", "content": "a"}]}}
    return ingested(
        write_lines("run.jsonl", HEADER, request, {"response": 1, "status": 200, "headers": {}, "text": text})
    )


def test_an_error_in_the_middle_of_a_stream_is_a_step():
    (session,) = exchange("/v1/messages", 'data: {"type": "error", "error": {"message": "Overloaded"}}\n\n')
    assert [(step.kind, step.text) for step in session.steps] == [("prompt", "a"), ("error", "Overloaded")]


@pytest.mark.parametrize("path", ["/chat/completions", "/models/m:generateContent"])
def test_what_is_not_understood_leaves_the_session_partly_read(path):
    (session,) = exchange(path, "<html>")
    assert path in session.unread[0]


def test_the_manuals_example():
    lines = re.search(r"```json\n(.*?)```", (ROOT / "docs/formats/model-calls.md").read_text(), re.DOTALL)[1]
    (session,) = ingested(write_lines("run.jsonl", *map(parse_json, lines.splitlines())))
    assert [step.text for step in session.steps] == ["開業日は？", "HTTP 429: slow down"]
