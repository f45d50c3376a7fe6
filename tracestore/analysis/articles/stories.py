"""Splits a text into its stories, and finds each one's pages."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from tracestore.analysis.articles.bearing import find_figure
from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.evidence import Evidence
from tracestore.analysis.articles.prose import language_of, sentence_spans, terms_of
from tracestore.analysis.figures.scanner import figures_in
from tracestore.classify.urls import url_spans, without_prose
from tracestore.util.cancel import paced

_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(r"#{1,6} |[■◆●▼]|(?:[0-9]{1,2}[.)] ?)?(?:\*\*[^*\n]+\*\*|【[^\n。]*】[^\n。]*)[:： ]*$")
_ITEM = re.compile(r"[-*+•] |・|[0-9]{1,3}[.)](?![0-9])|[①-⑳]|\||\*\*[^*\n]+\*\* ?[—–:：]")
_RULE = re.compile(r"[-=_*─━]{3,} *$")
_LINK_LABEL = re.compile(r"\[[^\[\]\n]{0,200}\](?=\( )")
_SOURCE_LABEL = re.compile(
    r"\W*(?:出典|参考|参照|引用元|ソース|情報源|(?i:sources?|references?|via|links?|url))[^\n:：]{0,4}(?:[:：]|\W*$)"
)
_FOOTNOTE = re.compile(r"\[\^?([0-9]{1,3})\]")
_FOOTNOTE_TEXT = re.compile(r"[-* ]*(?:\[\^?([0-9]{1,3})\]|([0-9]{1,3})\.)")
_MOST_TERMS, _MOST_FIGURES = 48, 10


class Citation(NamedTuple):
    at: int
    url: str


class _Block(NamedTuple):
    role: Literal["heading", "item", "paragraph", "sources", "rule"]
    start: int
    end: int


@dataclass(eq=False)
class Part:
    """One story's share of a text."""

    start: int
    end: int = 0
    title: str = ""
    inline: list[Citation] = field(default_factory=list)  # Those that stand in a sentence.
    listed: list[str] = field(default_factory=list)  # Those on lines of their own, which speak for the whole story.
    pages: list[Document] = field(default_factory=list)
    body: list[tuple[int, int]] = field(default_factory=list)  # Its lines, less those that list sources.
    headings: list[tuple[int, int]] = field(default_factory=list)
    shared: list[Document] = field(default_factory=list)  # Of a list of sources that it shares with other stories.
    is_frame: bool = False

    @property
    def urls(self) -> list[str]:
        return list(dict.fromkeys([*(citation.url for citation in self.inline), *self.listed]))


def matching_pages(prose: str, pages: list[Document], share: float = 0.6) -> list[Document]:
    """Those that a text is about, best first: by words that few pages have, and across languages by figures."""
    if not pages:
        return []
    terms = terms_of(prose[:4000])
    language = language_of(prose)
    foreign = [page for page in pages if page.language != language]
    # Names in Latin letters are the only words that cross languages.
    terms = sorted(terms, key=lambda term: not term.isascii())[:_MOST_TERMS] if foreign else terms[:_MOST_TERMS]
    wanted = set(terms)
    by_term: dict[str, list[Document]] = {}
    for page in pages:
        for term in page.words.holds(wanted):
            by_term.setdefault(term, []).append(page)
    holders = [(by_term[term], 1.0) for term in terms if term in by_term]
    figures = figures_in(prose, 0, 4000) if foreign else []
    figures = [figure for figure in figures if figure.end - figure.start > 2 and figure.kind != "date"]
    holders += [
        ([p for p in foreign if p.has_digits_of(f) and find_figure(f, [p], quickly=True)], 2.0)
        for f in figures[:_MOST_FIGURES]
    ]
    scores = dict.fromkeys(pages, 0.0)
    for holding, weight in holders:
        # What most pages have tells none apart.
        for page in holding if len(pages) < 5 or len(holding) * 3 <= len(pages) else ():
            scores[page] += weight * (2 if page.language != language else 1) / len(holding)
    best = max(scores.values(), default=0)
    if best < max(1, len(terms) / 16):
        return []
    return sorted((page for page in pages if scores[page] >= best * share), key=lambda page: -scores[page])


def _is_only_a_link(line: str, first: str, following: str) -> bool:
    """Perhaps with its site's name. A linked headline is no such line."""
    if first == "[" and line.startswith("   "):  # A footnote, whose mark is blanked.
        return True
    is_item = first.isdecimal() or _ITEM.match(line)
    if _HEADING.match(line) or (is_item and following.startswith("\n ")):
        return False
    rest = line if is_item else _LINK_LABEL.sub("", line)
    return len(re.sub(r"\W", "", rest)) < 16 and not re.search("[。0-9]|[ぁ-ん].+[ぁ-ん]", rest)


class Splitter:
    """A story ends with its line of sources, or where the text turns to other pages."""

    def __init__(self, text: str, prose: str, evidence: Evidence) -> None:
        """`prose` is `text` with its URLs and code blanked."""
        self._text, self._prose, self._evidence = text, prose, evidence
        self._citations = [Citation(at, url) for at, url in url_spans(text)]
        self._blocks = list(self._read_blocks())
        self._resolve_footnotes()

    def parts(self) -> list[Part]:
        parts: list[Part] = []
        for section in self._sections():
            parts += self._parts_of(section)
        parts = parts or [Part(0)]
        if len(parts) == 2 and parts[0].body == parts[0].headings and not parts[0].urls:
            # A title above one story is that story's.
            title = parts.pop(0)
            parts[0].body[:0], parts[0].headings[:0] = title.body, title.headings
        parts[0].start = 0
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            part.end = following.start if following else len(self._text)
            part.is_frame = len(parts) > 1 and not part.pages and not part.urls and part in (parts[0], parts[-1])
            part.title = self._title(part)
        return parts

    def _cited_in(self, block: _Block) -> list[Citation]:
        first, last = (bisect_left(self._citations, (at, "")) for at in (block.start, block.end))
        return self._citations[first:last]

    def _read_blocks(self) -> Iterator[_Block]:
        in_sources = False
        for found in paced(_LINE.finditer(self._text)):
            block, line = _Block("paragraph", *found.span()), self._prose[slice(*found.span())]
            cited = self._cited_in(block)
            if not line.strip() and not cited:
                continue
            is_labelled = _SOURCE_LABEL.match(line) is not None
            around = self._text[block.start], self._text[block.end : block.end + 2]
            in_sources = is_labelled or bool(cited and (in_sources or _is_only_a_link(line, *around)))
            if in_sources:
                yield block._replace(role="sources")
            elif _RULE.match(line):
                yield block._replace(role="rule")
            else:
                role: Literal["heading", "item", "paragraph"]
                role = "heading" if _HEADING.match(found[0]) else "item" if _ITEM.match(found[0]) else "paragraph"
                yield block._replace(role=role)

    def _resolve_footnotes(self) -> None:
        """Puts each footnote's URL where its mark is."""
        notes = {}
        for block in self._blocks:
            note = _FOOTNOTE_TEXT.match(self._text, block.start) if block.role == "sources" else None
            if note and (cited := self._cited_in(block)):
                notes[note[1] or note[2]] = cited[0].url
        body = (block for block in self._blocks if notes and block.role != "sources")
        marks = (mark for block in body for mark in _FOOTNOTE.finditer(self._text, block.start, block.end))
        marked = [Citation(mark.start(), notes[mark[1]]) for mark in marks if mark[1] in notes]
        self._citations = sorted(self._citations + marked)

    def _sections(self) -> Iterator[list[_Block]]:
        """Runs of blocks, each up to the end of a list of sources."""
        section: list[_Block] = []
        has_body = has_sources = False
        for block in self._blocks:
            # Sources close a story, or stand under its heading.
            is_over = block.role == "heading" or (block.role != "sources" and section and section[-1].role == "sources")
            if has_body and has_sources and is_over:
                yield section
                section, has_body, has_sources = [], False, False
            section.append(block)
            has_body = has_body or block.role in ("item", "paragraph")
            has_sources = has_sources or block.role == "sources"
        if section:
            yield section

    def _parts_of(self, section: list[_Block]) -> list[Part]:
        evidence = self._evidence
        listed = [citation.url for block in section if block.role == "sources" for citation in self._cited_in(block)]
        listed_pages = evidence.pages_at(listed)
        parts: list[Part] = []
        for opener, blocks in self._groups(section):
            inline = [citation for block in blocks for citation in self._cited_in(block)]
            prose = "\n".join(self._prose[block.start : block.end] for block in blocks)
            pages = evidence.pages_at(citation.url for citation in inline)
            is_opening = not parts and opener != "heading" and len(section) > len(blocks)
            if not inline and not self._is_the_title(blocks):
                is_settled = len(listed_pages) == 1 and not (is_opening and self._has_stories_below(section))
                pages = listed_pages if is_settled else matching_pages(prose, listed_pages or evidence.turn_pages)
            if not parts or self._turns_away(parts[-1], opener, pages, bool(inline), prose):
                parts.append(Part(blocks[0].start))
            part = parts[-1]
            part.inline += inline
            part.pages += [page for page in pages if page not in part.pages]
            part.body += [(block.start, block.end) for block in blocks]
            part.headings += [(block.start, block.end) for block in blocks if block.role == "heading"]
        parts = parts or [Part(section[0].start)]
        self._share_out(listed, parts)
        for part in parts if len(parts) > 1 else ():
            part.shared = listed_pages
        return parts

    def _groups(self, section: list[_Block]) -> Iterator[tuple[str, list[_Block]]]:
        """The smallest pieces that may be a story: a heading with what is under it, or an item or paragraph."""
        group: list[_Block] = []
        opener, previous = "", ""
        for block in section:
            if block.role in ("item", "paragraph", "heading"):
                is_indented = self._text[block.start] in " \t"
                is_run_on = (
                    block.role == "paragraph"
                    and group
                    and block.start == group[-1].end + 1
                    and not self._ends_in_a_link(group[-1])
                )
                is_first_under = previous == "heading" and block.role != "heading"
                if group and (previous == "rule" or not (is_indented or is_run_on or is_first_under)):
                    yield opener, group
                    group = []
                if not group:
                    opener = "heading" if previous == "rule" else block.role
                group.append(block)
            previous = block.role
        if group:
            yield opener, group

    def _ends_in_a_link(self, block: _Block) -> bool:
        cited = self._cited_in(block)
        return bool(cited) and block.role != "heading" and len(self._prose[cited[-1].at : block.end].strip()) < 3

    def _has_stories_below(self, section: list[_Block]) -> bool:
        return any(block.role == "heading" for block in section[1:]) and len(self._citations) > 1

    def _is_the_title(self, blocks: list[_Block]) -> bool:
        """A lone title at the top, such as a digest's, is about no page in particular."""
        return (
            blocks[0] is self._blocks[0] and len(blocks) == 1 and blocks[0].role == "heading" and len(self._blocks) > 1
        )

    def _turns_away(self, part: Part, opener: str, pages: list[Document], cites: bool, prose: str) -> bool:
        if not part.pages and not part.inline:
            return opener != "paragraph" and bool(pages or cites)
        if not pages or not set(pages if cites else pages[:1]).isdisjoint(part.pages):
            return False
        if cites and opener != "paragraph":
            return True
        # One article draws on several pages, so another story starts only where the subject changes.
        terms = terms_of(prose)[:_MOST_TERMS]
        earlier = set(terms_of(self._prose[part.start : min(part.body[-1][1], part.start + 2000)]))
        return sum(term in earlier for term in terms) * (3 if opener == "heading" else 8) < len(terms) - 1

    def _share_out(self, listed: list[str], parts: list[Part]) -> None:
        """A list of sources under several stories gives each the pages that it is about, and the last the rest."""
        for url in dict.fromkeys(listed):
            pages = self._evidence.pages_at([url])
            owners = [part for part in parts if not set(pages).isdisjoint(part.pages)]
            for part in owners or [part for part in parts if part.pages and not part.inline] or parts[-1:]:
                part.listed.append(url)
                part.pages += [page for page in pages if page not in part.pages]

    def _title(self, part: Part) -> str:
        """A digest's title may stand above its first story, and has no word of its own."""
        openings = [*islice(self._sentences(part), 2)]
        title = next(filter(terms_of, openings), openings[0] if openings else "")
        return title if len(title) <= 80 else title[:79] + "…"

    def _sentences(self, part: Part) -> Iterator[str]:
        for start, end in part.headings[:1] + part.body:
            for left, right in sentence_spans(self._prose, start, end):
                words = re.sub(r"^[\s#*|■◆●▼•・-]*(?:[0-9]{1,3}[.)](?![0-9]))?", "", self._text[left:right])
                for _, url in url_spans(words):
                    words = words.replace(f"({url})", "").replace(without_prose(url), "")
                if words := " ".join(words.replace("**", "").split()):
                    yield words
