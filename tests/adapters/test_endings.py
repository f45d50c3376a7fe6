"""A reply that stopped at the token limit, wherever a log says so."""

import json
from pathlib import Path

import pytest
from harness import write_lines

import tracestore
from tracestore.adapters.dialects.endings import limit_in

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"
ASK, CUT = {"role": "user", "content": "When?"}, {"role": "assistant", "content": "It opens on"}
TIME = "2027-01-05T09:00:00Z"


def opencode(reason):
    parts = {"id": "p1", "type": "text", "text": "It opens on"}, {"id": "p2", "type": "step-finish", "reason": reason}
    return [
        {"type": p["type"].replace("-", "_"), "timestamp": 1, "sessionID": "ses_1", "part": p | {"messageID": "m"}}
        for p in parts
    ]


def copilot(reason):
    events = {
        "session.start": {"sessionId": "s", "producer": "copilot-agent", "copilotVersion": "1"},
        "user.message": {"content": "When?"},
        "session.usage_record": {"usage": {"inputTokens": 5, "finishReason": reason}},
        "assistant.message": {"content": "It opens on"},
    }
    return [
        {"type": kind, "data": data, "id": kind, "timestamp": TIME, "parentId": None} for kind, data in events.items()
    ]


def atif(reason):
    reply = {"step_id": 2, "source": "agent", "message": "It opens on", "extra": {"stop_reason": reason}}
    steps = [{"step_id": 1, "source": "user", "message": "When?"}, reply]
    return [{"schema_version": "ATIF-v1.6", "session_id": "s", "agent": {"name": "a"}, "steps": steps}]


def langsmith(reason):
    said = {"inputs": {"messages": [ASK]}, "outputs": {"choices": [{"message": CUT, "finish_reason": reason}]}}
    return [{"id": "r", "run_type": "llm", "name": "chat", "start_time": TIME, "end_time": TIME, **said}]


def langchain(reason):
    reply = {"content": "It opens on", "response_metadata": {"done_reason": reason}}
    return [[{"type": "human", "data": {"content": "When?"}}, {"type": "ai", "data": reply}]]


def is_cut_short(path):
    return any(finding.rule == "broken-reply" for finding in tracestore.check(path))


@pytest.mark.parametrize("log", [opencode, copilot, atif, langsmith, langchain])
@pytest.mark.parametrize("reason", ["length", "stop"])
def test_a_reader_records_the_limit(log, reason):
    assert is_cut_short(write_lines("log.jsonl", *log(reason))) == (reason == "length")


def test_a_recording_of_model_calls_does_too():
    text = (FORMATS / "model-calls" / "tram.jsonl").read_text("utf-8")
    start, _, end = text.rpartition("completed")
    Path("cut.jsonl").write_text(f"{start}incomplete{end}", "utf-8")
    assert is_cut_short("cut.jsonl")
    assert not is_cut_short(FORMATS / "model-calls" / "tram.jsonl")


def test_what_the_model_wrote_is_no_reason():
    assert limit_in(json.dumps({"candidates": [{"finishReason": "MAX_TOKENS"}]})) == "MAX_TOKENS"
    assert limit_in({"content": [{"status": "incomplete"}], "text": '{"finish_reason": "length"}'}) is None
