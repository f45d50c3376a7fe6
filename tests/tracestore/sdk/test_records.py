import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracestore.errors import UnreadableLog
from tracestore.sdk import Content, json_records, records
from tracestore.sdk.records import TORN, opening_records
from tracestore.util import content


def read(data):
    """The values, and the problems by line."""
    found = list(json_records(Content(data.encode() if isinstance(data, str) else data)))
    return [r.value for r in found if r.value is not None], {r.line: r.problem for r in found if r.problem}


SCALARS = st.none() | st.booleans() | st.integers(-9, 9) | st.text('a"\\{}[],\n語', max_size=5)
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(st.text('k"}'), v), max_leaves=4)
OBJECTS = st.lists(st.dictionaries(st.sampled_from("ab{"), VALUES, max_size=2), min_size=1, max_size=3)


@given(OBJECTS, st.sampled_from([None, 0, 2, "\t"]), st.sampled_from(["\n", "\r\n", "", ",\n", "array"]), st.booleans())
def test_every_layout_gives_the_same_values(objects, indent, between, final_newline):
    if between == "array":
        text = json.dumps(objects, indent=indent)
    else:
        text = between.join(json.dumps(value, indent=indent) for value in objects)
    assert read(text + "\n" * final_newline) == (objects, {})


@pytest.mark.parametrize("indent", [None, 2])
def test_every_cut_gives_the_whole_records_and_says_that_more_is_coming(indent):
    objects = [{"a": {"b": "}"}}, {"c": [1, 2]}]
    text = json.dumps(objects, indent=indent)
    for end in range(2, len(text)):
        values, problems = read(text[:end])
        assert values == objects[: len(values)]
        assert list(problems.values()) == [TORN], text[:end]


@pytest.mark.parametrize(
    "text", ['[{"a": 1}, 7, {"b": 2}]', '[{"a": 1}, NaN, "x", {"b": 2}]', '[\n{"a": 1},\n7, {"b": 2}\n]']
)
def test_a_scalar_in_an_array_is_reported_and_hides_nothing(text):
    values, problems = read(text)
    assert values == [{"a": 1}, {"b": 2}]
    assert list(problems.values()) == ["an element of the array is not a JSON object"]


def test_records_point_at_their_first_line():
    found = json_records(Content(b'[\n  {\n    "a": 1\n  },\n  {"b": 2}\n]\n{"c": 3}\n'))
    assert [(record.line, record.array) for record in found] == [(2, 1), (5, 1), (7, None)]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_strict_json_never_takes_the_lenient_parser(indent, monkeypatch):
    monkeypatch.setattr(records, "LENIENT", None)
    assert read(json.dumps([{"n": n} for n in range(3)], indent=indent))[0] == [{"n": 0}, {"n": 1}, {"n": 2}]


def test_what_strict_json_cannot_hold_is_tamed():
    assert read('{"a": NaN, "b": "\\ud83d!"}') == ([{"a": None, "b": "\ufffd!"}], {})


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (b"[info] ready", "not valid JSON"),
        (b"starting", "not a JSON object"),
        (b'{"cut": "in a str', "not valid JSON"),
        (b'{"cut": [1,', "never closed"),
        (b'{\n  "cut": 1', "never closed"),
        (b'{"a":' * 5000, "nested deeper than the limit of 250"),
        (b'{"a":\n' * 5000 + b"}\n" * 5000, "nested deeper than the limit of 250"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "nested deeper than the limit of 250"),
        (b'{"n": ' + b"1" * 5000 + b"}", "too long"),
    ],
    ids=range(9),
)
def test_a_bad_record_costs_only_itself(bad, problem):
    values, problems = read(b'{"a": 1}\n' + bad + b'\n{"b": 2}\n')
    assert values == [{"a": 1}, {"b": 2}]
    assert list(problems) == [2]
    assert problem in problems[2]


def test_the_record_after_the_zeros_of_a_crash_is_read():
    assert read(b'\0\0\0\0{"a": 1}\n') == ([{"a": 1}], {1: "zero bytes stand where a record should be"})


def endless(first, block, served):
    def blocks():
        yield first
        while True:
            served.append(len(block))
            yield block

    return Content(blocks)


@pytest.mark.parametrize(
    ("first", "block"), [(b'{"a": "', b"x" * 4096), (b'{\n "a": [\n', b"  1,\n" * 800)], ids=["line", "value"]
)
def test_a_record_without_end_is_refused_at_the_limit(first, block, monkeypatch):
    for module in (content, records):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 100_000)
    served = []
    with pytest.raises(UnreadableLog, match="line 1 is larger than the limit"):
        list(json_records(endless(first, block, served)))
    assert sum(served) < 300_000


@pytest.mark.parametrize("block", [b"\0" * 65536, b"\xff{" * 32768, b"\n" * 65536], ids=["zeros", "binary", "blank"])
def test_recognising_gives_up_on_an_endless_file_that_is_not_json(block):
    served = []
    assert not any(record.value for record in opening_records(endless(b"", block, served)))
    assert sum(served) <= 2 << 20
