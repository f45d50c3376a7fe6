"""A comparison for the terminal."""

from __future__ import annotations

import textwrap

import click
from rich.cells import cell_len

from tracestore.cli.output import Figure, echo, print_table, terminal_width
from tracestore.cli.reports.compare import HEADINGS, LEGEND, Report, cells, drawn
from tracestore.replay.compare import conclusions
from tracestore.util.text import printable

_MOST_FLIPS = 50


def print_report(report: Report) -> None:
    comparison = report.comparison
    echo(printable("\n".join([*report.arms, report.title, ""])))
    _print_metrics([cells(metric) for metric in comparison.shown])
    echo("\n".join(drawing(report)))
    print_prose(LEGEND, dim=True)
    if report.notes:
        print_heading("Notes")
        for note in report.notes:
            print_prose(note, bullet="- ")
    if report.flips:
        _print_flips(report)
    print_heading("Conclusion")
    for sentence in conclusions.explanation(comparison):
        print_prose(sentence)
    echo()
    print_prose(conclusions.conclusion(comparison), bold=True)
    for failure in report.failures:
        echo(click.style(printable(failure), fg="red", bold=True))


def _print_metrics(rows: list[tuple[str, ...]]) -> None:
    """In two tables where one would cut the names short."""
    needed = sum(max(map(cell_len, column)) + 2 for column in zip(HEADINGS, *rows, strict=True)) - 2
    parts = [slice(1, None)] if needed <= (terminal_width() or needed) else [slice(1, -2), slice(-2, None)]
    for part in parts:
        print_table((HEADINGS[0], *HEADINGS[part]), [(row[0], *map(Figure, row[part])) for row in rows])
        echo()


def drawing(report: Report) -> list[str]:
    metrics = report.comparison.shown
    names = [printable(metric.label) for metric in metrics]
    width = max(map(cell_len, names), default=0) + 2
    lines = [" " * width + "lower in B".ljust(16) + "0" + "higher in B".rjust(16)]
    for name, metric in zip(names, metrics, strict=True):
        lines.append(f"{name}{' ' * (width - cell_len(name))}{drawn(metric)}{'  detected' * metric.detected}".rstrip())
    return lines


def _print_flips(report: Report) -> None:
    print_heading(report.flips_title)
    flips = report.flips
    if len(flips) > _MOST_FLIPS:
        flips = flips[: _MOST_FLIPS // 2] + flips[-_MOST_FLIPS // 2 :]
    for _, heading, command in flips:
        echo(heading + (f"\n  {command}" if command else ""))
    if len(flips) < len(report.flips):
        echo(f"These are the {len(flips)} at either end; the other formats list them all.")


def print_heading(text: str) -> None:
    echo("\n" + click.style(printable(text), bold=True))


def print_prose(text: str, bullet: str = "", *, bold: bool = False, dim: bool = False) -> None:
    """Wrapped on a terminal, and one line in a pipe."""
    text = bullet + printable(text)
    if width := terminal_width():
        text = textwrap.fill(text, min(width, 110), subsequent_indent=" " * len(bullet), break_on_hyphens=False)
    echo(click.style(text, bold=bold or None, dim=dim or None))
