"""Reads the examples out of the manual's pages."""

import re
import shlex

import click
from harness import ROOT

from tracestore.cli.main import cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    """`page` is a name under docs/, or a whole path."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def commands_shown(page):
    """Each `$` line of the page, with the output below it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)


def is_shown_by(expected, output):
    """`...` stands for any text. Spacing does not count, since a column is as wide as its widest cell."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
    return re.fullmatch(pattern, " ".join(output.split())) is not None


def parse(line):
    """Raises where a command line has a wrong command, option or value, or lacks an argument. Runs nothing."""
    _, name, *arguments = shlex.split(line.partition(" #")[0])
    cli.get_command(click.Context(cli), name).make_context(name, arguments)
