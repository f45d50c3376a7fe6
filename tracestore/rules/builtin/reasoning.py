"""Rules that hold what the agent thought against what it did next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tracestore.analysis import phrases
from tracestore.analysis.trace import Trace
from tracestore.analysis.verdicts import HELD
from tracestore.classify.payload import fields_of, first, reads_as_error
from tracestore.classify.thinking import PRIMARY_SOURCE
from tracestore.classify.urls import host_of, url_key
from tracestore.model import Step
from tracestore.rules.builtin.verdicts import still_open
from tracestore.rules.messages import about, clipped, quoted, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.util.patterns import lazy

_LOOK_FURTHER = lazy(
    r"^\W*(?:\w+ ){0,2}(?:re-?)?(?:search|fetch|look (?:up|for)|research|investigate|find|open|read|visit|check the)\b"
    r"|検索|再調査|追加調査|取得|調べ|探[すし]|(?:サイト|ページ|発表|リリース|一次情報|ソース|資料|原文)[をでに](?:確認|当た|読|開)"
)
_VERIFY = lazy(r"^\W*(?:(?:run|call|proceed to|go to) )?verif|^検証|検証[にへ]進")
_GIVE_UP = lazy(
    r"^\W*(?:drop|reject|skip|discard|hold|(?:do not|don['’]t) (?:publish|post))"
    r"|(?:見送る|見送り|却下|不採用|保留|(?:掲載|公開)しない)(?:[にと]?する)?\W*$"
)
_UNDECIDED = lazy(
    r"\b(?:no (?:need|more|further)|if|or|unnecessary|without)\b|不要|必要[はが]?な|せず|なら|れば|場合|または|済"
)


def _aftermaths(trace: Trace) -> list[tuple[Step, Step | None, Step]]:
    """Each think that a statement follows with no inquiry between: the think, its next verdict, and that statement."""
    if not any(s.facts.conflicts or s.facts.missing or s.facts.next_action for s in trace.of_kind("think")):
        return []
    statements = set(trace.statements)
    waiting: dict[str, tuple[Step, Step | None]] = {}
    found = []
    for step in trace.steps:
        item = trace.item(step)
        if step.kind in ("reset", "prompt") or (trace.research.inquires(step) and step.facts.item is None):
            waiting.clear()
        elif trace.research.inquires(step):
            waiting.pop(item, None)
        elif step.kind == "think" and (step.facts.conflicts, step.facts.missing, step.facts.next_action) != (None,) * 3:
            waiting[item] = (step, None)
        elif step.kind == "verify" and item in waiting:
            waiting[item] = (waiting[item][0], step)
        elif step in statements:
            for ended in list(waiting) if step.kind == "answer" else [item] if item in waiting else []:
                found.append((*waiting.pop(ended), step))
    return found


@rule(
    "primary-source-never-read",
    stage="verify",
    help="Have verify name the primary source, and the agent open it first.",
)
def primary_source_never_read(trace: Trace) -> Iterator[Result]:
    """Flags a verify call that claims a primary source which the agent did not read.

    Why it matters: the agent vouches for a source that it saw in a listing at most. The rule fires when no page was
    read for the item, when all that were read are on `[rules] secondary-hosts`, and when `primary_source_url` names a
    page that was not read or is on such a host.

    False alarms: a source that the user pasted in. Pages read in an earlier turn or by a subagent count. A page that
    was read to verify another item counts only if this item's own searches or fetches led to it too.

    Example: one search, a fetch that fails, then `verify(primary_source_found=true)`.
    """
    claims = [step for step in trace.of_kind("verify") if _vouches(step)]
    if claims and (reason := trace.cannot_show("fetches") or trace.late_start):
        yield CannotCheck(None, reason)
        return
    for step in claims:
        urls, attempts, used_other_tools = trace.research.readings[step]
        claim = f"verify claims a primary source{about(step)}"
        if step.facts.primary_source_url:
            yield from _named_source(trace, step, step.facts.primary_source_url)
        elif not all(map(trace.research.is_secondary, urls)):
            continue
        elif used_other_tools:
            yield CannotCheck(step, "no primary page was read, but another tool may have given the primary source")
        elif urls:
            hosts = clipped(", ".join(dict.fromkeys(map(host_of, urls))), 100)
            pages = (trace.pages(step).find(url) for url in urls[-3:])
            yield Fault(step, f"{claim}, but read only secondary hosts: {hosts}", [p and p.read for p in pages])
        else:
            yield Fault(step, f"{claim}, but no page was read for it", [attempt.n for attempt in attempts[-3:]])


def _named_source(trace: Trace, step: Step, url: str) -> Iterator[Result]:
    page = trace.pages(step).find(url)
    page = page and page.before(step.n)
    claim = f"verify names {clipped(url, 200)} as the primary source{about(step)}"
    if trace.research.is_secondary(url):
        yield Fault(step, f"{claim}, but {host_of(url)} is a secondary host", [page and page.read])
    elif page and page.read:
        return
    elif (page and page.opened) or trace.links.opened_otherwise(url, step):
        yield CannotCheck(step, f"the log does not show whether {clipped(url, 200)} was read")
    else:
        yield Fault(step, f"{claim}, but that page was not read", [page.failed or page.listed] if page else [])


def _vouches(verify: Step) -> bool:
    """A checker that reports the source in its result, and not the agent in its arguments, has done its own reading."""
    facts, given = verify.facts, fields_of(verify.input)
    if facts.primary_source_found is False or not (facts.primary_source_found or facts.primary_source_url):
        return False
    return first(given, *PRIMARY_SOURCE, "primary_source", "primary_source_url") is not None


@rule(
    "confidence-without-evidence",
    stage="think",
    help="Ask the agent to name the evidence whenever its confidence rises.",
)
def confidence_without_evidence(trace: Trace, *, rise: float = 0.2) -> Iterator[Result]:
    """Flags a confidence that rises by `rise` or more with no new evidence between.

    Why it matters: the agent has talked itself into certainty. A failed fetch, an empty search and a page read a
    second time are not new evidence.

    False alarms: a real insight into evidence that was already there, and two stories in one turn whose calls do
    not name their items.

    Example: `deep_think(confidence=0.55)`, a fetch that fails, `deep_think(confidence=0.9)`.
    """
    if sum(step.facts.confidence is not None for step in trace.of_kind("think", "verify")) < 2:
        return
    judged = Counter(step.turn for step in trace.of_kind("verify") if step.facts.verdict in ("PASS", "REJECT"))
    known: set[object] = set()
    last: dict[str, tuple[int, float]] = {}
    learnt_at = 0
    for step in trace.steps:
        if step.kind == "reset":
            known.clear()
        if step.kind in ("reset", "prompt", "context") or _brings_news(trace, step, known):
            learnt_at = step.n
        item, now = trace.item(step), step.facts.confidence
        before, was = last.get(item, (0, 1.0))
        # Being sure of a rejection is not being sure of the story.
        if now is not None and now - was >= rise - 1e-9 and learnt_at < before and step.facts.verdict not in HELD:
            unnamed = "several items share this turn" if judged[step.turn] > 1 and not step.facts.item else None
            if reason := trace.cannot_show("searches", "fetches") or unnamed:
                yield CannotCheck(step, reason)
            else:
                message = f"confidence{about(step)} rose from {was:.2f} to {now:.2f} with no new evidence between"
                yield Fault(step, message, [before], stage=step.kind)
        if step.facts.verdict in ("PASS", "REJECT") and not step.facts.item:
            last.pop(item, None)
        elif now is not None:
            last[item] = (step.n, now)


def _brings_news(trace: Trace, step: Step, known: set[object]) -> bool:
    facts = step.facts
    if step.n in trace.subagents:
        return True
    if not trace.research.inquires(step) or step.outcome in ("error", "cancelled", "pending"):
        return False
    if not facts.pages and facts.hits is None:
        return not reads_as_error(step.output)
    found: set[object] = {(url_key(hit.url), hit.snippet) for hit in facts.hits or ()}
    found |= {url_key(page.url) for page in facts.pages if page.read is not False}
    if step.kind == "search" and not found and len(step.output or "") > 300:
        return True  # An answer in prose, with no links.
    news = not found <= known
    known |= found
    return news


@rule(
    "unresolved-conflict",
    stage="think",
    help="Have the agent look further, or tell the reader what is still open.",
)
def unresolved_conflict(trace: Trace) -> Iterator[Result]:
    """Flags a think step that names a conflict or missing information which nothing follows up.

    Why it matters: the agent saw the problem and answered as if it had not. Any further search or fetch follows it
    up, and so does holding the item back or telling the reader. A vaguer doubt in the answer makes it a note.

    False alarms: a gap that does not matter to the answer.

    Example: `deep_think(conflicting_evidence=["3 May", "5 May"])`, then the answer "It opens on 3 May."
    """
    fresh = _fresh_problems(trace) if trace.shared(_aftermaths) else {}
    for think, verify, ending in trace.shared(_aftermaths):
        conflicts, missing = fresh[think]
        if not (conflicts or missing) or (verify and verify.facts.verdict in HELD) or _gives_up(think):
            continue
        if reason := trace.cannot_show("searches", "fetches"):
            yield CannotCheck(think, reason)
        elif (reservation := trace.reservations.of(ending)) != "notice":
            named = f"a conflict ({quoted(conflicts[0])})" if conflicts else f"a gap ({quoted(missing[0])})"
            message = f"think names {named}, and nothing follows it up before {speaker(ending)} at step {ending.n}"
            yield Fault(think, message, [verify.n if verify else None, ending.n], lowered=reservation is not None)


def _fresh_problems(trace: Trace) -> dict[Step, tuple[list[str], list[str]]]:
    """Each think's open conflicts and gaps, less those that the agent named earlier and has since looked into."""
    named: dict[str, set[str]] = {}
    pursued: dict[str, set[str]] = {}
    fresh = {}
    for step in trace.steps:
        item = trace.item(step)
        if step.kind == "reset" or step.facts.verdict in ("PASS", "REJECT"):
            pursued.pop(item, None)
        elif trace.research.inquires(step) and item in named:
            pursued.setdefault(item, set()).update(named.pop(item))
        elif step.kind == "think":
            lists = still_open(step.facts.conflicts), still_open(step.facts.missing)
            marks = {problem: {problem, *phrases.terms(problem)} for listed in lists for problem in listed}
            old = pursued.get(item, set())
            conflicts, missing = ([p for p in listed if len(marks[p] & old) * 2 < len(marks[p])] for listed in lists)
            fresh[step] = (conflicts, missing)
            named.setdefault(item, set()).update(*marks.values())
    return fresh


def _gives_up(think: Step) -> bool:
    return _GIVE_UP.search(think.facts.next_action or "") is not None


@rule(
    "next-action-ignored",
    severity="note",
    stage="think",
    help="Have the agent take the action that it recommends, or think again.",
)
def next_action_ignored(trace: Trace) -> Iterator[Result]:
    """Flags a think step whose recommended next action the agent did not take.

    Why it matters: thinking that changes nothing is only a cost. The rule knows three actions: to look further, to
    verify, and to drop the item.

    False alarms: an action whose wording misleads. One with a condition or an alternative is left alone.

    Example: `deep_think(recommended_next_action="Search for the official notice")`, then the answer.
    """
    for think, verify, ending in trace.shared(_aftermaths):
        action = think.facts.next_action or ""
        if _UNDECIDED.search(action):
            continue
        if _gives_up(think):
            ignored = trace.acts.get(ending.n) == "publish" and trace.item(ending) == think.facts.item
        elif _VERIFY.search(action):
            ignored = verify is None and bool(trace.of_kind("verify"))
        else:
            ignored = bool(_LOOK_FURTHER.search(action)) and not trace.cannot_show("searches", "fetches")
        if ignored:
            message = f"think recommends {quoted(action)}, but {speaker(ending)} follows at step {ending.n} instead"
            yield Fault(think, message, [ending.n])
