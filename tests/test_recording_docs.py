"""Runs what the pages on experiments and recording show. `...` in an output stands for any text."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from harness import ROOT, run


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def output_of(command):
    program, *arguments = shlex.split(os.path.expandvars(command))
    if program == "tracestore":
        status, out, err = run(*arguments)
        assert status in ((0, 1) if arguments[0] in ("diff", "check") else (0,)), err
        return out + err
    module = ["-m", "pytest", "-p", "no:cacheprovider"] if program == "pytest" else []
    ran = subprocess.run([sys.executable, *module, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.parametrize("page", ["experiment.md", "recorded-experiment.md"])
def test_the_experiment(page, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_HOME", str(tmp_path / "agent"))
    shown = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    (setup, _), *commands = shown
    # Every test has a store of its own already.
    assert setup.startswith("export TRACESTORE_STORE=") and commands
    for command, expected in commands:
        # Columns are as wide as their widest cell, and some cells are times.
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        output = output_of(command)
        assert re.fullmatch(pattern, " ".join(output.split())), f"$ {command}\n{output}"


def test_the_recording_manual():
    exec("".join(blocks("recording.md", "python")), {})
    assert {session["name"] for session in run("sessions", "--json").json} == {"tram-01", "tram-02"}
    assert "mcp" in output_of(*blocks("recording.md", "sh"))
