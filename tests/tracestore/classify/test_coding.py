import json

import pytest

from tracestore.classify.classifier import Classifier
from tracestore.classify.runners import failing_names
from tracestore.log.actions import Action
from tracestore.settings import NO_SETTINGS
from tracestore.util.paths import project_of

GO_RED = "--- FAIL: TestFare (0.00s)\n    fare_test.go:7: got 3\nFAIL\nFAIL\tferry/fares\t0.2s\n"
PATCH = "*** Begin Patch\n*** Update File: src/fare.py\n@@\n-a\n+b\n*** End Patch"


def classified(tool, given, output=None, outcome="ok", folder=""):
    return Classifier(NO_SETTINGS).classify(Action(tool=tool, input=given, output=output, outcome=outcome), folder)


@pytest.mark.parametrize(
    ("command", "output", "result", "failing"),
    [
        ("go test ./... | tail", GO_RED, "failed", ["TestFare"]),
        ("go test ./...", "ok  \tferry/fares\t(cached)\n?   \tferry\t[no test files]", "passed", []),
        ("go test -run Nothing", "ok  \tferry/fares\t0.1s [no tests to run]", None, []),
        ("go test ./...", "FAIL\tferry/fares [build failed]", "failed", []),
        ("mise run ci", "[test] --- FAIL: TestFare (0.00s)\n[lint] 0 issues.", "failed", ["TestFare"]),
        ("make", "\x1b[31m==== 1 failed, 3 passed in 0.12s ====\x1b[0m", "failed", []),
        (
            "pytest",
            "FAILED t/test_a.py::test_b[x y] - assert 0\n1 failed in 1.0s",
            "failed",
            ["t/test_a.py::test_b[x y]"],
        ),
        ("pytest -q", "3 passed, 1 xfailed, 2 warnings in 0.12s", "passed", []),
        ("pytest -q", "ERROR test_a.py\n1 error in 0.12s", "failed", ["test_a.py"]),
        ("pytest -q", "4 deselected in 0.01s", None, []),
        ("pytest", "bash: pytest: command not found", None, []),
        ("python t.py", "FAIL: test_b (t.A)\nRan 2 tests in 0.0s\n\nFAILED (failures=1)", "failed", ["test_b"]),
        ("python -m unittest", "Ran 2 tests in 0.001s\n\nOK", "passed", []),
        ("bin/test", "== tests finished: 7 passed, 2 expected to fail, in 5.2 seconds ==", "passed", []),
        ("cargo test", "test a::b ... FAILED\ntest result: FAILED. 1 passed; 1 failed", "failed", ["a::b"]),
        ("cargo test", "test result: ok. 2 passed; 0 failed; 0 filtered out; finished in 0.0s", "passed", []),
        ("npm test", "  ● cart › adds\nTests:       1 failed, 2 passed, 3 total", "failed", ["cart › adds"]),
        ("pnpm -r test", "web:test:       Tests  3 passed (3)", "passed", []),
        ("npx mocha", "  2 passing (5ms)\n  1 failing\n\n  1) cart\n       adds:\n", "failed", ["adds"]),
        ("rspec", "3 examples, 0 failures", "passed", []),
        ("mvn verify", "[ERROR] Tests run: 3, Failures: 0, Errors: 1, Skipped: 0", "failed", []),
        ("npm run lint", "2 errors, 1 warning", None, []),
        ("go test ./... > out.log; tail out.log", GO_RED, "failed", ["TestFare"]),
        ("grep -h FAIL test.log | tail", GO_RED, None, []),
        ("go build ./... && cat old.log", GO_RED, None, []),
        ("gh run view 7 --log-failed", GO_RED, None, []),
        ("docker logs tests", GO_RED, None, []),
        ("git commit -m 'Mend it; go test passes'", GO_RED, None, []),
    ],
)
def test_the_output_tells_how_tests_went(command, output, result, failing):
    assert classified("Bash", {"command": command}, output)[1].tests == result
    assert result is None or list(failing_names(output)) == failing


@pytest.mark.parametrize(
    ("tool", "given", "output"),
    [
        ("shell", {"command": ["bash", "-lc", "go test"]}, GO_RED),
        ("exec_command", {"cmd": "go test"}, GO_RED),
        ("run_shell_command", {"command": "go test"}, f"<untrusted_context>\nOutput: {GO_RED}</untrusted_context>"),
        ("terminal", {"command": "go test"}, json.dumps({"output": GO_RED, "exit_code": 1})),
        ("run_commands", {"commands": ["go test"]}, json.dumps([{"result": GO_RED, "success": False}])),
        ("developer__shell", {"command": "go test"}, GO_RED),
    ],
)
def test_every_hosts_shell_is_read(tool, given, output):
    facts = classified(tool, given, output)[1]
    assert (facts.command, facts.tests) == ("go test", "failed")


def test_a_file_that_holds_a_test_log_is_no_run():
    facts = classified("Read", {"file_path": "ci.log"}, GO_RED)[1]
    assert (facts.file, facts.tests) == ("ci.log", None)


@pytest.mark.parametrize(
    ("tool", "given", "file", "summary"),
    [
        ("Edit", {"file_path": "/w/ferry/src/fare.py"}, "/w/ferry/src/fare.py", "src/fare.py"),
        ("read", {"filePath": "/w/ferry2/a.py"}, "/w/ferry2/a.py", "/w/ferry2/a.py"),
        ("file_editor", {"command": "view", "path": "/w/ferry/a.py"}, "/w/ferry/a.py", "view a.py"),
        ("read_files", {"files": [{"path": "a.py"}]}, "a.py", "a.py"),
        ("apply_patch", PATCH, "src/fare.py", "src/fare.py"),
        ("shell", {"command": ["apply_patch", PATCH]}, "src/fare.py", "src/fare.py"),
        ("Read", {"file_path": "/deep" * 30 + "/a.py"}, "/deep" * 30 + "/a.py", "…" + "/deep" * 14 + "/a.py"),
        ("Grep", {"pattern": "def fare", "path": "/w/ferry/src"}, None, "def fare in src"),
        ("Bash", {"command": "cd /w/ferry && wc /w/ferry/a.py"}, None, "wc a.py"),
    ],
)
def test_rows_keep_the_files_name(tool, given, file, summary):
    _, facts, said = classified(tool, given, folder="/w/ferry")
    assert (facts.file, said) == (file, summary)


@pytest.mark.parametrize(
    ("folder", "project"),
    [
        ("/w/ferry/", "/w/ferry"),
        ("/w/ferry/.worktrees/2/src", "/w/ferry"),
        ("/w/ferry/.claude/worktrees/tax", "/w/ferry"),
        ("/w/ferry.worktrees/tax", "/w/ferry"),
        ("C:\\w\\ferry\\.worktrees\\tax", "C:/w/ferry"),
        ("/h/.codex/worktrees/a1b2/ferry", "/h/.codex/worktrees/ferry"),
        (None, None),
    ],
)
def test_worktrees_share_a_project(folder, project):
    assert project_of({"cwd": folder}) == project
