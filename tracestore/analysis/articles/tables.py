"""A table gives the scale and the currency of a column once, in its heading."""

from __future__ import annotations

import re

from tracestore.analysis.figures.quantities import Quantity, read_quantity
from tracestore.analysis.figures.scanner import Figure
from tracestore.analysis.figures.units import BARE, THINGS

_LONGEST_TABLE = 8000
_RULE = re.compile(r"^(\|.*)\n\|[ :|-]+$", re.MULTILINE)
_MEASURE = re.compile(r"\((?:単位: ?|in )?((?:US)?[$¥€£])? ?([^()0-9]{1,16})\)")


def with_its_heading(prose: str, figure: Figure) -> Figure:
    """The 450 of a column headed "Raised ($M)" is $450M."""
    cell = figure.values[0]
    if not isinstance(cell, Quantity) or cell.unit not in (BARE, THINGS) or cell.is_scaled:
        return figure
    if not prose.endswith(("|", "| "), 0, figure.start) or not (measure := _MEASURE.search(_heading(prose, figure))):
        return figure
    sign, digits = measure[1] or "", prose[figure.start : figure.end]
    gap = " " if measure[2].isascii() and len(measure[2]) > 1 else ""
    reading = read_quantity(f"{sign}{digits}{gap}{measure[2]}", len(sign), digits)
    if reading is None or not reading.quantities[0].is_scaled:
        return figure
    # The source may be a table too, whose heading is not understood.
    return figure._replace(values=(*reading.quantities, cell))


def _heading(prose: str, figure: Figure) -> str:
    start = max(0, figure.start - _LONGEST_TABLE)
    rules = list(_RULE.finditer(prose, start, figure.start))
    if not rules or "\n\n" in prose[rules[-1].end() : figure.start]:
        return ""
    column = prose.count("|", max(start, prose.rfind("\n", start, figure.start)), figure.start)
    return "".join(rules[-1][1].split("|")[column : column + 1])
