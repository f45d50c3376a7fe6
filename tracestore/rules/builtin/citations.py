"""Rules that hold what an answer cites against what the agent read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tracestore.analysis.citations import Citation
from tracestore.analysis.pages import PageState
from tracestore.analysis.trace import Trace
from tracestore.classify.urls import host_of, is_local, url_key, without_prose
from tracestore.model import Lack, Step
from tracestore.rules.messages import clipped, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

_LACKS: dict[Lack | None, str] = {
    None: "failed",
    "empty": "gave an empty page",
    "login": "led to a login",
    "wall": "seems to have given only a notice, such as a bot check or a paywall,",
}


def _citations(trace: Trace) -> list[Citation]:
    if not trace.research and not trace.cannot_show("fetches"):
        return []
    return [citation for step in trace.statements if not step.inherited for citation in trace.citations(step)]


def _once_a_turn(citations: Iterable[Citation]) -> Iterable[Citation]:
    """An answer often repeats what was just published. The first that is beyond doubt stands for all."""
    kept: dict[tuple[int, str], Citation] = {}
    for citation in citations:
        key = citation.step.turn, citation.page.url if citation.page else url_key(citation.url)
        if key not in kept or (_is_plain(citation) and not _is_plain(kept[key])):
            kept[key] = citation
    return kept.values()


def _is_plain(citation: Citation) -> bool:
    return citation.role == "source" and not citation.hedged


def _cites(citation: Citation, url: str) -> str:
    return f"{speaker(citation.step)} {'cites' if citation.role == 'source' else 'mentions'} {clipped(url, 200)}"


def _hedge(citation: Citation) -> str:
    return "; its words may admit that" if citation.hedged else ""


def _blind_to_pages(trace: Trace, state: str) -> CannotCheck | None:
    """For a rule on the cited pages in one state. With no such page and no citation, it had nothing to check."""
    if "answers" in trace.session.blind:
        hides_research = trace.cannot_show("fetches", "arguments") and (trace.research or trace.of_kind("verify"))
        ends = (*trace.of_kind("reset"), *trace.steps[:1]) if trace.research else ()
        if hides_research or any(page.state == state for step in ends for page in trace.pages(step)):
            return CannotCheck(None, trace.cannot_show("answers", "fetches") or "")
    elif (reason := trace.cannot_show("fetches")) and any(c.role == "source" for c in trace.shared(_citations)):
        return CannotCheck(None, reason)
    return None


@rule(
    "cites-failed-fetch",
    severity="error",
    stage="answer",
    help="Have the agent cite only pages that it read, or say that this one could not be opened.",
)
def cites_failed_fetch(trace: Trace) -> Iterator[Result]:
    """Flags an answer that cites a URL whose every fetch failed or gave no content.

    Why it matters: the reader takes the page for the source, and the agent never saw it. Text that the agent
    publishes or sends counts as an answer, whether by a tool, by curl, or from a file or draft that it saved.

    It is an error when the URL is offered as a source. It is a warning when the URL is only mentioned, when words near
    it may admit the failure, and when only the page's words show it to be a bot check or a paywall.

    False alarms: an admission in words that the rule does not know. "URL could not be opened" is left alone. A later
    successful fetch, by curl or by a subagent too, clears the URL.

    Example: `web_fetch` of the price list gives 404, and the answer links to the price list.
    """
    if blind := _blind_to_pages(trace, "failed"):
        yield blind
    # One odd record must not hide a failure that the log does show.
    if trace.cannot_show("fetches") and not trace.session.unread:
        return
    if reason := trace.cannot_show("results"):
        asked_for = (c for c in trace.shared(_citations) if c.page and c.page.opened and c.page.state == "listed")
        for citation in _once_a_turn(asked_for):
            yield CannotCheck(citation.step, f"{reason}, so the fetch of {clipped(citation.url, 200)} may have failed")
    for citation in _once_a_turn(c for c in trace.shared(_citations) if c.page and c.page.state == "failed"):
        step, page = citation.step, citation.page
        assert page
        if page.opened is not None or trace.links.opened_otherwise(page.url, step):
            yield CannotCheck(step, f"the log does not show how one fetch of {clipped(page.url, 200)} ended")
            continue
        status = f" (HTTP {page.status})" if page.status else ""
        message = f"{_cites(citation, page.url)}, but its fetch {_LACKS[page.lack]} at step {page.failed}{status}"
        proved = _is_plain(citation) and page.lack != "wall"
        yield Fault(step, message + _hedge(citation), [page.failed], url_key(page.url), lowered=not proved)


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

    It is an error when the URL is offered as a source. It is a warning when the URL is only mentioned, when its
    sentence may admit a guess, and when the log shows no prompt.

    False alarms: a well-known address that the model has by heart. Local addresses, a mention of a site's front page,
    relative links on a page and the start of a longer URL that was seen are left alone. Where the log does not show
    search results, or starts in the middle of the session, the rule cannot check.

    Example: the search lists two newspapers, and the answer links to a press release on a third site.
    """
    if "answers" in trace.session.blind and trace.research:
        yield CannotCheck(None, "the log does not show answers")
    unknown = (c for c in trace.shared(_citations) if c.page is None and not is_local(c.url))
    cited = [c for c in _once_a_turn(unknown) if trace.research.before(c.step)]
    cited = [c for c in cited if c.role == "source" or "/" in url_key(without_prose(c.url))]
    if not cited:
        return
    reason = trace.cannot_show("searches", "search_results", "fetches", "results", "arguments") or trace.late_start
    searches = (step for member in trace.session.family() for step in member.steps if step.kind == "search")
    if any(s.facts.hits is None and not s.facts.pages and s.outcome not in ("pending", "cancelled") for s in searches):
        reason = reason or "the log does not show what a search returned"
    trace.links.expect(citation.url for citation in cited)
    for citation in (c for c in cited if not trace.links.was_seen(c.url, c.step)):
        step, url = citation.step, without_prose(citation.url)
        if not reason:
            message = f"{_cites(citation, url)}, which no search, page, tool or prompt had shown{_hedge(citation)}"
            proved = _is_plain(citation) and bool(trace.of_kind("prompt"))
            yield Fault(step, message, trace.research.before(step), url_key(url), lowered=not proved)
        elif citation.role == "source":
            yield CannotCheck(step, f"{reason}, so {clipped(host_of(url))} may have been listed")


@rule("cites-unread-source", stage="fetch", help="Have the agent open a page before it cites it.")
def cites_unread_source(trace: Trace) -> Iterator[Result]:
    """Flags an answer that cites pages from a search listing which the agent never opened.

    Why it matters: a snippet is a few words out of context, and may be years old.

    It is a note when the pages are only mentioned, or the answer may say that it went by the search results.

    False alarms: a list of links that the user asked for, and search tools whose summaries are enough for the task.

    Example: the search lists the ministry's notice, the agent reads only a blog, and the answer cites the notice.
    """
    if blind := _blind_to_pages(trace, "listed"):
        yield blind
    if trace.cannot_show("fetches"):
        return
    listed = (c for c in trace.shared(_citations) if c.page and c.page.state == "listed" and not c.page.opened)
    unread: dict[Step, list[tuple[Citation, PageState]]] = {}
    for citation in _once_a_turn(listed):
        page = citation.page
        # What a deep-research report cites was read by that tool, if at all.
        if not page or not page.listed or trace.steps[page.listed - 1].facts.report:
            continue
        if trace.links.opened_otherwise(page.url, citation.step):
            yield CannotCheck(citation.step, f"another tool may have read {clipped(page.url, 200)}")
        else:
            unread.setdefault(citation.step, []).append((citation, page))
    for step, found in unread.items():
        citation, page = max(found, key=lambda entry: _is_plain(entry[0]))
        more = f" and {len(found) - 1} more" if len(found) > 1 else ""
        message = f"{_cites(citation, page.url)}{more}, listed by a search but never opened{_hedge(citation)}"
        yield Fault(step, message, [page.listed for _, page in found[:4]], lowered=not _is_plain(citation))
