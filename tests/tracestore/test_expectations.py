import re

import pytest
from harness import write_lines

from tracestore import assert_calls, load


@pytest.fixture
def run():
    calls = [
        ("web_search", {"query": "路面電車 開業", "filters": {"lang": "ja", "sites": ["a.example", "b.example"]}}),
        ("web_fetch", {"url": "https://a.example/1", "retries": 1}),
        ("web_fetch", {"url": "https://b.example/2", "api_key": "hunter2hunter2"}),
        ("notes__verify", {"status": "PASS"}),
    ]
    messages = [{"role": "user", "content": "開業日は？"}]
    for id, (name, arguments) in enumerate(calls):
        messages.append(
            {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]}
        )
    return load(write_lines("run.jsonl", *messages))


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_calls(*arguments, **options)
    return str(caught.value)


def test_calls_in_order_with_others_between(run):
    assert_calls(run, ["web_search", ("web_fetch", {"url": "b.example"}), "verify"], never=["publish"])
    assert "1 expected call missing" in failure(run, ["verify", "web_search"])
    assert "1 expected call missing" in failure(run, ["web_fetch"] * 3)


def test_in_any_order_a_loose_call_leaves_its_step_to_a_strict_one(run):
    assert_calls(run, ["verify", "web_fetch", ("web_fetch", {"url": "a.example"})], any_order=True)
    assert "missing" in failure(run, [("web_fetch", {"url": "a.example"})] * 2, any_order=True)


def test_what_arguments_contain(run):
    held = [{"query": "開業"}, {"query": re.compile("^路面")}, {"filters": {"sites": ["b.example"]}}]
    for arguments in held:
        assert_calls(run, [("web_search", arguments)])
    lacking = [{"query": "バス"}, {"page": None}, {"filters": {"sites": ["c.example"]}}, {"query": {"a": 1}}]
    assert_calls(run, [], never=[*(("web_search", one) for one in lacking), ("web_fetch", {"retries": True})])


def test_a_failure_shows_the_aligned_steps(run):
    expected = ["web_search", ("deep_think", {"reason": "date"}), "verify"]
    assert failure(run, expected, never=[("web_fetch", {"url": "b.example"})]).splitlines() == [
        "1 expected call missing, 1 forbidden call made (= expected, - missing, ! forbidden)",
        '=    2  web_search {"query":"路面電車 開業","filters":{"lang":"ja","sites":["a.example","b.example"]}}',
        '-       deep_think {"reason":"date"}',
        '     3  web_fetch {"url":"https://a.example/1","retries":1}',
        '!    4  web_fetch {"url":"https://b.example/2","api_key":"********"}',
        '=    5  notes__verify {"status":"PASS"}',
    ]


def test_an_expectation_that_says_nothing_or_is_misshapen_is_refused(run):
    with pytest.raises(ValueError, match="at least one call"):
        assert_calls(run, [])
    with pytest.raises(TypeError, match="a call is"):
        assert_calls(run, [{"tool": "verify"}])
