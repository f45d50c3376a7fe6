import json

import pytest
from decoded import decode, lines, sample, steps, usages
from harness import FIXTURES, ingested, run, write_lines

from tracestore.adapters.decision_log import DecisionLog

SAMPLES = FIXTURES / "formats/decision-log"
FALSE_PASS = {"primary_source_found": False, "confidence": 0.91, "status": "PASS"}


def read(*records):
    data = records[0].encode() if isinstance(records[0], str) else lines(*records)
    assert DecisionLog().sniff(sample("log", data))
    return decode("decision-log", {"log": data})


@pytest.mark.parametrize(
    ("name", "session"), [("items.jsonl", "story-2"), ("items.csv", "story-2"), ("actions.jsonl", "fireworks")]
)
def test_the_false_pass_is_found(name, session):
    findings = run("check", SAMPLES / name, "--format", "json").json["findings"]
    (found,) = (finding for finding in findings if finding["rule"] == "pass-without-primary-source")
    assert found["session"].startswith(session)


@pytest.mark.parametrize(
    "text",
    [
        '{"primarySourceFound": "FALSE", "Confidence": "0,91", "verify": " Pass "}',
        '{"confidence": "91%", "verify": {"status": "pass", "primary_source_found": 0}}',
        '{"confidence": 0.91, "status": "PASS", "primary_source_found": "no",}',
        "INFO:root:{'confidence': 0.91, 'verify': 'PASS', 'primary_source_found': False}\n",
        '{"results": [{"confidence": 0.91, "verify": "PASS", "primary_source_found": false}]}',
        '{"type": "question", "deep_think_used": null, "confidence": 0.91, "verify": "PASS", "primary_source": false}',
        '{"story-1": {"confidence": 0.91, "verify": "PASS", "primary_source_found": false}}',
        "Checks\n\nPrimary Source Found;Confidence;Verify\nFALSE;0,91;PASS\n",
        "一次情報\t確信度\t判定\nなし\t９１％\t合格\n",
    ],
)
def test_spellings_of_one_item(text):
    decoded = read(text)
    assert [step.input for step in steps(decoded.only)] == [FALSE_PASS]
    assert decoded.warnings == []


def test_excel_in_japan_gives_typed_tags_and_a_think_step(tmp_path):
    (tmp_path / "a.csv").write_bytes((SAMPLES / "items.csv").read_text().replace("\n", "\r\n").encode("cp932"))
    first, _, third = ingested("a.csv")
    expected = {"id": "story-1", "item": "story-1", "additional_searches": 3, "confidence_before": 0.55}
    assert first.tags.items() >= expected.items()
    assert (first.title, first.steps[0].facts.reason, first.steps[0].facts.confidence) == (
        "図書館の移転",
        "情報の食い違い",
        0.88,
    )
    assert [(step.facts.verdict, step.facts.primary_source_found) for step in third.steps] == [("RESEARCH_MORE", None)]
    assert "fetches" in first.blind


def test_every_record_is_a_session_even_under_one_id():
    records = [{"id": "a", "arm": arm, "verify": "PASS"} for arm in ("none", "think", "think")]
    sessions = read(*records).sessions
    assert [session.name for session in sessions] == ["a/none", "a/think", "a/think#2"]
    assert {session.tags["id"] for session in sessions} == {"a"}


def test_two_arms_do_not_merge_by_an_items_uuid():
    item = "7d1c1c0e-52a1-4c55-9d0b-3a7e5b6f8a90"
    for record in ({"id": item, "verify": "PASS"}, {"item": item, "action": "search"}):
        assert len(ingested(write_lines("a.jsonl", record), write_lines("b.jsonl", record | {"n": 2}))) == 2


def test_figures_become_usage_and_tags():
    session = read('id,verify,prompt_tokens,score,code,ratio\n007,PASS,"1,200",0.50,12,"1,234"\n').only
    assert usages(session)[0].input_tokens == 1200
    assert [session.tags[key] for key in ("id", "score", "code", "ratio")] == ["007", 0.5, "12", "1,234"]


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("b,PASS,maybe,", "`primary_source_found` is `maybe`"),
        ("b,PSAS,TRUE,", "the verdict is `PSAS`"),
        ("b,PASS,TRUE,4", "`confidence` is `4`"),
        ("Total,,,1.5", "left out"),
        (",-,-,-", "left out"),
    ],
)
def test_what_cannot_be_read_is_reported(row, warning):
    (said,) = read(f"id,verify,primary_source_found,confidence\na,PASS,TRUE,\n{row}\n").warnings
    assert warning in said


@pytest.mark.parametrize("session", ["session", "sessionId", "Run ID", "trace_id", "item", "セッション"])
@pytest.mark.parametrize("action", ["action", "type", "event", "tool", "step", "アクション"])
def test_any_of_the_usual_keys_name_an_action(session, action):
    decoded = read({session: 7, action: "Verify", "timestamp": 1776344400000, "payload": json.dumps(FALSE_PASS)})
    (step,) = steps(decoded.only)
    assert (decoded.only.name, step.tool, step.input, step.time) == (
        "7",
        "Verify",
        FALSE_PASS,
        "2026-04-16T13:00:00.000Z",
    )


def test_a_table_of_actions_in_japanese():
    decoded = read("セッション,時刻,アクション,検索語,本文\na,46128.5,検索,2026,\na,01/02/2026,回答,,不明\n")
    search, answer = steps(decoded.only)
    assert (search.kind, search.input, search.time) == ("search", {"query": "2026"}, "2026-04-16T12:00:00.000Z")
    assert (answer.kind, answer.output, answer.time) == ("answer", "不明", None)
    assert "the time `01/02/2026` is unclear" in decoded.warnings[0]


def test_counters_are_no_arguments_but_an_action_beside_a_tool_is():
    (step,) = steps(read({"run": "a", "step": 3, "tool": "browser", "action": "click", "duration_ms": 9}).only)
    assert (step.tool, step.input) == ("browser", {"action": "click"})


def test_an_unknown_tool_keeps_its_id_argument():
    order, search = steps(read(*({"run": "a", "tool": tool, "id": 5} for tool in ("get_order", "search"))).only)
    assert (order.input, search.input) == ({"id": 5}, None)


def test_one_session_in_two_arms_is_reported():
    (said,) = read(*({"item": "a", "arm": arm, "action": "search"} for arm in "AB")).warnings
    assert "two arms" in said


def test_a_result_in_a_record_of_its_own_joins_its_call():
    calls = [{"run": "a", "type": "tool_call", "name": "search", "call_id": id} for id in "xy"]
    results = [{"run": "a", "type": "tool_result", "call_id": id, "output": id * 2} for id in "xy"]
    assert [step.output for step in steps(read(*calls, *results).only)] == ["xx", "yy"]


def test_a_summary_adds_to_its_session_without_repeating_its_steps():
    session = read(
        {"run_id": "a", "action": "verify", **FALSE_PASS}, {"run_id": "a", "verify": "PASS", "score": 0}
    ).only
    assert (len(session), session.tags["score"]) == (1, 0)


def test_steps_nested_in_their_run_and_steps_with_no_run():
    actions = [{"action": "search", "query": "q"}, {"action": "verify", **FALSE_PASS}]
    nested = read({"id": "a", "score": 1, "steps": actions}).only
    assert (nested.name, len(nested), nested.tags["score"]) == ("a", 2, 1)
    assert len(read(*actions).only) == 2


@pytest.mark.parametrize(
    "data",
    [
        b'{"name": "app", "scripts": {"verify": "make"}, "verify": "ok"}',
        b'{"verify": true, "url": "https://a.example"}',
        b"id,title,status\n1,Lamp,PASS\n",
        b"The log has verify, primary_source_found, id\nand more, besides, that\n",
        lines(*({"session_id": 1, "event": event} for event in ("page_view", "click", "search"))),
        lines({"trace_id": "a", "level": "info", "type": "request"}, {"trace_id": "a", "type": "error"}),
    ],
    ids=range(6),
)
def test_other_files_are_not_claimed(data):
    assert not DecisionLog().sniff(sample("file", data))


def verdicts(text):
    with open("log", "w") as file:
        file.write(text)
    return {
        session.name: [
            (step.facts.verdict, step.facts.primary_source_found) for step in session.steps if step.kind == "verify"
        ]
        for session in ingested("log")
    }


@pytest.mark.parametrize(
    "text",
    [
        "id,verify.status,verify.primary_source_found\na,PASS,FALSE\n",
        "run_id,action,args.query,args.status,args.primary_source_found\na,search,tram,,\na,verify,,PASS,FALSE\n",
        '{"id": "a", "verify_status": "PASS", "verify_primary_source_found": false}',
        '{"id": "a", "verify": "PASS", "checks": {"primary_source_found": false}}',
        '{"id": "a", "verify": {"status": "PASS", "checks": {"primary_source_found": false}}}',
        '{"id": "a", "metrics": {"verify": "PASS", "primary_source_found": false}}',
        '{"id": "a", "deep_think_used": false, "verify": {"passed": true, "primary_source_found": false}}',
        '{"run": "a", "action": "verify", "args": {}, "payload": {"status": "PASS", "primary_source_found": false}}',
        '{"run": "a", "action": "verify", "verify": {"status": "PASS", "primary_source_found": false}}',
    ],
)
def test_a_false_pass_is_read_however_its_fields_are_grouped(text):
    assert verdicts(text) == {"a": [("PASS", False)]}


def test_two_arms_in_one_record_are_not_mixed():
    arms = {"a": {"primary_source_found": False}, "b": {"primary_source_found": True}}
    assert verdicts(json.dumps({"id": "x", "verify": "PASS"} | arms)) == {"x": [("PASS", None)]}


@pytest.mark.parametrize("rounds", [["RESEARCH_MORE", "PASS"], [{"status": "RESEARCH_MORE"}, FALSE_PASS]])
def test_a_list_under_verify_is_the_rounds_of_one_item(rounds):
    text = json.dumps({"id": "a", "verify": rounds, "primary_source_found": False})
    assert verdicts(text) == {"a": [("RESEARCH_MORE", None), ("PASS", False)]}


def test_lists_of_actions_are_named_by_their_keys():
    actions = [{"action": "search", "query": "tram"}, {"action": "verify"} | FALSE_PASS]
    assert verdicts(json.dumps({"a": actions, "b": actions})) == {"a": [("PASS", False)], "b": [("PASS", False)]}
    assert list(verdicts(json.dumps({"steps": actions}))) == ["run"]
