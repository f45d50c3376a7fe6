"""Reads the scores sheet, as a spreadsheet saved it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tracestore.classify.spelling import field_name
from tracestore.errors import TracestoreError, UnreadableLog
from tracestore.replay.compare.values import as_figure, figure_or_none, key_of, plain
from tracestore.sdk.records import Record
from tracestore.sdk.tables import Remark, column_names, find_header, table_records
from tracestore.util.content import UTF8, Content, text_of_file
from tracestore.util.files import read_file
from tracestore.util.text import one_line

_SPELLINGS = {
    "item": "item item_id id task task_id news_id アイテム タスク 課題 記事番号",
    "arm": "arm group variant condition 群 実験群 条件 アーム",
    "score": "score スコア 点数 得点 採点",
    "duplicates": "duplicates 重複 重複数",
    "misses": "misses miss missed 見逃し 見落とし 取りこぼし 漏れ",
    # For the reader's eyes only.
    "text": "article decision title session note notes comment comments memo remarks 記事 本文 メモ 備考 コメント",
}
_ROLES = {spelling: role for role, listed in _SPELLINGS.items() for spelling in listed.split()}
_FOOTERS = frozenset(("total", "totals", "sum", "average", "mean", "合計", "総計", "計", "平均"))
_HOW = "write a number with no thousands separator, or yes or no (○ or ×), or leave it empty"
_START = "`compare A B --score-template FILE.csv` writes a sheet to start from"


class Row(NamedTuple):
    line: int
    item: str
    arm: str | None
    values: dict[str, float]


@dataclass(slots=True)
class Sheet:
    path: str
    columns: list[str] = field(default_factory=list)  # Those for figures, filled in or not.
    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def arms(self) -> list[str]:
        return list({folded(row.arm): row.arm for row in self.rows if row.arm}.values())

    @property
    def filled(self) -> list[str]:
        return [name for name in self.columns if any(name in row.values for row in self.rows)]

    def column(self, name: str) -> str | None:
        return next((column for column in self.columns if _same_column(column, name)), None)

    def main_column(self) -> str | None:
        """`score`, or failing that the first column that is filled in."""
        others = (name for name in self.filled if name not in ("duplicates", "misses"))
        return "score" if "score" in self.filled else next(others, None)

    def keyed(self, keys: Iterable[str]) -> list[tuple[str, Row]]:
        """Each row with its task's key, though a spreadsheet changed its case or dropped its leading zeros."""
        known = set(keys)
        loose: dict[str, str | None] = {}
        for key in known:
            loose[_loose(key)] = None if _loose(key) in loose else key
        exact = [(key_of(row.item), row) for row in self.rows]
        return [(key if key in known else loose.get(_loose(key)) or key, row) for key, row in exact]


def folded(name: str) -> str:
    return key_of(name).casefold()


def _loose(key: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", key.lstrip("'").casefold())


def _role(heading: str) -> str | None:
    return _ROLES.get(field_name(heading[:60]))


def _same_column(one: str, other: str) -> bool:
    return (_role(one) or field_name(one)) == (_role(other) or field_name(other))


def read_sheet(path: str, item_column: str | None = None, score_column: str | None = None) -> Sheet:
    """`item_column` is a further heading that may name the task, and `score_column` one that must hold figures."""
    content = _content(path)
    header = find_header(content, lambda name: _role(name) is not None or name == item_column)
    names = column_names(header) if header else []
    item = _item_column(names, item_column)
    if header is None or item is None:
        raise TracestoreError(f"{path}: no heading `item` was found near the top", _START)
    arm = next((name for name in names if _role(name) == "arm"), None)
    sheet = Sheet(path)
    try:
        records = _records(sheet, table_records(content, header), item, names[0])
    except UnreadableLog as error:
        raise TracestoreError(f"{path}: {error.message}", error.help) from None
    candidates = [name for name in names if name not in (item, arm) and _role(name) not in ("item", "text")]
    columns = {name: _metric_name(name) for name in candidates if _holds_figures(sheet, name, records, score_column)}
    sheet.columns = list(columns.values())
    headings = [
        _metric_name(given) for given, name in zip(header.names, names, strict=True) if name in columns and given
    ]
    if len(set(headings)) < len(headings):
        raise TracestoreError(f"{path}: two of the columns {', '.join(columns)} mean the same", "rename or delete one")
    for line, cells in records:
        values = {columns[name]: v for name in columns if (v := _figure(path, line, name, cells)) is not None}
        if item not in cells or (values and arm and arm not in cells):
            lacking = arm if item in cells else item
            raise TracestoreError(
                f"{path}:{line}: this row has no `{lacking}`", "fill it in on every row; unmerge cells"
            )
        sheet.rows.append(Row(line, _unguarded(cells[item]), _unguarded(cells.get(arm or "", "")) or None, values))
    if not sheet.rows:
        raise TracestoreError(f"{path}: the sheet has no rows", _START)
    return sheet


def _content(path: str) -> Content:
    data = read_file(path, _START)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise TracestoreError(f"{path} is a workbook, not a CSV file", "save it as CSV UTF-8 (CSV UTF-8 形式で保存)")
    # Unlike a log, a sheet is not still being written, so a last line with no newline is whole.
    return Content(text_of_file(data, path).rstrip("\x1a").encode() + b"\n", encoding=UTF8)


def _item_column(names: list[str], given: str | None) -> str | None:
    for wanted in ("item", given):
        if found := [name for name in names if wanted and field_name(name) == field_name(wanted)]:
            return found[0]
    return next((name for name in names if _role(name) == "item"), None)


Cells = dict[str, str]


def _records(sheet: Sheet, records: Iterable[Record], item: str, first_column: str) -> list[tuple[int, Cells]]:
    rows: list[tuple[int, Cells]] = []
    lone: list[tuple[int, str]] = []
    for record in records:
        if record.value is not None:
            if not _is_footer(record.value, item):
                rows.append((record.line, record.value))
        elif isinstance(record, Remark):
            lone.append((record.line, (record.text or "").rstrip(",;|\t")))
        else:
            help = "mend that row, or save the sheet again as CSV UTF-8"
            raise TracestoreError(f"{sheet.path}:{record.line}: {record.problem}", help)
    # A line with one cell is either a remark or an item that someone added to the list.
    shapes = {_shape(cells[item]) for _, cells in rows if item in cells}
    for line, text in lone:
        if item == first_column and not text.startswith("# ") and (not rows or _shape(text) in shapes):
            rows.append((line, {item: text}))
        else:
            sheet.warnings.append(
                f"{sheet.path}:{line}: `{one_line(text, 40)}` was taken for a remark; if it is an item, give it an arm"
            )
    return rows


def _is_footer(cells: Cells, item: str) -> bool:
    return plain(cells.get(item) or next(iter(cells.values()))).casefold() in _FOOTERS


def _shape(item: str) -> str:
    return re.sub(r"\d+", "0", folded(_unguarded(item)))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from reading text as a formula or a date."""
    return cell.removeprefix("'")


def _metric_name(heading: str) -> str:
    return _role(heading) or heading


def _holds_figures(sheet: Sheet, name: str, records: list[tuple[int, Cells]], score: str | None) -> bool:
    if _role(name) or (score and _same_column(name, score)):
        return _role(name) != "arm"
    cells = [row[name] for _, row in records if name in row]
    if cells and 2 * sum(map(_is_meant_as_a_figure, cells)) < len(cells):
        sheet.warnings.append(f"{sheet.path}: the column `{name}` holds text, so it is not compared")
        return False
    return True


def _is_meant_as_a_figure(cell: str) -> bool:
    return figure_or_none(cell) is not None or re.fullmatch(r"[-+]?[\d,]+", cell) is not None


def _figure(path: str, line: int, name: str, cells: Cells) -> float | None:
    try:
        return as_figure(cells.get(name))
    except ValueError:
        raise TracestoreError(
            f"{path}:{line}: `{one_line(cells[name], 40)}` under `{name}` is no score", _HOW
        ) from None
