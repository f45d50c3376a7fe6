"""The options that `record`, `rerun` and `proxy` share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from tracestore.cli.options import F, tag_option, together
from tracestore.util.content import text_of_file

# For the fields in the help of a stopped rerun.
SPELLING = {
    "record": "`tracestore record`",
    "until": "--until",
    "ignore": "--ignore or --ignore-text",
    "allow": "--allow-side-effects",
    "address": "if the agent does not read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, give --port and name that port in"
    " its settings",
}


recording_options = together(
    click.option("--name", help="Name the session."),
    tag_option("Tag the session."),
    click.option(
        "--out",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write the recording to this file, with secrets masked.",
    ),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=0,
        metavar="N",
        help="Listen on this port, for an agent whose settings name it. Default: any free one.",
    ),
    click.option(
        "--upstream",
        metavar="URL",
        help="Forward every call here. Default: $OPENAI_BASE_URL and $ANTHROPIC_BASE_URL, else the vendors' own.",
    ),
)


def edit_option(help: str) -> Callable[[F], F]:
    return click.option("--edit", "edits", metavar="N=FILE", multiple=True, callback=_edits, help=help)


def _edits(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[int, str]:
    edits = {}
    for value in values:
        number, _, path = value.partition("=")
        if not (number.isdecimal() and path):
            raise click.BadParameter(f"write {value!r} as STEP=FILE, such as 4=page.txt")
        if int(number) in edits:
            raise click.BadParameter(f"step {number} is edited twice")
        file = Path(path).expanduser()
        # The newline that an editor puts at the end of a file is not part of the text.
        edits[int(number)] = text_of_file(file.read_bytes(), file).removesuffix("\n")
    return edits
