import pytest

from tracestore.classify.spelling import as_bool, as_confidence, as_verdict, field_name

SPELLINGS = [
    (field_name, "primary_source_found", ["Primary Source Found", "primarySourceFound", "一次情報の有無"]),
    (as_bool, False, [False, "False", "FALSE", "no", 0, "0", "なし", "×"]),
    (as_bool, True, [True, " yes ", 1, "はい", "○"]),
    (as_bool, None, [None, "", "maybe", 2, {}]),
    (as_confidence, 0.91, [0.91, "0,91", "91%", "９１％", 91, [0.91], "91/100"]),
    (as_confidence, None, ["", "high", True, -1, 4, 250, float("nan")]),
    (as_verdict, "PASS", ["pass", " Pass ", "ＰＡＳＳ", "合格", "PASS (with notes)"]),
    (as_verdict, "RESEARCH_MORE", ["research more", "Research-More", "追加調査"]),
    (as_verdict, "REJECT", ["rejected", "不合格", "NG"]),
    (as_verdict, None, ["", "not pass", "recorded", 1]),
]


@pytest.mark.parametrize(("reader", "meaning", "spellings"), SPELLINGS)
def test_spellings(reader, meaning, spellings):
    assert [reader(spelling) for spelling in spellings] == [meaning] * len(spellings)
