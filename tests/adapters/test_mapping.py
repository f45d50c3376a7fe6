import re
from pathlib import Path

import pytest
from harness import ROOT, ingested, run, write_lines

PAGE = (ROOT / "docs/formats/mapping.md").read_text()


def configure(table):
    Path("tracestore.toml").write_text(f"[mappings.mine]\n{table}")


def test_the_documented_example():
    Path("tracestore.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    Path("log.jsonl").write_text((ROOT / "fixtures/manual/jobs.jsonl").read_text())
    (session,) = ingested("log.jsonl")
    search, verify = session.steps
    assert (session.name, session.tags, session.input_tokens) == ("j-17", {"arm": "b"}, 950)
    assert (search.kind, search.facts.queries, search.time) == ("search", ("ferry times",), "2026-04-16T13:00:00.000Z")
    assert (verify.facts.verdict, verify.facts.primary_source_found) == ("PASS", False)
    assert run("check", "log.jsonl").status == 1


def test_a_table_of_items_whatever_the_case_of_its_headings():
    configure('session = "story"\nfields = { verify = "grade", primary_source_found = "official page" }')
    Path("log.csv").write_text("Story;Grade;Official Page;Minutes\ns1;PASS;no;3\n")
    (session,) = ingested("log.csv")
    assert (session.name, session.tags["Minutes"], session.steps[0].facts.primary_source_found) == ("s1", 3, False)


def test_records_in_an_array_fall_back_on_the_record_around_them():
    configure('records = "log.entries"\nsession = "who"\ntool = "calls.0.fn"\noutput = "a.b"\nerror = "oops"')
    entries = [{"calls": [{"fn": "ls"}], "a.b": "x"}, {"calls": [{"fn": "rm"}], "oops": "denied"}]
    (session,) = ingested(write_lines("log.json", {"who": "me", "log": {"entries": entries}}))
    assert [(step.tool, step.output, step.outcome) for step in session.steps] == [
        ("ls", "x", "ok"),
        ("rm", "denied", "error"),
    ]


def test_a_mapping_takes_only_what_matches_and_reports_the_rest():
    configure('session = "job"\nkind = "what"\nmatch = { app.version = 2 }')
    assert run("ingest", write_lines("a.jsonl", {"job": 1, "what": "x", "app": {"version": 1}})).status == 2
    ours = {"job": 1, "app": {"version": 2}}
    ran = run("ingest", write_lines("b.jsonl", ours | {"what": "x"}, ours, {"job": 1, "what": "y"}))
    assert ran.status == 0
    assert "b.jsonl:2: the record has no `what`" in ran.err
    assert "not matched by the mapping" in ran.err


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('sesion = "a"', "did you mean `session`?"),
        ('kind = "a"\nkinds = { x = "serach" }', "did you mean `search`?"),
        ("kind = 3", "must be the path of a field"),
        ('kind = "a"\ntags = 3', "`tags` must be a table"),
        ('session = "a"', "does not say where the action is"),
    ],
)
def test_a_wrong_table_is_explained(table, said):
    configure(table)
    ran = run("ingest", write_lines("a.jsonl", {"a": 1}))
    assert ran.status == 2
    assert "[mappings.mine]" in ran.err
    assert said in ran.err
