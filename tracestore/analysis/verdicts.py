"""Works out which verdicts an answer or a side effect falls under, when the calls name their items and when not."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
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
_FIGURE = re.compile(r"\d(?!\d| ?件| (?:items?|stor(?:y|ies)|articles?))")  # A count of items is none.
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
    proved: bool = False  # By the item's name, its URL or its being the only one, and no words speak against that.


class Ruling(NamedTuple):
    """The verdict that stands on an item once `step`, which may be a subagent's, has judged it."""

    step: Step
    verdict: str | None
    at: int
    judged: JudgedItem


class Verdicts:
    """Which verdict stands after each judging step, by step number, and the steps that go against one."""

    def __init__(self, trace: Trace) -> None:
        self.rulings: dict[int, list[Ruling]] = {}
        self.breaches: list[Breach] = []
        self._trace = trace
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

    def revisions(self, step: Step) -> Iterator[Ruling]:
        """The later verdicts on the item that `step` judged, until anything on that item goes out."""
        trace = self._trace
        judged = next(ruling.judged for ruling in self.rulings[step.n] if ruling.step is step)
        following = trace.steps[step.n : step.n + _MOST_COMPARED]
        # With nothing to tell stories by, whatever goes out may be the one that passed.
        is_told_apart = judged.claim or not any(later.n in trace.acts for later in following if later.turn == step.turn)
        for later in following:
            names_another = judged.name and later.facts.item not in (None, judged.name)
            if later.kind == "reset" or ((later.kind == "answer" or later.n in trace.acts) and not names_another):
                return
            for ruling in self.rulings.get(later.n, ()):
                is_alike = is_told_apart and later.turn == step.turn and _may_be_one(judged, ruling.judged)
                if ruling.judged is judged or is_alike:
                    yield ruling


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
        self.prompted_at = 0

    def follow(self, step: Step) -> None:
        if step.turn != self.turn:
            self.turn, self.in_turn = step.turn, []
        if step.kind == "prompt":
            self.prompted_at = step.n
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
            self.rulings.setdefault(n, []).append(Ruling(step, judged.verdict, judged.judged_at, judged))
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
        text = _Text("\n".join(strings_in(step.input)) if effect == "delete" else self.trace.said(step))
        values = [step.facts.item] if step.facts.item else list(strings_in(step.input)) if effect else []
        if named := [self.named[value] for value in dict.fromkeys(values) if value in self.named]:
            for judged in (judged for judged in named if judged.held):
                yield from self._breach(step, judged, text, proved=True)
            return
        # An item that has no verdict under its name can only fall under an unnamed one.
        candidates = [judged for judged in self.in_turn if not (step.facts.item and judged.name)]
        if not step.facts.item:
            earlier = islice(reversed(self.named.values()), _MOST_COMPARED)
            candidates = [*(m for m in earlier if m.is_named_in(text.whole) and m not in candidates), *candidates]
        held = [judged for judged in candidates if judged.held]
        passed = [judged for judged in candidates if judged.verdict == "PASS"]
        if held and passed:
            yield from self._among_several(step, text, held, passed)
        elif held:
            yield from self._when_none_passed(step, text, held)

    def _breach(
        self, step: Step, judged: JudgedItem, text: _Text, proved: bool, sentences: list[str] | None = None
    ) -> Iterator[Breach]:
        """A message or an answer may be the news that the item was held back. What is published is the item."""
        reservation = self.trace.reservations.of(step, sentences)
        if self.trace.acts.get(step.n) in ("publish", "update", "delete"):
            proved = proved and reservation != "notice"
        elif reservation == "notice":
            return
        else:
            # An answer only warns, so it needs no more than a tie to the item.
            proved = reservation is None and (step.kind == "answer" or (proved and text.states_facts(judged)))
        # The user may have overruled the verdict since.
        yield Breach(step, judged, proved and judged.judged_at > self.prompted_at)

    def _unclear(self, step: Step) -> Iterator[Breach]:
        if self.trace.acts.get(step.n) not in (None, "send") or self.trace.reservations.of(step) != "notice":
            yield Breach(step, None)

    def _when_none_passed(self, step: Step, text: _Text, held: list[JudgedItem]) -> Iterator[Breach]:
        last = held[-1]
        # After a rejection, new research is likely to be on another story.
        moved_on = self.researched_at > last.judged_at and (last.verdict == "REJECT" or self._on_another(step, last))
        if shown := [judged for judged in held if judged.is_named_in(text.whole) or text.urls & judged.urls]:
            for judged in shown:
                yield from self._breach(step, judged, text, proved=True)
        elif moved_on:
            yield from self._unclear(step)
        elif self.trace.acts.get(step.n) in ("publish", "update", "delete"):
            yield from self._breach(step, last, text, proved=True)
        elif text.urls or _tells_of(last, text):
            yield from self._breach(step, last, text, proved=len(text.words & last.words) > 1)

    def _among_several(
        self, step: Step, text: _Text, held: list[JudgedItem], passed: list[JudgedItem]
    ) -> Iterator[Breach]:
        """Some items passed and some did not, so only a sentence that points at one of the latter is a breach."""
        cleared = JudgedItem(urls={url for m in passed for url in m.urls}, words={w for m in passed for w in m.words})
        # Where the research for several items came before their verdicts, all of it was credited to the first.
        sorted_out = all(judged.urls for judged in passed)
        cites_cleared = not cleared.urls.isdisjoint(text.urls)
        sentences = [_Text(sentence) for sentence in phrases.sentences(text.whole)]
        names_passed = [sentence for sentence in sentences if any(m.is_named_in(sentence.whole) for m in passed)]
        on_passed = {
            *names_passed,
            *(s for s in sentences if s.urls & cleared.urls or len(s.words & cleared.words) > 1),
        }
        is_told = False
        for judged in held:
            # An answer that lists items side by side reports on the work, and states none of them.
            tied = [s for s in sentences if judged.is_named_in(s.whole) and (step.tool or s not in names_passed)]
            later = [m for m in passed if m.judged_at > judged.judged_at and not (m.name and judged.name)]
            alike: list[_Text] = []
            if not any(_may_be_one(judged, other) for other in later):
                if sorted_out and (len(judged.urls) == 1 or not cites_cleared):
                    tied += [s for s in sentences if (s.urls & judged.urls) - cleared.urls]
                labels = judged.labels if sorted_out and not cites_cleared else [phrases.terms(judged.claim or "")]
                alike = [s for s in sentences if s.retells(labels, apart_from=cleared.words)]
            if tied or alike:
                is_told = True
                own = [s.whole for s in sentences if s in tied or s in alike or s not in on_passed]
                # A later PASS that says nothing of its story may be on this one, in other words.
                may_be_cleared = any(not other.claim for other in later)
                yield from self._breach(step, judged, text, bool(tied) and not may_be_cleared, own)
        if is_told or names_passed or (cites_cleared and sorted_out):
            return
        if step.tool or len(text.words) > 3:
            yield from self._unclear(step)

    def _on_another(self, step: Step, judged: JudgedItem) -> bool:
        research = self.unjudged.get(self.trace.item(step))
        if research is None or research.name not in (None, judged.name):
            return research is not None
        return bool(research.words and judged.words and research.words.isdisjoint(judged.words))


class _Text:
    def __init__(self, whole: str) -> None:
        self.whole = whole

    @cached_property
    def urls(self) -> set[str]:
        return {url_key(reading) for url in find_urls(self.whole) for reading in readings(url)}

    @cached_property
    def words(self) -> frozenset[str]:
        return phrases.terms(self.whole)

    def retells(self, labels: list[frozenset[str]], apart_from: Set[str] = frozenset()) -> bool:
        """Whether it has most of a label's words, and two that no other story has."""
        shared = ((label, label & self.words) for label in labels)
        return any(len(words - apart_from) >= 2 and len(words) >= 0.6 * len(label) for label, words in shared)

    def has_a_figure(self, judged: JudgedItem) -> bool:
        return _FIGURE.search(phrases.prose(self.whole).replace(judged.name or "\0", "")) is not None

    def states_facts(self, judged: JudgedItem) -> bool:
        return bool(self.urls) or self.has_a_figure(judged) or self.retells(judged.labels)


def _tells_of(judged: JudgedItem, text: _Text) -> bool:
    """Whether a text is about the story, and not just "done"."""
    shared = len(text.words & judged.words)
    if shared > 1 or (len(text.words) > 3 and (shared or not judged.words)):
        return True
    # The research may have been in another language, and then only a figure marks a statement of fact.
    return len(text.words) > 2 and text.has_a_figure(judged)


def _may_be_one(judged: JudgedItem, later: JudgedItem) -> bool:
    """Whether two verdicts, of which one at least names no item, may be on one story."""
    if judged.name and later.name:
        return False
    if judged.claim and later.claim:
        return not _differ(judged.claim, later.claim)
    return len(judged.words & later.words) * 3 >= min(len(judged.words), len(later.words))


@lru_cache(maxsize=65536)
def _differ(claim: str | None, other: str | None) -> bool:
    if not claim or not other:
        return False
    ours, theirs = phrases.terms(claim), phrases.terms(other)
    return len(ours & theirs) * 2 < min(len(ours), len(theirs))
