"""A comparison as one HTML page, which has no script and loads nothing."""

from __future__ import annotations

import html
from collections.abc import Iterator
from importlib.resources import files

from tracestore.cli.reports.compare import HEADINGS, LEGEND, Flip, Report, cells, placed
from tracestore.replay.compare import conclusions
from tracestore.replay.compare.cases import Case
from tracestore.replay.compare.comparison import Metric
from tracestore.secrets import mask
from tracestore.util.text import one_line, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render(report: Report) -> str:
    return "\n".join(_page(report)) + "\n"


def _tag(name: str, text: str, style: str = "") -> str:
    """The one way by which text enters the page."""
    return f"<{name}{f' class={style}' * bool(style)}>{html.escape(printable(text))}</{name}>"


def _page(report: Report) -> Iterator[str]:
    comparison = report.comparison
    title = " against ".join(arm.name for arm in comparison.arms)
    yield '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield _tag("title", title)
    yield f"<style>\n{files(__package__).joinpath('compare.css').read_text(encoding='utf-8')}</style>\n<main>"
    yield _tag("h1", title)
    yield _tag("p", "\n".join([*report.arms, report.title]), "quiet")
    yield "<section class=conclusion>" + _tag("h2", conclusions.conclusion(comparison))
    yield from (_tag("p", sentence) for sentence in conclusions.explanation(comparison))
    yield from (_tag("p", failure, "failed") for failure in report.failures)
    yield "</section>\n<div class=wide><table class=metrics>"
    yield _row(*(_tag("th", heading) for heading in HEADINGS), _tag("th", "lower in B ← → higher in B"))
    for metric in comparison.shown:
        figures = "".join(_tag("td", cell) for cell in cells(metric))
        yield f"<tr{' class=detected' * metric.detected}>{figures}<td>{_interval(metric)}</td></tr>"
    yield "</table></div>" + _tag("p", LEGEND, "quiet")
    if report.notes:
        yield _tag("h2", "Notes") + "<ul>" + "\n".join(_tag("li", note) for note in report.notes) + "</ul>"
    if report.flips:
        yield _tag("h2", report.flips_title)
        yield from (_flip(report, flip) for flip in report.flips)
    yield "</main>\n</html>"


def _row(*cells: str) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def _interval(metric: Metric) -> str:
    low, middle, high = (round(100 * place, 1) for place in placed(metric))
    return (
        '<svg viewBox="-108 -12 216 24" width="216" height="24" aria-hidden="true">'
        f'<path class="zero" d="M0 -12V12"/><path d="M{low} -5V5M{low} 0H{high}M{high} -5V5"/>'
        f'<circle cx="{middle}" r="4"/></svg>'
    )


def _flip(report: Report, flip: Flip) -> str:
    task = flip.point.task
    parts = [_tag("h3", flip.heading)]
    cases = report.comparison.contrast(task) or [trials[0] if trials else None for trials in task.trials]
    parts += [_tag("p", f"{letter}: {_gist(case)}", "quiet") for letter, case in zip("AB", cases, strict=True)]
    parts += [_tag("code", flip.command)] if flip.command else []
    return f"<section class=flip>{''.join(parts)}</section>"


def _gist(case: Case | None) -> str:
    if case is None:
        return "not handled"
    article, decision = case.outcome
    text = f"[{decision}] " * bool(decision) + (article or case.title or "")
    return one_line(mask(text[:4000]), 240) or "no text"
