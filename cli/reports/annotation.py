"""A finding as CI services want it: on a real file of the checkout, with a text that stands by itself."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.full import flat
from tracestore.gate.places import is_piped, real_file
from tracestore.model import Finding
from tracestore.util.content import Content
from tracestore.util.decompression import is_compressed


class Place(NamedTuple):
    file: str | None  # Relative where it is inside the checkout. None for a pipe.
    line: int | None  # None inside a database, an archive or a compressed file, where the number is no line of `file`.


def place_of(path: str, line: int = 0) -> Place:
    if is_piped(path):
        return Place(None, None)
    file = real_file(path)
    root = os.path.join(os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or os.getcwd()), "")
    is_a_line = line > 0 and file == path and not _is_compressed(file)
    return Place(file.removeprefix(root) if root != os.sep else file, line if is_a_line else None)


def _is_compressed(file: str) -> bool:
    with suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                return is_compressed(Content(opened.read(4)))
    return file.endswith((".gz", ".zst"))


def annotation_lines(finding: Finding, debugger: Debugger) -> list[str]:
    where = f"session {debugger.short_id(finding.session)}, step {finding.step}"
    if inner := finding.path.removeprefix(real_file(finding.path)):
        where += f", row {finding.line}" if inner[0] == "#" else f", at {inner[2:]}:{finding.line}"
    elif place_of(finding.path, finding.line).line is None:
        where += f", line {finding.line}"
    lines = [
        f"{finding.message} ({where})",
        finding.stage and f"stage at fault: {finding.stage}",
        finding.help and f"help: {finding.help}",
        (command := debugger.command(finding)) and f"open: {command}",
    ]
    return [flat(line) for line in lines if line]
