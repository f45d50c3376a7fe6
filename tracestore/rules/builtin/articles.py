"""Rules that hold what an article states against the pages that the agent read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis.trace import Trace
from tracestore.classify.urls import host_of
from tracestore.model import Step
from tracestore.rules.messages import clipped, quoted, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Passage, Story, Traced

_FIGURES = ("number", "date", "weekday", "version")
_WRITTEN_IN = {"search": "a search snippet", "think": "the agent's thinking", "subagent": "a subagent's words"}


class _Stated(NamedTuple):
    step: Step
    story: Story
    traced: Traced

    def fault(self, message: str) -> Fault:
        first, source = self.traced.first, self.traced.source
        assert first
        if first.step != self.step.n:
            message += f"; it first appears in {_WRITTEN_IN.get(first.stage, first.stage)} at step {first.step}"
        evidence, stage = (first.step, source and source.step), self.traced.stage
        return Fault(self.step, f"{speaker(self.step)} {message}", evidence, self.traced.claim.text[:80], stage)

    @property
    def says(self) -> str:
        return f"says {clipped(self.traced.claim.text)}"


def _doubted(trace: Trace) -> list[_Stated]:
    """Each claim that is not borne out, once a turn, since an answer often repeats what was just published."""
    doubted: dict[tuple[int, str, str], _Stated] = {}
    for article in trace.researched_articles:
        for story in article.stories:
            for traced in story.doubts:
                key = article.step.turn, traced.claim.text, traced.verdict
                doubted.setdefault(key, _Stated(article.step, story, traced))
    return list(doubted.values())


def _with_verdict(trace: Trace, verdict: str, *kinds: str) -> Iterator[_Stated]:
    return (s for s in trace.shared(_doubted) if s.traced.verdict == verdict and s.traced.claim.kind in kinds)


def _gaps(trace: Trace, *kinds: str) -> Iterator[CannotCheck]:
    by_step: dict[Step, list[Traced]] = {}
    for stated in _with_verdict(trace, "cannot-check", *kinds):
        by_step.setdefault(stated.step, []).append(stated.traced)
    for step, (traced, *others) in by_step.items():
        more = f" and {len(others)} more" if others else ""
        yield CannotCheck(
            step, f"{clipped(traced.reason, 200)}, so {quoted(traced.claim.text)}{more} may have a source"
        )


def _place(source: Passage) -> str:
    return clipped(host_of(source.url)) if source.url else f"step {source.step}"


@rule(
    "misstated-figure",
    severity="error",
    stage="answer",
    help="Have the agent copy each figure with its scale and unit from the page, and convert it in a separate step.",
)
def misstated_figure(trace: Trace) -> Iterator[Result]:
    """Flags a quantity that no evidence gives, and that its source gives at another scale or in another currency.

    Why it matters: 30億円 written as 300億円, or $1.2B as 12億円, reads as well as the truth. The finding's stage is
    where the wrong value first appeared: a search snippet, think, verify, a subagent or the answer. Answers, posts and
    prose saved to a file are all judged, in turns that searched or read pages.

    False alarms: a figure from the model's memory that happens to have the digits of another on the page. Where the two
    may be different things, the claim is left to `unsupported-figure`.

    Example: the page says 30億円, and verify and the article say 300億円.
    """
    for stated in _with_verdict(trace, "misstated", *_FIGURES):
        source = stated.traced.source
        assert source
        yield stated.fault(f"{stated.says}, but {_place(source)} says {clipped(source.value)}")


@rule("unsupported-figure", stage="answer", help="Have the agent state only figures that it read, or show its sum.")
def unsupported_figure(trace: Trace) -> Iterator[Result]:
    """Flags a number, date, weekday or version that is in no page, tool result or prompt.

    Why it matters: it was miscopied, or comes from the model's memory. Figures are compared by meaning, in Japanese and
    English, so a rounded, converted or translated one is no fault. Where the log has the story's page cut short or only
    as a digest, the rule cannot check.

    False alarms: a sum or percentage that the agent worked out in its head, and common knowledge.

    Example: the page says 12月24日, and the article says 12月22日.
    """
    for stated in _with_verdict(trace, "unsupported", *_FIGURES):
        source = stated.traced.source
        nearest = f" (the nearest on {_place(source)} is {clipped(source.value)})" if source else ""
        lack = f"but {stated.traced.reason}" if stated.traced.reason else "which its sources do not give"
        yield stated.fault(f"{stated.says}, {lack}{nearest}")
    yield from _gaps(trace, *_FIGURES)


@rule("unsupported-quote", stage="answer", help="Have the agent quote word for word, or drop the quotation marks.")
def unsupported_quote(trace: Trace) -> Iterator[Result]:
    """Flags a quotation that is in no source of its own language.

    Why it matters: it puts words in someone's mouth. A quotation that was trimmed or lightly reworded is left alone, as
    are terms and titles in quotation marks, and quotations from a page in another language.

    False alarms: an example or a saying in quotation marks.

    Example: the founder says one thing on the page, and something bolder in the article.
    """
    for stated in _with_verdict(trace, "unsupported", "quotation"):
        yield stated.fault(f"quotes {quoted(stated.traced.claim.text)}, which no source has")
    yield from _gaps(trace, "quotation")


@rule("wrong-source", stage="answer", help="Have the agent cite, for each figure, the page that gives it.")
def wrong_source(trace: Trace) -> Iterator[Result]:
    """Flags a value that is not on the page cited for it, or on its story's pages, but only on another.

    Why it matters: a rumour passes for an announcement, or one story of a digest takes a figure from the next. A link
    in a sentence speaks for that sentence, and a line of sources for its whole story.

    False alarms: an article that draws on several pages and lists only the main one.

    Example: a news site guesses at the valuation, and the article credits it to the company's press release.
    """
    for stated in _with_verdict(trace, "wrong-source", *_FIGURES, "quotation"):
        source, pages = stated.traced.source, stated.story.pages
        assert source
        own = next((page.url for page in pages if page.url != source.url), None)
        other = clipped(source.url, 100) if source.url else f"step {source.step}"
        where = f"in a search snippet of {other}" if source.origin == "snippet" else f"on {other}"
        yield stated.fault(f"{stated.says}, which is not on {clipped(own or 'its source', 100)} but {where}")


@rule("unsupported-statement", severity="note", stage="answer", help="Read this against the sources.")
def unsupported_statement(trace: Trace) -> Iterator[Result]:
    """Flags a name, or a sentence most of whose words, that no source of its language has.

    Why it matters: it is where a reader should look first. Most wrong statements hold no figure.

    False alarms: a free paraphrase, and the writer's own comment. The rule compares words and not meaning, so it misses
    a wrong statement made of the source's words.

    Example: the page reports a new chip, and the article adds who will manufacture it.
    """
    for stated in _with_verdict(trace, "unsupported", "name", "sentence"):
        claim = stated.traced.claim
        if claim.kind == "name":
            yield stated.fault(f"names {quoted(claim.text)}, which no source does")
        else:
            yield stated.fault(f"says {quoted(claim.text)}, and most of those words are in no source")


@rule("stale-source", stage="answer", help="Have the agent check each page's date, with its year, against today's.")
def stale_source(trace: Trace, *, max_age_days: float = 14) -> Iterator[Result]:
    """Flags a story that is told as new, where its newest page is more than `max-age-days` older than the run.

    Why it matters: a search for 12月24日 finds last year's too. A story is told as new if it says so, or if today's
    news was asked for and the story does not show its age. Background and look-backs are left alone.

    False alarms: a page that is kept up to date under an old date. A page with no date of its own is never stale.

    Example: a press release of a year ago is reported under "本日の新着".
    """
    told = set()
    for article in trace.researched_articles:
        for story in article.stories:
            if (old := story.old_news(max_age_days)) and (article.step.turn, old.dateline.url) not in told:
                told.add((article.step.turn, old.dateline.url))
                url, step = old.dateline.url or "", article.step
                dated = f"{clipped(url, 100)} is dated {old.published}, {old.age} days before the run"
                verified = any(
                    s.turn == step.turn and s.n < step.n and s.facts.date_verified for s in trace.of_kind("verify")
                )
                message = f"{speaker(step)} tells {quoted(story.title, 40)} as new, but {dated}"
                yield Fault(step, message, [old.dateline.step], url, "verify" if verified else "answer")
