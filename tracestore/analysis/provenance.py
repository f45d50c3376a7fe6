"""Where each claim of an answer came from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from tracestore.analysis.beliefs import place_subagents
from tracestore.analysis.claims import Claim, claims_in, folded, mentions_in, phrase, url_claim
from tracestore.analysis.effects import published_text
from tracestore.analysis.step_text import page_text, words_of
from tracestore.model import Session, Step
from tracestore.util.excerpts import excerpt, pieces

Origin = Literal["page", "user", "tool", "context", "snippet", "link", "opened", "failed", "subagent", "agent"]
ORIGINS: dict[Origin, str] = {
    "page": "page read",
    "user": "the user",
    "tool": "tool result",
    "context": "given context",
    "snippet": "search snippet",
    "link": "link on a page",
    "opened": "opened, result not logged",
    "failed": "fetch failed",
    "subagent": "a subagent's report",
    "agent": "only the agent's own words",
}
_OWN_KINDS = ("plan", "think", "verify", "review", "reasoning", "message", "answer", "compaction")
# A regular expression holds the interpreter until it returns, so long texts are scanned in pieces.
_PIECE = 20_000


class Sighting(NamedTuple):
    origin: Origin
    step: int  # What a subagent saw is put at the step that started it.
    excerpt: str
    spelled: str  # The claim as that step has it.
    subagent: str | None = None
    subagent_step: int | None = None

    def __str__(self) -> str:
        inside = f" (its subagent's step {self.subagent_step})" if self.subagent else ""
        return f"{ORIGINS[self.origin]}, step {self.step}{inside}"


class Traced(NamedTuple):
    """A claim, with its first sighting of each origin, earliest first. The agent's own words count only when alone."""

    claim: Claim
    sightings: tuple[Sighting, ...]

    @property
    def support(self) -> Literal["good", "weak", "none"]:
        origins = {sighting.origin for sighting in self.sightings}
        if "page" in origins or ("failed" not in origins and origins & {"user", "tool", "context"}):
            # A lone digit turns up in almost any text by chance.
            return "weak" if len(self.claim.text) == 1 else "good"
        return "none" if "failed" in origins or origins <= {"agent"} else "weak"


class _Passage(NamedTuple):
    place: Sighting
    text: str
    folded: str


class Provenance:
    """Reads each step once, and only as far as it is asked about."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._subagents = place_subagents(session)
        self._read_up_to = 0
        self._first: dict[str, dict[Origin, Sighting]] = {}
        self._passages: list[_Passage] = []

    def of_step(self, step: Step, pause: Callable[[], None] = lambda: None) -> list[Traced]:
        """The claims that a step put before a reader. `pause` is called now and then, and may raise."""
        claims = [claim for piece in pieces(published_text(step) or "", _PIECE) for claim in claims_in(piece)]
        return [self._trace(claim, step.n, pause) for claim in claims]

    def of_text(self, text: str, before: int | None = None) -> list[Traced]:
        """Any words: as a whole, and each claim in them. By default, up to the last step that published them."""
        claims = claims_in(text)
        whole = phrase(text)
        if whole.wants[0] and all(phrase(claim.text).wants != whole.wants for claim in claims):
            claims.insert(0, whole)
        return [self._trace(claim, before or self._published_at(claim), lambda: None) for claim in claims]

    def _published_at(self, claim: Claim) -> int:
        for step in reversed(self._session.steps):
            text = published_text(step) or ""
            given = {key for mention in mentions_in(text) for key in mention.gives}
            if given.intersection(claim.wants) if claim.gives else claim.wants[0] in folded(text):
                return step.n
        return len(self._session.steps) + 1

    def _trace(self, claim: Claim, before: int, pause: Callable[[], None]) -> Traced:
        while self._read_up_to < before - 1:
            self._read(self._session.steps[self._read_up_to], pause)
            self._read_up_to += 1
        if claim.gives:
            found = [sighting for key in claim.wants for sighting in self._first.get(key, {}).values()]
        else:
            found = list(self._quoted(claim))
        first: dict[Origin, Sighting] = {}
        for sighting in sorted(found, key=lambda sighting: (sighting.step, sighting.subagent_step or 1 << 60)):
            if sighting.step < before:
                first.setdefault(sighting.origin, sighting)
        outside = tuple(sighting for origin, sighting in first.items() if origin != "agent")
        return Traced(claim, outside or tuple(first.values()))

    def _quoted(self, claim: Claim) -> Iterator[Sighting]:
        met: set[Origin] = set()
        echoed: tuple[object, ...] = ()
        for place, text, words in self._passages:
            if claim.wants[0] not in words:
                continue
            if place.origin == "agent":
                echoed = place[1:]
            if place.origin not in met and (place.origin != "tool" or place[1:] != echoed):
                met.add(place.origin)
                text = unicodedata.normalize("NFKC", text)
                found = re.search(r"[\W_]{0,4}".join(map(re.escape, claim.wants[0][:60])), text, re.IGNORECASE)
                start, end = found.span() if found else (0, 0)
                yield place._replace(excerpt=excerpt(text, start, end - start), spelled=text[start:end])

    def _read(self, step: Step, pause: Callable[[], None]) -> None:
        for subagent in self._subagents.get(step.n, ()):
            for member in subagent.family():
                for inner in member.steps:
                    self._index(inner, Sighting("agent", step.n, "", "", member.id, inner.n), "agent", pause)
        self._index(step, Sighting("agent", step.n, "", ""), "context" if self._session.parent else "user", pause)

    def _index(self, step: Step, place: Sighting, prompter: Origin, pause: Callable[[], None]) -> None:
        for origin, url in _urls_met(step):
            self._note(url_claim(url), url, place._replace(origin=origin))
        asked: set[str] = set()
        for origin, text in _passages(step, prompter):
            here = place._replace(origin=origin)
            for piece in pieces(text, _PIECE) if text else ():
                pause()
                self._passages.append(_Passage(here, piece, folded(piece)))
                for mention in mentions_in(piece):
                    if origin == "agent":
                        asked.add(mention.gives[0])
                    if origin == "page" and mention.kind == "url":
                        if all(mention.gives[0] not in url_claim(url).gives for _, url in _urls_met(step)):
                            self._note(mention, piece, place._replace(origin="link"))
                    # A tool that repeats its arguments is no source for them.
                    elif origin != "tool" or mention.gives[0] not in asked:
                        self._note(mention, piece, here)

    def _note(self, mention: Claim, text: str, place: Sighting) -> None:
        for key in mention.gives:
            known = self._first.setdefault(key, {})
            if place.origin not in known:
                around = excerpt(text, mention.at, len(mention.text))
                known[place.origin] = place._replace(excerpt=around, spelled=mention.text)


def _urls_met(step: Step) -> Iterator[tuple[Origin, str]]:
    for hit in step.facts.hits or ():
        yield "snippet", hit.url
    for page in step.facts.pages:
        for url in filter(None, (page.url, page.final_url)):
            yield "page" if page.read else "opened" if page.read is None else "failed", url


def _passages(step: Step, prompter: Origin) -> Iterator[tuple[Origin, str]]:
    """A step's texts, by whose words they are. The agent's come first."""
    given, output, _ = step.body
    facts = step.facts
    if step.kind in ("prompt", "context"):
        yield prompter if step.kind == "prompt" else "context", words_of(given) or output or ""
        return
    yield "agent", words_of(given)
    if step.kind in _OWN_KINDS:
        yield "agent", words_of(output)
    elif step.kind == "delegate" or facts.report:
        yield "subagent", words_of(output)
    elif step.kind == "search":
        listing = words_of(output, numbers=False)
        for query in facts.queries:
            listing = listing.replace(query, " ")
        yield (
            "snippet",
            "\n".join(filter(None, (text for hit in facts.hits or () for text in (hit.snippet, hit.title)))),
        )
        yield "snippet", listing
    elif any(page.read is not False for page in facts.pages):
        title, text = page_text(output or "")
        yield "page", words_of(text)
        yield "page", title or ""
    elif not facts.pages and step.kind != "error":
        yield "tool", words_of(output)
