"""Holds each claim of a text against its evidence, and finds where it came from. Rules and `why` both ask here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING

from tracestore.analysis.articles.bearing import find_figure
from tracestore.analysis.articles.claims import prose_of, quotations
from tracestore.analysis.articles.documents import Content, Document
from tracestore.analysis.articles.evidence import Evidence, Library
from tracestore.analysis.articles.figure_verdicts import doubt_on, is_listed, judge_figure
from tracestore.analysis.articles.model import (
    FAULTS,
    Article,
    Checked,
    Claim,
    Judgement,
    Passage,
    Story,
    StoryPage,
    Traced,
)
from tracestore.analysis.articles.prose import folded, terms_of
from tracestore.analysis.articles.recency import old_news
from tracestore.analysis.articles.setting import Setting
from tracestore.analysis.articles.step_documents import without_markup
from tracestore.analysis.articles.stories import Part, Splitter
from tracestore.analysis.articles.wording_verdicts import WordingJudge, find_words
from tracestore.analysis.articles.writings import text_of
from tracestore.analysis.figures.scanner import Figure, figures_in
from tracestore.analysis.sightings import Origin, Sighting
from tracestore.classify.urls import url_spans, without_prose
from tracestore.model import Step
from tracestore.util.cancel import paced

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

__all__ = ["Provenance", "Traced"]

Finder = Callable[[Document], Passage | None]


class Provenance:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._library = Library(trace)
        self._articles: dict[int, Article] = {}

    def article(self, step: Step) -> Article:
        if step.n not in self._articles:
            text = without_markup(text_of(self._trace, step))
            evidence, prose = Evidence(self._library, step.n), prose_of(text)
            parts = Splitter(text, prose, evidence).parts()
            itself = Document("agent", step, step, lambda: Content(text))
            stories = [_story(text, Setting(prose, part, parts, evidence), itself) for part in parts]
            self._articles[step.n] = Article(step, text, stories)
        return self._articles[step.n]

    def of_step(self, step: Step) -> list[Traced]:
        """The distinct claims that a step put before a reader."""
        return _distinct([traced for story in self.article(step).stories for traced in story.claims])

    def of_text(self, text: str, before: int | None = None) -> list[Traced]:
        """Any words: as a whole, and each claim in them. By default, as the last step that published them had them."""
        if not self._trace.steps or not folded(text):
            return []
        published = None if before else self._published(text)
        if published and (same := [t for t in self.of_step(published) if folded(t.claim.text) == folded(text)]):
            return same
        before = before or (published.n if published else len(self._trace.steps) + 1)
        part = Part(0, len(text), body=[(0, len(text))])
        setting = Setting(prose_of(text), part, [part], Evidence(self._library, before, len(self._trace.steps)))
        claims = [traced for traced in _claims(text, setting, None) if traced.claim.kind not in ("name", "sentence")]
        if all(folded(traced.claim.text) != folded(text) for traced in claims):
            whole = Claim("text", text, 0, len(text))
            judgement = WordingJudge(setting).quotation(whole, is_asked_for=True)
            claims.insert(0, _traced(whole, judgement, partial(find_words, text), setting, None))
        return _distinct(claims)

    def _published(self, text: str) -> Step | None:
        figures = figures_in(prose_of(text))
        for step in reversed(self._trace.writings):
            said = Document("agent", step, step, partial(Content, text_of(self._trace, step)))
            if find_words(text, said) or (len(figures) == 1 and find_figure(figures[0], [said])):
                return step
        return None


def _story(text: str, setting: Setting, itself: Document) -> Story:
    part = setting.part

    def pages() -> tuple[StoryPage, ...]:
        return tuple(
            {
                page.urls[0]: StoryPage(
                    page.urls[0],
                    page.outer.n,
                    page in setting.cited,
                    page.content.title,
                    page.published,
                    bool(page.content.gap),
                    page.content.text,
                )
                for page in part.pages
            }.values()
        )

    urls = tuple(map(without_prose, part.urls))
    return Story(
        part.title,
        part.start,
        part.end,
        text[part.start : part.end],
        urls,
        part.is_frame,
        part.body,
        pages,
        lambda: setting.figures,
        partial(_claims, text, setting, itself),
        partial(_doubts, text, setting, itself),
        partial(old_news, setting),
    )


def _claims(text: str, setting: Setting, itself: Document | None) -> list[Traced]:
    wording = WordingJudge(setting)
    claims = list(_urls(text, setting.part, setting.evidence, itself))
    for figure in paced(setting.figures):
        if is_listed(figure, judgement := judge_figure(figure, setting)):
            claims.append(_traced_figure(text, figure, judgement, setting, itself))
    quoted = ((claim, wording.quotation(claim)) for claim in _quotations(text, setting))
    claims += (_traced_words(text, *one, setting, itself) for one in paced(chain(quoted, wording.unsupported())))
    return sorted(claims, key=lambda traced: traced.claim.at)


def _doubts(text: str, setting: Setting, itself: Document, gaps: set[Checked]) -> Iterator[Traced]:
    """The same verdicts as `_claims` gives, without the searches that cannot end in a doubt."""

    def is_wanted(judgement: Judgement, kind: Checked) -> bool:
        if judgement.is_gap and kind not in gaps:
            gaps.add(kind)
            return True
        return judgement.verdict in FAULTS

    for figure in setting.figures:
        judgement = doubt_on(figure, setting, or_gap="figure" not in gaps)
        if judgement and is_wanted(judgement, "figure"):
            yield _traced_figure(text, figure, judgement, setting, itself)
    wording, is_whole = WordingJudge(setting), not setting.gap(setting.pages)
    for claim in _quotations(text, setting):
        may_be_wanted = (is_whole or "quotation" not in gaps) and wording.is_speech(claim)
        if may_be_wanted and is_wanted(on_words := wording.quotation(claim), "quotation"):
            yield _traced_words(text, claim, on_words, setting, itself)
    if is_whole:
        yield from (_traced_words(text, *one, setting, itself) for one in wording.unsupported())


def _quotations(text: str, setting: Setting) -> Iterator[Claim]:
    return (claim for line in setting.part.body for claim in quotations(setting.prose, text, *line))


def _traced_figure(
    text: str, figure: Figure, judgement: Judgement, setting: Setting, itself: Document | None
) -> Traced:
    claim = Claim(figure.kind, text[figure.start : figure.end], figure.start, figure.end)
    return _traced(claim, judgement, partial(_find_figure, figure, setting), setting, itself)


def _traced_words(text: str, claim: Claim, judgement: Judgement, setting: Setting, itself: Document | None) -> Traced:
    claim = claim._replace(text=text[claim.at : claim.end])
    return _traced(claim, judgement, partial(find_words, claim.text), setting, itself)


def _distinct(claims: list[Traced]) -> list[Traced]:
    """With their sightings worked out now, since a screen asks in the background and reads in the foreground."""
    distinct: dict[tuple[str, str], Traced] = {}
    for traced in paced(claims):
        if distinct.setdefault((traced.claim.text, traced.verdict), traced) is traced:
            _ = traced.sightings
    return list(distinct.values())


def _find_figure(figure: Figure, setting: Setting, document: Document) -> Passage | None:
    match = find_figure(
        figure,
        [document],
        setting.prose,
        quickly=document.origin in ("page", "tool", "context"),
        accept=lambda match: not setting.evidence.is_echo(document, match.figure.start, match.figure.end),
    )
    return match.passage if match and (match.agreement == "exact" or document.origin != "agent") else None


def _traced(claim: Claim, judgement: Judgement, find: Finder, setting: Setting, itself: Document | None) -> Traced:
    verdict, source = judgement.verdict, judgement.source
    is_sourced = verdict not in ("misstated", "unsupported", "cannot-check")

    def appearances() -> Iterator[Passage]:
        """The first of each origin. Where no source bears it out, a page that has it does so by chance."""
        met: set[Origin] = set()
        for document in paced(setting.evidence.documents):
            is_chance = not is_sourced and document.origin == "page"
            if document.origin not in met and not is_chance and (passage := find(document)):
                met.add(document.origin)
                yield passage
        if is_sourced and source and source.origin not in met:
            yield source

    def first() -> Passage | None:
        earlier = appearances()
        if verdict == "wrong-source":
            # The other page is not wrong. The fault is with whoever first took the value for this story's.
            earlier = (passage for passage in earlier if _takes_it_over(passage, source, setting))
        found = min(earlier, key=lambda passage: passage.step, default=None)
        return found or _as_stated(claim, itself)

    def sightings() -> tuple[Sighting, ...]:
        return _outside(sorted(map(Passage.sighting, appearances()), key=lambda sighting: sighting.order))

    return Traced(claim, *judgement, first, sightings)


def _takes_it_over(passage: Passage, source: Passage | None, setting: Setting) -> bool:
    """Whether a passage already says it of this story, and not of the one that it belongs to."""
    if source is None or passage.origin in ("page", "snippet"):
        return passage == source and passage.origin == "snippet"
    ours = set(terms_of(setting.prose[setting.part.start : setting.part.end]))
    return bool(ours.intersection(terms_of(passage.sentence)).difference(terms_of(source.sentence)))


def _as_stated(claim: Claim, itself: Document | None) -> Passage | None:
    return itself.passage(claim.at, claim.end)._replace(stage="answer") if itself else None


def _outside(sightings: list[Sighting]) -> tuple[Sighting, ...]:
    return tuple(sighting for sighting in sightings if sighting.origin != "agent") or tuple(sightings)


def _urls(text: str, part: Part, evidence: Evidence, itself: Document | None) -> Iterator[Traced]:
    trace = evidence.trace
    spans = [(part.start + at, url) for at, url in url_spans(text[part.start : part.end])]
    expect = cache(lambda: trace.links.expect(url for _, url in spans))
    for at, url in spans:
        written = without_prose(url)
        claim = Claim("url", written, at, at + len(written))

        def sightings(url: str = url) -> tuple[Sighting, ...]:
            expect()
            first: dict[Origin, Sighting] = {}
            for sighting in sorted(trace.links.sightings(url, evidence.step, evidence.before), key=lambda s: s.order):
                first.setdefault(sighting.origin, sighting)
            return _outside(list(first.values()))

        def first(claim: Claim = claim, sightings: Callable[[], tuple[Sighting, ...]] = sightings) -> Passage | None:
            return next((_passage(sighting, claim.text, trace) for sighting in sightings()), None) or (
                _as_stated(claim, itself)
            )

        if read := [page for page in evidence.pages_at([url]) if page.origin == "page"]:
            found = [Sighting.at("page", read[0].outer, read[0].inner, written, written)]
        else:
            found = list(sightings())
        origins = {sighting.origin: sighting for sighting in found}
        if "page" not in origins and ("failed" in origins or origins.keys() <= {"agent"}):
            judgement = Judgement("unsupported")
        else:
            best = next(
                (origins[origin] for origin in ("page", "user", "tool", "context") if origin in origins), found[0]
            )
            judgement = Judgement("exact", _passage(best, written, trace))
        yield Traced(claim, *judgement, first, sightings)


def _passage(sighting: Sighting, url: str, trace: Trace) -> Passage:
    step, line = trace.steps[sighting.step - 1], sighting.excerpt or url
    start = max(0, line.find(sighting.spelled))
    passage = Document(sighting.origin, step, step, lambda: Content(line)).passage(start, start + len(sighting.spelled))
    return passage._replace(url=url, subagent=sighting.subagent, subagent_step=sighting.subagent_step)
