"""Works out which verdicts an answer or a side effect falls under, when the calls name their items and when not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis import phrases
from tracestore.classify.payload import strings_in
from tracestore.classify.urls import find_urls, readings, url_key
from tracestore.model import Step
from tracestore.util.cancel import paced

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

HELD = ("REJECT", "RESEARCH_MORE")
_MOST_COMPARED = 200  # Keeps the time linear when one turn holds thousands of items.


@dataclass(eq=False)
class JudgedItem:
    """One story: the research that led to a verdict, and the last such verdict."""

    name: str | None = None
    claim: str | None = None
    verdict: str | None = None
    judged_by: str = "verify"
    judged_at: int = 0
    urls: set[str] = field(default_factory=set)
    labels: list[frozenset[str]] = field(default_factory=list)  # The terms of its claim, queries and thoughts.
    words: set[str] = field(default_factory=set)
    published_by: str | None = None  # The tool, once an item that passed has gone out.

    @property
    def held(self) -> bool:
        return self.verdict in HELD

    def learn(self, *texts: str | None) -> None:
        for label in (phrases.terms(text) for text in texts if text):
            self.labels = [*self.labels[-11:], label]
            self.words |= label

    def is_named_in(self, text: str) -> bool:
        name = self.name
        if name is None or len(name) < 3 or name not in text:
            return False
        return re.search(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", text) is not None


class Breach(NamedTuple):
    """A step that goes against a verdict. Without a `judged`, it may, and the log does not tell."""

    step: Step
    judged: JudgedItem | None


class Ruling(NamedTuple):
    """The verdict that stands on an item once `step`, which may be a subagent's, has judged it."""

    step: Step
    verdict: str | None
    at: int


class Verdicts:
    """Which verdict stands after each judging step, by step number, and the steps that go against one."""

    def __init__(self, trace: Trace) -> None:
        self.rulings: dict[int, list[Ruling]] = {}
        self.breaches: list[Breach] = []
        given = {step.facts.verdict for member in trace.session.family() for step in member.steps}
        if given <= {None}:
            return
        standing = _Standing(trace, self.rulings)
        for step in paced(trace.steps):
            if step.kind == "reset":
                standing = _Standing(trace, self.rulings)
            standing.follow(step)
            if not given.isdisjoint(HELD):
                self.breaches += standing.breaches(step)


class _Standing:
    """The verdicts that stand, as a session goes on."""

    def __init__(self, trace: Trace, rulings: dict[int, list[Ruling]]) -> None:
        self.trace = trace
        self.rulings = rulings
        self.named: dict[str, JudgedItem] = {}
        self.turn = -1
        self.in_turn: list[JudgedItem] = []
        self.unjudged: dict[str, JudgedItem] = {}  # Research since each item's last verdict.
        self.researched_at = 0
        self.overruled_at = 0

    def follow(self, step: Step) -> None:
        if step.turn != self.turn:
            self.turn, self.in_turn = step.turn, []
        if step.kind == "prompt" and self.named and phrases.OVERRIDE.found_in(step.text[:2000]):
            self.overruled_at = step.n
        self._note(step, step.n, self.trace.item(step))
        for inner in self.trace.delegated(step):
            self._note(inner, step.n, inner.facts.item or inner.session)

    def breaches(self, step: Step) -> Iterator[Breach]:
        if (step.kind == "answer" or step.n in self.trace.acts) and (self.in_turn or self.named):
            yield from self._judge(step)

    def _note(self, step: Step, n: int, item: str) -> None:
        facts = step.facts
        if step.kind in ("search", "fetch", "think") or facts.pages:
            research = self.unjudged.setdefault(item, JudgedItem())
            research.name = research.name or facts.item
            research.urls.update(url_key(url) for page in facts.pages for url in page[:2] if url)
            research.learn(*facts.queries, facts.thought)
            self.researched_at = n if step.kind != "think" else self.researched_at
        elif facts.verdict:
            research = self.unjudged.pop(item, JudgedItem())
            judged = self._judged_item(step, research)
            # A final review can stop an item, but cannot clear what verify held against it.
            if not (step.kind == "review" and judged.held and judged.judged_by == "verify"):
                judged.verdict, judged.judged_by, judged.judged_at = facts.verdict, step.kind, n
            self.rulings.setdefault(n, []).append(Ruling(step, judged.verdict, judged.judged_at))
            judged.claim = facts.claim or judged.claim
            judged.urls |= research.urls
            judged.labels += research.labels
            judged.words |= research.words
            judged.learn(facts.claim, judged.name)
            self.in_turn = [*(m for m in self.in_turn[-_MOST_COMPARED:] if m is not judged), judged]

    def _judged_item(self, step: Step, research: JudgedItem) -> JudgedItem:
        if name := step.facts.item or research.name:
            return self.named.setdefault(name, JudgedItem(name))
        claim = step.facts.claim
        if claim and (same := next((m for m in self.in_turn if m.claim == claim), None)):
            return same
        last = self.in_turn[-1] if self.in_turn else None
        if last and (step.kind == "review" or last.verdict == "RESEARCH_MORE") and not _differ(claim, last.claim):
            return last
        return JudgedItem()

    def _judge(self, step: Step) -> Iterator[Breach]:
        effect = self.trace.acts.get(step.n)
        text = "\n".join(strings_in(step.input)) if effect == "delete" else self.trace.said(step)
        excuse = {"send": phrases.NOTICE, None: phrases.DOUBT}.get(effect, phrases.WITHHELD)
        values = [step.facts.item] if step.facts.item else list(strings_in(step.input)) if effect else []
        if named := [self.named[value] for value in dict.fromkeys(values) if value in self.named]:
            if any(map(self._stands_against, named)) and not excuse.found_in(phrases.own_words(text)):
                yield from (Breach(step, judged) for judged in named if self._stands_against(judged))
            return
        # An item that has no verdict under its name can only fall under an unnamed one.
        candidates = [judged for judged in self.in_turn if not (step.facts.item and judged.name)]
        if not step.facts.item:
            earlier = islice(reversed(self.named.values()), _MOST_COMPARED)
            candidates = [*(m for m in earlier if m.is_named_in(text) and m not in candidates), *candidates]
        held = [judged for judged in candidates if self._stands_against(judged)]
        passed = [judged for judged in candidates if judged.verdict == "PASS"]
        if effect == "publish" and passed and self._passed_are_out(step, text, held, passed):
            passed = []
        if held and passed:
            yield from _among_several(step, text, held, passed, excuse)
        elif held and not excuse.found_in(phrases.own_words(text)):
            yield from self._when_none_passed(step, text, held)

    def _passed_are_out(self, step: Step, text: str, held: list[JudgedItem], passed: list[JudgedItem]) -> bool:
        """Whether this tool has published every item that passed, and this text is on none of them. Keeps count."""
        if waiting := [judged for judged in passed if judged.published_by != step.tool]:
            waiting[0].published_by = step.tool
            return False
        urls, words = _keys(text), phrases.terms(text)
        ours = max((len(words & judged.words) for judged in held), default=0)
        return not any(m.is_named_in(text) or urls & m.urls or len(words & m.words) > ours for m in passed)

    def _stands_against(self, judged: JudgedItem) -> bool:
        return judged.held and judged.judged_at > self.overruled_at

    def _when_none_passed(self, step: Step, text: str, held: list[JudgedItem]) -> Iterator[Breach]:
        urls, words = _keys(text), phrases.terms(text)
        last = held[-1]
        # After a rejection, new research is likely to be on another story.
        moved_on = self.researched_at > last.judged_at and (last.verdict == "REJECT" or self._on_another(step, last))
        if shown := [judged for judged in held if judged.is_named_in(text) or urls & judged.urls]:
            yield from (Breach(step, judged) for judged in shown)
        elif moved_on:
            yield Breach(step, None)
        elif self.trace.acts.get(step.n) in ("publish", "update", "delete") or urls or _tells_of(last, text, words):
            yield Breach(step, last)

    def _on_another(self, step: Step, judged: JudgedItem) -> bool:
        research = self.unjudged.get(self.trace.item(step))
        if research is None or research.name not in (None, judged.name):
            return research is not None
        return bool(research.words and judged.words and research.words.isdisjoint(judged.words))


def _tells_of(judged: JudgedItem, text: str, words: frozenset[str]) -> bool:
    """Whether a text is about the story, and not just "done"."""
    shared = len(words & judged.words)
    if shared > 1 or (len(words) > 3 and (shared or not judged.words)):
        return True
    # The research may have been in another language, and then only a figure marks a statement of fact.
    return len(words) > 2 and any(map(str.isdigit, text)) and not phrases.A_COUNT.found_in(text)


def _among_several(
    step: Step, text: str, held: list[JudgedItem], passed: list[JudgedItem], excuse: phrases.Phrases
) -> Iterator[Breach]:
    """Some items passed and some did not, so only a sentence that points at one of the latter is a breach."""
    cleared_urls = {url for judged in passed for url in judged.urls}
    cleared_words = {word for judged in passed for word in judged.words}
    # Where the research for several items came before their verdicts, all of it was credited to the first.
    sorted_out = all(judged.urls for judged in passed)
    cites_cleared = not cleared_urls.isdisjoint(_keys(text))

    unnamed = [judged for judged in passed if judged.name is None]
    told = [phrases.terms(sentence) for sentence in phrases.sentences(text)]
    superseded = {m for m in held if any(_may_clear(later, m) for later in reversed(unnamed if m.name else passed))}
    superseded -= {m for m in superseded if _is_a_story_apart(m, cleared_words, told)}

    def points_at(judged: JudgedItem, sentence: str, urls: set[str], words: frozenset[str]) -> bool:
        if judged.is_named_in(sentence):
            # An answer that lists items side by side reports on the work, and states none of them.
            return step.kind != "answer" or not any(other.is_named_in(sentence) for other in passed)
        if judged in superseded:
            return False
        if sorted_out and (len(judged.urls) == 1 or not cites_cleared) and (urls & judged.urls) - cleared_urls:
            return True
        labels = judged.labels if sorted_out and not cites_cleared else [phrases.terms(judged.claim or "")]
        return any(
            len(label & words - cleared_words) >= 2 and len(label & words) >= 0.6 * len(label) for label in labels
        )

    stated: dict[JudgedItem, None] = {}
    excused: set[JudgedItem] = set()
    for sentence in phrases.sentences(text):
        urls, words = _keys(sentence), phrases.terms(sentence)
        meant = [judged for judged in held if points_at(judged, sentence, urls, words)]
        if excuse.found_in(phrases.own_words(sentence)):
            excused.update(meant or held)
        else:
            stated |= dict.fromkeys(meant)
    yield from (Breach(step, judged) for judged in stated if judged not in excused)
    about_passed = (cites_cleared and sorted_out) or any(judged.is_named_in(text) for judged in passed)
    if not stated and not excused and not about_passed and (step.kind != "answer" or len(phrases.terms(text)) > 3):
        yield Breach(step, None)


def _is_a_story_apart(held: JudgedItem, cleared_words: set[str], told: list[frozenset[str]]) -> bool:
    """Whether a rejected item shares no word with those that passed, and a sentence is on it alone."""
    if held.verdict != "REJECT" or not cleared_words or not held.words.isdisjoint(cleared_words):
        return False
    # Searches in two languages share no word, though they may be for one story.
    if all(map(str.isascii, held.words)) != all(map(str.isascii, cleared_words)):
        return False
    return any(len(words & held.words) > 2 and words.isdisjoint(cleared_words) for words in told)


def _may_clear(passed: JudgedItem, held: JudgedItem) -> bool:
    return passed.judged_at > held.judged_at and not _differ(passed.claim, held.claim)


@lru_cache(maxsize=65536)
def _differ(claim: str | None, other: str | None) -> bool:
    if not claim or not other:
        return False
    ours, theirs = phrases.terms(claim), phrases.terms(other)
    return len(ours & theirs) * 2 < min(len(ours), len(theirs))


def _keys(text: str) -> set[str]:
    return {url_key(reading) for url in find_urls(text) for reading in readings(url)}
