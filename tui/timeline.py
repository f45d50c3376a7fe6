"""The list of a session's steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from rich.text import Text

from tracestore.classify.names import bare_name
from tracestore.model import KINDS
from tracestore.replay.paged_session import Line, Outline, standing
from tracestore.tui.coding_view import fitted_path
from tracestore.tui.look import KIND_GLYPHS, SEVERITY_GLYPHS, fitted, kind_label
from tracestore.tui.rows import RowList

_FIGURE = re.compile(r" · (?:confidence |not read \()?([\d.,]+(?: hits?)?)\)?$")
LEGEND = (
    Text("  ").join(kind_label(kind) for kind in KINDS),
    Text("  ").join(
        [
            *(Text(f"{glyph} {severity}", severity) for severity, glyph in SEVERITY_GLYPHS.items()),
            Text("│ its evidence  ■ breakpoint  ✎ your note  ⊘ denied  ✓ tests passed", "muted"),
        ]
    ),
)


class Timeline(RowList):
    """Calls `moved` and posts no message: a message would arrive a frame late, and have the screen painted twice."""

    def __init__(self, outline: Outline, n: int, moved: Callable[[], None]) -> None:
        super().__init__(self._row, outline.length, n - 1, id="timeline")
        self.outline = outline
        self._moved = moved
        self.stops: Collection[int] = ()
        self._evidence: dict[int, str] = {}

    @property
    def n(self) -> int:
        return self.cursor + 1

    def on_mount(self) -> None:
        self.show(self.outline)

    def show(self, outline: Outline) -> None:
        self.outline = outline
        self.set_rows(outline.length)
        self.set_marks({n - 1: severity for n, severity in outline.flagged.items()})

    def cursor_moved(self) -> None:
        self._moved()

    def light_evidence(self) -> None:
        """Marks the steps that prove the findings under the cursor."""
        findings = reversed(standing(self.outline.findings.get(self.n, ())))
        evidence = {n: finding.severity for finding in findings for n in finding.evidence}
        if evidence != self._evidence:
            self._evidence = dict(evidence)
            self.refresh()

    def _row(self, index: int, width: int) -> Text:
        n = index + 1
        stop = "■" if n in self.stops else " "
        return Text.assemble((stop, "accent"), step_row(self.outline, n, width - 1, self._evidence.get(n)))


def step_row(outline: Outline, n: int, width: int, proves: str | None = None) -> Text:
    """`proves` is the severity of a finding that the step is evidence for."""
    line = outline.line(n)
    if line is None:
        return Text()
    mark, style = ("│", proves) if proves else (" ", ""), ""
    for finding in outline.findings.get(n, ())[:1]:
        style = "" if finding.review == "false-alarm" else finding.severity
        mark = SEVERITY_GLYPHS[finding.severity], style or "muted"
    name = bare_name(line.tool) if line.kind == "tool" and line.tool else line.kind
    failed = line.outcome in ("error", "cancelled") or line.page_read == 0 or line.tests == "failed"
    row = Text.assemble(
        (f"{n:>{len(str(outline.length))}} ", "muted"),
        mark,
        (f" {KIND_GLYPHS[line.kind]} {fitted(name, 11)} ", f"kind.{line.kind}"),
        ("✎ " * (line.key in outline.notes), "accent"),
        ("⊘ " if line.not_run == "denied" else "✗ " * failed, "error"),
        ("✓ " * (line.tests == "passed" and not failed), "good"),
        ("… " * (line.outcome == "pending"), "warning"),
    )
    quiet = line.inherited or line.kind in ("context", "reasoning")
    return row.append(_summary(line, width - row.cell_len), "gone" if line.dropped else style or "muted" * quiet)


def _summary(line: Line, width: int) -> str:
    """When it is cut, the figure at its end stays."""
    text, figure = line.summary, ""
    if line.file:
        path, quote, words = text.partition(" · “")
        return fitted(fitted_path(path, width // 2 if quote else width) + quote + words, width).rstrip()
    if line.kind in ("search", "fetch", "think") and (found := _FIGURE.search(text)):
        text, figure = text[: found.start()], f" · {found[1]}"
    text = re.sub(r"^https?://(www\.)?", "", text) if line.kind == "fetch" else text
    return fitted(text, width - len(figure)).rstrip() + figure
