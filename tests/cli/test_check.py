import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from gate_logs import FALSE_PASS, FETCH, PROMPT, faulty_log, found, log, settings, sound_log
from harness import run

from tracestore.store.notes import review

RULE = "pass-without-primary-source"


def test_json_keeps_the_contract():
    ran = run("check", faulty_log(), "--format", "json")
    (finding,) = ran.json["findings"]
    assert ran.status == 1
    assert (finding["rule"], finding["severity"], finding["step"], finding["evidence"]) == (RULE, "error", 3, [2, 3])
    assert finding["source"] == {"path": os.path.abspath("faulty.jsonl"), "line": 3}
    assert ran.json["unchecked"] == []
    assert run("check", "faulty.jsonl", "--json").out == ran.out


def test_paths_leave_nothing_behind(made_up_home, tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert run("check", sound_log()) == (0, "Checked 1 session (3 steps): no findings.\n", "")
    assert (os.listdir(), os.listdir(made_up_home), os.listdir(scratch)) == (["sound.jsonl"], [], [])


def test_an_unread_path_does_not_hide_the_others():
    ran = run("check", "missing.jsonl", faulty_log())
    assert ran.status == 2
    assert RULE in ran.out and "Could not read 1 path" in ran.out and "missing.jsonl" in ran.err


def test_no_session_is_no_pass(made_up_home):
    os.mkdir("empty")
    for arguments in ([], ["empty"], ["missing"], [log("bare.jsonl", {"kind": "session"})]):
        ran = run("check", *arguments)
        assert ran.status == 2 and ran.err.count("error:") == 1 and "no findings" not in ran.out
    assert os.listdir(made_up_home) == []


def test_an_empty_store_is_no_pass(store):
    assert run("check").status == 2


def test_what_cannot_be_checked_is_counted():
    ran = run("check", log("a.jsonl", PROMPT, FETCH, {"kind": "verify", "status": "PASS", "date_verified": True}))
    assert ran.status == 0
    assert "cannot check: verify does not say whether it found a primary source" in ran.out
    assert "first in a.jsonl (session " in ran.out
    assert "Could not check 1 case of 1 rule in 1 session." in ran.out


def test_false_alarms_are_counted_apart(store):
    run("ingest", faulty_log())
    assert run("check").status == 1
    review(store, store.read.findings()[0], "false-alarm")
    ran = run("check", "--json")
    assert (ran.status, ran.json["findings"], len(ran.json["false_alarms"])) == (0, [], 1)
    assert "1 finding marked as false alarm" in run("check").out


def test_flags_choose_rules_and_override_settings():
    log("a.jsonl", PROMPT, FETCH, FALSE_PASS | {"date_verified": False})
    other = "pass-with-open-problems"
    assert found("a.jsonl", "--select", "stuck-loop,pass-*") == [(other, 3), (RULE, 3)]
    settings(f'[check]\nignore = ["{RULE}"]')
    assert found("a.jsonl") == [(other, 3)]
    assert found("a.jsonl", "--ignore", other) == []
    assert found("a.jsonl", "--select", RULE) == [(RULE, 3)]


def test_fail_on():
    faulty_log()
    settings(f'[rules]\n{RULE} = "warning"\n[check]\nfail-on = "warning"')
    statuses = [run("check", "faulty.jsonl", "--fail-on", level).status for level in ("error", "note", "never")]
    assert statuses == [0, 1, 0]
    assert run("check", "faulty.jsonl").status == 1


@pytest.mark.parametrize(
    ("toml", "arguments", "said"),
    [
        ("", ["--select", "stuck-lop"], "did you mean `stuck-loop`?"),
        ("", ["--ignore", "*"], "no rule is left"),
        ("", ["--json", "--format", "sarif"], "either --json or"),
        ("", ["--update-baseline"], "add --baseline FILE"),
        ('[rules]\nstuck-loop = "off"', ["--select", "stuck-loop"], "selected, but off"),
        ('[check]\nfail_on = "note"', [], "did you mean `fail-on`?"),
        ('[check]\nfail-on = "warn"', [], "did you mean `warning`?"),
        ("[check]\nselect = 3", [], "must be a list"),
        ("[check]\nbaseline = true", [], "must be a path"),
    ],
)
def test_wrong_choices_are_refused(toml, arguments, said):
    settings(toml)
    ran = run("check", sound_log(), *arguments)
    assert (ran.status, ran.out) == (2, "") and said in ran.err


def test_json_from_a_store_imports_no_rule_and_nothing_heavy():
    run("ingest", faulty_log())
    script = "import sys; from tracestore.cli.main import run; run(['check', '--json']); print(*sys.modules)"
    for _ in range(2):  # The first run notices that its sys.path differs from pytest's.
        out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert RULE in out
    assert not {"rich", "pydantic", "sqlite_utils", "textual", "tracestore.rules"} & set(out.splitlines()[-1].split())


def rule_file(body):
    Path("mine.py").write_text(
        f'from tracestore.rules import Fault, rule\n\n@rule("mine", severity="error")\ndef mine(trace):\n    {body}\n'
    )
    return "--rules", "mine.py"


def test_a_rule_file_runs_and_is_not_stored():
    option = rule_file("print('noise'); yield Fault(trace.steps[1], 'not this page')")
    run("ingest", sound_log())
    assert found(*option) == found("sound.jsonl", *option, "--select", "mine") == [("mine", 2)]
    assert run("check", *option, "--format", "sarif").json["runs"][0]["results"][0]["ruleId"] == "mine"
    assert found() == []
    assert not os.path.exists("__pycache__")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("yield 1 / 0", "the rule `mine` failed on sound: ZeroDivisionError"),
        ("raise SystemExit(0)", "sys.exit"),
        ("yield (", "mine.py:5: SyntaxError"),
        ("pass\nimport no_such_module", "mine.py:6: ModuleNotFoundError"),
        ("pass\ndel mine", "defines no rule"),
    ],
)
def test_a_broken_rule_file_does_not_pass(body, said):
    ran = run("check", sound_log(), *rule_file(body), "--fail-on", "never")
    assert ran.status == 2 and said in ran.err


def test_a_broken_rule_can_be_ignored():
    assert run("check", sound_log(), *rule_file("yield 1 / 0"), "--ignore", "mine").status == 0
