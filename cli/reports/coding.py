"""Edits, commands, denials and test runs for the terminal."""

from __future__ import annotations

from typing import Any

import click

from tracestore.analysis.files import edits_of
from tracestore.classify.refusals import users_words
from tracestore.cli.output import echo
from tracestore.model import Step
from tracestore.replay import labels
from tracestore.replay.state import State
from tracestore.util.paths import relative
from tracestore.util.text import printable

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_diff_line(line: str) -> None:
    echo(click.style(printable(line), fg=_DIFF_COLOURS.get(line[:1])))


def print_denial(step: Step) -> None:
    if step.facts.not_run == "denied" and (words := users_words(step.output, step.details)):
        echo(f"\n{click.style('denied, with the words', fg='red', bold=True)}\n{printable(words)}")


def print_work(step: Step, folder: str) -> bool:
    """Prints a command or an edit with its result. False, with nothing printed, for any other step."""
    command, edits = labels.plain_command(step), edits_of(step)
    if not command and not any(edit.hunks or edit.how == "delete" for edit in edits):
        return False
    if command:
        echo("\n" + click.style(f"$ {printable(command)}", bold=True))
    for edit in () if command else edits:
        echo("\n" + click.style(printable(f"{relative(edit.path, folder)}  {labels.edit_size(edit)}"), bold=True))
        for mark, line in edit.lines():
            print_diff_line(f"@@ {line}" if mark == "@" else mark + line)
    if output := labels.plain_output(step):
        echo("\n" * (not command) + printable(output))
    return True


def work_as_json(state: State) -> dict[str, Any]:
    run = state.run
    tests = run and {
        "step": run.n,
        "command": run.step.facts.command,
        "result": run.step.facts.tests,
        "failing": run.failing,
        "last_green": run.last_green,
        "edits_since_green": [{"step": touch.n, "file": touch.path} for touch in state.suspects],
    }
    return {"files": state.files, "tests": tests, "tasks": state.tasks}


def work_as_lists(state: State) -> dict[str, list[tuple[str, str]]]:
    """Titles, and entries with `+` where the step made them."""
    n, run = state.step.n, state.run
    lists = {}
    if run:
        lists["Failing tests"] = [(" ", name) for name in run.failing]
        lists[labels.suspects_title(run)] = [
            (" ", f"step {touch.n}  {touch.path}  {labels.edit_size(touch.edit)}") for touch in state.suspects
        ]
    lists["Tasks"] = [(" ", f"{task.status:<11}  {task.text}") for task in state.tasks]
    lists["Files changed"] = [
        (
            "+" if file.steps[-1] == n else " ",
            f"{file.path}{' (deleted)' * file.deleted}  at {labels.step_list(file.steps)}",
        )
        for file in state.files
    ]
    return lists
