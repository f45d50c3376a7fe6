"""JSON and time values as logs spell them."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_FIRST = re.compile(
    r"(\d{4})[/.年-] ?(\d\d?)[/.月-] ?(\d\d?)日?(?: ?\(\w+\))?"
    r"(?:[ T,]*(午前|午後)? ?(\d\d?)[:時](\d\d?)分?(?::?(\d\d?)([.,]\d+)?秒?)? ?([AP]M)? ?(.*))?",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"^(?:[A-Za-z]{3,9}, )?(\d\d?|[A-Za-z]{3,9})([/. -])(\d\d?|[A-Za-z]{3,9}),?\2(\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})")
# Other abbreviations, such as CST and IST, each name several zones.
_ZONES = {"UTC": "Z", "GMT": "Z", "JST": "+09:00", "KST": "+09:00"}
_SURROGATE = re.compile("[\ud800-\udfff]")
LENIENT = json.JSONDecoder()


def parse_json(text: str | bytes, otherwise: Any = None) -> Any:
    """The value that `text` holds, or `otherwise`. NaN becomes None and half an emoji U+FFFD."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            return tame(json.loads(text))
        except (ValueError, RecursionError):
            return otherwise


def tame(value: Any) -> Any:
    """`value` without what Python's json accepts and strict JSON cannot hold."""
    if isinstance(value, str):
        return value if value.isascii() else _without_surrogates(value)
    if isinstance(value, dict):
        return {tame(key): tame(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [tame(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    return value


def _without_surrogates(text: str) -> str:
    try:
        text.encode()  # Many times faster than the pattern, on text that has none.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def as_text(value: Any) -> str | None:
    """Text as it is, and any other value as JSON."""
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()


def timestamp(value: object) -> str | None:
    """An ISO time, or epoch seconds down to nanoseconds, as `2026-08-22T00:00:00.000Z`. No zone means UTC."""
    if isinstance(value, str):
        if len(value) == 24 and value[-1] == "Z" and value[10] == "T" and value[19] == ".":
            return value
        moment = _from_text(value.strip())
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        moment = _from_epoch(value)
    else:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


def _from_text(text: str) -> datetime | None:
    if compact := _COMPACT.fullmatch(text):
        text = "T".join(compact.groups())
    if text.replace(".", "", 1).isdecimal() and len(text) > 8:
        return _from_epoch(float(text))
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _from_prose(unicodedata.normalize("NFKC", text[:100]))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _from_prose(text: str) -> datetime:
    """Reads only spellings that can mean one thing: 01/02/2026 is refused."""
    date = _YEAR_FIRST.fullmatch(_YEAR_LAST.sub(_year_first, text, count=1))
    if date is None:
        raise ValueError(text)
    year, month, day, half_before, hour, minute, second, fraction, half_after, zone = date.groups("")
    if half := (half_before or half_after).upper():
        hour = str(int(hour) % 12 + 12 * (half in ("PM", "午後")))
    zone = _ZONES.get(zone.upper(), zone.removeprefix("UTC").removeprefix("GMT"))
    return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}{fraction}{zone}")


def _year_first(date: re.Match[str]) -> str:
    first, separator, second, year = date.groups()
    if first.isalpha() or (second.isdecimal() and int(second) > 12):
        first, second = second, first
    elif second.isdecimal() and int(first) <= 12 and int(first) != int(second) and separator != ".":
        raise ValueError(date[0])
    return f"{year}-{second if second.isdecimal() else _MONTHS.index(second[:3].lower()) + 1}-{first}"


def _from_epoch(number: float) -> datetime | None:
    # 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so size tells the unit.
    if not 0 < number < 1e20:
        return None
    while number >= 1e14:
        number //= 1000
    return _EPOCH + timedelta(milliseconds=round(number if number >= 1e11 else number * 1000))
