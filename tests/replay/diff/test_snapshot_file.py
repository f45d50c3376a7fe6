import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracestore.errors import TracestoreError
from tracestore.replay.diff.options import Options
from tracestore.replay.diff.outline import Node
from tracestore.replay.diff.snapshot import Snapshot, read_snapshot

HEADER = "tracestore snapshot 1\nlevel: actions\n"
texts = st.text('a1 .:"\\\n\r\x1b\x85\u2028\u3000語', max_size=6) | st.sampled_from(
    ["true", "12", "null", "NaN", '"a"', "- prompt", "a: b", "#", "[1"]
)
scalars = texts | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(0, 1)
fields = st.dictionaries(texts, scalars | st.lists(scalars, max_size=2), max_size=3)


@settings(max_examples=50)
@given(texts.filter(bool), fields, fields)
def test_any_name_and_value_is_read_back(tool, outer, inner):
    written = Snapshot(Options("full", ("a b",)), [Node("tool", tool, outer, children=[Node("fetch", None, inner)])])
    read = read_snapshot(written.text(), "x")
    assert read.options == written.options
    assert [node.identity for node in read.nodes] == [written.nodes[0].identity]
    assert len(written.text().splitlines()) == written.text().count("\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "x is not a trace snapshot"),
        ("tracestore snapshot 2\n", "version 2, newer"),
        ("tracestore snapshot 1\n- prompt\n", "must give a `level`"),
        (HEADER + "- prompt\n<<<<<<< HEAD\n", "x:4: "),
        (HEADER + "- prompt\nurl: a\n", "x:4: "),
        (HEADER + "- serach\n", "x:3: "),
        (HEADER + "- prompt\n    - fetch\n", "x:4: "),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message):
    with pytest.raises(TracestoreError, match=message):
        read_snapshot(text, "x")
