"""A story among its evidence: which pages it is held against."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from functools import cached_property

from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.evidence import Evidence
from tracestore.analysis.articles.prose import Language, language_of, sentence_around
from tracestore.analysis.articles.stories import Part, matching_pages

_LISTED = re.compile(r"^(?:[-*#・]|  )", re.MULTILINE)  # A list's numbers are blanked.


class Setting:
    def __init__(self, prose: str, part: Part, parts: list[Part], evidence: Evidence) -> None:
        """`prose` is the whole text with its URLs and code blanked, and `parts` are all its stories."""
        self.prose, self.part, self.evidence = prose, part, evidence
        self._parts = parts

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
    def related(self) -> set[Document]:
        """The pages on the same subject, its own or not."""
        prose = self.prose[self.part.start : self.part.end]
        return set(matching_pages(prose, self.evidence.turn_pages, share=0.3))

    @cached_property
    def most_listed(self) -> int:
        """The most that the text may count of its own lines or of the pages read."""
        return max(len(self.evidence.turn_pages), len(self._parts), len(_LISTED.findall(self.prose)))

    def cited_for(self, at: int) -> list[Document]:
        """The pages that the reader is sent to for what stands at `at`. Empty unless all of them were read."""
        inline, urls = self.part.inline, self.part.listed
        if inline:
            left, right = sentence_around(self.prose, at, at + 1)
            # A citation may follow the full stop.
            while right < len(self.prose) and self.prose[right - 1] != "\n" and self.prose[right] in " ([])<>":
                right += 1
            near = inline[bisect_left(inline, (left, "")) : bisect_right(inline, (right, ""))]
            urls = [citation.url for citation in near] or (self.part.urls if urls else [])
        pages = [self.evidence.pages_at([url]) for url in urls]
        return list(dict.fromkeys(page for read in pages for page in read)) if all(pages) else []

    def is_heading(self, at: int) -> bool:
        headings = self.part.headings
        index = bisect_right(headings, (at, len(self.prose))) - 1
        return index >= 0 and at < headings[index][1]

    def is_another_storys(self, document: Document) -> bool:
        return document not in self.related and any(document in part.pages for part in self._parts)

    def gap(self, own: list[Document]) -> str:
        """Why the log cannot show that something is missing from these pages, if it cannot."""
        unread = [url for url in self.part.urls if not self.evidence.pages_at([url])]
        doubtful = [*own, *self.evidence.snippets_at(unread)]
        if not self.cited:
            doubtful += [page for page in self.evidence.turn_pages if page in self.related or not page.content.text]
            doubtful += [] if self.part.pages else self.evidence.from_the_web
        for document in doubtful:
            if document.content.gap and document.urls:
                return f"{document.urls[0]} {document.content.gap}"
        if any(self.evidence.trace.links.opened_otherwise(url, self.evidence.step) for url in unread):
            return "another tool may have read a page that it cites"
        return self.evidence.blind_spot if unread or not self.cited else ""
