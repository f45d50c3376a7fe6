"""The quick ways to read and find figures give what the full way gives."""

import random
import re

import pytest

from tracestore.analysis.articles.documents import Content, Document
from tracestore.analysis.figures import numerals, scanner
from tracestore.analysis.figures.scanner import figures_in

BEFORE = ["", "は", "、", "約", "第", "数", "$", "US$ ", "has ", "GPT-", "May ", "10から", "3分の", "令和", "5 "]
NUMBERS = [
    "0",
    "3",
    "12",
    "24",
    "105",
    "2026",
    "0.05",
    "4.5",
    "12.25",
    "1.200",
    "3,500",
    "35,123",
    "1,200,000",
    "12,34",
    "3万5000",
    "1億500",
    "2026.5.24",
]
SCALES = ["", "", "", "万", "億", "兆", "千万", " million", "bn", "B", " and a half"]
UNITS = [
    "",
    "%",
    "円",
    "ドル",
    "人",
    "社",
    "件",
    "年",
    "月24日",
    "年5月1日",
    "日",
    "割",
    " users",
    " cents",
    " to 20 million",
]
AFTER = ["", "を", "に1人", "、", "。", "中3人", "間", "50銭", "民元", "増", " of", ". The", ", and"]


def texts(count):
    chance = random.Random(7)
    return ["".join(map(chance.choice, (BEFORE, NUMBERS, SCALES, UNITS, AFTER))) for _ in range(count)]


@pytest.mark.parametrize(("module", "name"), [(scanner, "_EVERYDAY"), (scanner, "_DAY"), (numerals, "_SIMPLE")])
def test_a_shortcut_changes_no_reading(monkeypatch, module, name):
    pattern = getattr(module, name)
    taken = [text for text in texts(20_000) if pattern.search(text)]
    quickly = [*map(figures_in, taken)]
    monkeypatch.setattr(module, name, re.compile("(?!)"))
    assert len(taken) > 20
    assert [text for text, figures in zip(taken, quickly, strict=True) if figures != figures_in(text)] == []


@pytest.mark.parametrize(
    ("page", "claim"),
    [
        ("It rose 0.05% then.", "0.050%"),
        ("It cost $4,500 million.", "45億ドル"),
        ("総額は1億500万円だ。", "105 million yen"),
        ("公開 2026.5.24", "5月24日"),
        ("公開 2026-05-04", "May 4"),
        ("Of 1,050 boats and 50 ships.", "50隻"),
    ],
)
def test_a_figure_is_found_by_its_digits(page, claim):
    document = Document("page", None, None, lambda: Content(page))
    assert [*document.figures_like(figures_in(claim)[0])] == document.figures[-1:]
