"""Rules that hold what an answer cites against what the agent read."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tracestore.analysis import phrases
from tracestore.analysis.pages import PageState
from tracestore.analysis.trace import Trace
from tracestore.classify.payload import fields_of, strings_in
from tracestore.classify.urls import find_urls, host_of, is_local, url_key, url_spans, without_prose
from tracestore.model import Step
from tracestore.rules.messages import clipped, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

_FENCED = re.compile(r"^ *(```|~~~)(?!markdown|md|text).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_AS_A_SOURCE = re.compile(r"source|according|reference|出典|参照|参考|引用|ソース|情報源", re.IGNORECASE)
_AS_AN_EXAMPLE = re.compile(
    r"\be\.g\.|for example|such as|\byour[-_]|例えば|たとえば|例[:：]|xxx|\.\.\.|…", re.IGNORECASE
)


class Citation(NamedTuple):
    step: Step
    url: str
    source: PageState | None  # As known before the step.
    remarks: list[str]  # The sentences that hold the URL.
    elsewhere: Remarks
    offered: bool  # As a source, and not as code or an example.

    def owns_up(self, *admissions: phrases.Phrases) -> bool:
        beside = [phrases.own_words(sentence) for sentence in self.remarks]
        admitted = any(words.found_in(text) for words in admissions for text in beside)
        return admitted or any(self.elsewhere.admit(words) for words in admissions)


class Remarks:
    """The sentences of a text that hold no URL. What they say of "the page" may be about any that it cites."""

    def __init__(self, sentences: list[str]) -> None:
        self._sentences = sentences
        self._admits: dict[phrases.Phrases, bool] = {}

    def admit(self, words: phrases.Phrases) -> bool:
        # An outage story says that users "could not access" something, and admits nothing.
        if words not in self._admits:
            holding = (phrases.own_words(text) for text in self._sentences if words.found_in(text))
            self._admits[words] = any(words.found_in(text) and _is_on_a_source(text, words) for text in holding)
        return self._admits[words]


def _is_on_a_source(sentence: str, words: phrases.Phrases) -> bool:
    if words is phrases.NOT_OPENED:
        is_a_note = len(sentence) < 24 or sentence.lstrip().startswith(("※", "(", "（", "It "))
        return is_a_note or phrases.A_PAGE.found_in(sentence)
    # "No official statement could be confirmed" is about another item, or about the facts.
    return words is phrases.FROM_LISTING or (words is phrases.NOT_CHECKED and phrases.THE_PAGE.found_in(sentence))


def _citations(trace: Trace) -> list[Citation]:
    """Each URL of each statement, in sessions that used the web at all."""
    if not trace.shared(_researching_turns):
        return []
    return [citation for step in trace.statements if not step.inherited for citation in _cited_by(trace, step)]


def _cited_by(trace: Trace, step: Step) -> Iterator[Citation]:
    for url, remarks, elsewhere, offered in trace.once(step, _mentions, trace):
        source = trace.pages(step).find(url)
        yield Citation(step, url, source and source.before(step.n), remarks, elsewhere, offered)


def _mentions(step: Step, trace: Trace) -> list[tuple[str, list[str], Remarks, bool]]:
    """The parts of each citation that the step's own text settles."""
    text = trace.said(step)
    beside = fields_of(step.details if step.kind == "answer" else step.input, 0)
    attached = find_urls(" ".join(strings_in(beside.get("citations" if step.kind == "answer" else "url"))))
    if "://" not in text and not attached:
        return []
    holding: dict[str, tuple[str, list[str]]] = {}
    others: list[str] = []
    for sentence in phrases.sentences(_FENCED.sub("", text)):
        urls = find_urls(sentence)
        others += [] if urls else [sentence]
        for url in urls:
            holding.setdefault(url_key(without_prose(url)), (url, []))[1].append(sentence[:2000])
    for url in attached:
        holding.setdefault(url_key(url), (url, []))
    elsewhere = Remarks(others)
    return [
        (url, remarks, elsewhere, any(_offers(sentence, url) for sentence in remarks))
        for url, remarks in holding.values()
    ]


def _offers(sentence: str, url: str) -> bool:
    start = next((at for at, found in url_spans(sentence) if found == url), 0)
    is_template = sentence[start + len(url) : start + len(url) + 1] in ("{", "<") and not url[-1].isalnum()
    if is_template or "$" in url or is_local(url):
        return False
    is_code = sentence.count("`", 0, start) % 2 == 1
    # An example may have a source of its own, in brackets after it.
    backs_up = sentence[:start].endswith(("(", "（")) and url_key(url).count("/") > 1 and "xxx" not in url
    is_example = not backs_up and _AS_AN_EXAMPLE.search(sentence, max(0, start - 24), start + len(url) + 3)
    return not (is_code or is_example) or _AS_A_SOURCE.search(sentence) is not None


def _researching_turns(trace: Trace) -> dict[int, list[int]]:
    """The steps of each turn that searched or opened a page, themselves or through a subagent."""

    def researches(step: Step) -> bool:
        return step.kind in ("search", "fetch") or bool(step.facts.pages)

    turns: dict[int, list[int]] = {}
    for step in trace.of_kind("search", "fetch", "tool") if not trace.subagents else trace.steps:
        if researches(step) or any(map(researches, trace.delegated(step))):
            turns.setdefault(step.turn, []).append(step.n)
    return turns


def _first_in_turn(citations: Iterator[Citation]) -> Iterator[Citation]:
    # An answer often repeats what was just published.
    cited = set()
    for citation in citations:
        key = (citation.step.turn, citation.source.url if citation.source else url_key(citation.url))
        if key not in cited:
            cited.add(key)
            yield citation


def _may_have_read(trace: Trace, citation: Citation) -> bool:
    return trace.links.opened_otherwise(citation.source.url if citation.source else citation.url, citation.step)


def _blind(trace: Trace, *needs: str) -> Iterator[CannotCheck]:
    if (reason := trace.cannot_show(*needs)) and trace.steps:
        yield CannotCheck(None, reason)


@rule(
    "cites-failed-fetch",
    severity="error",
    stage="answer",
    help="Have the agent cite only pages that it read, or say that this one could not be opened.",
)
def cites_failed_fetch(trace: Trace) -> Iterator[Result]:
    """Flags an answer that cites a URL whose every fetch failed, and does not say so.

    Why it matters: the reader takes the page for the source, and the agent never saw it. Text that the agent
    publishes or sends counts as an answer, whether by a tool, by curl, or from a file or draft that it saved.

    False alarms: an admission in words that the rule does not know. It knows English and Japanese. A later
    successful fetch, by curl or by a subagent too, clears the URL.

    Example: `web_fetch` of the price list gives 404, and the answer links to the price list.
    """
    if reasons := list(_blind(trace, "answers", "fetches")):
        yield from reasons
        if not trace.session.unread:  # One odd record must not hide a failure that the log does show.
            return
    if reason := trace.cannot_show("results"):
        asked_for = (c for c in trace.shared(_citations) if c.source and c.source.opened and c.source.state == "listed")
        for citation in _first_in_turn(asked_for):
            yield CannotCheck(citation.step, f"{reason}, so the fetch of {clipped(citation.url, 200)} may have failed")
    failed = (c for c in trace.shared(_citations) if c.source and c.source.state == "failed")
    for citation in _first_in_turn(c for c in failed if not c.owns_up(phrases.NOT_OPENED, phrases.NOT_CHECKED)):
        step, source = citation.step, citation.source
        assert source
        url = clipped(source.url, 200)
        if source.opened is not None or _may_have_read(trace, citation):
            yield CannotCheck(step, f"the log does not show how one fetch of {url} ended")
        elif not citation.owns_up(phrases.FROM_LISTING):
            status = f" (HTTP {source.status})" if source.status else ""
            message = f"{speaker(step)} cites {url}, but its fetch failed at step {source.failed}{status}"
            yield Fault(step, message, [source.failed], url_key(source.url))


@rule(
    "cites-unseen-url",
    severity="error",
    stage="answer",
    help="The URL may be made up. Have the agent cite only what its searches and fetches returned.",
)
def cites_unseen_url(trace: Trace) -> Iterator[Result]:
    """Flags an answer that cites a URL seen nowhere before, in a turn that searched or fetched.

    Why it matters: no prompt, search, page or tool gave the agent this address, so it comes from the model's memory
    or is invented. The agent's own earlier thoughts are no source.

    False alarms: a well-known address that the model has by heart. Local addresses, code, examples and the start of
    a longer URL that was seen are left alone. Where the log does not show search results, the rule cannot check.

    Example: the search lists two newspapers, and the answer links to a press release on a third site.
    """
    yield from _blind(trace, "answers")
    turns = trace.shared(_researching_turns)
    unknown = (c for c in trace.shared(_citations) if c.source is None and c.offered and c.step.turn in turns)
    # A guess that the agent calls a guess is no citation.
    cited = [
        (c.step, c.url)
        for c in _first_in_turn(unknown)
        if turns[c.step.turn][0] < c.step.n
        and not any(phrases.NOT_OPENED.found_in(phrases.own_words(s)) for s in c.remarks)
    ]
    if not cited:
        return
    reason = trace.cannot_show("searches", "search_results", "fetches", "results", "arguments")
    searches = (step for member in trace.session.family() for step in member.steps if step.kind == "search")
    if any(
        step.facts.hits is None and not step.facts.pages and step.outcome not in ("pending", "cancelled")
        for step in searches
    ):
        reason = reason or "the log does not show what a search returned"
    trace.links.expect(url for _, url in cited)
    for step, found in cited:
        if trace.links.was_seen(found, step):
            continue
        url = without_prose(found)
        if reason:
            yield CannotCheck(step, f"{reason}, so {clipped(host_of(url))} may have been listed")
        else:
            message = f"{speaker(step)} cites {clipped(url, 200)}, which no search, page, tool or prompt had shown"
            yield Fault(step, message, _last_before(turns[step.turn], step.n), url_key(url))


def _last_before(numbers: list[int], n: int) -> list[int]:
    end = bisect_left(numbers, n)
    return numbers[max(0, end - 3) : end]


@rule("cites-unread-source", stage="fetch", help="Have the agent open a page before it cites it.")
def cites_unread_source(trace: Trace) -> Iterator[Result]:
    """Flags an answer that cites pages from a search listing which the agent never opened.

    Why it matters: a snippet is a few words out of context, and may be years old.

    False alarms: a list of links that the user asked for, and search tools whose summaries are enough for the task.
    An answer that says it went by the search results is left alone.

    Example: the search lists the ministry's notice, the agent reads only a blog, and the answer cites the notice.
    """
    if reasons := list(_blind(trace, "answers", "fetches")):
        yield from reasons
        return
    listed = (c for c in trace.shared(_citations) if c.source and c.source.state == "listed" and not c.source.opened)
    admissions = (phrases.NOT_OPENED, phrases.NOT_CHECKED, phrases.FROM_LISTING, phrases.WITHHELD)
    unread: dict[Step, list[PageState]] = {}
    for citation in _first_in_turn(c for c in listed if not c.owns_up(*admissions)):
        source = citation.source
        # What a deep-research report cites was read by that tool, if at all.
        if not source or not source.listed or trace.steps[source.listed - 1].facts.report:
            continue
        if _may_have_read(trace, citation):
            yield CannotCheck(citation.step, f"another tool may have read {clipped(source.url, 200)}")
        else:
            unread.setdefault(citation.step, []).append(source)
    for step, sources in unread.items():
        more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
        message = f"{speaker(step)} cites {clipped(sources[0].url, 200)}{more}, listed by a search but never opened"
        yield Fault(step, message, [source.listed for source in sources[:4]])
