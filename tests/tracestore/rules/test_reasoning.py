import pytest
from rule_cases import RESET, answer, call, delegate, fail, graded, judged, prompt, read, search, session, think, verify

A, B = "https://city.example/notice", "https://paper.example/story"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"date_verified": "no"}, [1]),
        ({"unsupported_claims": ["the price"]}, [1]),
        ({"factual_conflicts": "日付の食い違いは未解消"}, [1]),
        ({"factual_conflicts": ["特になし"], "unsupported_claims": "None."}, []),
        ({"factual_conflicts": ["日付の違い（公式発表で解消済み）", "3 or 5 May (resolved: 3 May)"]}, []),
        ({}, ["?"]),
    ],
)
def test_open_problems(fields, expected):
    assert judged("pass-with-open-problems", verify("PASS", **fields)) == expected


def test_an_unknown_primary_source_is_not_a_missing_one():
    rule = "pass-without-primary-source"
    assert judged(rule, verify("合格", primarySourceFound="FALSE")) == [1]
    assert judged(rule, verify("PASS", primary_source_found="")) == ["?"]
    assert judged(rule, verify("REJECT", primary_source_found=False)) == []


def test_a_primary_source_needs_a_page():
    rule, claim = "primary-source-never-read", verify("PASS", primary_source_found=True)
    assert judged(rule, search(A), claim) == [2]
    assert judged(rule, read(A), RESET, claim) == [3]
    assert judged(rule, delegate("c"), claim, subagents=[session(read(A), id="c")]) == []
    assert judged(rule, prompt(), read(A), prompt(), search(B), claim) == []
    assert judged(rule, prompt(), read(A), claim, prompt(), search(A), claim) == []
    assert judged(rule, prompt(), read(A), claim, prompt(), search(B), claim) == [6]
    assert judged(rule, call("read_file", path="notice.pdf"), claim) == ["?"]
    assert judged(rule, claim, blind=frozenset({"fetches"})) == ["?"]


@pytest.mark.parametrize(
    ("between", "expected"),
    [([], [3]), ([read(A)], [4]), ([search()], [4]), ([read(B)], []), ([search(B)], []), ([prompt()], [])],
)
def test_what_counts_as_new_evidence(between, expected):
    assert judged("confidence-without-evidence", read(A), think(0.5), *between, think(0.9)) == expected


def test_confidence_is_followed_item_by_item():
    rule = "confidence-without-evidence"
    assert judged(rule, think(0.4, item="a"), think(0.9, item="b")) == []
    assert judged(rule, think(0.4), verify("REJECT"), think(0.9)) == []
    assert judged(rule, think(0.8), think(0.9)) == []
    assert judged(rule, think(0.8), think(0.9), settings={"rules": {rule: {"rise": 0.1}}}) == [2]


def test_what_follows_a_conflict_up():
    rule, clash, told = "unresolved-conflict", think(conflicting_evidence=["3 or 5 May"]), answer("On 3 May.")
    assert judged(rule, clash, verify("PASS"), told) == [1]
    assert judged(rule, clash, fail(A), told) == []
    assert judged(rule, clash, read(A), clash, told) == []
    assert judged(rule, clash, read(A), think(missing_information=["the fare"]), told) == [3]
    assert judged(rule, clash, verify("REJECT"), told) == []
    assert judged(rule, clash, answer("Sources disagree.")) == []
    assert judged(rule, clash) == []


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("公式サイトを確認する", [1]),
        ("Check the official site", [1]),
        ("追加の検索は不要", []),
        ("Write the answer", []),
    ],
)
def test_next_actions(action, expected):
    assert judged("next-action-ignored", think(next_action=action), answer("On 3 May.")) == expected


def test_a_pass_that_the_agent_corrected_in_time():
    rule, wrong = "pass-without-primary-source", verify("PASS", item="a", primary_source_found=False)
    stopped, out = verify("RESEARCH_MORE", item="a"), call("publish", item="a")
    assert graded(rule, wrong, stopped) == "warning"
    assert graded(rule, wrong, call("publish", item="b"), call("final_review", item="a", status="REJECT")) == "warning"
    assert graded(rule, wrong, read(A), verify("PASS", item="a", primary_source_found=True), out) == "warning"
    assert graded(rule, wrong, out, stopped) == "error"
    assert graded(rule, wrong, answer("It opens."), prompt(), stopped) == "error"
    assert graded(rule, wrong, verify("REJECT", item="b")) == "error"
    assert graded(rule, wrong, call("final_review", item="a", status="PASS")) == "error"


def test_a_correction_where_no_call_names_its_item():
    rule, wrong = "pass-with-open-problems", verify("PASS", claim="Tram line opens in May", date_verified=False)
    assert graded(rule, wrong, verify("REJECT", claim="The tram line opens")) == "warning"
    assert graded(rule, wrong, verify("REJECT", claim="Zoo welcomes a panda")) == "error"
    assert graded(rule, verify("PASS", date_verified=False), verify("REJECT"), call("publish")) == "error"


def test_the_word_resolved_inside_a_problem_does_not_hide_it():
    for entry in ("障害が解決した日が資料によって違う", "Reports differ on when the strike was resolved"):
        assert graded("pass-with-open-problems", verify("PASS", factual_conflicts=[entry])) == "warning"


def test_pages_on_secondary_hosts_are_no_primary_source():
    def flagged(*steps):
        return judged("primary-source-never-read", *steps, settings={"rules": {"secondary-hosts": ["paper.example"]}})

    claim = verify("PASS", primary_source_found=True)
    assert flagged(read(B), read("https://m.paper.example/2"), fail(A), claim) == [4]
    assert flagged(read(B), read(A), claim) == []
    assert flagged(read("https://newspaper.example/1"), claim) == []
    assert flagged(read(A), claim, read(B), claim) == [4]
    assert flagged(read(A), verify("RESEARCH_MORE"), read(B), claim) == []
    assert flagged(read(A), read(B), verify("PASS", primary_source_url=B)) == [3]


def test_the_primary_source_that_verify_names_must_have_been_read():
    rule, claim = "primary-source-never-read", verify("PASS", primary_source_found=True, primary_source_url=f"{A}#top")
    assert judged(rule, read(A), claim) == []
    assert judged(rule, search(A), read(B), claim, read(A)) == [3]
    assert judged(rule, read(B), verify("REJECT", primary_source_found=False, primary_source_url=A)) == []


def test_a_log_that_starts_late_cannot_show_that_an_id_was_invented():
    rule, used = "invented-id", call("get_order", order_id="A-10442")
    assert judged(rule, prompt(), used) == [2]
    assert judged(rule, prompt(), used, blind=frozenset({"start"})) == ["?"]
    assert judged(rule, call("list_orders"), prompt(), used) == ["?"]
    assert judged(rule, prompt("Order A-10442"), used, blind=frozenset({"start"})) == []
