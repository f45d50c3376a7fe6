"""What the searches and fetches of a turn gave the agent, and which pages lie behind a verdict."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis import phrases
from tracestore.analysis.sightings import OWN_WORDS
from tracestore.classify.payload import embedded_json, fields_of, first_text, reads_as_error
from tracestore.classify.urls import host_of
from tracestore.model import Step
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_NUMBER = lazy(r"\d+")
_NUMBERING = lazy(r"^\s*\d+[.)](?!\S)|\b[45]\d\d\b(?= error| not|[).]|エラー)")
# Claude Code writes these lines whatever was found.
_AROUND_A_SEARCH = lazy(r"^(?:Web search results for query: .*|Links: \[\]|REMINDER: .*)$")
_LONGEST_NO_RESULTS = 200  # A longer text with no link is a search tool's answer in prose.
_MOST_PAGES = 200  # Keeps the time linear when one item has thousands.


class Reading(NamedTuple):
    """What a verify call had to go on."""

    urls: list[str]  # Of the pages that were read for its item, or may have been.
    attempts: list[Step]  # Its item's searches and fetches that read nothing.
    used_other_tools: bool


class Research:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._turns: dict[int, list[int]] = {}
        for step in trace.steps if trace.subagents else trace.of_kind("search", "fetch", "tool"):
            if _uses_the_web(step) or any(map(_uses_the_web, trace.delegated(step))):
                self._turns.setdefault(step.turn, []).append(step.n)
        self._numbers: dict[tuple[int, str], int] = {}  # The step that first gave each, by last reset.
        self._numbers_read = 0

    def __bool__(self) -> bool:
        """Whether the session or a subagent used the web at all."""
        return bool(self._turns)

    def before(self, step: Step, most: int = 3) -> list[int]:
        """The last steps of its turn that searched or opened a page, themselves or through a subagent."""
        numbers = self._turns.get(step.turn, [])
        end = bisect_left(numbers, step.n)
        return numbers[max(0, end - most) : end]

    def inquires(self, step: Step) -> bool:
        """Whether it is an attempt to learn something."""
        if step.kind == "tool":
            return step.n not in self._trace.acts and not self._trace.is_script(step)
        return step.kind in ("search", "fetch", "delegate")

    def had_evidence(self, step: Step) -> bool:
        """Whether any call of its turn had brought something, or may have."""
        return self._first_evidence.get(step.turn, step.n + 1) <= step.n

    def had_evidence_earlier(self, step: Step) -> bool:
        """Likewise for the turns before it, since the last reset."""
        turns = self._first_evidence.values()
        return any(self._trace.last_reset(step) < n < step.n for n in turns)

    def has_new_numbers(self, step: Step, text: str) -> bool:
        """Whether a text has one that no prompt or result had held before `step`."""
        trace = self._trace
        asked_at = next((prompt.n for prompt in trace.of_kind("prompt")), 0)
        for earlier in trace.steps[self._numbers_read : step.n - 1]:
            # A system prompt holds so many small numbers that it would bear out any date.
            if (earlier.kind in ("prompt", "context") and earlier.n >= asked_at) or self._brings(earlier):
                for number in _numbers_in(earlier.text):
                    self._numbers.setdefault((trace.last_reset(earlier), number), earlier.n)
        self._numbers_read = max(self._numbers_read, step.n - 1)
        stated = _numbers_in(_NUMBERING.sub("", phrases.prose(text)))
        return any(self._numbers.get((trace.last_reset(step), number), step.n) >= step.n for number in stated)

    def is_secondary(self, url: str) -> bool:
        host = host_of(url)
        names = (host_of(name.lower()) for name in self._trace.settings.table("rules").get("secondary-hosts", ()))
        return any(fnmatchcase(host, name) or fnmatchcase(host, f"*.{name}") for name in names)

    @cached_property
    def readings(self) -> dict[Step, Reading]:
        """For each verify call. Pages count for another item until a verdict on their own has used them."""
        return dict(self._readings())

    def _readings(self) -> Iterator[tuple[Step, Reading]]:
        trace = self._trace
        read: dict[str, list[str]] = {}  # By item.
        unspent: dict[str, list[str]] = {}  # Those of them read since the item's last verdict.
        attempts: dict[str, list[Step]] = {}
        other_tools: set[str] = set()
        for step in trace.steps:
            item, inner = trace.item(step), trace.delegated(step)
            pages = (page for source in (step, *inner) for page in source.facts.pages if page.read is not False)
            if step.kind == "reset":
                read, unspent, attempts, other_tools = {}, {}, {}, set()
            elif urls := [page.final_url or page.url for page in pages]:
                read.setdefault(item, []).extend(urls)
                unspent.setdefault(item, []).extend(urls)
            elif _uses_the_web(step):
                attempts.setdefault(item, []).append(step)
            elif self.inquires(step) and step.outcome == "ok" and not inner:
                other_tools.add(item)
            elif step.kind == "verify":
                tried = attempts.pop(item, [])
                # In a turn whose calls name no item, a PASS or a REJECT ends one story.
                own = read.get(item, []) if step.facts.item else unspent.get(item) or read.get(item, [])
                urls = own[-_MOST_PAGES:] + self._read_among(step, tried)
                urls = urls or _last_of(unspent) or ([] if tried else _last_of(read))
                yield step, Reading(urls, tried, item in other_tools)
                if step.facts.verdict != "RESEARCH_MORE":
                    unspent.pop(item, None)

    def _read_among(self, verify: Step, tried: list[Step]) -> list[str]:
        urls = [hit.url for step in tried for hit in step.facts.hits or ()]
        urls += [page.url for step in tried for page in step.facts.pages]
        pages = (self._trace.pages(verify).find(url) for url in urls)
        return [page.url for page in pages if page and page.read is not None and page.read < verify.n]

    @cached_property
    def _first_evidence(self) -> dict[int, int]:
        first: dict[int, int] = {}
        for step in self._trace.steps:
            if step.turn not in first and self._brings(step):
                first[step.turn] = step.n
        return first

    def _brings(self, step: Step) -> bool:
        if step.n in self._trace.subagents:
            return True
        if step.kind in OWN_WORDS:
            # A provider's own search leaves citations. In a team's chat, members do their research off the log.
            return not fields_of(step.details, 0).keys().isdisjoint(("citations", "speaker"))
        if step.kind == "context":  # Such as a subagent's report, once the agent is at work.
            return step.n > self._first_calls.get(step.turn, step.n)
        if not self.inquires(step) or step.outcome in ("error", "cancelled"):
            return False
        if step.facts.pages:
            return any(page.read is not False for page in step.facts.pages)
        if step.kind != "search":
            return not reads_as_error(step.output)
        return step.facts.hits != () or _answers_in_prose(step.output or "")

    @cached_property
    def _first_calls(self) -> dict[int, int]:
        return {step.turn: step.n for step in reversed(self._trace.steps) if step.tool}


def _uses_the_web(step: Step) -> bool:
    return step.kind in ("search", "fetch") or bool(step.facts.pages)


def _last_of(by_item: dict[str, list[str]]) -> list[str]:
    return [url for urls in islice(reversed(by_item.values()), _MOST_PAGES) for url in urls[-_MOST_PAGES:]]


def _answers_in_prose(output: str) -> bool:
    output = _AROUND_A_SEARCH.sub("", output).strip()
    if (data := embedded_json(output)) is not None:
        return first_text(fields_of(data), "answer", "content", "text", "summary") is not None
    says_none = len(output) < _LONGEST_NO_RESULTS and (
        len(output) < 20 or phrases.TROUBLE.search(output) or "0" in output.split()
    )
    return not (says_none or reads_as_error(output))


def _numbers_in(text: str) -> list[str]:
    return [number.lstrip("0") for number in _NUMBER.findall(unicodedata.normalize("NFKC", text))]
