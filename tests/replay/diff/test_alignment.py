from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tracestore.replay.diff.align import align
from tracestore.replay.diff.matching import common_subsequence
from tracestore.replay.diff.outline import Node

texts = st.text("abcd", max_size=24)
runs = st.lists(st.text("abc", min_size=1, max_size=3), max_size=6)


def length_by_table(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above, row = row, [0]
        for j, y in enumerate(b):
            row.append(above[j] + 1 if x == y else max(above[j + 1], row[j]))
    return row[-1]


def is_common(pairs, a, b):
    return all(a[i] == b[j] for i, j in pairs) and all(p[0] < q[0] and p[1] < q[1] for p, q in pairwise(pairs))


def nodes(batches):
    return [Node("fetch", None, {"url": page}, parallel=at > 0) for batch in batches for at, page in enumerate(batch)]


@given(texts, texts)
def test_the_subsequence_is_a_longest_one(a, b):
    pairs = common_subsequence(a, b)
    assert is_common(pairs, a, b)
    assert len(pairs) == length_by_table(a, b)
    assert is_common(common_subsequence(a, b, window=4), a, b)


def test_windows_follow_a_long_run_past_its_edits():
    a = [at % 37 for at in range(1000)]
    b = [*a[:300], 5, 5, 5, *a[300:700], *a[710:]]
    assert len(common_subsequence(a, b, window=100)) == 990


@given(runs, runs)
def test_each_step_is_in_one_row_and_the_verdict_agrees_with_the_rows(first, second):
    a, b = nodes(first), nodes(second)
    alignment = align(a, b)
    assert sorted(id(row.a) for row in alignment.rows if row.a) == sorted(map(id, a))
    assert sorted(id(row.b) for row in alignment.rows if row.b) == sorted(map(id, b))
    assert alignment.same == all(row.change == "same" for row in alignment.rows)


@given(runs)
def test_the_order_within_batches_is_no_difference_even_against_plain_steps(batches):
    turned = [batch[::-1] for batch in batches]
    assert align(nodes(batches), nodes(turned)).same
    assert align(nodes(batches), nodes("".join(turned))).same


def test_batches_are_matched_after_a_divergence_too():
    rows = align(nodes(["x", "ab", "ab"]), nodes(["y", "ba", "ba"])).rows
    assert [row.change for row in rows] == ["changed"] + ["same"] * 4


def test_a_changed_step_is_paired_with_the_one_on_the_same_subject():
    a = [Node("fetch", None, {"url": "b"})]
    b = [Node("fetch", None, {"url": "a"}), Node("fetch", None, {"url": "b", "outcome": "error"})]
    assert [(row.change, row.fields) for row in align(a, b).rows] == [
        ("inserted", ()),
        ("changed", (("outcome", None, "error"),)),
    ]


def test_true_is_not_one():
    assert align([Node("tool", "t", {"x": 1})], [Node("tool", "t", {"x": True})]).rows[0].change == "changed"
