"""Where each claim of an answer came from."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from tracestore.analysis.claims import Claim, claims_in, folded, mentions_in, phrase
from tracestore.analysis.sightings import Origin, Sighting, origin_of
from tracestore.analysis.step_text import page_text, words_of
from tracestore.model import Step
from tracestore.util.cancel import pace
from tracestore.util.excerpts import excerpt, pieces

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

# A regular expression holds the interpreter until it returns, so long texts are scanned in pieces.
_PIECE = 20_000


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

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._read_up_to = 0
        self._first: dict[tuple[int, str], dict[Origin, Sighting]] = {}  # By last reset and key.
        self._passages: dict[int, list[_Passage]] = {}  # By last reset.

    def of_step(self, step: Step) -> list[Traced]:
        """The claims that a statement put before a reader."""
        claims = [claim for piece in pieces(self._trace.said(step), _PIECE) for claim in claims_in(piece)]
        self._trace.links.expect(claim.text for claim in claims if claim.kind == "url")
        return [self._traced(claim, step.n) for claim in claims]

    def of_text(self, text: str, before: int | None = None) -> list[Traced]:
        """Any words: as a whole, and each claim in them. By default, up to the last step that published them."""
        claims = claims_in(text)
        whole = phrase(text)
        if whole.wants[0] and all(phrase(claim.text).wants != whole.wants for claim in claims):
            claims.insert(0, whole)
        return [self._traced(claim, before or self._published_at(claim)) for claim in claims]

    def _published_at(self, claim: Claim) -> int:
        for step in reversed(self._trace.statements):
            text = self._trace.said(step)
            given = {key for mention in mentions_in(text) for key in mention.gives}
            if given.intersection(claim.wants) if claim.gives else claim.wants[0] in folded(text):
                return step.n
        return len(self._trace.steps) + 1

    def _sightings(self, claim: Claim, before: int) -> list[Sighting]:
        steps = self._trace.steps
        step = steps[min(before, len(steps)) - 1]
        if claim.kind == "url":
            return self._trace.links.sightings(claim.gives[-1], step, before)
        while self._read_up_to < before - 1:
            outer = steps[self._read_up_to]
            for inner in (*self._trace.delegated(outer), outer):
                self._index(outer, inner)
            self._read_up_to += 1
        reset = self._trace.last_reset(step)
        if claim.gives:
            found = [sighting for key in claim.wants for sighting in self._first.get((reset, key), {}).values()]
        else:
            found = list(self._quoted(claim, reset))
        return [sighting for sighting in found if sighting.step < before]

    def _traced(self, claim: Claim, before: int) -> Traced:
        found = self._sightings(claim, before) if self._trace.steps else []
        first: dict[Origin, Sighting] = {}
        for sighting in sorted(found, key=lambda sighting: sighting.order):
            first.setdefault(sighting.origin, sighting)
        outside = tuple(sighting for origin, sighting in first.items() if origin != "agent")
        return Traced(claim, outside or tuple(first.values()))

    def _quoted(self, claim: Claim, reset: int) -> Iterator[Sighting]:
        met: set[Origin] = set()
        echoed: tuple[object, ...] = ()
        for place, text, words in self._passages.get(reset, ()):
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

    def _index(self, outer: Step, step: Step) -> None:
        reset = self._trace.last_reset(outer)
        asked: set[str] = set()
        for origin, text in _passages(step, origin_of(step, self._trace.session)):
            here = Sighting.at(origin, outer, step)
            for piece in pieces(text, _PIECE) if text else ():
                pace()
                self._passages.setdefault(reset, []).append(_Passage(here, piece, folded(piece)))
                for mention in mentions_in(piece):
                    if origin == "agent":
                        asked.add(mention.gives[0])
                    # A tool that repeats its arguments is no source for them.
                    if mention.kind != "url" and (origin != "tool" or mention.gives[0] not in asked):
                        self._note(reset, mention, piece, here)

    def _note(self, reset: int, mention: Claim, text: str, place: Sighting) -> None:
        for key in mention.gives:
            known = self._first.setdefault((reset, key), {})
            if place.origin not in known:
                around = excerpt(text, mention.at, len(mention.text))
                known[place.origin] = place._replace(excerpt=around, spelled=mention.text)


def _passages(step: Step, origin: Origin) -> Iterator[tuple[Origin, str]]:
    """A step's texts, by whose words they are. The agent's come first."""
    given, output, _ = step.body
    facts = step.facts
    if step.kind in ("prompt", "context"):
        yield origin, words_of(given) or output or ""
        return
    yield "agent", words_of(given)
    # A model wrote these, so a figure in them is no evidence.
    if step.kind in ("verify", "review", "compaction"):
        yield "agent", words_of(output)
    elif origin == "snippet":
        listing = words_of(output, numbers=False)
        for query in facts.queries:
            listing = listing.replace(query, " ")
        yield (
            "snippet",
            "\n".join(filter(None, (text for hit in facts.hits or () for text in (hit.snippet, hit.title)))),
        )
        yield "snippet", listing
    elif origin == "page":
        title, text = page_text(output or "")
        yield "page", words_of(text)
        yield "page", title or ""
    elif origin != "failed" and step.kind != "error":
        yield origin, words_of(output)
