"""Where a URL or an id first came to the agent from outside."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from tracestore.analysis.posts import PROSE_FILE
from tracestore.analysis.trace import Trace, drafting_steps, is_script
from tracestore.classify.names import name_words, role_by_name, word_set
from tracestore.classify.payload import fields_of, first_text, reads_as_error, strings_in
from tracestore.classify.shell import command_of, simple_commands
from tracestore.classify.urls import URL_TAIL, find_urls, host_of, readings, url_key, url_spans
from tracestore.model import Step

_OWN_WORDS = frozenset({"reasoning", "message", "answer", "think", "plan"})
_BARE_ADDRESS = re.compile(rf"(?<![\w./-])(?:[a-z0-9-]{{1,63}}\.){{1,6}}[a-z]{{2,24}}(?:/{URL_TAIL})?", re.ASCII)
_RELATIVE_LINK = re.compile(r"""(?:href=\\?["']|\]\()(/[^\s"'\\)<>]{1,500})""")
_ID_PART = re.compile(r"[a-z0-9]+")
# Up to this many needles, looking for each is faster than taking every text apart.
_FEW = 24
_KEEPING = word_set("write edit save store record add append create update log note memory draft push upload")
_NO_READERS = word_set("echo printf cat tee curl wget")  # What curl and wget read is known from the ledger.
_SHORTEST_PAGE = 40


def _with_subagents(trace: Trace, step: Step) -> list[Step]:
    return [step, *(s for child in trace.subagents.get(step.n, ()) for member in child.family() for s in member.steps)]


def _brought(step: Step) -> Iterator[str]:
    """The texts that came to the agent with a step."""
    if step.kind not in _OWN_WORDS:
        given, output, details = step.body
        yield output or ""
        yield from strings_in([details, given if step.tool is None else None])
    elif step.kind == "answer" and step.tool is None:
        yield from strings_in(step.details)  # Citations that the provider attached come from its own search.


def _arguments(step: Step) -> Iterator[str]:
    return strings_in(step.input if step.tool and step.kind not in _OWN_WORDS else None)


def _puts_to_use(trace: Trace, step: Step) -> bool:
    """Whether a call worked with the URLs in its arguments, as a clone or a line of code does, and prose does not."""
    if step.kind != "tool" or step.outcome != "ok" or is_script(trace, step) or trace.effects.of(step):
        return False
    if step in trace.shared(drafting_steps):
        return False
    path = _path(step)
    return not PROSE_FILE.search(path) if path else _KEEPING.isdisjoint(name_words(step.tool or ""))


def _path(step: Step) -> str | None:
    return first_text(fields_of(step.input, 0), "path", "file_path") if step.kind == "tool" else None


def opened_otherwise(trace: Trace) -> dict[tuple[int, str], int]:
    """The first step at which some other tool, such as a PDF reader, may have read a URL. By last reset and key."""
    opened: dict[tuple[int, str], int] = {}
    for outer in trace.of_kind("tool", "delegate"):
        for step in _with_subagents(trace, outer):
            for url in _handed_to(step) if _puts_to_use(trace, step) else ():
                opened.setdefault((trace.last_reset(outer), url_key(url)), outer.n)
    return opened


def _handed_to(step: Step) -> list[str]:
    if len(step.output or "") < _SHORTEST_PAGE or reads_as_error(step.output):
        return []
    if role_by_name(step.tool or "") != "shell":
        return [value for value in strings_in(step.input) if value.startswith("http")]
    command = command_of(step.input)
    urls = find_urls(command)
    return urls if urls and _NO_READERS.isdisjoint(words[0] for words in simple_commands(command)) else []


def unseen_urls(trace: Trace, cited: list[tuple[Step, str]]) -> Iterator[tuple[Step, str]]:
    """Those that no prompt, result or working call held before. The start of a longer URL counts as seen."""
    hosts = {host_of(reading) for _, url in cited for reading in readings(url)}
    needles = hosts if len(hosts) <= _FEW and all(map(str.isascii, hosts)) else {"."}
    seen: set[str] = set()
    filed: set[str] = set()  # What the agent wrote to a file, and may read back.
    done = 0

    def keys(texts: Iterable[str]) -> set[str]:
        holding = ((text, [needle for needle in needles if needle in text]) for text in texts)
        return {key for text, found in holding if found for key in _keys_in(_lines_with(found, text))}

    for step, url in cited:
        if trace.last_reset(step) > done:
            seen, filed, done = set(), set(), trace.last_reset(step)
        for earlier in trace.steps[done : step.n - (step.kind != "answer" or step.tool is not None)]:
            host = host_of(earlier.facts.pages[0].url) if earlier.facts.pages else None
            for source in _with_subagents(trace, earlier):
                brought, given = keys(_brought(source)), keys(_arguments(source))
                # A result that repeats the agent's own words is no source for them.
                is_own = given and not source.facts.pages and not _puts_to_use(trace, source)
                if (brought or given) and _path(source):
                    filed |= given if is_own else set()
                    brought -= filed
                seen |= brought - given if is_own else brought | given
            if host in hosts:
                links = (path for text in _brought(earlier) for path in _RELATIVE_LINK.findall(text))
                seen.update(url_key(f"{host}{path}") for path in links)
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
    given = None if is_script(trace, step) else given
    own = [str(value) for value in (given, output, details, step.facts.item, step.child) if value is not None]
    inner = _with_subagents(trace, step)[1:] if step.n in trace.subagents else ()
    return [*own, *(text for s in inner if s.kind not in _OWN_WORDS for text in strings_in(list(s.body)))]


def _parts(id: str) -> list[str]:
    return _ID_PART.findall(id.lower())
