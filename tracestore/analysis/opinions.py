"""Which of a model's stored verdicts still speak of a session's stories."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tracestore.analysis.articles.model import Story
from tracestore.analysis.told import Told, told_stories
from tracestore.analysis.trace import Trace
from tracestore.log.chain import short_digest
from tracestore.model import Opinion


def content_digest(story: Story) -> str:
    """It changes with the story's text or a page's, and with nothing else."""
    pages = (part for page in story.pages for part in (page.url, page.text))
    return short_digest(story.text.strip(), *pages, length=32)


def standing(opinions: Iterable[Opinion]) -> dict[str, dict[str, Opinion]]:
    """The last verdict on each statement, by content and statement. A reply that was thrown away displaces none."""
    latest: dict[str, dict[str, Opinion]] = {}
    for opinion in opinions:
        if opinion.verdict != "discarded":
            latest.setdefault(opinion.content, {})[opinion.statement] = opinion
    return latest


def current_opinions(trace: Trace) -> Iterator[tuple[Told, Opinion]]:
    by_content = standing(trace.session._opinions)
    for told in trace.shared(told_stories):
        for opinion in by_content.get(content_digest(told.story), {}).values():
            yield told, opinion
