import pytest
from harness import FIXTURES, ingested

from tracestore.rules.across import RuleAcross
from tracestore.rules.builtin import RULES
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS, load_settings

# The fixture of `judged-unsupported` needs a model's verdicts, and is tried in test_judge.py.
OF_ONE_LOG = [rule for rule in RULES if not isinstance(rule, RuleAcross) and rule.id != "judged-unsupported"]


@pytest.mark.parametrize("rule", OF_ONE_LOG, ids=lambda rule: rule.id)
def test_the_guilty_log_is_flagged_and_its_twin_is_not(rule, snapshot):
    folder = FIXTURES / "rules" / rule.id
    settings = folder / "tracestore.toml"
    rules = RuleSet(load_settings(settings) if settings.exists() else NO_SETTINGS)
    sessions = {session.name: session for session in ingested(folder)}

    assert rules.run(sessions["innocent"])[0] == []
    findings = rules.run(sessions["guilty"])[0]
    assert {finding.rule for finding in findings} == {rule.id}
    assert [f"{f.severity} at {f.step} ({f.stage}) {list(f.evidence)}: {f.message}" for f in findings] == snapshot
    assert all(heading in rule.doc for heading in ("Why it matters:", "False alarms:", "Example:"))
