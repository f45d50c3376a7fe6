import sys
from pathlib import Path

import pytest
from model_server import ModelServer

TESTS = """
import os, pytest
from model_server import http_client, post

KNOWN = [os.environ["OPENAI_BASE_URL"]]

@pytest.mark.parametrize("number", [1, 2])
def test_addresses_that_were_read_at_import_or_in_another_test(trace_rerun, number):
    for address in KNOWN:
        assert http_client().post(f"{address}/chat/completions", json={"messages": []}).status_code == 200
    KNOWN.append(os.environ["OPENAI_BASE_URL"])

@pytest.fixture
def address():
    return os.environ["OPENAI_BASE_URL"]

def test_fixture(address, trace_rerun):
    assert address == os.environ["OPENAI_BASE_URL"]
    post("a")
    assert [step.kind for step in trace_rerun.session().steps] == ["prompt", "message", "fetch"]

@pytest.mark.trace_rerun
@pytest.mark.parametrize("prompts", ["a/b", "a:b"])
def test_marker(prompts):
    for prompt in os.environ.get(prompts, prompts):
        post(prompt)  # It never looks at the response.

@pytest.mark.trace_rerun("__recordings__/test_agent/test_fixture.jsonl", edits={2: "edited"})
def test_what_if():
    assert post("a").json()["choices"][0]["message"]["content"] == "edited"
"""


@pytest.fixture
def failures(monkeypatch):
    """Runs the tests above in this process, and gives the text of each failure by its test's name."""

    def run(*arguments):
        failed = {}

        class Listener:
            def pytest_runtest_logreport(self, report):
                if report.failed:
                    failed[report.head_line] = report.longreprtext

        options = ["--disable-plugin-autoload", "-p", "tracestore.cli.pytest_plugin", "--import-mode=importlib"]
        status = pytest.main([*options, "--strict-markers", "--assert=plain", *arguments], [Listener()])
        sys.modules.pop("test_agent", None)
        assert status == bool(failed)
        return failed

    Path("test_agent.py").write_text(TESTS)
    with ModelServer() as run.model:
        monkeypatch.setenv("OPENAI_BASE_URL", run.model.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", run.model.url)
        yield run
        run.model.shutdown()


def test_it_records_on_request_replays_by_default_and_fails_on_a_difference(failures, monkeypatch):
    missing = failures()
    assert len(missing) == 6 and all("--trace-record to make it" in text for text in missing.values())
    assert failures.model.requests == []

    assert failures("--trace-record") == {}
    assert (len(failures.model.requests), len(list(Path("__recordings__/test_agent").iterdir()))) == (10, 5)

    monkeypatch.setenv("a/b", "a/c")
    monkeypatch.setenv("a:b", "a:")
    failed = failures()
    assert (list(failed), len(failures.model.requests)) == (["test_marker[a/b]", "test_marker[a:b]"], 10)
    assert 'text: "b" → "c"' in failed["test_marker[a/b]"] and "--trace-record" in failed["test_marker[a/b]"]
    assert "request 3 of the recording, which made step 8, never came" in failed["test_marker[a:b]"]
