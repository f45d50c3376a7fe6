from pathlib import Path

from decoded import calls, decode, input_tokens, kinds, lines, sample, steps, usages

from tracestore.adapters.openhands import OpenHands

FIXTURES = Path(__file__).parents[2] / "fixtures/formats/openhands"
FOLDER = "conversations/5f0c1c1e7a554d0b9a370b1f6d2e8c44"


def event(id, kind, source="agent", **fields):
    return {"id": id, "kind": kind, "source": source, "timestamp": "2026-11-02T09:00:00", **fields}


def prompt(id, **fields):
    return event(id, "MessageEvent", "user", llm_message={"content": [{"type": "text", "text": id}]}, **fields)


def action(id, **fields):
    return event(id, "ActionEvent", tool_name="terminal", tool_call_id="call", llm_response_id=f"r-{id}", **fields)


def paid(*ids):
    return {"token_usages": [{"response_id": id, "prompt_tokens": 10} for id in ids]}


def conversation(*events, first=0, metrics=None, **state):
    files = {f"{FOLDER}/events/event-{n:05}-{e['id']}.json": e for n, e in enumerate(events, first)}
    base = {"id": None, "agent": {}, "workspace": {}, "execution_status": "finished", **state}
    files[f"{FOLDER}/base_state.json"] = {**base, "stats": {"usage_to_metrics": metrics or {}}}
    return decode("openhands", files).only


def old(id, source="agent", **fields):
    return {"id": id, "source": source, "timestamp": "2026-11-02T09:00:00", **fields}


def fixture_files():
    return {str(path): path.read_bytes() for path in (FIXTURES / "conversations").rglob("*.json")}


def test_events_are_ordered_by_their_number():
    session = conversation(prompt("first"), prompt("second"), first=99_999)
    assert [step.input for step in steps(session)] == ["first", "second"]
    assert session.id == "5f0c1c1e-7a55-4d0b-9a37-0b1f6d2e8c44"


def test_a_subagent_is_linked_and_its_tokens_count_once():
    files = fixture_files()
    parent, child = decode("openhands", files).sessions
    assert (child.parent, calls(parent)[0].child) == (parent.id, child.id)
    assert (input_tokens(parent), input_tokens(child)) == (450, 450)
    assert len({link for path in files for link in OpenHands().links(path, ())}) == 1


def test_a_missing_subagent_s_tokens_stay_with_the_parent():
    files = {path: data for path, data in fixture_files().items() if "subagents" not in path}
    assert input_tokens(decode("openhands", files).only) == 900


def test_every_usage_id_counts_and_a_cost_of_zero_is_unknown():
    session = conversation(
        action("a"), metrics={"agent": paid("r-a") | {"costs": [{"cost": 0}]}, "condenser": paid("c")}
    )
    assert (input_tokens(session), [usage.cost for usage in usages(session)]) == (20, [None, None])


def test_only_a_conversation_that_did_not_pay_for_its_opening_can_be_a_fork():
    assert conversation(action("a"), metrics={"agent": paid("r-a")}).sharing == "lends"
    assert conversation(action("a"), action("b"), metrics={"agent": paid("r-b")}).sharing == "borrows"


def test_a_rewind_drops_the_branch_that_it_left():
    tree = [prompt("root"), prompt("a", parent_id="root"), prompt("b", parent_id="a"), prompt("c", parent_id="root")]
    assert [step.input for step in steps(conversation(*tree, leaf_event_id="c")) if step.dropped] == ["a", "b"]
    assert [step.input for step in steps(conversation(*tree, leaf_event_id="b")) if step.dropped] == ["c"]


def test_a_state_that_lags_behind_drops_nothing():
    session = conversation(prompt("a"), prompt("b", parent_id="a"), leaf_event_id="a", execution_status="running")
    assert [step.dropped for step in steps(session)] == [False, False]


def test_failures_are_those_that_the_log_marks():
    session = conversation(
        action("a"),
        event("a2", "AgentErrorEvent", tool_call_id="call", error="bad arguments"),
        action("b"),
        event("b2", "UserRejectObservation", action_id="b", rejection_reason="no"),
        action("c"),
        event("c2", "ObservationEvent", action_id="c", observation={"content": [], "is_error": False, "exit_code": 2}),
        action("d"),
    )
    assert [call.outcome for call in calls(session)] == ["error", "error", "ok", "pending"]
    assert calls(session)[2].details == {"exit_code": 2}


def test_running_totals_are_not_summed():
    def update(tokens):
        stats = {"usage_to_metrics": {"agent": {"accumulated_token_usage": {"prompt_tokens": tokens}}}}
        return event(f"u{tokens}", "ConversationStateUpdateEvent", "environment", key="stats", value=stats)

    assert input_tokens(decode("openhands", {"run.jsonl": lines(prompt("q"), update(10), update(25))}).only) == 25


def test_v0_counts_a_response_once_with_its_cache_writes():
    session = decode("openhands", {"v0.json": (FIXTURES / "v0.json").read_bytes()}).only
    assert [(call.tool, call.kind, call.outcome) for call in calls(session)] == [
        ("web_read", None, "ok"),
        ("finish", "answer", "ok"),
    ]
    assert input_tokens(session) == 680


def test_v0_parallel_calls_share_their_thought_and_usage():
    response = {"id": "r", "choices": [{"message": {"content": "Both."}}], "usage": {"prompt_tokens": 9}}
    metadata = {"function_name": "execute_bash", "model_response": response}
    events = [old(n, action="run", args={}, tool_call_metadata=metadata) for n in (9, 10)]
    events.append(old(11, observation="run", cause=10, extras={}, success=False))
    session = decode("openhands", {f"sessions/s/events/{e['id']}.json": e for e in events}).only
    assert (kinds(session), input_tokens(session)) == (["message", "execute_bash", "execute_bash"], 9)
    assert [call.outcome for call in calls(session)] == ["pending", "error"]


def test_v0_evaluation_output_is_a_session_a_line():
    history = [
        [old(0, action="run", args={"command": "ls"}), old(1, observation="run", cause=0, content="a", extras={})]
    ]
    runs = lines(*({"instance_id": id, "history": history} for id in ("shelf-1", "shelf-2")))
    assert OpenHands().sniff(sample("output.jsonl", runs))
    sessions = decode("openhands", {"output.jsonl": runs}).sessions
    assert [(session.name, steps(session)[0].output) for session in sessions] == [("shelf-1", "a"), ("shelf-2", "a")]


def test_the_v0_cache_is_no_log():
    page = [old(0, action="message", args={})]
    assert OpenHands().ignores(sample("sessions/s/event_cache/0-25.json", page))
    assert not OpenHands().ignores(sample("trajectory.json", page))
