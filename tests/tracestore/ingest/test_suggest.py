import json
from pathlib import Path

import pytest
from decoded import lines, sample
from harness import ingested, run

from tracestore.ingest.suggest import suggest_mapping

EVENTS = [
    {"ctx": {"jobRef": job}, "logged": "2026-04-16 13:00", "verb": verb, "in": {"q": "x"}}
    for job, verb in (("j1", "lookup"), ("j1", "judge"), ("j2", "lookup"))
]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (lines(*EVENTS), {"j1": ["lookup", "judge"], "j2": ["lookup"]}),
        (json.dumps({"id": "r", "log": [{"verb": "a"}, {"verb": "b"}]}, indent=2).encode(), {"r": ["a", "b"]}),
        ("担当,作業\n山1,調べる\n山1,書く\n".encode("cp932"), {"山1": ["調べる", "書く"]}),
        (b"key;grade;has source\nk1;PASS;no\nk2;REJECT;yes\n", {"k1": ["verify"], "k2": ["verify"]}),
        (lines({'the "verb"\x1b': "go"}), {"my-log": ["go"]}),
    ],
    ids=range(5),
)
def test_the_suggestion_works_when_pasted(data, expected):
    Path("log").write_bytes(data)
    ran = run("ingest", "log")
    assert ran.status == 2
    assert "the keys in it: " in ran.err
    assert "\x1b" not in ran.err
    pasted = ran.err[ran.err.index("  [mappings.") :].split("\n")
    Path("tracestore.toml").write_text("\n".join(line for line in pasted if line.startswith("  ")))
    assert {session.name: [step.tool for step in session.steps] for session in ingested("log")} == expected


def test_numbers_alone_get_their_keys_listed_and_no_mapping():
    help = suggest_mapping(sample("a.csv", b"width,height\n1,2\n"))
    assert "width, height" in help
    assert "[mappings" not in help


def test_a_count_is_not_taken_for_a_result():
    help = suggest_mapping(sample("a.jsonl", lines({"verb": "go", "tokens_out": 4, "result": "done"})))
    assert 'output = "result"' in help


@pytest.mark.parametrize("data", [b"\x89PNG\0\0", b"Dear reader,\nthis is a letter.\n", b"[1, 2]"])
def test_nothing_is_suggested_without_records(data):
    assert suggest_mapping(sample("a", data)) is None
