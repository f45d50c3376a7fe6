"""The verdict on each figure of a story."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from itertools import combinations
from math import log10

from tracestore.analysis.articles.bearing import (
    Match,
    as_an_article,
    by_the_calendar,
    find_figure,
    in_a_table,
    is_comparable,
    is_distinctive,
    shared_words,
)
from tracestore.analysis.articles.claims import is_a_name, stated_figures
from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.model import Judgement
from tracestore.analysis.articles.prose import sentence_around
from tracestore.analysis.articles.setting import Setting
from tracestore.analysis.figures.dates import Clock, Date, Weekday
from tracestore.analysis.figures.quantities import Quantity, agreement, is_exchange, is_slip_of
from tracestore.analysis.figures.scanner import Figure, Version, figures_in, plain
from tracestore.analysis.figures.units import BARE, PERCENT, THINGS

_OTHER_ZONE = re.compile(r"日本時間|JST|Japan time|Tokyo time")
_AS_OF = re.compile(r"時点|現在|本日|今日|きょう|確認|取得|閲覧|作成|更新|(?i:as of|today|accessed|retrieved|updated)")
_OF_ITS_WORK = re.compile(
    r"(?:検索|調査|調べ|確認|採用|除外|保存|対象|まとめ).{0,4}(?:ました|です)|\bI (?:\w+ )?(?:\w+ed|read|found)\b"
)
_TALLIES = {*"つ件本点個回度"}
_PER_AMOUNT = re.compile(r"[^、。 はでが]{1,12}(?:[あ当]たり|につき)|(?:\bper |/ ?)[\w,.]+(?: [mb]illion| thousand)?")


class FigureJudge:
    def __init__(self, setting: Setting, figures: list[Figure]) -> None:
        self._setting, self._evidence, self._prose, self._figures = setting, setting.evidence, setting.prose, figures

    def judge(self, claim: Figure) -> Judgement:
        setting = self._setting
        cited = setting.cited_for(claim.start)
        own = cited or setting.pages
        # The quick searches settle nearly all, and spare reading a page's every figure.
        match = find_figure(claim, own, self._prose, quickly=True) or self._beside_its_original(claim, own)
        if (
            match := match
            or find_figure(claim, own, self._prose)
            or self._in_what_was_given(claim)
            or self._derived(claim, own)
        ):
            return self._borne_out(claim, match)
        if reason := self._by_the_clock(claim, own):
            return Judgement("converted", reason=reason)
        slip = self._slip(claim, own)
        # A page that was read overrules its own snippet.
        snippets = setting.snippets
        if not slip and (match := find_figure(claim, snippets, self._prose)):
            return self._borne_out(claim, match)
        others = [document for document in self._evidence.from_the_web if document not in {*own, *snippets}]
        elsewhere = self._elsewhere(claim, others)
        if elsewhere and not self._is_misplaced(claim, elsewhere, bool(cited)):
            return self._borne_out(claim, elsewhere)
        if not (slip and self._shares_words(claim, slip)) and (exchanged := self._exchanged(claim, own)):
            return self._borne_out(claim, exchanged)
        rival = slip or self._nearest(claim, own or others[:20])
        source = rival.passage if rival else None
        if gap := setting.gap(own):
            return Judgement("cannot-check", source, gap, is_gap=True)
        if elsewhere:
            return Judgement("wrong-source", elsewhere.passage)
        if slip and not self._is_worked_out(claim):
            return Judgement("misstated", source)
        if reason := self._may_be_its_own(claim, rival):
            return Judgement("cannot-check", reason=reason)
        return Judgement("unsupported", source)

    def _borne_out(self, claim: Figure, match: Match) -> Judgement:
        passage = match.passage
        is_foreign = match.document.language != self._setting.language
        is_translated = (
            match.agreement == "exact" and is_foreign and passage.value != self._prose[claim.start : claim.end]
        )
        return Judgement("translated" if is_translated else match.agreement, passage)

    def _in_what_was_given(self, claim: Figure) -> Match | None:
        def is_source(match: Match) -> bool:
            return not self._evidence.is_echo(match.document, match.figure.start, match.figure.end)

        given = self._evidence.given
        prompts = [document for document in given if document.origin in ("user", "subagent")]
        return find_figure(claim, prompts, self._prose) or find_figure(
            claim, given, self._prose, quickly=True, accept=is_source
        )

    # What follows from the sources, though they do not say it

    def _derived(self, claim: Figure, own: list[Document]) -> Match | None:
        value = claim.values[0]
        if match := as_an_article(claim, own):
            return match
        if isinstance(value, Quantity):
            line_start = self._prose.rfind("\n", max(0, claim.start - 400), claim.start) + 1
            is_cell = self._prose.startswith("|", line_start)
            return in_a_table(claim, own, is_cell)
        if isinstance(value, (Date, Clock)) and (match := self._in_another_zone(claim, value, own)):
            return match
        if isinstance(value, Weekday) and self._weekday_beside(claim) is not None:
            return None
        found = (by_the_calendar(value, document, self._evidence.today) for document in own)
        return next(filter(None, found), None)

    def _beside_its_original(self, claim: Figure, own: list[Document]) -> Match | None:
        """As in 12億ドル（約1800億円）. It is sound even if the original is not, which has a verdict of its own."""
        value = claim.values[0]
        if not isinstance(value, Quantity) or value.unit.dimension != "money":
            return None
        for other in stated_figures(self._prose, max(0, claim.start - 40), claim.end + 30):
            original = other.values[0]
            if isinstance(original, Quantity) and is_exchange(value, original):
                match = find_figure(other, own) or (self._slip(other, own) if other.start < claim.start else None)
                if match:
                    return match._replace(agreement="converted")
        return None

    def _exchanged(self, claim: Figure, own: list[Document]) -> Match | None:
        value = claim.values[0]
        if not isinstance(value, Quantity) or (not value.hedge and self._has_its_currency(value, own)):
            return None
        found = (match for match, source in _quantities(own) if is_exchange(value, source))
        return next((match._replace(agreement="converted") for match in found), None)

    def _has_its_currency(self, value: Quantity, own: list[Document]) -> bool:
        return any(source.unit == value.unit for _, source in _quantities(own))

    def _in_another_zone(self, claim: Figure, value: Date | Clock, own: list[Document]) -> Match | None:
        if not _OTHER_ZONE.search(self._sentence(claim)):
            return None
        if isinstance(value, Clock):
            meant: list[Date | Clock] = [Clock(hour, value.minute) for hour in range(12)]
        else:
            day = value._replace(month=value.month or 1).in_year(2000)
            earlier = Date.of(day - timedelta(1)) if day else value
            meant = [Date(value.year and earlier.year, value.month and earlier.month, earlier.day)]
        match = find_figure(claim._replace(values=tuple(meant)), own)
        match = match or next(
            filter(None, (by_the_calendar(meant[0], page, self._evidence.today) for page in own)), None
        )
        return match and match._replace(agreement="converted")

    def _by_the_clock(self, claim: Figure, own: list[Document]) -> str:
        """A writer knows the day without a source. That is no ground for saying that something happened on it."""
        value, today = claim.values[0], self._evidence.today
        if isinstance(value, Weekday) and (is_right := self._weekday_beside(claim)) is not None:
            return "it is the weekday of the date beside it" * is_right
        if today is None or not isinstance(value, (Date, Weekday, Clock)):
            return ""
        sentence = self._sentence(claim)
        is_dateline = self._setting.is_heading(claim.start) or (
            len(sentence) < 40 and not re.search(r"[。.]\s*$", sentence)
        )
        is_about_now = is_dateline or self._setting.part.is_frame or _AS_OF.search(sentence) is not None
        # The log's clock is in UTC, and the writer's is not.
        days = [today + timedelta(step) for step in ((0, 1, -1) if is_about_now else (0,))]
        if isinstance(value, Date):
            is_now = any(all(part in (0, now) for part, now in zip(value, Date.of(day), strict=True)) for day in days)
            is_now = is_now and (is_about_now or not value.day or not any(page.published for page in own))
        else:
            is_now = is_about_now and (isinstance(value, Clock) or value.number in [day.weekday() for day in days])
        return "it is the time of the run" * is_now

    def _weekday_beside(self, claim: Figure) -> bool | None:
        """Whether it is the weekday of the date next to it, if one is."""
        today = self._evidence.today or next((page.published for page in self._setting.pages if page.published), None)
        for other in figures_in(self._prose, max(0, claim.start - 24), claim.end + 3):
            value, apart = other.values[0], max(other.start - claim.end, claim.start - other.end)
            if isinstance(value, Date) and value.day and apart <= 2:
                dates = (page.published for page in self._setting.pages)
                for said_on in filter(None, (*dates, today)) if not value.year else (None,):
                    month = value.month or (said_on.month if said_on else 0)
                    day = value._replace(month=month).near(said_on) if said_on else value.in_year(0)
                    return claim.values[0] == Weekday(day.weekday()) if day else None
        return None

    # What other pages say

    def _elsewhere(self, claim: Figure, others: list[Document]) -> Match | None:
        """Any small number is on some page, so it counts only on one that is about the same thing."""

        def is_same(match: Match) -> bool:
            is_telling = is_distinctive(claim.values[0]) and match.agreement == "exact"
            return is_telling or match.document in self._setting.related or self._shares_words(claim, match, 2)

        if match := find_figure(claim, others, self._prose, quickly=True, accept=is_same):
            return match
        related = [other for other in others if other in self._setting.related]
        return find_figure(claim, related, self._prose, accept=is_same) or self._derived(claim, related)

    def _is_misplaced(self, claim: Figure, match: Match, is_cited: bool) -> bool:
        if not is_distinctive(claim.values[0]):
            return False
        is_cited = is_cited and match.document not in self._setting.part.shared
        return is_cited or (bool(self._setting.pages) and self._setting.is_another_storys(match.document))

    # What competes with it

    def _slip(self, claim: Figure, own: list[Document]) -> Match | None:
        """The source's quantity that this one is a slip of, where that is beyond reasonable doubt."""
        value = claim.values[0]
        if not isinstance(value, Quantity) or (len(claim.values) > 1 and value.unit.dimension != "money"):
            return None
        slips = [
            match
            for match, source in _quantities(own)
            if is_slip_of(value, source) and self._is_same_thing(claim, match, own)
        ]
        return max(slips, key=lambda match: shared_words(self._prose, claim, match), default=None)

    def _is_same_thing(self, claim: Figure, match: Match, own: list[Document]) -> bool:
        """The fewer digits two quantities share, the more else they must share."""
        value, source = claim.values[0], match.figure.values[0]
        assert isinstance(value, Quantity) and isinstance(source, Quantity)
        is_money = value.unit.dimension == "money"
        if is_money != (source.unit.dimension == "money") or is_exchange(value, source) or value.worded:
            return False
        if value.unit != source.unit and not is_money and min(value.value, source.value) < 1000:
            return False
        if self._is_at_another_rate(claim, match) or self._also_states(claim, source):
            return False
        digits, shared = len(value.digits), shared_words(self._prose, claim, match)
        is_large = max(value.value, source.value) >= 10_000
        is_marked = is_money or is_large or value.unit.dimension == "percent"
        if match.document.language == self._setting.language and shared:
            if value.unit in (BARE, THINGS) or value.unit.dimension == "time":
                return is_large or (digits > 2 and shared > 1)
            return is_money or is_large or digits + shared + (value.unit.dimension in ("percent", "count")) > 3
        rivals = len(
            {
                other.value
                for _, other in _quantities(own)
                if is_comparable(value, other) and 0.005 < other.value / value.value < 200
            }
        )
        if digits > 1:
            return is_marked and (digits > 2 or rivals <= 30)
        is_alike = is_money or value.unit == source.unit != THINGS or min(value.value, source.value) >= 1e6
        return is_large and is_alike and (rivals <= 6 or shared > 0)

    def _is_at_another_rate(self, claim: Figure, match: Match) -> bool:
        """$3 for a million tokens is $0.003 for a thousand."""
        bases = [_PER_AMOUNT.search(sentence) for sentence in (self._sentence(claim), match.passage.sentence)]
        amounts = [[figure.values[0][0] for figure in figures_in(plain(base[0]))][-1:] for base in bases if base]
        return len(amounts) == 2 and amounts[0] != amounts[1]

    def _also_states(self, claim: Figure, source: Quantity) -> bool:
        """A story that gives the source's value too means something else by this one, unless it is in a headline."""
        is_heading = self._setting.is_heading
        return not is_heading(claim.start) and any(
            isinstance(stated := other.values[0], Quantity)
            and agreement(stated, source)
            and not is_heading(other.start)
            for other in self._figures
        )

    def _is_worked_out(self, claim: Figure) -> bool:
        """Whether it is the sum or difference of two of the story's quantities, and so may be right."""
        value = claim.values[0]
        assert isinstance(value, Quantity)
        stated = {other.value for _, other in _quantities(self._setting.pages) if other.unit == value.unit}
        return any(value.value in (a + b, b - a) for a, b in combinations(sorted(stated)[:60], 2))

    def _nearest(self, claim: Figure, own: list[Document]) -> Match | None:
        """The comparable figure with the most words in common, preferring those that the story does not give itself."""
        value = claim.values[0]
        stated = {other.values[0][:2] for other in self._figures}

        def closeness(match: Match) -> float:
            source = match.figure.values[0]
            score = 2.0 * (source[:2] not in stated)
            if isinstance(value, Quantity) and isinstance(source, Quantity):
                score += 2 * ((value.unit, value.noun) == (source.unit, source.noun)) - min(
                    3, abs(log10((value.value or 1) / (source.value or 1)))
                )
                score -= source.worded
            elif isinstance(value, Version) and isinstance(source, Version):
                score += 4 * (value.name == source.name)
            elif isinstance(value, Date) and isinstance(source, Date):
                score += sum(0 < one == other for one, other in zip(value, source, strict=True))
            return score

        rivals = (
            Match(page, figure) for page in own for figure in page.figures if is_comparable(value, figure.values[0])
        )
        likeliest = sorted(rivals, key=closeness, reverse=True)[:40]
        return max(
            likeliest, key=lambda match: closeness(match) + shared_words(self._prose, claim, match), default=None
        )

    def _may_be_its_own(self, claim: Figure, rival: Match | None) -> str:
        value = claim.values[0]
        if isinstance(value, Version) and is_a_name(claim):
            source = rival and rival.figure.values[0]
            return "" if isinstance(source, Version) and source.name == value.name else "it may be part of a name"
        scores = (one for one in claim.values if isinstance(one, Quantity) and one.unit in (BARE, THINGS, PERCENT))
        if any(score.value in self._ratings for score in scores):
            return "it is the agent's own rating"
        if not isinstance(value, Quantity):
            return ""
        if not is_distinctive(value) and (self._setting.part.is_frame or _OF_ITS_WORK.search(self._sentence(claim))):
            return "the writer is speaking of its own work"
        # A writer counts its own points, stories and sources.
        is_tally = value.unit == BARE or (
            value.unit == THINGS and (value.value <= self._setting.most_listed or value.noun in _TALLIES)
        )
        if is_tally and value.value <= 12 and value.value.is_integer() and not self._contradicts(claim, value, rival):
            return "a small count may be the writer's own"
        return ""

    def _contradicts(self, claim: Figure, value: Quantity, rival: Match | None) -> bool:
        source = rival and rival.figure.values[0]
        is_same = isinstance(source, Quantity) and bool(value.noun) and source.noun == value.noun
        return is_same and rival is not None and self._shares_words(claim, rival)

    @cached_property
    def _ratings(self) -> set[float]:
        facts = [document.inner.facts for document in self._evidence.documents]
        grades = {
            float(one.importance) for one in facts if one.importance and re.fullmatch("[0-9]{1,3}", one.importance)
        }
        return grades | {round(one.confidence * scale, 6) for one in facts if one.confidence for scale in (1, 100)}

    def _sentence(self, claim: Figure) -> str:
        return self._prose[slice(*sentence_around(self._prose, claim.start, claim.end))]

    def _shares_words(self, claim: Figure, match: Match, least: int = 1) -> bool:
        return shared_words(self._prose, claim, match) >= least


def _quantities(documents: list[Document]) -> Iterator[tuple[Match, Quantity]]:
    for document in documents:
        for figure in document.figures:
            if isinstance(value := figure.values[0], Quantity):
                yield Match(document, figure), value
