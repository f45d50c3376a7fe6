import json

import pytest
from harness import ingested, write_lines
from told import FORMATS, told

from tracestore.adapters.codex import Codex
from tracestore.adapters.codex.results import read_output

ADAPTER = Codex()
SAMPLES = FORMATS / "codex"


def uuid7(moment):
    return f"019e25b0-{moment:04x}-7000-8000-000000000000"


def line(kind, payload, second=0):
    return {"timestamp": f"2026-05-14T09:00:{second:02}.000Z", "type": kind, "payload": payload}


def meta(moment=5, **fields):
    return line("session_meta", {"id": uuid7(moment), **fields})


def item(kind, **fields):
    return line("response_item", {"type": kind, **fields})


def event(kind, **fields):
    return line("event_msg", {"type": kind, **fields})


def message(role, text):
    return item("message", role=role, content=[{"type": "input_text", "text": text}])


def prompt(text):
    return message("user", text), event("user_message", message=text)


def call(id):
    return item("function_call", name="exec_command", call_id=id, arguments="{}")


def output(id, text="done"):
    return item("function_call_output", call_id=id, output=text)


def tokens(count):
    return {"input_tokens": count, "output_tokens": 1}


def token_count(total, last):
    return event("token_count", info={"total_token_usage": tokens(total), "last_token_usage": tokens(last)})


def read(*records):
    (session,) = told(ADAPTER, list(records))
    return session


def test_counts_that_repeat_and_restart():
    counts = [token_count(10, 10), token_count(10, 10), token_count(30, 20), token_count(7, 7)]
    assert read(meta(), event("token_count", info=None), *counts).tokens == (37, 3)


@pytest.mark.parametrize("order", [1, -1])
def test_a_usage_record_and_its_count_are_one_response(order):
    both = [line("token_usage_record", {"response_id": "r", "usage": tokens(20)}), token_count(30, 20)]
    turns = [event("task_started", turn_id=uuid7(moment)) for moment in (6, 7)]
    assert read(meta(), turns[0], token_count(10, 10), turns[1], *both[::order]).tokens == (30, 2)


def test_usage_is_placed_at_its_response_whether_it_leads_or_follows():
    first, second = token_count(10, 10), token_count(30, 20)
    leading = read(meta(), *prompt("go"), first, call("a"), call("b"), second, call("c"))
    following = read(meta(), *prompt("go"), call("a"), call("b"), first, call("c"), second)
    assert [usage.step for usage in leading.usages] == [usage.step for usage in following.usages] == ["a", "c"]


def test_a_subagent_inherits_what_it_copied():
    (parent,), (child,) = (told(ADAPTER, path) for path in sorted(SAMPLES.glob("ferry/*")))
    assert (child.draft.parent, parent.calls[2].child) == (parent.draft.id, child.draft.id)
    assert [step.tool for step in child.calls if not step.inherited] == ["exec_command"]
    assert parent.tokens == child.tokens == (2000, 100)
    assert [step.kind for step in parent.calls[:2]] == ["search", "fetch"]
    assert "search_results" in parent.draft.blind


def test_an_ordinal_marks_the_end_of_the_copy():
    records = [meta(subagent_history_start_ordinal=3), meta(1), call("theirs"), call("ours")]
    session = read(*(record | {"ordinal": n} for n, record in enumerate(records)))
    assert [step.inherited for step in session.calls] == [True, False]


def test_a_fork_without_turn_ids_owns_what_follows_the_burst():
    later = message("user", "and then?") | {"timestamp": "2026-05-14T09:00:09.000Z"}
    session = read(meta(forked_from_id=uuid7(1)), meta(1), *prompt("go"), call("theirs"), later, call("ours"))
    assert [step.inherited for step in session.calls] == [True, False]
    assert session.draft.parent is None


def test_twins_decide_what_is_a_prompt():
    session = read(meta(), message("user", "<environment_context>"), *prompt("<b>fix</b>"), message("user", "Warning"))
    assert session.kinds == ["context", "prompt", "context"]


def test_an_attached_image_is_named_and_not_copied():
    parts = ["<image name=[Image #1]>", {"type": "input_image", "image_url": "data:,AAAA"}, "</image>", "see"]
    assert read(meta(), item("message", role="user", content=parts)).steps[0].input == "[image]\nsee"


@pytest.mark.parametrize("place", range(3))
def test_a_failed_twin_marks_its_call_wherever_it_comes(place):
    records = [call("a"), output("a")]
    records.insert(place, event("exec_command_end", call_id="a", exit_code=2))
    (step,) = read(meta(), *records).steps
    assert (step.outcome, step.output, step.details) == ("error", "done", {"exit_code": 2})


@pytest.mark.parametrize(
    ("logged", "text", "outcome"),
    [
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), "no", "error"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n", "Exit code: 1\n", "ok"),
        ("Chunk ID: 1\nProcess exited with code 2\nOutput:\n", "Process exited with code 2\n", "error"),
        ("Wall time: 1\nProcess running with session ID 7\nOutput:\n", "Process running with session ID 7\n", "ok"),
        ('[{"type":"text","text":"PASS"}]', "PASS", "ok"),
        ('Wall time: 0.1 seconds\nOutput:\n[{"type":"text","text":"PASS"}]', "PASS", "ok"),
        ('[{"name":"pier"}]', '[{"name":"pier"}]', "ok"),
        ("apply_patch verification failed: no file", "apply_patch verification failed: no file", "error"),
        ("aborted by user after 2.0s", "aborted by user after 2.0s", "cancelled"),
    ],
)
def test_outputs_are_unwrapped(logged, text, outcome):
    assert read_output(logged)[:2] == (text, outcome)


def test_a_scripts_calls_are_steps_within_it():
    (session,) = told(ADAPTER, SAMPLES / "code-mode.jsonl")
    assert session.kinds == ["prompt", "exec", "verify", "answer"]
    assert (session.calls[1].within, session.tokens) == ("call_3", (2000, 100))


def test_compaction_does_not_repeat_the_kept_history():
    compacted = line("compacted", {"message": "so far", "replacement_history": [message("user", "go")["payload"]]})
    assert read(meta(), *prompt("go"), compacted).kinds == ["prompt", "compaction"]


def test_an_aborted_turn_cancels_its_open_calls():
    session = read(meta(), call("a"), output("a"), call("b"), event("turn_aborted", reason="interrupted"))
    assert ([step.outcome for step in session.calls], session.draft.status) == (["ok", "cancelled"], "interrupted")


def test_rolled_back_turns_are_kept_and_marked():
    session = read(
        meta(), *prompt("1"), *prompt("2"), call("a"), event("thread_rolled_back", num_turns=1), *prompt("3")
    )
    assert [step.dropped for step in session.steps] == [False, True, True, False]


def test_the_single_document_of_the_first_releases():
    header = {"id": "0" * 32, "timestamp": "2025-04-20T00:00:00Z", "instructions": ""}
    items = [record["payload"] for record in (message("user", "go"), call("a"), output("a"))]
    assert read({"session": header, "items": items}).kinds == ["prompt", "exec_command"]


def test_exec_items_take_their_last_state():
    (session,) = told(ADAPTER, SAMPLES / "exec.jsonl")
    assert [(s.kind, s.outcome) for s in session.calls] == [("plan", "ok"), ("search", "ok"), (None, "error")]
    assert session.calls[0].input["items"][0]["completed"]


def test_a_resumed_exec_run_reuses_item_ids_and_carries_on_the_total():
    def run(text, total):
        yield {"type": "thread.started", "thread_id": uuid7(1)}
        yield {"type": "item.completed", "item": {"id": "item_0", "type": "agent_message", "text": text}}
        yield {"type": "turn.completed", "usage": tokens(total)}

    session = read(*run("one", 10), *run("two", 25))
    assert ([step.output for step in session.steps], session.tokens) == (["one", "two"], (25, 1))


def test_the_early_exec_stream_counts_each_response():
    (session,) = told(ADAPTER, SAMPLES / "early-exec.jsonl")
    assert [(s.tool, s.outcome, s.output) for s in session.calls] == [("verify", "error", "the server has gone")]
    assert session.tokens == (2000, 100)


def test_a_codex_response_with_only_a_count_is_counted():
    def usage(tokens):
        return {"input_tokens": tokens, "output_tokens": 1}

    def count(last, total):
        return event("token_count", info={"last_token_usage": usage(last), "total_token_usage": usage(total)})

    def record(id, tokens):
        return line("token_usage_record", {"response_id": id, "usage": usage(tokens)})

    log = write_lines(
        "rollout.jsonl",
        *(meta(), event("task_started", turn_id="t"), *prompt("List it.")),
        *(call("a"), output("a"), record("r1", 70), count(70, 70)),
        *(call("b"), output("b"), count(90, 160)),
        *(call("c"), output("c"), record("r3", 90), count(90, 250)),
        *(call("d"), output("d"), count(40, 290), record("r4", 40)),
    )
    assert [spend.input_tokens for spend in ingested(log)[0].spends] == [70, 90, 90, 40]
