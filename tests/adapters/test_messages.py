from pathlib import Path

import pytest
from decoded import calls, decode, input_tokens, kinds, lines, sample, steps
from harness import run, write_lines

from tracestore.adapters.messages import Messages

FIXTURES = Path(__file__).parents[2] / "fixtures/formats/messages"


def chat(*texts):
    turns = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return [{"role": "system", "content": "Be brief."}, *turns]


def read(value, path="runs.json"):
    return decode("messages", {path: value})


@pytest.mark.parametrize(
    "value",
    [
        chat("q", "a"),
        lines(*chat("q", "a")),
        [chat("q", "a")],
        {"dialogue": chat("q", "a")},
        {"system": [{"type": "text", "text": "Be brief."}], "messages": chat("q", "a")[1:]},
        {"instructions": "Be brief.", "input": "q", "output": chat("q", "a")[2:]},
        {"body": {"messages": chat("q")}, "response": {"object": "response", "output": chat("q", "a")[2:]}},
    ],
)
def test_every_container_gives_the_same_session(value):
    assert Messages().sniff(sample("runs.json", value))
    decoded, plain = read(value), read(chat("q", "a")).only
    assert (decoded.only.id, decoded.only.name, decoded.warnings) == (plain.id, "runs", [])
    assert kinds(decoded.only) == ["context", "prompt", "text"]


@pytest.mark.parametrize(
    "value",
    [
        {"runs": [{"file": "a.json", "passed": True}]},
        [{"role": "admin", "content": "all"}],
        [{"role": "user", "name": "a"}],
        {"input": "q", "output": "a"},
        {"messages": []},
    ],
)
def test_other_json_is_not_claimed(value):
    assert not Messages().sniff(sample("labels.json", value))


def test_scalars_become_tags_of_their_own_type():
    trial = {"task_id": 7, "trial": 1, "reward": 0.0, "api_key": "k", "info": {"answer": 3}, "traj": chat("q", "a")}
    session = read([trial], "runs.json.zst").only
    assert [(name, type(tag)) for name, tag in session.tags.items()] == [
        ("task_id", int),
        ("trial", int),
        ("reward", float),
    ]
    assert session.name == "runs:task-7.1"


@pytest.mark.parametrize(
    "saved", [list, lambda runs: lines(*runs), lambda runs: lines(*({"messages": r} for r in runs))]
)
def test_trials_that_open_alike_are_separate_sessions(saved):
    sessions = read(saved([chat("q", "a"), chat("q", "b"), chat("q", "a")])).sessions
    assert [(session.name, steps(session)[-1].output) for session in sessions] == [
        ("runs", "a"),
        ("runs:2", "b"),
        ("runs:3", "a"),
    ]


@pytest.mark.parametrize("wrapped", [list, lambda messages: {"messages": messages}])
def test_requests_that_extend_each_other_are_one_session(wrapped):
    requests = [chat("q"), chat("other"), chat("q", "a", "more"), chat("q", "a", "more", "b")]
    first, other = read(lines(*map(wrapped, requests))).sessions
    assert kinds(first) == ["context", "prompt", "text", "prompt", "text"]
    assert kinds(other) == ["context", "prompt"]


def test_a_response_that_is_sent_back_is_counted_once():
    def exchange(messages, text):
        reply = {"message": {"role": "assistant", "content": text, "refusal": None, "tool_calls": None}}
        response = {"object": "chat.completion", "choices": [reply], "usage": {"prompt_tokens": 10}}
        return {"request": {"messages": messages}, "response": response}

    session = read(lines(exchange(chat("q"), "a"), exchange(chat("q", "a", "more"), "b"))).only
    assert (kinds(session), input_tokens(session)) == (["context", "prompt", "text", "prompt", "text"], 20)


def test_lines_are_grouped_by_the_session_that_they_name():
    mixed = [{**message, "session_id": id} for message in chat("q", "a") for id in ("left", "right")]
    assert [(session.name, len(session)) for session in read(lines(*mixed)).sessions] == [("left", 3), ("right", 3)]


def test_a_bad_message_is_reported_and_the_rest_are_read():
    decoded = read({"messages": [*chat("q"), 5, {"role": "assistant", "tool_calls": [{}]}, *chat("q", "a")[2:]]})
    assert ["partly read" in warning for warning in decoded.warnings] == [False, True, False]
    assert kinds(decoded.only) == ["context", "prompt", "text"]


def test_a_fenced_command_and_its_return_code_are_one_call():
    session = read((FIXTURES / "shell.traj.json").read_bytes()).only
    assert [(call.kind, call.outcome, call.details) for call in calls(session)] == [
        (None, "error", {"exit_code": 1}),
        (None, "ok", {"exit_code": 0}),
        ("answer", "ok", None),
    ]
    assert (calls(session)[0].input, calls(session)[0].output) == ({"command": "pytest -q"}, "1 failed\n")
    assert kinds(session).count("prompt") == 1
    assert (session.name, session.tags["exit_status"]) == ("shelf__shelf-12", "Submitted")


def test_a_fenced_command_in_an_ordinary_chat_is_text():
    assert calls(read(chat("How?", "```bash\nls\n```", "Thanks")).only) == []


def test_members_of_a_group_chat_are_not_the_user():
    said = [("Planner", "Count them."), ("Terminal", "exitcode: 0\n3"), ("Planner", "Three.")]
    history = [{"role": "user", "name": name, "content": text} for name, text in said]
    session = read({"question": "How many?", "history": history}).only
    assert kinds(session) == ["prompt", "text", "context", "text"]
    assert steps(session)[-1].details == {"speaker": "Planner"}


def steps_after_dumping(path, *dumps):
    for messages in dumps:
        assert run("ingest", write_lines(path, messages)).status == 0
    return [row["steps"] for row in run("sql", "select steps from sessions order by steps", "--json").json]


def test_a_file_dumped_after_each_turn_is_one_session(tmp_path):
    assert steps_after_dumping(tmp_path / "run.json", chat("q"), chat("q", "a"), chat("q", "a", "more", "b")) == [5]


def test_an_unrelated_conversation_at_the_same_path_keeps_the_first(tmp_path):
    assert steps_after_dumping(tmp_path / "run.json", chat("q", "a", "more", "b"), chat("other", "c")) == [3, 5]
