"""The verdict on a story's quotations, names and sentences. Wording can be compared only within one language."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from tracestore.analysis.articles.claims import names
from tracestore.analysis.articles.documents import Document
from tracestore.analysis.articles.model import Claim, Judgement, Passage
from tracestore.analysis.articles.prose import COMMON, folded, language_of, sentence_spans, terms_of
from tracestore.analysis.articles.setting import Setting
from tracestore.analysis.figures.scanner import figures_in

_SPOKEN_AFTER = re.compile(r"[」』] ?(?:など)?と(?!い[うっわ]|呼|題|名|は|[「『]|して(?!い))")
_OF_ITSELF = re.compile(
    r"(?i:\b(?:I|we|me|passages?|summary|unable)\b)|[:?]\W*$|ました。|ません。|ください|でしょうか|ですか|記事|要約"
)
_LEAST_QUOTED = 0.5


def find_words(words: str, document: Document, least: float = 1) -> Passage | None:
    """Where a document has these words, or at least this share of them in runs, whatever the punctuation."""
    if (at := document.text.find(words)) >= 0:
        return document.passage(at, at + len(words))
    letters = folded(words)
    size = min(len(letters), 8 if letters.isascii() else 3) if least < 1 else len(letters)
    runs = [letters[at : at + size] for at in range(len(letters) - size + 1)]
    held = [run for run in runs if run in document.letters]
    if not letters or len(held) < len(runs) * least:
        return None
    # The longest run that both have shows where it is.
    start = max(map(letters.find, held[:40]), key=lambda at: _reach(letters, at, document.letters.text))
    shared = letters[start : start + _reach(letters, start, document.letters.text)]
    found = re.search(r"[\W_]{0,4}".join(map(re.escape, shared[:120])), document.plain, re.IGNORECASE)
    return document.passage(*found.span()) if found else document.passage(0, 0)


def _reach(letters: str, start: int, text: str) -> int:
    lengths = (len(letters) - start, 64, 32, 16, 12, 8, 5, 3)
    return next((n for n in lengths if start + n <= len(letters) and letters[start : start + n] in text), 0)


class WordingJudge:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._evidence, self._prose = setting, setting.evidence, setting.prose

    def _sources(self) -> Iterator[Document]:
        """The story's own first, since they nearly always settle it."""
        yield from self._setting.pages
        yield from self._other_sources

    @cached_property
    def _other_sources(self) -> list[Document]:
        own = set(self._setting.pages)
        return [
            document for document in chain(self._evidence.given, self._evidence.from_the_web) if document not in own
        ]

    @cached_property
    def _foreign(self) -> list[Document]:
        """The story's sources in another language."""
        own = self._setting.pages or self._evidence.from_the_web
        return [document for document in own if document.text and document.language != self._setting.language]

    def quotation(self, claim: Claim, is_asked_for: bool = False) -> Judgement:
        is_speech = is_asked_for or self._is_speech(claim)
        for least in (1, _LEAST_QUOTED) if is_speech and not is_asked_for else (1,):
            for document in self._sources():
                if (is_speech or claim.text.lower() in document.words) and (
                    passage := find_words(claim.text, document, least)
                ):
                    at = document.text.find(passage.value)
                    if not self._evidence.is_echo(document, at, at + len(passage.value)):
                        return Judgement("exact" if least == 1 else "rounded", passage)
        if not is_speech:
            return Judgement("cannot-check", reason="it may be a term or a title, and nobody's words")
        language = language_of(claim.text)
        own = self._setting.pages or self._evidence.from_the_web
        if not is_asked_for and (foreign := [page for page in own if page.text and page.language != language]):
            reason = "its source is in another language, so the wording is not compared"
            return Judgement("translated", _a_quotation_in(foreign), reason)
        if gap := self._setting.gap(self._setting.pages):
            return Judgement("cannot-check", reason=gap, is_gap=True)
        return Judgement("unsupported", _a_quotation_in(self._setting.pages, claim.text))

    def _is_speech(self, claim: Claim) -> bool:
        if language_of(claim.text) != "latin":
            return len(claim.text) >= 10 and _SPOKEN_AFTER.match(self._prose, claim.end) is not None
        words = claim.text.split()
        is_title = sum(word[0].isupper() for word in words) * 2 > len(words)
        is_block = self._prose[max(0, claim.at - 2) : claim.at].strip() == ">"
        return len(words) >= 4 and not is_title and not is_block

    def unsupported(self) -> Iterator[tuple[Claim, Judgement]]:
        """The names that no source has, and the sentences most of whose words none has."""
        part = self._setting.part
        if part.is_frame:
            return
        for line in part.body:
            for start, end in sentence_spans(self._prose, *line) if not self._setting.is_heading(line[0]) else ():
                for claim in self._missing(start, end):
                    if gap := self._setting.gap(self._setting.pages):
                        yield claim, Judgement("cannot-check", reason=gap, is_gap=True)
                    else:
                        yield claim, Judgement("unsupported")

    def _missing(self, start: int, end: int) -> Iterable[Claim]:
        sentence = self._prose[start:end]
        if not self._foreign and self._is_mostly_new(sentence):
            start += len(sentence) - len(sentence.lstrip(" -*•・"))
            return [Claim("sentence", "", start, end - len(sentence) + len(sentence.rstrip()))]
        # A name in Latin letters is spelled the same in a Japanese text and its English source.
        is_comparable = not self._foreign or self._setting.language != "latin"
        found = names(self._prose, start, end) if is_comparable else ()
        return [name for name in found if (name.text.isascii() or not self._foreign) and self._is_new_name(name.text)]

    def _is_known(self, term: str) -> bool:
        return any(term in document.words for document in self._sources())

    def _is_mostly_new(self, sentence: str) -> bool:
        terms = terms_of(sentence)
        if len(terms) < MIN_TERMS:
            return False
        may_be_known = len(terms) * (1 - NEW_SHARE)
        for term in terms:
            may_be_known -= self._is_known(term)
            if may_be_known < 0:
                return False
        return not _OF_ITSELF.search(sentence)

    def _is_new_name(self, name: str) -> bool:
        words = [word for word in re.split("[ ・-]", name) if len(word) > 2 or not word.isascii()]
        new = [word for word in words if word and word.lower() not in COMMON and not self._is_known(word.lower()[:5])]
        if not new or figures_in(name) or (name.isupper() and len(name) < 6):
            return False
        initials = "".join(word[0] for word in words)
        return len(initials) < 2 or not any(
            initials in document.text.replace(".", "") for document in self._setting.pages
        )


MIN_TERMS, NEW_SHARE = 6, 0.66


def _a_quotation_in(documents: list[Document], like: str = "") -> Passage | None:
    """The one with most words in common, or else the only one."""
    wanted = set(terms_of(like))
    spoken = re.compile(r"(?<=「)[^「」\n]{10,400}(?=」)|(?<=[“\"])\w[^“”\"\n]{15,400}(?=[”\"])")
    found = [(document, quote) for document in documents for quote in spoken.finditer(document.text)][:200]
    best = max(found, key=lambda entry: len(wanted.intersection(terms_of(entry[1][0]))), default=None)
    if best is None or (len(found) > 1 and wanted.isdisjoint(terms_of(best[1][0]))):
        return None
    return best[0].passage(*best[1].span())
