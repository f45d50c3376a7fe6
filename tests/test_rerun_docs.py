"""Runs what docs/test.md and docs/rerun.md show, against the scripted server."""

import os
import runpy
import shlex
import sys
import threading
from http.server import HTTPServer
from pathlib import Path
from unittest.mock import patch

import pytest
from harness import ROOT, run
from manual import blocks, commands_shown, is_shown_by


def in_this_process(command, variables, _):
    with patch.dict(os.environ, variables), patch("sys.argv", list(command[1:])):
        try:
            runpy.run_path(command[1], run_name="__main__")
        except Exception:
            return 1
    return 0


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), runpy.run_path(str(ROOT / "examples/scripted_server.py"))["Handler"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/v1")
        yield
        server.shutdown()


def test_the_commands(monkeypatch, server):
    for folder in ("examples", "fixtures"):
        Path(folder).symlink_to(ROOT / folder)
    monkeypatch.syspath_prepend("examples")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("tracestore.cli.rerunning.child._run", in_this_process)
    shown = commands_shown("test.md") + commands_shown("rerun.md")
    assert len(shown) == 6
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    for command, expected in shown:
        output = run(*shlex.split(command)[1:], merged=True).out
        assert is_shown_by(expected, output), f"$ {command}\n{output}"


def test_the_five_line_test_is_the_example_and_passes_with_no_key(monkeypatch, server):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.syspath_prepend(ROOT / "examples")
    plugins = [
        "--disable-plugin-autoload",
        "-p",
        "tracestore.cli.pytest_plugin",
        "-p",
        "syrupy",
        "-p",
        "no:cacheprovider",
    ]
    assert pytest.main([*plugins, "--assert=plain", str(ROOT / "examples/test_model_agent.py")]) == 0
    assert blocks("test.md", "python")[0] in (ROOT / "examples/test_model_agent.py").read_text()
