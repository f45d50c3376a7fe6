"""Takes a step apart into documents, by whose words they are and which page they come from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from html import unescape
from typing import Any

from tracestore.analysis.articles.documents import Content, Document
from tracestore.analysis.articles.prose import Haystack
from tracestore.analysis.sightings import Origin
from tracestore.analysis.step_text import words_of
from tracestore.classify.payload import Fields, embedded_json, fields_of, first, first_text, strings_in, strip_wrappers
from tracestore.classify.urls import url_key
from tracestore.model import Step

_CUT = "is cut short in the log"
_A_DIGEST = "is in the log only as a digest"
_CUT_MARK = re.compile(
    r"(?:[\[(<…]|\.\.\.)[^\n\[\]()]{0,60}"
    r"(?:[Tt]runcated|TRUNCATED|(?:char\w*|lines|bytes|tokens) omitted|以下省略|clipped)"
    r"|(?:[Cc]ontent|[Oo]utput|[Tt]ext|[Rr]es\w+) (?:was |has been |is )?truncated"
)
_CUT_WORDS = {"runcated", "RUNCATED", " omitted", "以下省略", "clipped"}
_ASKS_FOR_A_DIGEST = ("prompt", "question", "instruction", "instructions", "goal", "objective")
_STAMPS = ("published", "published_at", "published_date", "published_time", "date_published", "date", "page_age")
_LINE_NUMBER = re.compile(r"^(?:[\w./-]+[:-])? *L?[0-9]+(?:[\t→|]|:(?![0-9]{2}))", re.MULTILINE)
_IS_HTML = re.compile(r"<(?:!doctype html|html|body|article|div|p|h1)[ >]", re.IGNORECASE)
_HIDDEN = re.compile(r"<(script|style|svg)\b[^<]*(?:<(?!/?\1)[^<]*)*", re.IGNORECASE)
_BLOCK = re.compile(r"</?(?:p|div|br|li|tr|h[1-6]|title|time)\b[^<>]*>", re.IGNORECASE)
_HEADING = re.compile(r"<h[1-6]\b[^<>]*>", re.IGNORECASE)
_LINK = re.compile(r"""<a [^<>]{0,200}?href=["'](http[^"'<>]+)["'][^<>]*>([^<>]*)</a>""", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z!][^<>]*>")
_HTML_STAMP = re.compile(r"""(?:published_time["'] content=|datePublished": ?)["']([0-9-]{10})""")


def documents_of(outer: Step, step: Step, origin: Origin) -> Iterator[Document]:
    """The agent's words come first. No body is read until a document's text is asked for, except to split a listing."""

    def of(origin: Origin, read: Any, *urls: str) -> Document:
        return Document(origin, outer, step, read, urls)

    if step.kind in ("prompt", "context"):
        yield of(origin, lambda: Content(words_of(step.input) or step.output or ""))
        return
    # A model wrote the results of these, so a figure in them is no evidence.
    if origin == "agent" or step.kind in ("verify", "review", "compaction"):
        yield of("agent", lambda: Content(f"{words_of(step.input)}\n{words_of(step.output)}"))
        return
    yield of("agent", lambda: Content(words_of(step.input)))
    pages = [page.url for page in step.facts.pages if page.read is not False]
    if step.facts.report:
        yield of(origin, lambda: Content(words_of(step.output), gap=_A_DIGEST, is_as_shown=True), *pages)
    elif origin == "page" and len(step.facts.pages) == 1:
        yield of(origin, lambda: _page(step), *pages)
    elif origin in ("page", "snippet"):
        yield from (of(kind, read, *urls) for kind, read, urls in _listed(step, origin, pages))
    elif origin == "failed":
        yield of("tool", lambda: Content(" ".join(f"HTTP {page.status}" for page in step.facts.pages if page.status)))
        # The agent saw what a wall shows, so that is worth as much as a snippet.
        if walled := [page.url for page in step.facts.pages if page.lack == "wall"]:
            yield of("snippet", lambda: _page(step), *walled)
    elif step.kind != "error":
        yield of(origin, lambda: Content(_LINE_NUMBER.sub("", words_of(step.output))))


def without_markup(text: str) -> str:
    if not _IS_HTML.search(text, 0, 2000):
        return text
    text = _LINK.sub(r"[\2](\1)", _HEADING.sub("\n# ", _HIDDEN.sub("", text)))
    return unescape(_TAG.sub("", _BLOCK.sub("\n", text.replace("</td>", " | "))))


def _page(step: Step) -> Content:
    given, output, details = step.body
    output = output or ""
    is_json = output.lstrip().startswith(("{", "[", "<untrusted", "SECURITY", "structuredContent"))
    fields = fields_of(output) if is_json else {}
    fields = fields_of(details, 1) | fields if isinstance(details, dict) else fields
    results = fields.get("results")
    content = _content(fields | fields_of(results[0]) if isinstance(results, list) and results else fields, output)
    if first(fields_of(given, 0), *_ASKS_FOR_A_DIGEST):
        return content._replace(gap=_A_DIGEST, is_as_shown=content.is_as_shown or not content.gap)
    if output.startswith("{") and output.lstrip("{ \n").startswith('"') and embedded_json(output) is None:
        return content._replace(text=content.text.replace("\\n", "\n"), gap=_CUT, is_as_shown=False)
    return content


def _content(fields: Fields, whole: str) -> Content:
    """Without the figures that the tool adds, such as its status and time."""
    text = first(fields, "raw_content", "full_text", "text", "markdown", "content")
    text = _unwrapped(text) if isinstance(text, str) else words_of(whole)
    title, stamp = first_text(fields, "title"), first_text(fields, *_STAMPS) or ""
    if "<" in text[:2000] and (found := _HTML_STAMP.search(text)):
        stamp = found[1]
    cut_by_the_tool = first(fields, "truncated", "is_truncated") is True
    is_cut = cut_by_the_tool or (bool(Haystack(text).holds(_CUT_WORDS)) and _CUT_MARK.search(text) is not None)
    gap = _CUT if is_cut else "" if text.strip() else "is not in the log"
    return Content(
        without_markup(text), title and strip_wrappers(title), gap, strip_wrappers(stamp)[:40], cut_by_the_tool
    )


def _unwrapped(text: str) -> str:
    """A page's wrapper is at its ends, so its middle need not be searched."""
    if len(text) < 4000:
        return strip_wrappers(text)
    return strip_wrappers(text[:2500] + "|")[:-1] + text[2500:-300] + strip_wrappers("|" + text[-300:])[1:]


def _listed(step: Step, origin: Origin, pages: list[str]) -> Iterator[tuple[Origin, Any, list[str]]]:
    """A document for each entry of a result that has a URL, and one for the rest."""
    read = {url_key(url): url for url in pages}
    data = embedded_json(step.output) or (step.details if step.output is None else None)
    entries: list[Fields] = []
    rest = list(_split(data, entries))
    for entry in entries:
        url = first_text(entry, "url", "link", "href", "uri") or ""
        if read.pop(url_key(url), None):
            yield "page", partial(_content, entry, ""), [url]
        elif origin == "snippet":
            yield origin, partial(_snippet, entry), [url]
    if not entries:
        rest = [words_of(step.output, numbers=False), *(hit.snippet or "" for hit in step.facts.hits or ())]
    text = "\n".join(rest)
    for query in step.facts.queries:
        text = text.replace(query, " ", 1)
    yield "page" if read else origin, partial(_content, {"text": text}, ""), list(read.values())


def _snippet(entry: Fields) -> Content:
    texts = (value for name, value in entry.items() if "encrypted" not in name and name not in ("id", "type"))
    text = "\n".join(strip_wrappers(text) for text in strings_in(list(texts)) if not text.startswith("http"))
    # A provider's own search shows the model the page, and the log only its title.
    is_bare = entry.keys().isdisjoint(
        ("snippet", "description", "content", "body", "summary", "highlights", "excerpts")
    )
    return Content(text, gap="is not in the log" if is_bare else "")


def _split(value: Any, entries: list[Fields], depth: int = 6) -> Iterator[str]:
    """The strings outside any entry. The entries are added to `entries`."""
    if isinstance(value, str):
        yield strip_wrappers(value)
    elif isinstance(value, dict) and depth:
        fields = fields_of(value, 0)
        if isinstance(first(fields, "url", "link", "href", "uri"), str) and "results" not in fields:
            entries.append(fields)
        else:
            yield from _split(list(value.values()), entries, depth)
    elif isinstance(value, list) and depth:
        for inner in value:
            yield from _split(inner, entries, depth - 1)
