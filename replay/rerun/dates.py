"""Finds "now" in a prompt. An agent tells its model the date, and a rerun on another day must still match."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*|[月火水木金土日](?:曜日?)?(?=[)）])|[月火水木金土日]曜日?)"
_CLOCK = r"\d\d?[:時]\d\d?分?(?::?\d\d?(?:\.\d+)?秒?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|JST|[+-]\d\d:?\d\d)(?![A-Za-z]))?"


def now_pattern(moments: Iterable[datetime]) -> re.Pattern[str]:
    """Matches the days of these moments, with any weekday and time beside them, and Unix times near them."""
    moments = list(moments)
    days = sorted({day for moment in moments for day in (moment.date(), moment.astimezone(UTC).date())})
    spelled = "|".join(spelling for day in days for spelling in _spellings(day))
    starts = sorted({int(moment.timestamp()) // 100_000 + later for moment in moments for later in (-1, 0, 1)})
    return re.compile(
        rf"(?:{_WEEKDAY},? )?(?<!\d)(?:{spelled})(?!\d\d?(?![\d:時]))(?: ?[(（]?{_WEEKDAY}[)）]?)?"
        rf"(?:(?:[ T,—-]+|,? at )?{_CLOCK})?"
        rf"|(?<![\d.])(?:{'|'.join(map(str, starts))})\d{{5}}(?:\d{{3}}|\.\d+)?(?!\d)"
    )


def _spellings(day: date) -> list[str]:
    name = _MONTHS.split()[day.month - 1]
    month, number, ordinal = rf"(?:{name}|{name[:3]}\.?)", f"0?{day.day}", "(?:st|nd|rd|th)?"
    return [
        rf"{day.year}[-/.年]0?{day.month}[-/.月]{number}日?",
        rf"{month} +{number}{ordinal},? {day.year}",
        rf"{number}{ordinal} {month},? {day.year}",
        rf"0?{day.month}/{number}/{day.year}",
        rf"{number}[/.]0?{day.month}[/.]{day.year}",
    ]
