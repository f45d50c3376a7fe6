import json
from pathlib import Path

from harness import FIXTURES, ingested, run, write_lines

THINK, SCORES = FIXTURES / "experiment/think.jsonl", FIXTURES / "experiment/scores.csv"


def log(*steps):
    return write_lines("log.jsonl", *({"tracestore": 1, "session": "s", **step} for step in steps))


def verify(item, status="PASS", found=True, **more):
    return {"kind": "verify", "item": item, "status": status, "primary_source_found": found, **more}


def test_the_experiment(snapshot):
    assert run("stats", THINK, "--scores", SCORES).out == snapshot


def test_with_nothing_to_tell_hard_cases_by_their_number_is_unknown():
    assert "no deep_think: unknown" in run("stats", FIXTURES / "experiment/plain.jsonl").out
    assert "no deep_think: 0" in run("stats", log(verify("n1"))).out


def test_a_record_follows_its_item_from_the_first_think():
    search = {"kind": "search", "query": "q"}
    think = {"kind": "think", "item": "n1", "conflicting_evidence": ["3 or 4 May"], "confidence": 0.58}
    path = log(search, think, search, search, verify("n1", confidence=0.91), search, verify("n2", "REJECT"))
    first, second = run("stats", path, "--records", "--json").json
    assert list(first.values())[:7] == ["n1", True, "source_conflict", 2, 0.58, 0.91, "PASS"]
    assert list(second.values())[:7] == ["n2", False, None, 0, None, None, "REJECT"]


def test_hard_and_easy_cases_beside_their_innocent_neighbours():
    def think(item, confidence):
        return {"kind": "think", "item": item, "confidence": confidence}

    path = log(
        verify("hard", found=False),
        verify("plain", found=None, factual_conflicts=["なし"]),
        *(think("needed", 0.4), verify("needed")),
        *(think("easy", 0.95), verify("easy")),
        *(think("deceptive", 0.95), verify("deceptive", "RESEARCH_MORE"), verify("deceptive")),
    )
    stats = run("stats", path, "--json").json
    assert [case["item"] for case in stats["hard_without_deep_think"]] == ["hard"]
    assert [case["item"] for case in stats["easy_with_deep_think"]] == ["easy"]
    assert stats["verdicts"] == {"last": {"PASS": 5}, "all": {"PASS": 5, "RESEARCH_MORE": 1}, "none": 0}


def test_records_are_read_back_as_a_decision_log_with_the_same_figures():
    records = run("stats", THINK, "--scores", SCORES, "--records").out
    Path("records.jsonl").write_text(records, encoding="utf-8")
    assert [session.format for session in ingested("records.jsonl")] == ["decision-log"] * 50
    again = run("stats", "records.jsonl", "--records")
    assert again.err == ""
    assert list(map(json.loads, again.out.splitlines())) == list(map(json.loads, records.splitlines()))


def test_a_record_that_does_not_say_is_unknown():
    path = write_lines(
        "r.jsonl", {"id": "a", "verify": "PASS"}, {"id": "b", "deep_think_used": True, "confidence": 0.9}
    )
    think = run("stats", path, "--json").json["deep_think"]
    assert (think["rate"], think["unknown"]) == (1, 1)
    assert think["additional_searches"] == think["confidence_before"] == {"mean": None, "n": 0}


def test_a_score_of_whole_sessions_is_counted_by_session():
    path = log({"kind": "session", "tags": {"reward": 1}}, verify("n1"), verify("n2"))
    stats = run("stats", path, "--score", "reward", "--json").json
    assert (stats["by"], stats["items"], stats["score"]["mean"]) == ("session", 1, 1)


def test_the_arm_of_a_sheet_is_asked_for_where_nothing_tells_it():
    path = log(verify("news-01"), verify("news-02"))
    assert "say so with --arm" in run("stats", path, "--scores", SCORES).err
    means = [run("stats", path, "--scores", SCORES, "--arm", arm, "--json").json for arm in ("plain", "think")]
    assert [stats["score"]["mean"] for stats in means] == [0, 1]
