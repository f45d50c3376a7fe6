"""What a search listed, and which pages a call really read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.classify.page_content import lack_in, leads_to_login
from tracestore.classify.payload import (
    Fields,
    embedded_json,
    fields_of,
    first,
    first_text,
    marks_failure,
    reads_as_error,
    starts_as_error,
    strings_in,
    strip_wrappers,
)
from tracestore.classify.urls import find_urls, url_key
from tracestore.log.actions import Action
from tracestore.model import Facts, Hit, Lack, Page

_QUERY_FIELDS = ("queries", "query", "q", "search_query", "keywords", "keyword", "search_term", "term")
_URL_FIELDS = ("url", "urls", "uri", "link", "href", "target_url", "page_url")
# A tool for files may be given an address in place of a path.
_FILE_FIELDS = ("path", "file_path", "file", "pdf", "pdfs", "pdf_url", "file_url", "source", "document")
_CONTENT_FIELDS = ("text", "content", "markdown", "raw_content", "body", "html")
_TITLED_LINK = re.compile(r"\[([^\[\]\n]{1,300})\]\((http[^\s)]+)\)|^\[\d+\] ([^\n]{1,300}) \((http[^\s)]+)\)$", re.M)
_STATUS = re.compile(
    r"(?:HTTP(?:/[\d.]+| [Ee]rror)?|[Ss]tatus(?: code)?|[Ee]rror|failed|エラー|ステータス)[ :：(（]{1,3}([1-5]\d\d)\b"
    r"|(?:^|success: )([45]\d\d) [A-Z(]"
)
_FETCHED = re.compile(r"Fetched (\S+) \(HTTP (\d{3})\)")
_REDIRECT = re.compile(r"Redirect URL: (\S+)")


def asked_in(arguments: Fields) -> Any:
    """The query or queries of a call, which a request has in its body."""
    return first(fields_of(first(arguments, "body", "json", "params", "payload"), 0) | arguments, *_QUERY_FIELDS)


def search_facts(action: Action, arguments: Fields) -> Facts:
    asked = asked_in(arguments)
    if asked is None and isinstance(action.input, str):
        asked = action.input
    facts = Facts(queries=tuple(query for query in strings_in(asked) if query))
    if arguments.get("type") in ("open_page", "find_in_page"):
        # A provider's search tool also opens pages.
        read = {"ok": True, "error": False}.get(action.outcome or "")
        facts.pages = tuple(Page(url, read=read) for url in requested_urls(arguments))
        return facts
    if action.outcome == "error":
        facts.hits = ()
        return facts
    text = action.output or ""
    entries = list(entries_in(action.details)) or list(entries_in(embedded_json(text)))
    entries = entries or list(entries_in(first(arguments, "results", "hits", "sources")))
    if entries or action.output is not None:
        facts.hits = _distinct([_hit(entry) for entry in entries]) or _hits_in_prose(text, facts.queries)
    # Some search tools return the pages themselves, and have no separate fetch.
    whole = [entry["url"] for entry in entries if first(entry, "raw_content", "markdown", "full_text", "text")]
    if "--- SOURCE " in text:
        whole = re.findall(r"^URL: (\S+)", text, re.M)
    facts.pages = tuple(Page(url, read=True) for url in whole)
    return facts


def _hits_in_prose(text: str, queries: tuple[str, ...]) -> tuple[Hit, ...]:
    # A result repeats its query, and a search for a URL does not thereby find it.
    for query in queries:
        text = text.replace(query, "", 1) if "://" in query else text
    return hits_in_text(text)


def hits_in_text(text: str) -> tuple[Hit, ...]:
    urls = find_urls(text)
    titles = {link[2] or link[4]: link[1] or link[3] for link in _TITLED_LINK.finditer(text)} if urls else {}
    return tuple(Hit(url, titles.get(url)) for url in urls)


def entries_in(value: Any, depth: int = 6) -> Iterator[Fields]:
    """The objects in a result that have a URL, wherever the provider nests them."""
    if isinstance(value, str):
        if value.startswith(("http://", "https://")) and " " not in value:
            yield {"url": value}
    elif isinstance(value, list) and depth:
        for inner in value:
            yield from entries_in(inner, depth - 1)
    elif isinstance(value, dict) and depth:
        url = value.get("url") or value.get("link") or value.get("href") or value.get("uri") or value.get("URL")
        if isinstance(url, str) and "." in url and not isinstance(value.get("results"), list):
            yield value | {"url": url}
        else:
            for key, inner in value.items():
                if isinstance(inner, (list, dict)) and key not in ("query", "queries", "images"):
                    yield from entries_in(inner, depth - 1)


def _hit(entry: Fields) -> Hit:
    title = first_text(entry, "title", "name")
    snippet = first_text(entry, "snippet", "description", "content", "body", "summary")
    return Hit(entry["url"], title and strip_wrappers(title), snippet and strip_wrappers(snippet)[:500])


def _distinct(hits: list[Hit]) -> tuple[Hit, ...]:
    by_url: dict[str, Hit] = {}
    for hit in hits:
        by_url.setdefault(hit.url, hit)
    return tuple(by_url.values())


def requested_urls(arguments: Fields) -> list[str]:
    if (named := first(arguments, *_URL_FIELDS)) is not None:
        return [url.strip() for url in strings_in(named) if url.strip()]
    return [path for path in strings_in(first(arguments, *_FILE_FIELDS)) if path.startswith(("http://", "https://"))]


def fetch_facts(action: Action, arguments: Fields) -> Facts:
    text = action.output or ""
    data = embedded_json(text) if text.startswith(("{", "[", "<untrusted_", "structuredContent")) else None
    result = fields_of(data, 1) | fields_of(action.details, 1)
    urls = requested_urls(arguments) or find_urls(" ".join(strings_in(action.input))) or requested_urls(result)
    each = {
        url_key(entry["url"]): fields_of(entry, 0)
        for entry in entries_in([result.get("results"), result.get("failed_results"), data if len(urls) > 1 else None])
    }
    pages = []
    for url in urls:
        if (own := each.get(url_key(url))) is not None and action.outcome != "error":
            pages.append(_page(url, own, "", action))
        elif len(urls) == 1:
            # A hand-made log keeps the status beside the URL.
            pages.append(_page(url, {"status": arguments.get("status")} | result, text, action))
        else:
            pages.append(_one_of_several(url, result, text, action))
    return Facts(pages=tuple(pages))


def _page(url: str, result: Fields, text: str, action: Action) -> Page:
    final = first(result, "final_url", "redirected_url", "url")
    status = _status_field(result)
    if fetched := _FETCHED.match(text):
        final, status, text = final or fetched[1], status or int(fetched[2]), text[fetched.end() :]
    if text.startswith("REDIRECT DETECTED") and (redirect := _REDIRECT.search(text)):
        return Page(url, redirect[1], None, status or 302)
    final = final if isinstance(final, str) and final != url and "://" in final else None
    failed = action.outcome in ("error", "cancelled") or marks_failure(result)
    failed = failed or (status is None and not result.get("text") and reads_as_error(text))
    if failed:
        return Page(url, final, False, status or status_in(str(result.get("error") or text)))
    if status and status >= 400:
        return Page(url, final, False, status)
    # A log that keeps no results may have an empty text for each.
    is_logged = bool(text or fetched or (action.output == "" and status))
    if lack := "login" if leads_to_login(url, final) else _lack(result, text, is_logged):
        return Page(url, final, False, status, lack)
    return Page(url, final, True if status or action.outcome == "ok" or text else None, status)


def _lack(result: Fields, text: str, is_logged: bool) -> Lack | None:
    held = [result[name] for name in _CONTENT_FIELDS if isinstance(result.get(name), str)]
    if held:
        return lack_in(max(held, key=len), first_text(result, "title"))
    return lack_in(text, first_text(result, "title")) if is_logged else None


def _one_of_several(url: str, result: Fields, text: str, action: Action) -> Page:
    page = _page(url, result, text, action)._replace(final_url=None)
    at = text.find(url)
    if page.read and at >= 0:
        line = text[text.rfind("\n", 0, at) + 1 : at + len(url) + 100].partition("\n")[0]
        if any(starts_as_error(part.lstrip(" :-")) for part in line.split(url)):
            return Page(url, None, False, status_in(line))
    return page


def _status_field(result: Fields) -> int | None:
    for name in ("status", "status_code", "http_status", "code"):
        status = str(result.get(name)).removesuffix(".0")[:4].strip()
        if len(status) == 3 and status.isdecimal() and "100" <= status < "600":
            return int(status)
    return None


def status_in(text: str) -> int | None:
    found = _STATUS.search(text[:300])
    return int(found[1] or found[2]) if found else None


def report_facts(action: Action, arguments: Fields) -> Facts:
    result = fields_of(action.output) | fields_of(action.details)
    visited = [entry["url"] for entry in entries_in(first(result, "visited_urls"))]
    cited = [_hit(entry) for entry in entries_in([result.get(name) for name in ("sources", "citations", "references")])]
    query = first_text(arguments, "query", "topic", "question", "prompt")
    return Facts(
        report=True,
        queries=(query,) if query else (),
        hits=None if action.output is None and not result else _distinct([*cited, *hits_in_text(action.output or "")]),
        pages=tuple(Page(url, read=True) for url in visited),
    )
