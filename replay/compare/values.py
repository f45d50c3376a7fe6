"""Scores and task names, whether a log typed them, `--tag` gave them as text, or a spreadsheet saved them."""

from __future__ import annotations

import re
import unicodedata
from hashlib import sha256
from math import isfinite

from tracestore.classify.spelling import as_bool, as_verdict
from tracestore.sdk.values import as_text
from tracestore.secrets import mask
from tracestore.util.text import printable

_NOTHING = frozenset(("", "-", "–", "—", "―", "ー", "?", "null", "none", "nan", "n/a", "na", "#n/a", "不明", "未採点"))
_MARKS = dict.fromkeys(("correct", "right", "success", "正解", "正", "成功", "o", "◎"), 1.0)
_MARKS |= dict.fromkeys(("incorrect", "wrong", "failure", "不正解", "誤", "誤り", "失敗", "x"), 0.0)
_DECIMAL = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
# 1,234 is left out: it is a thousand in Tokyo and about one in Berlin.
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?:\d\d?|\d{4,}))")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:,\d{3})+\.\d+|(?: \d{3})+(?:\.\d+)?)")
_LONGEST_LABEL = 60


def plain(text: str) -> str:
    """With ordinary widths and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def as_figure(value: object) -> float | None:
    """A number, with yes as 1 and no as 0. None for a blank; ValueError for anything else."""
    if value is None:
        return None
    text = plain(str(value)).lower().replace("−", "-").removeprefix("'")
    if text in _NOTHING:
        return None
    digits = text.removesuffix("%").removeprefix("$").strip()
    if _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(",", ".")
    elif _THOUSANDS.fullmatch(digits):
        digits = re.sub("[, ]", "", digits)
    if _DECIMAL.fullmatch(digits) and isfinite(number := float(digits)) and abs(number) < 1e100:
        return number / 100 if text.endswith("%") else number
    if (answer := as_bool(text)) is not None:
        return float(answer)
    mark = _MARKS.get(text, {"PASS": 1.0, "REJECT": 0.0}.get(as_verdict(text) or ""))
    if mark is None:
        raise ValueError(text)
    return mark


def figure_or_none(value: object) -> float | None:
    try:
        return as_figure(value)
    except ValueError:
        return None


def label_of(value: object) -> str | None:
    """A task's name, fit to show. Where it is cut or masked, a digest keeps it apart from others."""
    text = " ".join((as_text(value) or "").split())
    if not text or value is None:
        return None
    shown = printable(mask(text[:2000]))
    if shown == text and len(text) <= _LONGEST_LABEL:
        return text
    return f"{shown[: _LONGEST_LABEL - 12]}… #{sha256(plain(text).encode(errors='replace')).hexdigest()[:8]}"


def key_of(label: str) -> str:
    """Equal for 1, 1.0, "1", "１" and true."""
    text = plain(label)
    if whole := re.fullmatch(r"(-?\d+)\.0+", text):
        return whole[1]
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def in_natural_order(label: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", label))]
