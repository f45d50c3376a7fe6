"""Whether a document gives a figure."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from tracestore.analysis.articles.claims import is_a_name
from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.model import Passage
from tracestore.analysis.articles.prose import language_of, sentence_around, terms_of
from tracestore.analysis.figures.dates import MONTHS, Date
from tracestore.analysis.figures.quantities import Agreement, Quantity, agreement
from tracestore.analysis.figures.scanner import Figure, Value, Version
from tracestore.analysis.figures.units import BARE, THINGS

_RANK: dict[Agreement, int] = {"exact": 0, "rounded": 1, "converted": 2}
_SHORT = 1000
_NEARBY = 24


_RELATIVE_MONTHS = {"this month|今月": 0, "last month|先月|前月": -1, "next month|来月|翌月": 1}
_OF_A_YEAR = f"(?:year|{'|'.join(MONTHS).lower()})"
_RELATIVE_YEARS = {f"last {_OF_A_YEAR}|a year (?:ago|earlier)|昨年|去年|前年": -1, "一昨年": -2}
_RELATIVE_YEARS |= {f"next {_OF_A_YEAR}|来年|翌年|来春": 1}


class Match(NamedTuple):
    document: Document
    figure: Figure
    agreement: Agreement = "exact"

    @property
    def passage(self) -> Passage:
        return self.document.passage(self.figure.start, self.figure.end)


def find_figure(
    claim: Figure,
    documents: list[Document],
    prose: str = "",
    quickly: bool = False,
    accept: Callable[[Match], bool] | None = None,
) -> Match | None:
    """The figure that agrees best with a claim in `prose`.

    `quickly` looks only at those with much the same digits, and so misses number words and other units.
    """
    for figures_of in (
        lambda document: document.figures_spelled(prose[claim.start : claim.end]),
        lambda document: document.figures_like(claim),
        lambda document: document.figures_like(claim, nearly=True),
        lambda document: () if quickly and len(document.text) > _SHORT else document.figures,
    ):
        found = filter(accept, _matches(claim, documents, figures_of, prose))
        if first := next(found, None):
            others = () if first.agreement == "exact" else islice(found, 3)
            return min([first, *others], key=lambda match: _RANK[match.agreement])
    return None


def _matches(
    claim: Figure, documents: list[Document], figures_of: Callable[[Document], Iterable[Figure]], prose: str
) -> Iterator[Match]:
    for document in documents:
        for figure in figures_of(document):
            for one, other in product(claim.values, figure.values):
                if way := _agrees(one, other, document):
                    match = Match(document, figure, way)
                    if not _is_chance(one, other, claim, prose, match):
                        yield match


def _is_chance(one: Value, other: Value, claim: Figure, prose: str, match: Match) -> bool:
    """Whether a small number that agrees counts something else, as the 2 of "page 2" does for "2 weeks"."""
    if isinstance(one, Version) and is_a_name(claim) and one.name != getattr(other, "name", None):
        before = match.document.plain[max(0, match.figure.start - 30) : match.figure.start].lower()
        follows_the_name = before.rstrip(" -").endswith(one.name)
        return not follows_the_name and re.search(rf"{one.name}[ -]?[0-9]", match.document.words.text) is not None
    if not prose or not isinstance(one, Quantity) or not isinstance(other, Quantity):
        return False

    def is_foreign() -> bool:
        return language_of(prose[max(0, claim.start - 40) : claim.end + 40]) != match.document.language

    if match.agreement == "rounded" and other.unit == BARE and other.value.is_integer() and not is_foreign():
        return not other.is_scaled and not shared_words(prose, claim, match)
    if is_distinctive(other):
        return False
    if one.unit == BARE or (one.unit.dimension == other.unit.dimension and one.noun == other.noun):
        return False
    if isinstance(claim.values[0], Date):  # 21日 may be 21 days, but not 21 of anything else.
        return True
    if is_foreign():
        return False
    if one.unit != THINGS or other.unit == BARE:
        return other.value <= 12 and not shared_words(prose, claim, match)
    # The source counts the same things, and comes to another number.
    counts = [
        value.value
        for figure in match.document.figures
        if isinstance(value := figure.values[0], Quantity) and value.noun == one.noun
    ]
    return (
        len(one.noun) > 3
        and bool(counts)
        and one.value not in counts
        and ((other.worded and not other.noun) or not shared_words(prose, claim, match))
    )


def is_distinctive(value: Value) -> bool:
    """Whether finding it on a page is more than chance."""
    if isinstance(value, Quantity):
        is_named = value.unit.dimension in ("money", "percent") or (
            value.value >= 100 and value.unit not in (BARE, THINGS)
        )
        return is_named or len(value.digits) > 2 or value.value >= 1000 or not value.value.is_integer()
    return (
        bool(value.day and value.month)
        if isinstance(value, Date)
        else isinstance(value, Version) and "." in value.number
    )


def shared_words(prose: str, claim: Figure, match: Match) -> int:
    """How many content words stand near both, leaving out the figures' own."""
    return len(_words_near(prose, claim) & _words_near(match.document.plain, match.figure))


@lru_cache(maxsize=64)  # A claim is held against one figure after another.
def _words_near(text: str, figure: Figure) -> set[str]:
    left, right = sentence_around(text, figure.start, figure.end)
    reach = _NEARBY * (3 if language_of(text[left:right]) == "latin" else 1)
    before, after = (
        text[max(left, figure.start - reach) : figure.start],
        text[figure.end : min(right, figure.end + reach)],
    )
    return set(terms_of(f"{before} {after}"))


def _agrees(claim: Value, source: Value, document: Document) -> Agreement | None:
    if isinstance(claim, Quantity) and isinstance(source, Quantity):
        return agreement(claim, source)
    if isinstance(claim, Date) and isinstance(source, Date):
        return "exact" if _is_same_date(claim, source, document) else None
    if isinstance(claim, Version) and isinstance(source, Version):
        return "exact" if f"{source.number}.0.".startswith(f"{claim.number}.") else None
    if isinstance(claim, Version) and isinstance(source, Quantity):
        return (
            "exact"
            if source.unit in (BARE, THINGS) and f"{source.value:g}" == claim.number.removesuffix(".0")
            else None
        )
    if isinstance(claim, Quantity) and isinstance(source, Version):
        return _agrees(source, claim, document)
    return "exact" if type(claim) is type(source) and claim == source else None


def _is_same_date(claim: Date, source: Date, document: Document) -> bool:
    if claim.quarter:
        return claim.quarter == source.quarter
    if claim.day:
        is_same = claim.day == source.day and _fills(claim.month, source.month, document, "month")
    elif claim.month:
        is_same = claim.month == source.month
    else:
        return claim.year == source.year
    return is_same and _fills(claim.year, source.year, document, "year")


def _fills(claimed: int, given: int, document: Document, part: str) -> bool:
    """A report leaves out the month or year that goes without saying: that of its own date, or one that it names."""
    if not claimed or given:
        return not claimed or claimed == given
    if published := document.published:
        near = (published + timedelta(days) for days in ((0, -10, 10) if part == "month" else (0, -60, 120)))
        if claimed in {getattr(day, part) for day in near}:
            return True
        if by_a_relative_word(Date(month=claimed) if part == "month" else Date(claimed), document, published):
            return True
    return not published or (part, claimed) in document.date_parts


def by_a_relative_word(claim: Date, document: Document, said_on: date) -> Match | None:
    for words, step in (_RELATIVE_MONTHS if claim.month else _RELATIVE_YEARS).items():
        is_meant = (
            claim.month == (said_on.month + step - 1) % 12 + 1 if claim.month else claim.year == said_on.year + step
        )
        if is_meant and (found := re.search(words, document.words.text)):
            return Match(document, Figure(*found.span(), (claim,)), "converted")
    return None


def quantities_in(documents: list[Document]) -> Iterator[tuple[Match, Quantity]]:
    for document in documents:
        for figure in document.figures:
            if isinstance(value := figure.values[0], Quantity):
                yield Match(document, figure), value
