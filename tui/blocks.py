"""Log text as blocks for a pager. They are made lazily and kept short, so a huge result costs one screenful."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from rich.text import Text

from tracestore.model import Finding
from tracestore.tui.look import SEVERITY_GLYPHS, plain
from tracestore.tui.pager import Block, Hanging
from tracestore.util.excerpts import pieces
from tracestore.util.text import counted

LONGEST_TEXT = 200_000
PIECE = 600
REVIEWS = {"confirmed": "confirmed", "false-alarm": "false alarm"}


def heading(title: str, remark: str = "") -> Iterator[Block]:
    yield Text()
    yield Text.assemble((title, "heading"), plain(f"  {remark}" if remark else "", "muted"))


def prose(text: str, style: str = "", bullet: Text | None = None) -> Iterator[Block]:
    bullet = bullet or Text()
    for piece in pieces(text[:LONGEST_TEXT].strip("\n"), PIECE):
        yield Hanging(bullet, plain(piece.removesuffix("\n").removesuffix("\r"), style))
        bullet = Text(" " * bullet.cell_len)
    if len(text) > LONGEST_TEXT:
        rest = counted(len(text) - LONGEST_TEXT, "more character")
        yield Text(f"… {rest}. `tracestore show SESSION --at N` prints them all.", "warning")


def bullets(title: str, entries: Iterable[str] | None, bullet: str = "• ", style: str = "") -> Iterator[Block]:
    for number, entry in enumerate(entries or (), start=1):
        if number == 1:
            yield from heading(title)
        yield from prose(entry, bullet=Text(bullet.format(number), style or "muted"))


def finding_label(finding: Finding) -> Text:
    style = "muted" if finding.review == "false-alarm" else finding.severity
    label = plain(f"{SEVERITY_GLYPHS[finding.severity]} {finding.rule}", style)
    label.stylize("bold")
    return Text.assemble(label, (f"  [{REVIEWS[finding.review]}]" if finding.review else "", "accent"))


def finding_blocks(finding: Finding, before: str = "") -> Iterator[Block]:
    yield Text.assemble(finding_label(finding), (before, "muted"))
    style = "muted" if finding.review == "false-alarm" else finding.severity
    yield Hanging(Text("┃ ", style), plain(finding.message), repeat=True)


def place(path: str, line: int) -> str:
    file, hash, name = path.partition("#")
    return f"{os.path.basename(file)}{hash}{name}:{line}"
