import pytest
from rule_cases import RESET, answer, call, delegate, fail, judged, prompt, read, search, session, think, verify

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
