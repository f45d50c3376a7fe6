"""Settings of two commands, deep subagents and greedy rules, none of which may spoil the rest."""

from pathlib import Path

import pytest
from harness import run, write_lines
from logs import RUN, call, false_pass, files_holding, prompt

from tracestore.ingest.forget import forget
from tracestore.ingest.run import ingest
from tracestore.rules.engine import MOST_LEVELS
from tracestore.settings import Settings
from tracestore.store import Store

RULE = "pass-without-primary-source"


def test_each_reader_answers_under_its_own_settings(store):
    ingest(store, [write_lines("run.jsonl", false_pass())])
    with Store(settings=Settings({"rules": {RULE: "off"}})) as lenient:
        for session in ("b", "c"):
            ingest(lenient, [write_lines(f"{session}.jsonl", false_pass(session))])
            store.refresh()
        assert [sum(f.rule == RULE for f in reader.read.findings()) for reader in (store, lenient)] == [3, 0]


def test_forget_reaches_the_views_of_other_settings(store):
    with Store(settings=Settings({"rules": {RULE: "off"}})) as other:
        ingest(other, [write_lines("run.jsonl", prompt("zq-private"))])
    forget(store, [RUN])
    store.close()
    assert files_holding(Path(store.folder), b"zq-private") == []


def test_a_chain_of_subagents_past_the_limit_is_stored_and_said_to_be_unchecked(store):
    depth = MOST_LEVELS + 3
    chain = [{"session": f"s{n}", "kind": "session", "parent": f"s{n - 1}"} for n in range(depth)]
    ingest(store, [write_lines("chain.jsonl", *chain, *(false_pass(f"s{n}") for n in range(depth)))])
    refused = [case.session.partition("@")[0] for case in store.read.unchecked() if "limit of 64" in case.reason]
    assert (refused, sum(finding.rule == RULE for finding in store.read.findings())) == (["s0", "s1"], depth - 2)


def test_what_walks_the_subagents_refuses_a_chain_that_it_cannot_follow():
    write_lines("chain.jsonl", *({"session": f"s{n}", "kind": "session", "parent": f"s{n - 1}"} for n in range(260)))
    ran = run("stats", "chain.jsonl")
    assert (ran.status, "limit of 250 levels" in ran.err) == (2, True)


def check_with(query):
    Path("tracestore.toml").write_text(f'[[custom-rules]]\nid = "mine"\nquery = "{query}"\n')
    write_lines("run.jsonl", *(call(f"c{n}") for n in range(99)), call("long", output="語" * 2_000_000))
    return run("check", "run.jsonl", "--select", "mine", "--json").json


@pytest.mark.parametrize(
    "query",
    [
        "select n from steps where length(zeroblob(900000000) || n) > 0",
        "select n, zeroblob(900000) as filler from steps",
    ],
)
def test_a_rule_that_takes_too_much_memory_is_refused(query):
    assert "limit of" in check_with(query)["unchecked"][0]["reason"]


def test_a_rule_may_read_bodies_of_any_size():
    report = check_with("select max(n) as n from steps having length(group_concat(lower(output))) > 2000000")
    assert [finding["step"] for finding in report["findings"]] == [100]
