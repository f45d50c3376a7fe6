import json

import pytest

from tracestore.sdk import Content, Sample

ROWS = [{"n": number, "parts": [{"text": "路面電車 {[" * 40}, []]} for number in range(4000)]


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), ("\t", "\r\n")])
def test_a_sample_of_a_huge_object_has_every_key_and_the_start_of_each_value(indent, newline):
    text = json.dumps({"tools": ROWS, "messages": ROWS, "version": 3}, indent=indent, ensure_ascii=False)
    data = text.replace("\n", newline).encode()
    first = Sample("big.json", Content(lambda: (data[at : at + 70_001] for at in range(0, len(data), 70_001)))).first
    assert first["version"] == 3
    assert first["tools"][:500] == first["messages"][:500] == ROWS[:500]
    assert len(first["messages"]) < len(ROWS)


def test_an_unfinished_object_is_not_sampled():
    assert Sample("big.json", Content(json.dumps({"rows": ROWS}, indent=1).encode()[:-50])).first == {}
