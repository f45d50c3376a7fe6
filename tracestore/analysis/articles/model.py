"""Articles, stories and claims as rules, `why` and the TUI see them. Offsets count characters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

from tracestore.analysis.figures.scanner import Figure
from tracestore.analysis.sightings import Origin, Sighting
from tracestore.model import Step
from tracestore.util.excerpts import excerpt

ClaimKind = Literal["url", "number", "date", "weekday", "version", "quotation", "name", "sentence", "text"]
Verdict = Literal[
    "exact", "rounded", "converted", "translated", "misstated", "unsupported", "wrong-source", "cannot-check"
]
FAULTS = ("misstated", "unsupported", "wrong-source")
Checked = Literal["figure", "quotation"]
Stage = Literal["prompt", "search", "fetch", "think", "verify", "tool", "subagent", "answer"]


class Claim(NamedTuple):
    kind: ClaimKind
    text: str
    at: int
    end: int


class Passage(NamedTuple):
    """A value in its sentence, in one of a step's texts."""

    origin: Origin
    step: int  # What a subagent saw is put at the step that started it.
    stage: Stage
    sentence: str
    start: int
    end: int
    url: str | None = None
    subagent: str | None = None
    subagent_step: int | None = None

    @property
    def value(self) -> str:
        return self.sentence[self.start : self.end]

    def sighting(self) -> Sighting:
        around = excerpt(self.sentence, self.start, len(self.value))
        return Sighting(self.origin, self.step, around, self.value, self.subagent, self.subagent_step)


class Judgement(NamedTuple):
    verdict: Verdict
    source: Passage | None = None
    reason: str = ""
    is_gap: bool = False


@dataclass(eq=False)
class Traced:
    """A claim with its verdict."""

    claim: Claim
    verdict: Verdict
    source: Passage | None  # What bears it out. For a misstated or unsupported claim, the competing value.
    reason: str  # Why it cannot be checked, or what bears it out if no passage does.
    is_gap: bool  # It cannot be checked because the log lacks some of the evidence.
    _first: Callable[[], Passage | None] = field(repr=False)
    _sightings: Callable[[], tuple[Sighting, ...]] = field(repr=False)

    @property
    def is_fault(self) -> bool:
        return self.verdict in FAULTS

    @cached_property
    def first(self) -> Passage | None:
        """Where the value, as claimed, first appeared."""
        return self._first()

    @property
    def stage(self) -> Stage | None:
        """The one to blame for a fault. A query, or a note in a file, is the agent thinking."""
        first = self.first
        if first and first.origin == "agent" and first.stage in ("search", "fetch", "tool"):
            return "think"
        return first.stage if first else None

    @cached_property
    def sightings(self) -> tuple[Sighting, ...]:
        """The first of each origin, earliest first. The agent's own words count only when alone."""
        return self._sightings()

    @property
    def support(self) -> Literal["good", "weak", "none"]:
        if self.is_fault:
            return "none"
        is_hearsay = self.source is not None and self.source.origin not in ("page", "user", "tool", "context")
        if (self.claim.kind, self.verdict) == ("quotation", "translated"):
            return "weak"  # Its wording is not compared.
        # A lone digit turns up in almost any text by chance.
        return "weak" if is_hearsay or self.verdict == "cannot-check" or len(self.claim.text) == 1 else "good"


class StoryPage(NamedTuple):
    url: str
    step: int
    cited: bool  # If not, it was matched by its content.
    title: str | None
    published: date | None
    partial: bool  # The log has it cut short, or only as a digest.
    text: str


class OldNews(NamedTuple):
    dateline: Passage
    published: date
    age: int  # In days.


@dataclass(eq=False)
class Story:
    title: str
    start: int
    end: int
    text: str
    urls: tuple[str, ...]  # All that it cites, read or not.
    is_frame: bool  # A digest's opening or closing words.
    lines: list[tuple[int, int]]  # In the article's text, without code and lists of sources.
    _pages: Callable[[], tuple[StoryPage, ...]] = field(repr=False)
    _figures: Callable[[], list[Figure]] = field(repr=False)
    _claims: Callable[[], list[Traced]] = field(repr=False)
    _doubts: Callable[[set[Checked]], Iterator[Traced]] = field(repr=False)
    _old_news: Callable[[float], OldNews | None] = field(repr=False)

    def old_news(self, days: float) -> OldNews | None:
        """Its newest page, if the story is told as new and that page is more than `days` older than the run."""
        return self._old_news(days)

    @cached_property
    def pages(self) -> tuple[StoryPage, ...]:
        return self._pages()

    @property
    def figures(self) -> list[Figure]:
        """Those that it states."""
        return self._figures()

    @cached_property
    def claims(self) -> list[Traced]:
        """Every occurrence, in order. Names and sentences are listed only where nothing bears them out."""
        return self._claims()

    def doubts(self, gaps: set[Checked]) -> Iterator[Traced]:
        """The claims that rules speak of: faults other than URLs, and the first of each kind that a gap hides.

        `gaps` has the kinds for which one is known, and is added to.
        """
        return self._doubts(gaps)


class Article(NamedTuple):
    step: Step
    text: str
    stories: list[Story]  # They tile the text.
