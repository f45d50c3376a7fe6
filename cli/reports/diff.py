"""An alignment as lines of text, and a whole diff as text or JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from click import style

from tracestore.replay.diff.align import Alignment, Row
from tracestore.replay.diff.describe import MARKS, contrast, gist, heading, masked, place, row_gist, tally
from tracestore.replay.diff.outline import Node
from tracestore.replay.diff.runs import Diff, Run
from tracestore.secrets import mask
from tracestore.util.text import counted, printable

_COLOURS = {"changed": "yellow", "removed": "red", "inserted": "green"}
_COMPARED = {
    "kinds": "the same kinds of step, in the same order",
    "actions": "the same actions, arguments and verdicts (`--level full` compares results and text too)",
    "full": "the same actions, results and text",
}
_CONTEXT = 2
_MOST_FIELDS = 12


def aligned_lines(alignment: Alignment, sides: tuple[str, str], everything: bool = False) -> Iterator[str]:
    """The rows that differ, with a little context. Lines are coloured, and `click.unstyle` takes that off."""
    rows = alignment.rows
    shown = list(range(len(rows))) if everything else _near_differences(rows)
    width = max((len(place(rows[at], side)) for at in shown for side in "ab"), default=0)
    widths = [max(width, len(side)) for side in sides]
    column = min(24, max((2 * rows[at].depth + len(heading(rows[at].node)) for at in shown), default=0))
    margin = " " * (sum(widths) + 5)
    yield style(f"  {sides[0]:>{widths[0]}} {sides[1]:>{widths[1]}}", bold=True)
    for before, at in zip([-1, *shown], [*shown, len(rows)], strict=True):
        if at - before > 1:
            yield style(f"{margin}… {counted(at - before - 1, 'step')} the same", dim=True)
        if at < len(rows):
            row = rows[at]
            numbers = f"{place(row, 'a'):>{widths[0]}} {place(row, 'b'):>{widths[1]}}"
            title = "  " * row.depth + heading(row.node)
            line = f"{MARKS[row.change]} {numbers}  {title:<{column}}  {row_gist(row)}".rstrip()
            yield style(line, fg=_COLOURS.get(row.change), dim=row.change == "same" or None)
            yield from _field_lines(row, margin + "  " * (row.depth + 1), everything)


def snapshot_lines(alignment: Alignment) -> Iterator[str]:
    """A run against its snapshot, whose steps are known by their lines in its file."""
    yield f"{tally(alignment)} (- snapshot, + this run)"
    yield from aligned_lines(alignment, ("line", "step"))


def diff_lines(diff: Diff, everything: bool) -> Iterator[str]:
    for side, run in (("A", diff.a), ("B", diff.b)):
        yield f"{style(side, bold=True)}  {printable(run.label)}  {style(run.session.format, dim=True)}"
    yield ""
    if diff.alignment.divergence is None:
        yield style("No difference: ", fg="green", bold=True) + _COMPARED[diff.options.level] + "."
    else:
        yield style("First divergence", bold=True)
        for side, node in zip("AB", diff.alignment.divergence, strict=True):
            yield f"  {side} {_at(node)}"
    if everything or not diff.alignment.same:
        yield ""
        yield from aligned_lines(diff.alignment, ("A", "B"), everything)
        yield ""
        yield tally(diff.alignment)
    if diff.not_compared:
        yield f"Not compared, since a log cannot show them: {', '.join(diff.not_compared).replace('_', ' ')}."


def diff_as_json(diff: Diff, everything: bool) -> dict[str, Any]:
    alignment = diff.alignment
    numbers = alignment.divergence and [node and node.step and node.step.n for node in alignment.divergence]
    return {
        "same": alignment.same,
        "first_divergence": numbers and dict(zip("ab", numbers, strict=True)),
        "level": diff.options.level,
        "not_compared": diff.not_compared,
        "a": _run_as_json(diff.a),
        "b": _run_as_json(diff.b),
        "steps": steps_as_json(alignment, everything),
        "findings": {rule: {"a": a, "b": b} for rule, (a, b) in diff.findings.items()},
    }


def steps_as_json(alignment: Alignment, everything: bool = False) -> list[dict[str, Any]]:
    return [_row_as_json(row) for row in alignment.rows if everything or row.change != "same"]


def _near_differences(rows: list[Row]) -> list[int]:
    differing = (at for at, row in enumerate(rows) if row.change != "same")
    near = {at + offset for at in differing for offset in range(-_CONTEXT, _CONTEXT + 1)}
    return [at for at in range(len(rows)) if at in near or (at - 1 in near and at + 1 in near)]


def _field_lines(row: Row, margin: str, everything: bool) -> Iterator[str]:
    fields = row.fields if everything else row.fields[:_MOST_FIELDS]
    for name, a, b in map(contrast, fields):
        if len(name) + len(a) + len(b) <= 60:
            yield f"{margin}{name}: {style(a, fg='red')} → {style(b, fg='green')}"
        else:
            yield f"{margin}{name}:"
            yield margin + style(f"  - {a}", fg="red")
            yield margin + style(f"  + {b}", fg="green")
    if len(row.fields) > len(fields):
        yield f"{margin}… and {counted(len(row.fields) - len(fields), 'more field')}"


def _at(node: Node | None) -> str:
    if node is None:
        return "has ended"
    where = f"step {node.step.n}: " if node.step else ""
    return f"{where}{heading(node)}{' (with its subagent)' * bool(node.children)}  {gist(node)}".rstrip()


def _run_as_json(run: Run) -> dict[str, Any]:
    return {"session": run.session.id, "name": run.session.name, "format": run.session.format, **run.totals}


def _row_as_json(row: Row) -> dict[str, Any]:
    return {
        "change": row.change,
        "a": _place_as_json(row.a),
        "b": _place_as_json(row.b),
        "kind": row.node.kind,
        "tool": row.node.step and row.node.step.tool,
        "summary": gist(row.node),
        "fields": {mask(name): {"a": masked(name, a), "b": masked(name, b)} for name, a, b in row.fields},
    }


def _place_as_json(node: Node | None) -> dict[str, Any] | None:
    if node and node.step:
        return {"session": node.step.session, "step": node.step.n}
    return {"line": node.line} if node and node.line else None
