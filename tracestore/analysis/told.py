"""The stories that a session told its readers, each once. They are what a person scores."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis.articles.writings import researched_writings
from tracestore.classify.urls import url_key
from tracestore.log.chain import short_digest
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Article, Story
    from tracestore.analysis.trace import Trace


class Told(NamedTuple):
    article: Article
    story: Story

    @property
    def step(self) -> Step:
        return self.article.step

    @property
    def key(self) -> tuple[str, str]:
        """It survives renumbering, and ends with the text that it was given for."""
        return self.step.key, short_digest(self.story.text.strip(), length=20)

    @property
    def sources(self) -> set[str]:
        """The pages that it cites or rests on, each as its `url_key`."""
        return set(map(url_key, (*self.story.urls, *(page.url for page in self.story.pages))))


def told_stories(trace: Trace) -> list[Told]:
    """In order. A text with no source counts only if it follows research and, unlike a refusal, makes a claim."""
    # A search that found nothing counts too, since what follows it may be made up.
    research = (*trace.of_kind("search", "fetch"), *trace.shared(researched_writings))
    researched = {step.turn for step in research}
    writings = (step for step in trace.writings if not (step.inherited or step.dropped))
    told: list[Told] = []
    for _, steps in groupby(writings, lambda step: step.turn):
        turn = told_in_turn([trace.article(step) for step in steps])
        told += [one for one in turn if one.sources or (one.step.turn in researched and one.story.claims)]
    return told


def told_in_turn(articles: list[Article]) -> list[Told]:
    """A turn may save a story, post it and repeat it in its answer. The fullest of those texts counts."""
    texts = [[Told(article, story) for story in article.stories if not story.is_frame] for article in articles]
    texts.sort(key=lambda text: (not any(one.sources for one in text), -sum(len(one.story.text) for one in text)))
    kept: list[Told] = []
    used: set[str] = set()
    for text in texts:
        # What has no source is a story only in the main text. Elsewhere it is a note, or a report of having posted.
        new = [one for one in text if one.sources - used] if kept else [one for one in text if one.story.text.strip()]
        kept += new
        used.update(*(one.sources for one in new))
    return sorted(kept, key=lambda one: (one.step.n, one.story.start))
