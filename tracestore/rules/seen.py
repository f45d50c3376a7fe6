"""Where a URL or an id first came to the agent from outside."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from tracestore.classify.payload import strings_in
from tracestore.classify.urls import URL_TAIL, host_of, readings, url_key, url_spans
from tracestore.model import Step
from tracestore.rules.trace import Trace

_OWN_WORDS = frozenset({"reasoning", "message", "answer", "think", "plan"})
_BARE_ADDRESS = re.compile(rf"(?<![\w./-])(?:[a-z0-9-]{{1,63}}\.){{1,6}}[a-z]{{2,24}}(?:/{URL_TAIL})?", re.ASCII)
_RELATIVE_LINK = re.compile(r"""(?:href=\\?["']|\]\()(/[^\s"'\\)<>]{1,500})""")
_ID_PART = re.compile(r"[a-z0-9]+")
# Up to this many needles, looking for each is faster than taking every text apart.
_FEW = 24

Given = Callable[[Step], bool]


def _texts(trace: Trace, step: Step, with_input: Given) -> Iterator[str]:
    """What a step, and any subagent that it started, brought in."""
    inner = (s for subagent in trace.subagents.get(step.n, ()) for member in subagent.family() for s in member.steps)
    for source in (step, *inner):
        if source.kind not in _OWN_WORDS:
            given, output, details = source.body
            yield output or ""
            yield from strings_in(details)
            if source.tool is None or with_input(source):
                yield from strings_in(given)
        elif source.kind == "answer" and source.tool is None:
            yield from strings_in(source.details)  # Citations that the provider attached come from its own search.


def unseen_urls(trace: Trace, cited: list[tuple[Step, str]]) -> Iterator[tuple[Step, str]]:
    """Those that no prompt, result or working call held before. The start of a longer URL counts as seen."""
    hosts = {host_of(reading) for _, url in cited for reading in readings(url)}
    needles = hosts if len(hosts) <= _FEW and all(map(str.isascii, hosts)) else {"."}
    seen: set[str] = set()
    done = 0

    def worked(step: Step) -> bool:
        return step.kind == "tool" and step.outcome == "ok" and step.n not in trace.acts

    for step, url in cited:
        if trace.last_reset(step) > done:
            seen, done = set(), trace.last_reset(step)
        for earlier in trace.steps[done : step.n - (step.kind != "answer" or step.tool is not None)]:
            host = host_of(earlier.facts.pages[0].url) if earlier.facts.pages else None
            for text in _texts(trace, earlier, worked):
                if found := [needle for needle in needles if needle in text]:
                    seen.update(_keys_in(_lines_with(found, text)))
                if host in hosts:
                    seen.update(url_key(f"{host}{path}") for path in _RELATIVE_LINK.findall(text))
            if host in hosts:
                seen.update(key for page in earlier.facts.pages for key in _with_parents(page.url))
            seen.update(key for hit in earlier.facts.hits or () for key in _with_parents(hit.url))
            done = earlier.n
        if not any(url_key(reading) in seen for reading in readings(url)):
            yield step, url


def _lines_with(needles: list[str], text: str) -> str:
    return "\n".join(line for line in text.split("\n") if any(map(line.__contains__, needles)))


def _keys_in(text: str) -> Iterator[str]:
    text = text.replace("\\/", "/")
    addresses = {url for _, url in url_spans(text)} | {bare.rstrip(".,;:)'") for bare in _BARE_ADDRESS.findall(text)}
    for address in addresses:
        for reading in readings(address):
            yield from _with_parents(reading)


def _with_parents(url: str) -> Iterator[str]:
    key = url_key(url)
    yield key
    yield key.removesuffix(".git")
    yield from (key[: cut.start()] for cut in re.finditer("[/?]", key[:500]))


def unseen_ids(trace: Trace, used: list[tuple[Step, str]]) -> Iterator[tuple[Step, str]]:
    """Those with a part that no earlier prompt or result held. Case and punctuation are ignored."""
    wanted = {part for _, id in used for part in _parts(id)}
    seen: set[str] = set()
    done = 0
    for step, id in used:
        if trace.last_reset(step) > done:
            seen, done = set(), trace.last_reset(step)
        for earlier in trace.steps[done : step.n - 1]:
            for text in _id_texts(trace, earlier):
                plain = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).lower()
                few = len(wanted) <= _FEW
                seen.update([part for part in wanted - seen if part in plain] if few else _ID_PART.findall(plain))
            done = earlier.n
        if not seen.issuperset(_parts(id)):
            yield step, id
            seen.update(_parts(id))  # It is invented once, however often it is then used.


def _id_texts(trace: Trace, step: Step) -> Iterable[str]:
    # Ids can be numbers or keys, and one that the agent chose itself for something new is not invented.
    given, output, details = step.body if step.kind not in ("reasoning", "message", "answer", "think") else (None,) * 3
    own = [str(value) for value in (given, output, details, step.facts.item, step.child) if value is not None]
    return [*own, *_texts(trace, step, lambda _: True)] if step.n in trace.subagents else own


def _parts(id: str) -> list[str]:
    return _ID_PART.findall(id.lower())
