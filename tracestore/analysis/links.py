"""Where each URL first came to the agent."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

from tracestore.analysis.posts import PROSE_FILE
from tracestore.analysis.sightings import Origin, Sighting, origin_of
from tracestore.classify.names import name_words, role_by_name, word_set
from tracestore.classify.payload import fields_of, first_text, reads_as_error, strings_in
from tracestore.classify.shell import command_of, simple_commands
from tracestore.classify.urls import URL_TAIL, find_urls, host_of, readings, url_key, url_spans
from tracestore.model import Step
from tracestore.util.cancel import paced
from tracestore.util.excerpts import excerpt

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_BARE_ADDRESS = re.compile(rf"(?<![\w./-])(?:[a-z0-9-]{{1,63}}\.){{1,6}}[a-z]{{2,24}}(?:/{URL_TAIL})?", re.ASCII)
# In HTML, in Markdown, and in a browser's snapshot.
_RELATIVE_LINK = re.compile(r"""(?:href=\\?["']?|\]\(|/url: \\?"?)(?![a-z]+:|#)([^\s"'\\)<>]{1,500})""")
_SHOWN_PAGE = re.compile(r"(?:Page URL|\"url\"): \"?(http[^\s\"]+)")
# Up to this many needles, looking for each is faster than taking every text apart.
_FEW = 24
_MOST_PASSES = 3
_KEEPING = word_set("write edit save store record add append create update log note memory draft push upload")
_NO_READERS = word_set("echo printf cat tee curl wget")  # Without pages, curl and wget only sent something.
_SHORTEST_PAGE = 40


class _Mention(NamedTuple):
    spelled: str
    line: str = ""
    at: int = 0


class Links:
    """Reads the session only for the hosts that it is asked about. The start of a longer URL counts as seen."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._hosts: set[str] | None = set()  # None once it has been read for all.
        self._passes = 0
        self._first: dict[tuple[int, str], dict[Origin, tuple[Step, Step, _Mention]]] = {}  # By last reset and key.

    def expect(self, urls: Iterable[str]) -> None:
        """Reads the session once for all of these, and not once for each."""
        if self._hosts is None:
            return
        if new := {host_of(reading) for url in urls for reading in readings(url)} - self._hosts:
            few = len(new) <= _FEW and self._passes < _MOST_PASSES and all(map(str.isascii, new))
            self._read(new if few else None)
            self._hosts, self._passes = self._hosts | new if few else None, self._passes + 1

    def sightings(self, url: str, step: Step, before: int) -> list[Sighting]:
        """The first of each origin, from the reset before `step` up to step `before`."""
        self.expect([url])
        found = list(self._as_a_page(url, step, before))
        keys = [(self._trace.last_reset(step), url_key(reading)) for reading in readings(url)]
        firsts = (first for key in keys for first in self._first.get(key, {}).items())
        for origin, (outer, inner, (spelled, line, at)) in firsts:
            # What a provider attaches to its answer comes from its own search, which came first.
            is_earlier = outer.n < before or (outer.n == before and origin == "snippet" and outer.kind == "answer")
            sighting = Sighting.at(origin, outer, inner, excerpt(line, at, len(spelled)) or spelled, spelled)
            # A page that gives its own address does not link to it.
            if is_earlier and all(sighting.order != known.order for known in found):
                found.append(sighting)
        return found

    def was_seen(self, url: str, step: Step) -> bool:
        """Whether a prompt, a result or a working call held it before `step`."""
        return any(sighting.origin != "agent" for sighting in self.sightings(url, step, step.n))

    def opened_otherwise(self, url: str, step: Step) -> bool:
        """Whether some other tool, such as a PDF reader, may have read it before `step`."""
        return self._handed_over.get((self._trace.last_reset(step), url_key(url)), step.n) < step.n

    @cached_property
    def _handed_over(self) -> dict[tuple[int, str], int]:
        trace = self._trace
        first: dict[tuple[int, str], int] = {}
        for outer in trace.of_kind("tool", "delegate"):
            for step in (outer, *trace.delegated(outer)):
                for url in _handed_to(step) if _puts_to_use(trace.of(step), step) else ():
                    first.setdefault((trace.last_reset(outer), url_key(url)), outer.n)
        return first

    def _as_a_page(self, url: str, step: Step, before: int) -> Iterator[Sighting]:
        pages = self._trace.pages(step)
        if not (page := pages.find(url)):
            return
        events: dict[Origin, int | None]
        events = {"snippet": page.listed, "page": page.read, "failed": page.failed, "opened": page.opened}
        for origin, n in events.items():
            if n is not None and n < before:
                outer = self._trace.steps[n - 1]
                inner = (s for s in self._trace.delegated(outer) if any(pages.find(u) is page for u in _met(s, origin)))
                yield Sighting.at(origin, outer, next(inner, outer), page.url, page.url)

    def _read(self, hosts: set[str] | None) -> None:
        trace = self._trace
        filed: set[str] = set()  # What the agent wrote to a file, and may read back.
        open_pages: dict[str, str] = {}  # By session: a browser's snapshot does not say which page it shows.
        for outer in paced(trace.steps):
            if outer.kind == "reset":
                filed, open_pages = set(), {}
            for step in (*trace.delegated(outer), outer):
                for origin, mentions in (*self._mentions(step, hosts, filed), _relative_links(step, hosts, open_pages)):
                    for key, mention in mentions.items():
                        if hosts is None or host_of(key) in hosts:
                            known = self._first.setdefault((trace.last_reset(outer), key), {})
                            known.setdefault(origin, (outer, step, mention))

    def _mentions(
        self, step: Step, hosts: set[str] | None, filed: set[str]
    ) -> Iterator[tuple[Origin, dict[str, _Mention]]]:
        needles, origin = hosts or {"."}, origin_of(step, self._trace.session)
        if origin == "agent":
            yield origin, _addresses(strings_in([step.input, step.output]), needles)
            if step.kind == "answer" and step.tool is None:
                yield "snippet", _addresses(strings_in(step.details), needles)
            return
        brought = _addresses(_brought(step), needles)
        given = _addresses(strings_in(step.input if step.tool else None), needles)
        # A result that repeats the agent's own words is no source for them.
        is_own = given and not step.facts.pages and not _puts_to_use(self._trace.of(step), step)
        repeated = set(given) if is_own else set()
        if (brought or given) and _path(step):
            filed |= repeated
            repeated = filed
        new = {key: mention for key, mention in brought.items() if key not in repeated}
        yield "link" if origin in ("page", "failed") else origin, new
        yield "agent" if is_own else "link" if step.facts.pages else "tool", given
        if step.facts.pages:
            yield "link", {key: _Mention(page.url) for page in step.facts.pages for key in _with_parents(page.url)}
        if step.facts.hits:
            yield "snippet", {key: _Mention(hit.url) for hit in step.facts.hits for key in _with_parents(hit.url)}


def _relative_links(
    step: Step, hosts: set[str] | None, open_pages: dict[str, str]
) -> tuple[Origin, dict[str, _Mention]]:
    if step.facts.pages:
        open_pages[step.session] = step.facts.pages[0].final_url or step.facts.pages[0].url
    elif step.kind != "tool" or not ("/url: " in step.text or "browser" in (step.tool or "")):
        return "link", {}
    elif shown := _SHOWN_PAGE.search(step.text, 0, 2000):
        open_pages[step.session] = shown[1]
    base = open_pages.get(step.session, "")
    found: dict[str, _Mention] = {}
    for text in _brought(step) if base and (hosts is None or host_of(base) in hosts) else ():
        for link in _RELATIVE_LINK.finditer(text):
            with suppress(ValueError):
                found.setdefault(url_key(urljoin(base, link[1])), _Mention(link[1], text, link.start(1)))
    return "link", found


def _met(step: Step, origin: Origin) -> list[str]:
    if origin == "snippet":
        return [hit.url for hit in step.facts.hits or ()]
    return [page.url for page in step.facts.pages if page.read is {"page": True, "failed": False}.get(origin)]


def _brought(step: Step) -> Iterator[str]:
    """The texts that came to the agent with a step."""
    given, output, details = step.body
    return strings_in([output, details, given if step.tool is None else None])


def _puts_to_use(trace: Trace, step: Step) -> bool:
    """Whether a call worked with the URLs in its arguments, as a clone or a line of code does, and prose does not."""
    if step.kind != "tool" or step.outcome != "ok" or trace.is_script(step) or step.n in trace.acts:
        return False
    if step.n in trace.drafting_steps:
        return False
    path = _path(step)
    return not PROSE_FILE.search(path) if path else _KEEPING.isdisjoint(name_words(step.tool or ""))


def _path(step: Step) -> str | None:
    return first_text(fields_of(step.input, 0), "path", "file_path") if step.kind == "tool" else None


def _handed_to(step: Step) -> list[str]:
    if step.facts.pages or len(step.output or "") < _SHORTEST_PAGE or reads_as_error(step.output):
        return []
    if role_by_name(step.tool or "") != "shell":
        return [value for value in strings_in(step.input) if value.startswith("http")]
    command = command_of(step.input)
    urls = find_urls(command)
    return urls if urls and _NO_READERS.isdisjoint(words[0] for words in simple_commands(command)) else []


def _addresses(texts: Iterable[str], needles: Collection[str]) -> dict[str, _Mention]:
    """The URLs, with or without a scheme, on the lines that hold a needle. By key."""
    found: dict[str, _Mention] = {}
    for text in texts:
        held = [needle for needle in needles if needle in text]
        for line in text.replace("\\/", "/").split("\n") if held else ():
            if any(map(line.__contains__, held)):
                bare = [(match.start(), match[0].rstrip(".,;:)'")) for match in _BARE_ADDRESS.finditer(line)]
                for at, address in (*url_spans(line), *bare):
                    for key in (key for reading in readings(address) for key in _with_parents(reading)):
                        found.setdefault(key, _Mention(address, line, at))
    return found


def _with_parents(url: str) -> Iterator[str]:
    key = url_key(url)
    yield key
    yield key.removesuffix(".git")
    yield from (key[: cut.start()] for cut in re.finditer("[/?]", key[:500]))
