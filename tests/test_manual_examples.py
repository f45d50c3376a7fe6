"""Runs what the manual shows, so that its output is the real one."""

import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest
from harness import ROOT, run
from judge_server import Server
from manual import PAGES, blocks, commands_shown, is_shown_by, parse

# These need a model's server, a plugin or Ctrl-C. All but the last have tests of their own.
NOT_RUN = ("test.md", "rerun.md", "judge.md", "adapters.md", "watching.md")


def output_of(command):
    program, *arguments = shlex.split(os.path.expandvars(command))
    if program == "export":
        return ""  # The test has set the variables.
    if program == "cat":
        return Path(*arguments).read_text()
    if program == "tracestore":
        status, out, _ = run(*arguments, merged=True)
        assert status in ((0, 1) if arguments[0] in ("diff", "check") else (0,)), out
        return out
    if program == "python":
        with patch("sys.argv", arguments), redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
        return printed.getvalue()
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_shown(page) and page.name not in NOT_RUN], ids=lambda page: page.name
)
def test_a_pages_commands_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_HOME", str(tmp_path / "agent"))
    monkeypatch.syspath_prepend(ROOT / "examples")
    for folder in set(re.findall(r"\b(?:fixtures|examples)(?:/[\w-]+)+(?=[/#\s])", "".join(blocks(page, "console")))):
        shutil.copytree(ROOT / folder, folder, dirs_exist_ok=True)
    # A block that opens with a file's name in a comment is that file.
    for block in blocks(page, "(?:toml|python)"):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            Path(named[1]).write_text(block)
    for command, expected in commands_shown(page):
        output = output_of(command)
        assert is_shown_by(expected, output), f"$ {command}\n{output}"


def test_the_judges_example():
    shutil.copytree(ROOT / "fixtures/rules/judged-unsupported", "fixtures/rules/judged-unsupported")
    with Server() as server:
        for shown in commands_shown("judge.md"):
            command, expected = (text.replace("http://localhost:8000/v1", server.url) for text in shown)
            assert is_shown_by(expected, output_of(command))


def test_the_commands_shown_without_output_are_well_formed():
    scripts = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"(?:^|\| |&& )(tracestore .*)", scripts, re.MULTILINE)
    assert lines
    for line in lines:
        parse(line)


def test_the_recorders_examples():
    exec("".join(blocks("recording.md", "python")), {})
    assert {session["name"] for session in run("sessions", "--json").json} == {"tram-01", "tram-02"}


def test_the_python_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(blocks("python.md", "python")[0], {})
    assert capsys.readouterr().out == blocks("python.md", "text")[0]


def test_a_shell_block_can_be_pasted_into_zsh():
    """At its prompt, zsh takes a comment for more arguments."""
    assert [
        line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines() if " # " in line
    ] == []


def test_help_and_the_readme_name_the_same_four_jobs():
    jobs = re.findall(r"^\*\*\[(.*?)\]", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert ["Options", *jobs] == re.findall(r"^(\w.*):$", run("--help").out, re.MULTILINE)[:5]
