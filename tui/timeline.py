"""The list of a session's steps."""

from __future__ import annotations

from collections.abc import Collection

from rich.text import Text

from tracestore.classify.names import bare_name
from tracestore.model import KINDS
from tracestore.replay.outline import Outline, standing
from tracestore.tui.look import KIND_GLYPHS, SEVERITY_GLYPHS, fitted, kind_label
from tracestore.tui.rows import RowList

LEGEND = (
    Text("  ").join(kind_label(kind) for kind in KINDS),
    Text("  ").join(
        [
            *(Text(f"{glyph} {severity}", severity) for severity, glyph in SEVERITY_GLYPHS.items()),
            Text("│ its evidence  ■ breakpoint  ✎ your note", "muted"),
        ]
    ),
)


class Timeline(RowList):
    def __init__(self, outline: Outline, n: int) -> None:
        super().__init__(self._row, outline.length, n - 1, id="timeline")
        self.outline = outline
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
        gravest = {n - 1: standing(findings)[:1] for n, findings in outline.findings.items()}
        self.set_marks({row: found[0].severity for row, found in gravest.items() if found})

    def light_evidence(self) -> None:
        """Marks the steps that prove the findings under the cursor."""
        findings = reversed(standing(self.outline.findings.get(self.n, ())))
        evidence = {n: finding.severity for finding in findings for n in finding.evidence}
        if evidence != self._evidence:
            self._evidence = dict(evidence)
            self.refresh()

    def _row(self, index: int, width: int) -> Text:
        line = self.outline.line(index + 1)
        if line is None:
            return Text()
        found = standing(self.outline.findings.get(line.n, ()))
        name = bare_name(line.tool) if line.kind == "tool" and line.tool else line.kind
        failed = line.outcome in ("error", "cancelled") or line.page_read == 0
        row = Text.assemble(
            ("■" if line.n in self.stops else " ", "accent"),
            (f"{line.n:>{len(str(self.count))}} ", "muted"),
            self._mark(line.n),
            (f" {KIND_GLYPHS[line.kind]} {fitted(name, 10)} ", f"kind.{line.kind}"),
            ("✎ " * (line.key in self.outline.notes), "accent"),
            ("✗ " * failed, "error"),
            ("… " * (line.outcome == "pending"), "warning"),
        )
        quiet = line.inherited or line.kind in ("context", "reasoning")
        style = "gone" if line.dropped else found[0].severity if found else "muted" if quiet else ""
        summary = line.summary.removeprefix("https://") if line.kind == "fetch" else line.summary
        return row.append(fitted(summary, width - row.cell_len).rstrip(), style)

    def _mark(self, n: int) -> tuple[str, str]:
        for finding in self.outline.findings.get(n, ()):
            return SEVERITY_GLYPHS[finding.severity], "muted" if finding.review == "false-alarm" else finding.severity
        return ("│", self._evidence[n]) if n in self._evidence else (" ", "")
