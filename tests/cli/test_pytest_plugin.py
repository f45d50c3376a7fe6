import subprocess
import sys
from pathlib import Path

import pytest
from harness import DEMO
from scripted_runs import ANSWER, PROMPT, delegating, fetch, native, search

import tracestore


def run_pytest(*arguments, before=""):
    plugins = ["-p", "tracestore.cli.pytest_plugin", *([] if before else ["-p", "syrupy"])]
    script = f"import sys, pytest; {before}\nsys.exit(pytest.main())"
    command = [sys.executable, "-c", script, "--disable-plugin-autoload", *plugins, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["sound-run", "false-pass", "failed-fetch", "search-loop"])
def test_demo(name, trace_snapshot):
    assert trace_snapshot == DEMO / f"{name}.jsonl"


def test_a_session_a_list_and_a_path_are_one_run(trace_snapshot):
    path = DEMO / "failed-fetch.jsonl"
    sessions = tracestore.load(path)
    for run in (sessions[0], sessions, str(path)):
        assert run == trace_snapshot(level="full", name="full")


def test_what_is_no_run_is_refused(trace_snapshot):
    with pytest.raises(tracestore.TracestoreError, match="holds no session"):
        assert trace_snapshot == []
    with pytest.raises(TypeError, match="not 7"):
        assert trace_snapshot == 7


def test_update_then_a_failure_prints_the_whole_aligned_diff():
    test = "def test_it(trace_snapshot):\n    assert 'run.jsonl' == trace_snapshot(ignore=['count'])\n"
    Path("test_agent.py").write_text(test)
    native("run.jsonl", PROMPT, search("tram", count=1), *map(fetch, "abcdef"), ANSWER)
    assert run_pytest("--snapshot-update").returncode == 0
    assert "query: tram" in Path("__snapshots__/test_agent/test_it.trace").read_text()
    native("run.jsonl", PROMPT, search("bus", count=2), *map(fetch, "abcdefg"), ANSWER)
    failed = run_pytest()
    assert failed.returncode == 1
    assert "1 changed, 1 inserted" in failed.stdout
    assert 'query: "tram" → "bus"' in failed.stdout
    assert "https://city.example/g" in failed.stdout


def test_without_syrupy_it_loads_nothing_and_the_fixture_names_the_extra():
    Path("test_other.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    ours = [name for name in sys.modules if name.startswith(('tracestore', 'click', 'orjson'))]\n"
        "    assert sorted(ours) == ['tracestore', 'tracestore.cli', 'tracestore.cli.pytest_plugin']\n"
        "def test_it(trace_snapshot): pass\n"
    )
    out = run_pytest(before="sys.modules['syrupy'] = None").stdout
    assert "1 passed, 1 error" in out
    assert "needs the `pytest` extra" in out


def test_assert_no_findings():
    tracestore.assert_no_findings(DEMO / "sound-run.jsonl")
    run = tracestore.load(DEMO / "false-pass.jsonl")
    with pytest.raises(AssertionError, match=r"false-pass.jsonl:\d+: step 7: error\[pass-without-primary-source\]"):
        tracestore.assert_no_findings(run)
    errors = {finding.rule for finding in tracestore.check(run[0]) if finding.severity == "error"}
    tracestore.assert_no_findings(run, severity="error", ignore=errors)
    with pytest.raises(tracestore.TracestoreError, match="no rule `pass`"):
        tracestore.assert_no_findings(run, ignore=["pass"])


def test_assert_no_findings_sees_subagents_and_says_what_it_cannot_check():
    unsound = {"kind": "verify", "status": "PASS", "primary_source_found": False, "date_verified": True}
    with pytest.raises(AssertionError, match="pass-without-primary-source"):
        tracestore.assert_no_findings(delegating("run.jsonl", unsound))
    with pytest.warns(UserWarning, match="cannot check .*does not show answers"):
        tracestore.assert_no_findings(native("blind.jsonl", {"kind": "session", "blind": ["answers"]}, fetch("a")))
