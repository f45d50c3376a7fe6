import json
import re

import jsonschema
import pytest
from decoded import decode, lines, sample, steps, usages
from harness import FIXTURES, ROOT, ingested, run, write_lines

from tracestore.adapters.native import Native
from tracestore.errors import UnreadableLog

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/native.schema.json").read_text()))
VERSIONED = {"tracestore": 1}


def read(*values, format="native"):
    return decode(
        format, {"log": lines(*(value if value is VERSIONED else {"session": "s"} | value for value in values))}
    )


def test_fixtures_documented_lines_and_exports_fit_the_schema():
    documented = "".join(re.findall(r"```json\n(.*?)```", (ROOT / "docs/formats/native.md").read_text(), re.S))
    documented += (FIXTURES / "manual/tram.jsonl").read_text()
    fixtures = "".join(path.read_text() for path in (FIXTURES / "formats/native").iterdir())
    exported = run("export", FIXTURES / "formats/native", FIXTURES / "formats/claude-code", "--no-mask").out
    for text in (documented, fixtures, exported):
        assert text.count("\n") > 5
        for line in text.split("\n")[:-1]:
            SCHEMA.validate(json.loads(line))


@pytest.mark.parametrize("line", [{}, {"kind": "serach"}, {"tool": "t", "outcome": "fine"}, {"kind": "usage"}])
def test_the_schema_refuses_wrong_lines(line):
    assert not SCHEMA.is_valid({"session": "s"} | line)


def test_a_later_line_completes_a_call_in_its_place():
    pending, done = {"id": 1, "tool": "t", "outcome": "pending"}, {"id": 1, "tool": "t", "result": {"n": 2}}
    call, _ = steps(read(pending, {"kind": "message", "text": "wait"}, done).only)
    assert (call.outcome, call.output) == ("ok", '{"n":2}')


def test_further_keys_are_input():
    fetch, write, prompt = steps(
        read(
            VERSIONED,
            {"kind": "fetch", "text": "https://a.example", "status": 404},
            {"tool": "write", "input": {"path": "a"}, "data": "b", "ts": 3},
            {"kind": "prompt", "text": "go", "lang": "ja"},
        ).only
    )
    assert (fetch.tool, fetch.input) == ("fetch", {"url": "https://a.example", "status": 404})
    assert write.input == {"path": "a", "data": "b", "ts": 3}
    assert (prompt.input, prompt.details) == ("go", {"lang": "ja"})


def test_equal_lines_are_separate_steps():
    assert len(read({"tool": "t"}, {"tool": "t"}).only) == 2


def test_the_fixture_has_its_parent_tokens_and_tags():
    main, subagent = ingested(FIXTURES / "formats/native/tram-line.jsonl")
    assert (main.tags, main.input_tokens, main.cost) == ({"arm": "deep-think"}, 2280, 0.005)
    assert (subagent.parent, subagent.input_tokens, subagent.blind) == (main.id, 400, {"search_results"})
    assert main.steps[4].child == subagent.id


def test_a_newer_version_is_refused():
    with pytest.raises(UnreadableLog, match="line 2 is in version 2"):
        read({"tool": "t"}, {"tracestore": 2, "tool": "t"})


@pytest.mark.parametrize(
    ("line", "warning", "kept"),
    [
        ({"kind": "serach"}, "did you mean `search`", 1),
        ({"session": None, "tool": "t"}, "names no session", 1),
        ({"text": "x"}, "neither `kind` nor `tool`", 1),
        ({"tool": "t", "outcome": "eror"}, "did you mean `error`", 2),
        ({"tool": "t", "time": "noon"}, "the time `noon`", 2),
        ({"tool": "t", "usage": {"input_tokens": -1}}, "`input_tokens` is `-1`", 2),
        ({"kind": "session", "blind": ["answer"]}, "did you mean `answers`", 1),
        ({"kind": "think", "id": "a"}, "used again", 1),
    ],
)
def test_a_mistake_is_reported(line, warning, kept):
    decoded = read(VERSIONED, {"tool": "t", "id": "a"}, line)
    (said,) = decoded.warnings
    assert warning in said
    assert len(decoded.only) == kept


def test_a_handwritten_log_reads_alike_in_both_adapters():
    log = [
        {"kind": "search", "ts": 1776344400, "args": {"query": "tram"}},
        {"kind": "WebFetch", "url": "https://a.example", "error": "timeout"},
        {"kind": "tool", "tool": "verify", "result": {"status": "PASS"}, "input_tokens": 7},
        {"kind": "answer", "content": "done"},
    ]
    native, loose = read(*log).only, read(*log, format="decision-log").only
    assert steps(native) == steps(loose)
    assert usages(native)[0].input_tokens == usages(loose)[0].input_tokens == 7
    assert [(step.input, step.output, step.outcome) for step in steps(native)] == [
        ({"query": "tram"}, None, "ok"),
        ({"url": "https://a.example"}, "timeout", "error"),
        (None, '{"status":"PASS"}', "ok"),
        (None, "done", None),
    ]


def test_steps_that_share_a_storys_id_do_not_replace_each_other():
    log = [{"session": "s", "id": "story-1", "kind": kind} for kind in ("search", "search", "verify")]
    (session,) = ingested(write_lines("log.jsonl", *log))
    assert (session.format, len(session.steps)) == ("decision-log", 3)


@pytest.mark.parametrize("line", [{"session": "s", "kind": "Pod"}, {"kind": "search"}, {"session": {}, "tool": "t"}])
def test_other_json_is_not_claimed(line):
    assert not Native().sniff(sample("a.jsonl", line))
