"""Rows and fields in words, for the terminal, pytest and the screen alike. All of it is masked and printable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import orjson

from tracestore.replay.diff.align import Alignment, FieldChange, Row
from tracestore.replay.diff.outline import Node
from tracestore.replay.diff.runs import Diff
from tracestore.secrets import mask, mask_value
from tracestore.util.text import one_line, printable

MARKS = {"same": " ", "changed": "~", "removed": "-", "inserted": "+"}
_TELLING_FIELDS = ("verdict", "current_assessment", "thought", "goal", "url", "query", "command", "text")


def masked(name: str, value: Any) -> Any:
    """A field's name tells too whether it is a secret."""
    return next(iter(mask_value({name.rpartition(".")[2]: value}).values()))


def place(row: Row, side: str) -> str:
    """A step's number, `4.2` for step 2 of the subagent that step 4 started, or its line in a snapshot."""
    node: Node | None = getattr(row, side)
    if node is None or node.step is None:
        return str(node.line) if node and node.line else ""
    above = row.parent
    while above and getattr(above, side).step is None:
        above = above.parent
    return f"{place(above, side)}.{node.step.n}" if above else str(node.step.n)


def heading(node: Node) -> str:
    return one_line(mask(node.tool or node.kind), 40)


def gist(node: Node, limit: int = 100) -> str:
    outcome = node.fields.get("outcome")
    # A step's own summary is cut short, and the stump of a secret is no longer known for one.
    told = {name: value for name, value in node.fields.items() if name not in ("outcome", "tool")}
    if name := next((name for name in _TELLING_FIELDS if name in told and node.tool in (None, "shell")), None):
        text = _text(name, told[name], limit) + (f" · {_text('item', told['item'], limit)}" if "item" in told else "")
    elif told:
        text = " ".join(f"{mask(name)}={_text(name, value, limit)}" for name, value in list(told.items())[:6])
    else:
        text = _text("text", node.step.text, limit) if node.step and node.step.tool is None else ""
    return one_line(f"[{outcome}] {text}" if outcome else text, limit)


def row_gist(row: Row, limit: int = 100) -> str:
    """Owns up where a row is the same only because text is not compared."""
    a, b = (node and node.step for node in (row.a, row.b))
    uncompared = a and b and a.tool is None and row.change == "same" and not row.node.fields and a.text != b.text
    return f"[text differs] {gist(row.node, limit - 15)}" if uncompared else gist(row.node, limit)


def contrast(change: FieldChange, limit: int = 100) -> tuple[str, str, str]:
    """The name and both values, each on one line. Long ones are cut to the part where they begin to differ."""
    a, b = (spelled(masked(change.name, value)) for value in change[1:])
    shared = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
    start = max(0, shared - limit // 4) if max(len(a), len(b)) > limit else 0
    a, b = ("…" * (start > 0) + text[start : start + limit] + "…" * (len(text) > start + limit) for text in (a, b))
    return one_line(mask(change.name), 60), printable(a), printable(b) + " (another secret)" * (a == b)


def tally(alignment: Alignment) -> str:
    counts = {change: alignment.count(change) for change in ("changed", "removed", "inserted", "same")}
    return ", ".join(f"{count:,} {change}" for change, count in counts.items() if count) or "no steps"


def total_rows(diff: Diff) -> Iterator[tuple[str, str, str, str]]:
    """A name, both figures and the change."""
    after = diff.b.totals
    for name, a in diff.a.totals.items():
        b = after[name]
        if a is not None or b is not None:
            yield name.replace("_", " "), _figure(a), _figure(b), _change(a, b, percent=True)
    for rule, (a, b) in diff.findings.items():
        yield f"finding {rule}", _figure(a), _figure(b), _change(a, b, percent=False)


def spelled(value: Any) -> str:
    return "(none)" if value is None else orjson.dumps(value).decode()


def _text(name: str, value: Any, limit: int) -> str:
    # Masking is slow, so only the start is masked, with room for a secret that begins in view.
    value = masked(name, value[: limit + 400] if isinstance(value, str) else value)
    return (value if isinstance(value, str) else spelled(value))[: limit + 1]


def _figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.1f}" if isinstance(value, float) else f"{value:,}"


def _change(a: float | None, b: float | None, percent: bool) -> str:
    if a is None or b is None or _figure(a) == _figure(b):
        return ""
    return "+" * (b > a) + _figure(b - a) + (f" ({(b - a) / a:+.0%})" if percent and a else "")
