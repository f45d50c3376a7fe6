"""Finds the checkable pieces of a text (URLs, dates, numbers, quotations), keyed by meaning and not by spelling."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

from tracestore.classify.urls import readings, url_key, url_spans, without_prose

ClaimKind = Literal["url", "date", "number", "quotation", "text"]


class Claim(NamedTuple):
    kind: ClaimKind
    text: str
    at: int
    wants: tuple[str, ...]  # A source bears it out if it gives any of these keys.
    gives: tuple[str, ...] = ()  # The keys that it gives when it stands in a source.


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?<![A-Za-z])(?P<m>(?=[A-Z])(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))(?![A-Za-z])"
)
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?(?!\d|[:.,]\d)", r"(?P<y>[12]\d{3})(?!\d)"
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?<![\d.])(?P<y>[12]\d{3})(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?!\d)",
        r"(?<![\d/])(?P<m>\d\d?)/(?P<d>\d\d?)/(?P<y>[12]\d{3})(?!\d)",
        r"(?<!\d)(?:(?:(?P<y>[12]\d{3})|(?P<era>令和|平成|昭和)(?P<of_era>\d\d?|元)) ?年 ?)?(?P<m>\d\d?) ?月"
        r"(?: ?(?P<d>\d\d?) ?日)?",
        rf"(?<![\d:.]){_DAY} (?:of )?{_MONTH}(?:\.?,? {_YEAR})?",
        rf"{_MONTH}\.? {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
    )
]
_SCALES = {"十": 1, "百": 2, "千": 3, "万": 4, "億": 8, "兆": 12}
_WORD_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "mn": 6, "billion": 9, "b": 9, "bn": 9, "trillion": 12}
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,8}(?!\d)|\d{1,30})(?:\.\d{1,30})?"
_KANJI = "〇一二三四五六七八九"
_NUMBER = re.compile(
    # Digits inside a name, as in H100 or Petrel-2, are no figure. Those of v1.2 and of T04:40 are.
    r"(?:(?<![A-Za-z\d_])|(?<=\b[vT]))(?<![A-Za-z]-)(?<!\d\.)(?:(?P<label>\d\d?:\d\d(?!\d)|\d+(?:\.\d+){2,})(?::\d\d)?"
    rf"|(?P<amount>(?:{_DIGITS}[十百千万億兆]{{1,3}}){{1,6}}(?:{_DIGITS})?|{_DIGITS}"
    rf"|(?<![数何幾])[{_KANJI[1:]}十百千][{_KANJI}十百千万億兆]{{1,20}}(?=[円人件台個社倍%]|ドル))"
    r"(?P<scale> ?(?i:thousand|million|billion|trillion|bn|mn)(?![A-Za-z])|[kKMB](?![A-Za-z]))?"
    r"(?P<percent> ?(?:%|per ?cent\b|パーセント))?)"
)
_UNIT = re.compile(r"円|ドル|ユーロ|[人件台個社倍年日歳回]|[A-Za-z]{1,4}(?![A-Za-z])")
_QUOTATION = re.compile(
    r"「([^「」\n]{4,400})」|『([^『』\n]{4,400})』|“([^“”\n]{4,400})”|\"([^\"\n]{0,400})\"(:)?|^> ?(.{4,400})$",
    re.MULTILINE,
)
# Code, list numbers and footnote marks state nothing.
_NOT_PROSE = re.compile(r"```.*?```|`[^`\n]+`|^[ \t#*]*\d{1,2}[.)](?!\d)|\[\^?\d{1,2}\]", re.DOTALL | re.MULTILINE)
# One character for one, so that offsets hold.
_NARROW = {code: code - 0xFEE0 for code in (*range(0xFF10, 0xFF1A), *map(ord, "％．，／－："))} | {0xA0: 0x20}
_IGNORED_IN_WORDS = re.compile(r"[\s*_`\"'“”‘’「」『』]+")


def claims_in(text: str) -> list[Claim]:
    """The distinct claims of an answer, in order."""
    prose = _NOT_PROSE.sub(lambda found: " " * len(found[0]), text)
    found = [*_urls(text), *_figures(prose, text), *_quotations(prose)]
    distinct = {claim.wants: claim for claim in sorted(found, key=lambda claim: -claim.at)}
    return sorted(distinct.values(), key=lambda claim: claim.at)


def mentions_in(text: str) -> Iterator[Claim]:
    """Every URL, date and number of a possible source."""
    yield from _urls(text)
    yield from _figures(text, text)


def folded(text: str) -> str:
    """For comparing wording: without case, width, spacing, emphasis or quotation marks."""
    return _IGNORED_IN_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold())


def phrase(text: str, kind: ClaimKind = "text", at: int = 0) -> Claim:
    return Claim(kind, text, at, (folded(text).strip(".,;:!?。、"),))


def url_claim(url: str, at: int = 0) -> Claim:
    """The last of its `gives` is the URL as found, with any prose that runs on."""
    keys = tuple(dict.fromkeys(f"url {url_key(reading)}" for reading in readings(url)))
    return Claim("url", without_prose(url), at, keys, (keys[0], f"url {url_key(without_prose(url))}", url))


def _urls(text: str) -> Iterator[Claim]:
    return (url_claim(url, at) for at, url in url_spans(text))


def _quotations(text: str) -> Iterator[Claim]:
    for found in _QUOTATION.finditer(text):
        # A colon after straight quotes makes it a key of some JSON.
        words = found[found.lastindex or 0].strip()
        if len(words) >= 4 and "://" not in words and (claim := phrase(words, "quotation", found.start())).wants[0]:
            yield claim


def _figures(text: str, original: str) -> Iterator[Claim]:
    text = _blanked(text, [(at, at + len(without_prose(url))) for at, url in url_spans(text)])
    text = text if text.isascii() else text.translate(_NARROW)
    for pattern in _DATES if re.search(r"\d", text) else ():
        dates = [(found, keys) for found in pattern.finditer(text) if (keys := _date_keys(found.groupdict()))]
        yield from (Claim("date", original[slice(*found.span())], found.start(), *keys) for found, keys in dates)
        text = _blanked(text, [found.span() for found, _ in dates])
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        start -= start > 0 and text[start - 1] in "$€£¥￥"
        unit = _UNIT.match(text, end)
        yield Claim("number", original[start : unit.end() if unit else end], start, *_number_keys(found))


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    at = 0
    for start, end in spans:
        pieces += text[at:start], " " * (end - start)
        at = end
    return "".join(pieces) + text[at:]


def _date_keys(parts: dict[str, str | None]) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    name, day, year = parts["m"] or "", int(parts.get("d") or 0), int(parts["y"] or 0)
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
    if era := parts.get("era"):
        year = _ERAS[era] + int((parts["of_era"] or "").replace("元", "1"))
    if month > 12 >= day > 0 and "s" not in parts:
        month, day = day, month
    if not 1 <= month <= 12 or day > 31:
        return None
    gives = [f"date any {month} {day}", f"date any {month} 0", f"date {year} {month} {day}", f"date {year} {month} 0"]
    if not year:
        return (gives[0],), tuple(gives)
    # A report often leaves the year out, and then agrees with any.
    return (gives[2], f"date 0 {month} {day}"), (*gives, f"number {year}")


def _number_keys(found: re.Match[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if found["label"]:
        key = f"number {found['label'].removeprefix('0') if ':' in found['label'] else found['label']}"
        return (key,), (key,)
    amount = found["amount"].replace(",", "")
    value = _value(amount).scaleb(_WORD_SCALES.get((found["scale"] or "").strip().lower(), 0))
    key = f"number {value.normalize():f}" + "%" * bool(found["percent"])
    digits = re.match(r"[\d.]+", amount)
    return (key,), (key, f"number {Decimal(digits[0]).normalize():f}") if digits else (key,)


def _value(amount: str) -> Decimal:
    """Of plain digits, or of a Japanese amount such as 1億2000万 or 三百億."""
    total = group = pending = Decimal(0)
    digits = amount.translate({ord(kanji): str(digit) for digit, kanji in enumerate(_KANJI)})
    for part in re.findall(r"\d+(?:\.\d+)?|[十百千万億兆]", digits):
        if part not in _SCALES:
            pending = Decimal(part)
        elif _SCALES[part] < 4:
            group, pending = group + (pending or Decimal(1)).scaleb(_SCALES[part]), Decimal(0)
        else:
            total, group, pending = total + (group + pending).scaleb(_SCALES[part]), Decimal(0), Decimal(0)
    return total + group + pending
