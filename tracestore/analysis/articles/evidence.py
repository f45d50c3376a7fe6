"""The documents that came before a step, and which of them may bear a claim out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.step_documents import documents_of
from tracestore.analysis.sightings import origin_of
from tracestore.model import Step
from tracestore.util.cancel import paced

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

# Of earlier turns, this many steps are searched. No model holds more in view, and a bound keeps time linear.
_LOOK_BACK = 400


class Library:
    """The documents of a whole session, made once for all its articles."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._by_step: dict[int, list[Document]] = {}

    def of(self, outer: Step, pages_only: bool = False) -> list[Document]:
        if pages_only and not outer.facts.pages and outer.n not in self.trace.subagents:
            return []
        if outer.n not in self._by_step:
            steps = (*self.trace.delegated(outer), outer)
            made = (documents_of(outer, step, origin_of(step, self.trace.session)) for step in steps)
            self._by_step[outer.n] = [document for documents in made for document in documents]
        return self._by_step[outer.n]

    def pages_in(self, steps: Iterable[Step]) -> list[Document]:
        documents = (document for step in steps for document in self.of(step, pages_only=True))
        return [document for document in documents if document.urls and document.origin in ("page", "subagent")]

    def readings(self, address: str, after: int, before: int) -> list[Document]:
        """A page's texts between two steps that no reset parts, the latest first."""
        known = self._readings.get(address, [])
        first, last = (bisect_left(known, n, key=lambda page: page.outer.n) for n in (after + 1, before))
        return sorted(known[first:last], key=lambda page: -page.outer.n)

    @cached_property
    def _readings(self) -> dict[str, list[Document]]:
        by_address: dict[str, list[Document]] = {}
        for document in self.pages_in(paced(self.trace.steps)):
            for url in document.urls:
                page = self.trace.pages(document.outer).find(url)
                by_address.setdefault(page.url if page else url, []).append(document)
        return by_address


class Evidence:
    """What was known before step `before`. Nothing crosses a reset."""

    def __init__(self, library: Library, before: int, look_back: int = _LOOK_BACK) -> None:
        self.trace, self.before, self._library = library.trace, before, library
        steps = self.trace.steps
        self.step = steps[min(before, len(steps)) - 1]
        reset = self.trace.last_reset(self.step)
        turn_start = max(reset, bisect_left(steps, self.step.turn, key=lambda step: step.turn))
        self._turn = steps[turn_start : before - 1]
        self._after = max(reset, turn_start - look_back)
        self._earlier = steps[self._after : turn_start]
        self._by_url: dict[str, list[Document]] = {}

    @cached_property
    def today(self) -> date | None:
        """The day of the run, in UTC."""
        time = self.step.time or next((step.time for step in reversed(self._turn) if step.time), None)
        time = time or self.trace.session.started
        return date.fromisoformat(time[:10]) if time else None

    @cached_property
    def documents(self) -> list[Document]:
        """All, in order, with the agent's own words."""
        return [document for step in paced((*self._earlier, *self._turn)) for document in self._library.of(step)]

    @cached_property
    def turn_pages(self) -> list[Document]:
        """The pages that this turn read, else those of the turns before."""
        return self._library.pages_in(self._turn) or self._library.pages_in(self._earlier)

    @cached_property
    def given(self) -> list[Document]:
        """Prompts, results of tools, and the reports of subagents whose steps are not in the log."""
        return [
            document
            for document in self.documents
            if document.origin in ("user", "context", "tool")
            or (document.origin == "subagent" and document.outer.n not in self.trace.subagents)
        ]

    @cached_property
    def from_the_web(self) -> list[Document]:
        """Pages before snippets, and the latest first."""
        return [doc for origin in ("page", "snippet") for doc in reversed(self.documents) if doc.origin == origin]

    @cached_property
    def prompt(self) -> str:
        return "\n".join(step.text for step in self._turn if step.kind == "prompt")

    @cached_property
    def blind_spot(self) -> str:
        """Why any claim may have a source that the log does not show, if it may."""
        if reason := self.trace.cannot_show("searches", "search_results", "fetches", "results"):
            return reason
        steps = (inner for step in self._turn for inner in (step, *self.trace.delegated(step)))
        if any(step.kind == "search" and step.facts.hits is None and not step.facts.pages for step in steps):
            return "the log does not show what a search returned"
        return ""

    @cached_property
    def ratings(self) -> set[float]:
        """The confidence and importance that the agent gave, as it may write them."""
        facts = [step.facts for step in self._turn]
        grades = {float(one.importance) for one in facts if one.importance and one.importance in "12345"}
        return grades | {round(one.confidence * scale, 6) for one in facts if one.confidence for scale in (1, 100)}

    def pages_at(self, urls: Iterable[str]) -> list[Document]:
        """The texts of those that were read, however long ago."""
        return list(dict.fromkeys(chain.from_iterable(map(self._texts_of, urls))))

    def _texts_of(self, url: str) -> list[Document]:
        if url not in self._by_url:
            self._by_url[url] = []
            page = self.trace.pages(self.step).find(url)
            first_read = page and (page.read or page.opened)
            if page and first_read and first_read < self.before:
                known = self._library.readings(page.url, self._after, self.before)
                self._by_url[url] = known or self._library.pages_in([self.trace.steps[first_read - 1]])
        return self._by_url[url]

    def snippets_at(self, urls: Iterable[str]) -> list[Document]:
        return [document for url in urls for document in self._snippets_by_url.get(self._address(url), ())]

    def is_echo(self, document: Document, start: int, end: int) -> bool:
        """Whether a result or a context only hands back words of the agent's own, as a file that it wrote does."""
        if document.origin not in ("tool", "context"):
            return False
        before, after = document.text[max(0, start - 12) : start], document.text[end : end + 12]
        value = document.text[start:end]
        words = (before.rpartition("\n")[2] + value + after.partition("\n")[0]).strip()
        for own in self.documents:
            if own is document:
                break
            repeated = value if own.inner is document.inner else words if len(words) > 12 else None
            if own.origin == "agent" and repeated and repeated in own.text:
                return True
        return False

    def _address(self, url: str) -> str:
        page = self.trace.pages(self.step).find(url)
        return page.url if page else url

    @cached_property
    def _snippets_by_url(self) -> dict[str, list[Document]]:
        by_url: dict[str, list[Document]] = {}
        for document in self.documents:
            for url in document.urls if document.origin == "snippet" else ():
                by_url.setdefault(self._address(url), []).append(document)
        return by_url
