"""Whether a story that is told as new rests on old pages."""

from __future__ import annotations

import re
from datetime import date

from tracestore.analysis.articles.model import OldNews
from tracestore.analysis.articles.setting import Setting
from tracestore.analysis.figures.dates import Date
from tracestore.analysis.figures.scanner import figures_in

_NOW = r"本日|今日(?![でま])|きょう|今朝|昨日|今週|\btoday\b|\bthis (?:morning|week)\b|\byesterday\b"
_TOLD_AS_NEW = re.compile(
    rf"(?:{_NOW})(?!の時点|時点|現在|確認)|新着|速報|このほど|たばかり|\bbreaking(?: news|:)|\bjust (?:[a-z]+ed|in)\b",
    re.IGNORECASE,
)
_ASKS_FOR_NEWS = re.compile(
    rf"(?:{_NOW}|最新|直近|新着|朝の|\b(?:latest|daily|morning)\b).{{0,30}}(?:ニュース|話題|ダイジェスト|\b(?:news|digest|headlines|briefing)\b)"
    rf"|\b(?:news|headlines)\b.{{0,20}}(?:{_NOW})",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"振り返|ふりかえ|回顧|おさらい|背景|当時|過去の|昨年|去年|[年月]前|先月|古い|旧聞|再掲|周年|アーカイブ|不採用|見送|除外"
    r"|\b(?:look(?:ing|s)?[ -]back|retrospective|background|recap|archives?|anniversary|(?:years?|months?) ago|back in"
    r"|last (?:year|month)|earlier this year|old news|outdated|at the time)\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"「[^「」\n]*」|“[^“”\n]*”|\"[^\"\n]*\"")


def old_news(setting: Setting, days: float) -> OldNews | None:
    """The newest of a story's pages, if it is more than `days` old and the reader is not told so."""
    part, today = setting.part, setting.evidence.today
    dated = [(page.published, page) for page in part.pages if page.published]
    if today is None or not dated or len(dated) < len(part.pages):
        return None
    published, page = max(dated, key=lambda entry: entry[0])
    if (today - published).days <= days:
        return None
    told = _QUOTED.sub("", setting.prose[part.start : part.end])
    opening = setting.prose[:200].lstrip().partition("\n")[0]
    # Words that the page has itself, such as "last year", are part of its story.
    if any(found[0].lower() not in page.words for found in _LOOKS_BACK.finditer(f"{opening}\n{told}")):
        return None
    # What was announced long ago may be happening now.
    days_named = (value.near(published) for source in part.pages for value in source.dates_told)
    if any(day and abs((today - day).days) <= min(days, 7) for day in days_named):
        return None
    is_among_news = _ASKS_FOR_NEWS.search(f"{opening}\n{setting.evidence.prompt[:4000]}")
    if not _TOLD_AS_NEW.search(told) and (not is_among_news or _gives_its_age(told, published, today)):
        return None
    dateline = page.dateline
    return OldNews(page.passage(*(dateline[:2] if dateline else (0, 0))), published, (today - published).days)


def _gives_its_age(told: str, published: date, today: date) -> bool:
    """Whether a reader can see from its dates how old it is."""
    for figure in figures_in(told):
        if isinstance(value := figure.values[0], Date):
            day = value._replace(month=value.month or published.month, day=value.day or published.day).near(today)
            is_telling = value.month or value.year < today.year
            if (value.year or value.month) and is_telling and day and abs((day - published).days) < 10:
                return True
    return False
