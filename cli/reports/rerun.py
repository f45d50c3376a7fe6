"""What a rerun changed."""

from __future__ import annotations

from collections.abc import Iterator

from click import style

from tracestore.cli.reports.diff import diff_lines
from tracestore.model import Finding
from tracestore.replay.diff.align import FieldChange
from tracestore.replay.diff.describe import contrast
from tracestore.replay.diff.runs import Diff
from tracestore.secrets import mask
from tracestore.util.text import one_line


def what_if_lines(diff: Diff) -> Iterator[str]:
    """The diff against the original, then the answer and the findings that came and went."""
    yield from diff_lines(diff, everything=False)
    yield ""
    answers = [
        next((s.text for s in reversed(run.session.steps) if s.kind == "answer"), None) for run in (diff.a, diff.b)
    ]
    if answers[0] != answers[1]:
        _, was, now = contrast(FieldChange("answer", *answers), 300)
        yield from (style("The last answer", bold=True), style(f"- {was}", fg="red"), style(f"+ {now}", fg="green"), "")
    # A finding stays if the same rule speaks of the same thing at the step that lines up with its own.
    pairs = ((row.a.step, row.b.step) for row in diff.alignment.rows if row.a and row.b)
    moved = {a.n: b.n for a, b in pairs if a and b}
    before = {(one.rule, one.subject, moved.get(one.step, -one.step)): one for one in diff.a.findings}
    after = {(one.rule, one.subject, one.step): one for one in diff.b.findings}
    went = [finding for key, finding in before.items() if key not in after]
    came = [finding for key, finding in after.items() if key not in before]
    yield style("Findings", bold=True) + f": {len(came):,} came, {len(went):,} went, {len(after) - len(came):,} stayed"
    yield from (style(_line("- A", finding), fg="green") for finding in went)
    yield from (style(_line("+ B", finding), fg="red") for finding in came)


def _line(side: str, finding: Finding) -> str:
    return one_line(mask(f"{side} step {finding.step}: {finding.severity}[{finding.rule}] {finding.message}"), 300)
