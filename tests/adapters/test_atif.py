from pathlib import Path

import pytest
from decoded import calls, content_of, decode, input_tokens, kinds, sample, steps, usages

from tracestore.adapters.atif import Atif
from tracestore.errors import UnreadableLog

FIXTURES = Path(__file__).parents[2] / "fixtures/formats/atif"
ASK = {"source": "user", "message": "いつ?"}


def document(*steps, **root):
    return {"schema_version": "ATIF-v1.7", "session_id": "same", "agent": {"name": "desk"}, "steps": steps, **root}


def acts(ids, *results, **step):
    made = [{"tool_call_id": id, "function_name": "look", "arguments": {"prompt": id}} for id in ids]
    return {"source": "agent", "message": "", "tool_calls": made, "observation": {"results": results}, **step}


def refers(**reference):
    return acts("a", {"source_call_id": "a", "subagent_trajectory_ref": [reference]})


def read(*steps, **root):
    return decode("atif", {"run.json": document(ASK, *steps, **root)})


def links(path, value):
    return set(Atif().links(path, Atif().records(content_of(value))))


def test_a_continuation_joins_its_session_and_copies_are_context():
    decoded = decode("atif", {str(path): path.read_bytes() for path in (FIXTURES / "continued").iterdir()})
    run, summary = decoded.sessions
    assert kinds(run) == ["prompt", "web_search", "compaction", "context", "web_fetch", "text"]
    assert [step.inherited for step in steps(run)] == [False, False, False, True, False, False]
    assert (summary.parent, input_tokens(run), input_tokens(summary), decoded.warnings) == (run.id, 400, 130, [])


def test_an_embedded_subagent_is_linked_to_its_call():
    run, reader = decode("atif", {"run.json": (FIXTURES / "embedded.json").read_bytes()}).sessions
    assert (reader.name, reader.parent) == ("reader", run.id)
    assert [call.child for call in calls(run)] == [None, reader.id]


@pytest.mark.parametrize(
    "reference",
    [
        {"trajectory_path": "./sub.json"},
        {"trajectory_path": "/logs/agent/sub.json"},
        {"trajectory_path": "https://store.example/runs/sub.json"},
        {"session_id": "helper"},
    ],
)
def test_a_subagent_file_is_found_among_those_read(reference):
    files = {"t/run.json": document(ASK, refers(**reference)), "t/sub.json.gz": document(ASK, session_id="helper")}
    run, helper = decode("atif", files).sessions
    assert (helper.parent, calls(run)[0].child) == (run.id, helper.id)
    assert set.intersection(*(links(path, value) for path, value in files.items()))


def test_trials_in_other_folders_are_not_linked():
    assert not links("a/trajectory.json", document(ASK)) & links("b/trajectory.json", document(ASK))


def test_a_missing_file_is_a_warning():
    (warning,) = read(continued_trajectory_ref="next.json").warnings
    assert "next.json" in warning


def test_a_ring_of_continuations_is_read_once():
    files = {f"{this}.json": document(ASK, continued_trajectory_ref=f"{next}.json") for this, next in ("ab", "ba")}
    assert kinds(decode("atif", files).only) == ["prompt", "prompt"]


def test_documents_that_share_a_uuid_stay_apart():
    id = "5f0c1c1e-7a55-4d0b-9a37-0b1f6d2e8c44"
    one, other = (decode("atif", {"r.json": document({**ASK, "message": m}, session_id=id)}).only for m in "ab")
    assert one.id != other.id


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (
            [{"source_call_id": "b", "content": "2"}, {"source_call_id": "a", "content": "1"}],
            [("ok", "1"), ("ok", "2")],
        ),
        ([{"content": "1"}, {"content": "2"}], [("ok", "1"), ("ok", "2")]),
        ([{"content": "screen"}], [("ok", None), ("ok", "screen")]),
        ([{"source_call_id": "b", "content": "2"}], [("pending", None), ("ok", "2")]),
    ],
)
def test_results_find_their_calls(results, expected):
    assert [(call.outcome, call.output) for call in calls(read(acts("ab", *results)).only)] == expected


@pytest.mark.parametrize(
    ("mark", "outcome"),
    [
        ({"is_error": True}, "error"),
        ({"extra": {"tool_result_is_error": True}}, "error"),
        ({"extra": {"error": "refused"}}, "error"),
        ({"extra": {"status": "failed"}}, "error"),
        ({"extra": {"status": "completed", "error": None}}, "ok"),
    ],
)
def test_each_converter_marks_failure_its_own_way(mark, outcome):
    assert calls(read(acts("a", {"source_call_id": "a", **mark})).only)[0].outcome == outcome


def test_mixed_in_subagent_steps_get_their_own_session():
    side = {"extra": {"is_sidechain": True, "agent_id": "k1"}}
    run, child = read(acts("a"), {"source": "user", "message": "a", **side}, acts("b", **side)).sessions
    assert (kinds(run), kinds(child)) == (["prompt", "look"], ["prompt", "look"])
    assert (child.parent, calls(run)[0].child) == (run.id, child.id)


def test_final_metrics_count_only_where_steps_have_none():
    final = {"total_prompt_tokens": 900}
    assert input_tokens(read(acts("a", metrics={"prompt_tokens": 7}), final_metrics=final).only) == 7
    assert input_tokens(read(acts("a"), final_metrics=final).only) == 900
    assert usages(read(acts("a"), final_metrics={"total_steps": 2}).only) == []


def test_a_bad_step_is_reported_and_the_rest_are_read():
    decoded = read({"message": "no source"}, acts("a"))
    assert kinds(decoded.only) == ["prompt", "look"]
    assert decoded.warnings[0].startswith("step 2 has an unexpected shape")


def test_a_later_major_version_is_refused_by_name():
    with pytest.raises(UnreadableLog, match=r"ATIF-v2\.0"):
        read(schema_version="ATIF-v2.0")


def test_a_harbor_trial_names_its_session_and_its_other_files_are_no_logs():
    assert decode("atif", {"job/annex__x1/agent/trajectory.json": document(ASK)}).only.name == "annex__x1"
    assert Atif().ignores(sample("job/annex__x1/agent/episode-0/debug.json", {"messages": []}))
    assert Atif().sniff(sample("loose.json", document(ASK, schema_version="1.4")))
