from dataclasses import replace
from importlib.util import find_spec

import grimp
import pytest
from rule_cases import RESET, answer, call, judged, prompt, read, session, verify

from tracestore.errors import TracestoreError
from tracestore.model import Spend
from tracestore.rules import Fault, rule
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS, Settings
from tracestore.views.freshness import code_fingerprint

FALSE_PASS = verify("PASS", primary_source_found=False, date_verified=True)
KEY = "sk-" + "Qv7Lm2Xc9Rt4Bn8Zp3Kd6Hs1"


def test_a_finding_points_at_its_step_and_inherited_steps_get_none():
    (finding,), _ = RuleSet(NO_SETTINGS).run(session(replace(FALSE_PASS, inherited=True), FALSE_PASS))
    assert (finding.step, finding.key, finding.path, finding.line, finding.stage) == (2, "k2", "log", 2, "verify")


def test_severities():
    def severities(setting):
        rules = RuleSet(Settings({"rules": {"pass-without-primary-source": setting}}))
        return [finding.severity for finding in rules.run(session(FALSE_PASS))[0]]

    assert severities("note") == severities({"severity": "note"}) == ["note"]
    assert severities("off") == []


@pytest.mark.parametrize(
    ("values", "help"),
    [
        ({"rules": {"stuck-lop": "off"}}, "`stuck-loop`"),
        ({"rules": {"stuck-loop": "warn"}}, "`warning`"),
        ({"rules": {"stuck-loop": {"repeat": 4}}}, "`repeats`"),
        ({"rules": {"stuck-loop": {"repeats": "4"}}}, "repeats = 3"),
        ({"rules": {"side-effects": 3}}, "side-effects = ["),
        ({"budgets": {"token": 4}}, "`tokens`"),
    ],
)
def test_a_wrong_setting_gets_advice(values, help):
    with pytest.raises(TracestoreError) as raised:
        RuleSet(Settings(values))
    assert help in raised.value.help


def test_a_rule_that_crashes_hides_nothing_and_shows_no_secret():
    @rule("mine")
    def mine(trace):
        yield Fault(trace.steps[0], f"saw {KEY}")
        raise KeyError("oops")

    rules = RuleSet(NO_SETTINGS, [mine])
    findings, (unchecked,) = rules.run(session(FALSE_PASS))
    assert [finding.message for finding in findings][1:] == ["saw sk-********"]
    assert unchecked.reason == "the rule failed: KeyError: 'oops'"


def test_a_change_to_any_code_that_rules_use_makes_findings_stale():
    graph = grimp.build_graph("tracestore", exclude_type_checking_imports=True, cache_dir=None)
    # A trace imports its parts by name, which the graph does not show.
    used = graph.find_descendants("tracestore.analysis")
    used |= {
        name for layer in ("rules", "analysis") for name in graph.find_upstream_modules(f"tracestore.{layer}", True)
    }
    used = {name for name in used if not name.startswith("tracestore.log")}  # Its bytes never change their meaning.
    assert {"tracestore.analysis.provenance", "tracestore.util.text"} <= used
    assert {find_spec(name).origin for name in used} <= set(code_fingerprint(NO_SETTINGS)[1])


def test_budgets():
    steps, spends = (
        (prompt(), answer("a"), answer("b")),
        [Spend(n, None, 60, 10, 0, 0, None, False, False) for n in (2, 3)],
    )
    assert judged("over-budget", *steps, spends=spends, settings={"budgets": {"tokens": 100}}) == [3]
    assert judged("over-budget", *steps, spends=spends, settings={"budgets": {"tokens": 140}}) == []
    assert judged("over-budget", *steps, spends=spends, settings={"budgets": {"cost": 1}}) == ["?"]


def test_invented_ids():
    lookup = call("get_order", order_id="#W2087")
    assert judged("invented-id", prompt("Hello"), lookup, lookup) == [2]
    assert judged("invented-id", prompt("注文番号はＷ２０８７です"), lookup) == []
    assert judged("invented-id", call("list_orders", '["w2087"]'), lookup) == []
    assert judged("invented-id", prompt("W2087"), RESET, lookup) == [3]
    assert judged("invented-id", call("create_order", order_id="W2087"), lookup) == []
    assert judged("invented-id", lookup, blind=frozenset({"prompts"})) == ["?"]


def test_a_secret_is_reported_where_it_first_appears():
    assert judged("secret-in-trace", prompt(), read("https://a.example", f"key:\n{KEY}"), answer(KEY)) == [2]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Error during deep research: overloaded", [1]),
        ('{"error": "quota"}', [1]),
        ("# 電動フェリー\n普及が進んでいる。\n## 参考文献\n- なし", [1]),
        ("# Error rates\nThey fall. doi:10.1234/abc", []),
        ('{"report": "They fall.", "sources": ["https://port.example/study"]}', []),
        ("Research started. Ask again with id 7.", []),
        (None, ["?"]),
    ],
)
def test_reports(output, expected):
    assert judged("report-without-sources", call("mcp__r__deepResearch.run", output, query="ferries")) == expected


def test_citation_density_counts_japanese_words():
    report = "電動フェリーの普及が進んでいる。" * 60 + "https://port.example/study"
    assert judged("thin-report", call("deep_research", report)) == [1]
    assert judged("thin-report", call("deep_research", report.replace("。", "[1]。"))) == []
