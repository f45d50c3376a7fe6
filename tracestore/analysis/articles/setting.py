"""A story among its evidence: which pages it is held against."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from tracestore.analysis.articles.claims import stated_figures
from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.evidence import Evidence
from tracestore.analysis.articles.prose import Language, language_of, sentence_around
from tracestore.analysis.articles.stories import Part, matching_pages
from tracestore.analysis.figures.quantities import Quantity
from tracestore.analysis.figures.scanner import Figure, Value

_LISTED = re.compile(r"^(?:[-*#・]|  )", re.MULTILINE)  # A list's numbers are blanked.
_AFTER_A_STOP = re.compile(r"[。.!?](?:[ ()<>,、]|\[[^\[\]\n]*\]|出典:|[Ss]ource:)*\Z")
_GOES_ON = re.compile(r" *\)(?: [a-z]|[ぁ-ん])")
_DISOWNS = re.compile(
    r"誤り[でだ]|誤報|誤記|正しくは|不採用|見送りま|(?:確認|裏付け|裏取り)[がはも]?(?:でき|取れ|とれ)(?:な|ず|ま?せん)|記載[はがも]?(?:な|あり)"
    r"|\b(?:incorrect|erroneous|mistaken|wrongly|typo|(?:not|n't) (?:be )?(?:verif|confirm)|unverified)",
    re.IGNORECASE,
)


def _essence(value: Value) -> tuple[object, ...]:
    return (value.value, value.unit) if isinstance(value, Quantity) else value


class Setting:
    def __init__(self, prose: str, part: Part, parts: list[Part], evidence: Evidence) -> None:
        """`prose` is the whole text with its URLs and code blanked, and `parts` are all its stories."""
        self.prose, self.part, self.evidence = prose, part, evidence
        self._parts = parts
        # For figures that were not found at once, by whether they may be faults. Rules leave out the others.
        self.searches = {True: 0, False: 0}
        self._gaps: dict[tuple[object, ...], str] = {}

    @cached_property
    def language(self) -> Language:
        return language_of(self.prose[self.part.start : self.part.end])

    @cached_property
    def pages(self) -> list[Document]:
        """Its own, or where it matches none, all that the turn read."""
        return self.part.pages or self.evidence.turn_pages

    @cached_property
    def cited(self) -> list[Document]:
        return self.evidence.pages_at(self.part.urls)

    @cached_property
    def snippets(self) -> list[Document]:
        """What searches showed of its pages, and of those that it cites unread."""
        return self.evidence.snippets_at({*self.part.urls, *(url for page in self.pages for url in page.urls)})

    @cached_property
    def related(self) -> list[Document]:
        """The pages on the same subject, its own or not, closest first."""
        prose = self.prose[self.part.start : self.part.end]
        return matching_pages(prose, self.evidence.turn_pages, share=0.3)

    @cached_property
    def most_listed(self) -> int:
        """The most that the text may count of its own lines or of the pages read."""
        return max(len(self.evidence.turn_pages), len(self._parts), len(_LISTED.findall(self.prose)))

    @cached_property
    def unread_snippets(self) -> list[Document]:
        return self.evidence.snippets_at(self._unread)

    @cached_property
    def _unread(self) -> list[str]:
        return [url for url in self.part.urls if not self.evidence.pages_at([url])]

    @cached_property
    def figures(self) -> list[Figure]:
        return [figure for line in self.part.body for figure in stated_figures(self.prose, *line)]

    def states(self, value: Value) -> bool:
        """Whether the story gives this value, however it spells it."""
        return _essence(value) in self._stated

    @cached_property
    def _stated(self) -> set[tuple[object, ...]]:
        return {_essence(figure.values[0]) for figure in self.figures}

    def sentence_at(self, at: int) -> str:
        return self.prose[slice(*sentence_around(self.prose, at, at + 1))]

    def disowns(self, at: int) -> bool:
        """Whether the sentence reports something only to correct it, or to say that it did not hold."""
        return _DISOWNS.search(self.sentence_at(at)) is not None

    def cited_for(self, at: int) -> list[Document]:
        """The pages that the reader is sent to for what stands at `at`. Empty unless all of them were read."""
        if not self.part.inline:
            return self._all_cited
        places, (left, right) = self._citation_places, sentence_around(self.prose, at, at + 1)
        near = [url for _, url in places[bisect_left(places, (left, "")) : bisect_left(places, (right, ""))]]
        # What has no link of its own rests on the story's, unless it comes after the last of them.
        is_covered = self.part.listed or at < places[-1][0]
        return self._all_read(near) if near else self._all_cited if is_covered else []

    def sources_for(self, at: int) -> list[Document]:
        """What a figure is first held against."""
        return self.cited_for(at) or self.pages or self.snippets or self.evidence.from_the_web[:40]

    def _all_read(self, urls: list[str]) -> list[Document]:
        pages = [self.evidence.pages_at([url]) for url in urls]
        return list(dict.fromkeys(page for read in pages for page in read)) if all(pages) else []

    @cached_property
    def _all_cited(self) -> list[Document]:
        return self._all_read(self.part.urls)

    @cached_property
    def _citation_places(self) -> list[tuple[int, str]]:
        """A link that follows a full stop speaks for the sentence before it, unless it opens the next."""
        places = []
        for at, url in self.part.inline:
            after_stop = _AFTER_A_STOP.search(self.prose, max(0, at - 300), at)
            places.append((after_stop.start() if after_stop and not _GOES_ON.match(self.prose, at) else at, url))
        return sorted(places)

    def is_heading(self, at: int) -> bool:
        headings = self.part.headings
        index = bisect_right(headings, (at, len(self.prose))) - 1
        return index >= 0 and at < headings[index][1]

    def is_misplaced(self, document: Document, is_cited: bool) -> bool:
        """Whether what stands only in this other document is wrongly told here."""
        if is_cited and document not in self.part.shared:
            return True
        is_anothers = any(document in part.pages for part in self._parts if part is not self.part)
        return bool(self.part.pages) and is_anothers and document not in self.related

    def gap(self, own: list[Document], as_shown: bool = False) -> str:
        """Why the log cannot show that something is missing from these pages, or from them `as_shown` to the agent."""
        if (key := (as_shown, *own)) not in self._gaps:
            self._gaps[key] = self._gap(own, as_shown)
        return self._gaps[key]

    def _gap(self, own: list[Document], as_shown: bool) -> str:
        for document in chain(own, self.unread_snippets, () if self.cited else self._may_rest_on()):
            if document.content.gap and document.urls and not (as_shown and document.content.is_as_shown):
                return f"{document.urls[0]} {document.content.gap}"
        if any(self.evidence.trace.links.opened_otherwise(url, self.evidence.step) for url in self._unread):
            return "another tool may have read a page that it cites"
        return self.evidence.blind_spot if self._unread or not self.cited else ""

    def _may_rest_on(self) -> Iterator[Document]:
        """Of a story that cites no page that was read: other pages with a gap that may hide its source."""
        partial = (page for page in self.evidence.turn_pages if page.content.gap)
        yield from (page for page in partial if not page.content.text or page in self.related)
        yield from () if self.part.pages else self.evidence.from_the_web
