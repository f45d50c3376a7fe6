"""A claim's verdict in words, the same on the screen and in a pipe."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from tracestore.analysis.articles.model import Passage, Story, Traced, Verdict
from tracestore.analysis.sightings import ORIGINS, Sighting
from tracestore.classify.urls import host_of
from tracestore.util.text import counted, one_line

GLYPHS = {"good": "✓", "weak": "~", "none": "✗"}
_VERDICTS: dict[Verdict, str] = {
    "exact": "found",
    "rounded": "rounded",
    "converted": "converted",
    "translated": "translated",
    "misstated": "misstated",
    "unsupported": "in no source",
    "wrong-source": "not on the page cited",
    "cannot-check": "cannot check",
}
_URL_STATES = {"page": "read", "snippet": "listed by a search, not read", "link": "linked from a page, not read"}
_STAGES = {"prompt": "the prompt", "search": "a search snippet", "fetch": "a fetch", "tool": "a tool's result"}
_STAGES |= {"subagent": "a subagent's words", "answer": "an answer"}


def verdict_of(traced: Traced) -> str:
    if traced.claim.kind == "url" and traced.source:
        return _URL_STATES.get(traced.source.origin, ORIGINS[traced.source.origin])
    if failed_fetch(traced):
        return ORIGINS["failed"]
    is_reworded = (traced.claim.kind, traced.verdict) == ("quotation", "rounded")
    return "reworded" if is_reworded else _VERDICTS[traced.verdict]


def failed_fetch(traced: Traced) -> Sighting | None:
    """Of a URL that was never read."""
    is_unread = traced.claim.kind == "url" and traced.is_fault
    return next((seen for seen in traced.sightings if seen.origin == "failed"), None) if is_unread else None


def source_says(traced: Traced, source: Passage) -> str:
    """Such as `news.example says 30億円`, where the source's value is not the claim's."""
    name = one_line(host_of(source.url), 60) if source.url else ORIGINS[source.origin]
    if traced.claim.kind in ("url", "quotation", "sentence", "text"):
        return f"the nearest is on {name}" if traced.verdict == "unsupported" else name
    value = one_line(source.value, 60)
    if traced.verdict == "unsupported":
        return f"the nearest on {name} is {value}"
    return f"{name} says {value}" if traced.is_fault or source.value != traced.claim.text else name


def place_of(passage: Passage) -> str:
    """Such as `page read, step 4`. A source with no URL is already named by its origin."""
    return f"{ORIGINS[passage.origin]}, " * bool(passage.url) + step_of(passage)


def first_appearance(traced: Traced, first: Passage, step: int | None) -> str:
    """`step` is that of the text which makes the claim."""
    if first.step == step:
        return f"first appears here, at step {step}"
    return f"first appears in {_STAGES.get(traced.stage or '', traced.stage)} at {step_of(first)}"


def hosts_of(story: Story) -> str:
    hosts = list(dict.fromkeys(map(host_of, (*story.urls, *(page.url for page in story.pages)))))
    return one_line(", ".join(hosts), 100)


def identity(traced: Traced) -> tuple[str, str]:
    """What makes two mentions in one story the same claim."""
    return traced.claim.text, traced.verdict


def distinct(claims: Iterable[Traced]) -> list[Traced]:
    """Of one story, each claim at its first mention."""
    first: dict[tuple[str, str], Traced] = {}
    for traced in claims:
        first.setdefault(identity(traced), traced)
    return list(first.values())


def tally(claims: Iterable[Traced]) -> list[tuple[str, str]]:
    """Each kind of support that occurs, with its count in words. Faults come first."""
    counts = Counter(traced.support for traced in claims)
    words = {"none": counted(counts["none"], "fault"), "weak": f"{counts['weak']:,} unsure"}
    words["good"] = f"{counts['good']:,} borne out"
    return [(support, f"{GLYPHS[support]} {said}") for support, said in words.items() if support in counts]


def step_of(passage: Passage | Sighting) -> str:
    return f"step {passage.step}" + f" (its subagent's step {passage.subagent_step})" * bool(passage.subagent)
