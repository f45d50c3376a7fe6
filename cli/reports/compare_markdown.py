"""A comparison in Markdown. Text from logs stands only in code, where it makes no link, image or mention."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tracestore.cli.reports.compare import HEADINGS, LEGEND, Report, cells
from tracestore.cli.reports.compare_text import drawing
from tracestore.export.markdown import fenced, inline_code
from tracestore.replay.compare import conclusions
from tracestore.util.text import printable


def render(report: Report) -> str:
    return printable("\n\n".join(_paragraphs(report))) + "\n"


def _paragraphs(report: Report) -> Iterator[str]:
    comparison = report.comparison
    yield "# " + " against ".join(inline_code(arm.name) for arm in comparison.arms)
    yield "\n".join(f"- {_escaped(line)}" for line in [*report.arms, report.title])
    rows = [HEADINGS, ["---", *["---:"] * (len(HEADINGS) - 1)]]
    rows += [
        (inline_code(name).replace("|", "\\|"), *map(_escaped, rest)) for name, *rest in map(cells, comparison.shown)
    ]
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield _block(drawing(report))
    yield _escaped(LEGEND)
    if report.notes:
        yield "## Notes"
        yield _block(report.notes)
    if report.flips:
        yield f"## {_escaped(report.flips_title)}"
        lines = [(heading, command and f"  {command}") for _, heading, command in report.flips]
        yield _block([line for both in lines for line in both if line])
    yield "## Conclusion"
    yield _escaped(" ".join(conclusions.explanation(comparison)))
    yield from (f"**{_escaped(line)}**" for line in [conclusions.conclusion(comparison), *report.failures])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _block(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    fence = fenced(text, 3)
    return f"{fence}text\n{text}\n{fence}"
