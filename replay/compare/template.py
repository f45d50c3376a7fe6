"""Writes the scores sheet for someone to fill in."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence

from tracestore.export.csv import spreadsheet_cell as safe_cell
from tracestore.replay.compare.pairing import Arm, Pairing
from tracestore.secrets import mask

COLUMNS = ("item", "arm", "article", "decision", "score", "duplicates", "misses")
NO_ARTICLE = "(no article)"
NOT_HANDLED = "(not handled)"
# Excel holds 32,767 UTF-16 units in a cell, and breaks the row on more.
_LONGEST_ARTICLE = 16_000
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Excel would save 007 as 7, and 3-1 as 3月1日.
_REWRITTEN = re.compile(rf"(?![1-9]\d{{0,10}}$|0$)(?:[\d\s.,:/%()$¥年月日eE+-]|{_MONTHS})*\d[\d\s%)年月日]*|'.*", re.I)


def template(arms: Sequence[Arm], pairing: Pairing) -> bytes:
    """In UTF-8 with a byte order mark, without which Excel in Japan reads it as Shift_JIS."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for item, arm, article, decision in _rows(arms, pairing):
        article = mask(article[: _LONGEST_ARTICLE + 4000])
        article = article[:_LONGEST_ARTICLE] + "…" * (len(article) > _LONGEST_ARTICLE)
        writer.writerow([_name(item), _name(arm), safe_cell(article), safe_cell(mask(decision)), "", "", ""])
    return text.getvalue().encode("utf-8-sig")


def _rows(arms: Sequence[Arm], pairing: Pairing) -> Iterator[tuple[str, str, str, str]]:
    for task in pairing.in_order():
        for arm, trials in zip(arms, task.trials, strict=True):
            for case in trials:
                article, decision = case.outcome
                yield task.label, arm.name, article or f"{NO_ARTICLE} {case.title or ''}".strip(), decision or ""
            if not trials:
                yield task.label, arm.name, "", NOT_HANDLED


def _name(name: str) -> str:
    """A cell that has to come back unchanged."""
    return f"'{name}" if _REWRITTEN.fullmatch(name) or name.startswith("# ") else str(safe_cell(name))
