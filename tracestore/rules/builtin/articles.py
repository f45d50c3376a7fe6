"""Rules that hold what an article states against the pages that the agent read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis.articles.turns import of_each_turn
from tracestore.analysis.trace import Trace
from tracestore.classify.urls import host_of
from tracestore.model import Step
from tracestore.rules.messages import clipped, quoted, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Article, Checked, Claim, Passage, Story, Traced

_FIGURES = ("number", "date", "weekday", "version")
_WRITTEN_IN = {"search": "a search snippet", "think": "the agent's thinking", "subagent": "a subagent's words"}


class _Stated(NamedTuple):
    """A claim that is not borne out."""

    step: Step
    claim: Claim
    verdict: str
    source: Passage | None
    reason: str
    first: Passage | None
    stage: str | None
    pages: list[str]  # Its story's.

    @classmethod
    def of(cls, step: Step, story: Story, traced: Traced) -> _Stated:
        first, stage = (traced.first, traced.stage) if traced.is_fault else (None, None)
        pages = [page.url for page in story.pages] if traced.verdict == "wrong-source" else []
        return cls(step, traced.claim, traced.verdict, traced.source, traced.reason, first, stage, pages)

    def fault(self, message: str) -> Fault:
        first, source = self.first, self.source
        assert first
        if first.step != self.step.n:
            message += f"; it first appears in {_WRITTEN_IN.get(first.stage, first.stage)} at step {first.step}"
        evidence = first.step, source and source.step
        return Fault(self.step, f"{speaker(self.step)} {message}", evidence, self.claim.text[:80], self.stage)

    @property
    def says(self) -> str:
        return f"says {clipped(self.claim.text)}"


def _doubted(trace: Trace) -> list[_Stated]:
    return [*of_each_turn(trace, _doubted_in_turn)]


def _doubted_in_turn(_: Trace, articles: list[Article]) -> list[_Stated]:
    """Each once, since an answer often repeats what was just published."""
    doubted: dict[tuple[str, str], _Stated] = {}
    gaps: set[Checked] = set()
    for article in articles:
        for story in article.stories:
            for traced in story.doubts(gaps):
                if (key := (traced.claim.text, traced.verdict)) not in doubted:
                    doubted[key] = _Stated.of(article.step, story, traced)
    return list(doubted.values())


def _with_verdict(trace: Trace, verdict: str, *kinds: str) -> Iterator[_Stated]:
    return (s for s in trace.shared(_doubted) if s.verdict == verdict and s.claim.kind in kinds)


def _gaps(trace: Trace, *kinds: str) -> Iterator[CannotCheck]:
    """One for each turn. `why` lists them all."""
    for stated in _with_verdict(trace, "cannot-check", *kinds):
        yield CannotCheck(
            stated.step, f"{clipped(stated.reason, 200)}, so {quoted(stated.claim.text)} may have a source"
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
    """Flags a quantity that the article gives at another scale, or in another currency, than its source does.

    Why it matters: 30億円 written as 300億円, or $1.2B as 12億円, reads as well as the truth. The finding's stage is
    where the wrong value first appeared: a search snippet, think, verify, a subagent or the answer. Answers, posts and
    prose saved to a file are all judged, in turns that searched or read pages.

    False alarms: a figure from the model's memory that happens to have the digits of another on the page. Where the two
    may be different things, the claim is left to `unsupported-figure`.

    Example: the page says 30億円, and verify and the article say 300億円.
    """
    for stated in _with_verdict(trace, "misstated", *_FIGURES):
        source = stated.source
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
        source = stated.source
        nearest = f" (the nearest on {_place(source)} is {clipped(source.value)})" if source else ""
        lack = f"but {stated.reason}" if stated.reason else "which its sources do not give"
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
        yield stated.fault(f"quotes {quoted(stated.claim.text)}, which no source has")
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
        source = stated.source
        assert source
        own = next((url for url in stated.pages if url != source.url), None)
        other = clipped(source.url, 100) if source.url else f"step {source.step}"
        where = f"in a search snippet of {other}" if source.origin == "snippet" else f"on {other}"
        yield stated.fault(f"{stated.says}, which is not on {clipped(own or 'its source', 100)} but {where}")


@rule("unsupported-statement", severity="note", stage="answer", help="Read this against the sources.")
def unsupported_statement(trace: Trace) -> Iterator[Result]:
    """Flags a name that is in no source of the same language, or a sentence whose words mostly are in none.

    Why it matters: it is where a reader should look first. Most wrong statements hold no figure.

    False alarms: a free paraphrase, and the writer's own comment. The rule compares words and not meaning, so it misses
    a wrong statement made of the source's words.

    Example: the page reports a new chip, and the article adds who will manufacture it.
    """
    for stated in _with_verdict(trace, "unsupported", "name", "sentence"):
        claim = stated.claim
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
    return of_each_turn(trace, _old_news, max_age_days)


def _old_news(trace: Trace, articles: list[Article], max_age_days: float) -> list[Result]:
    faults: dict[str | None, Result] = {}
    for article in articles:
        for story in article.stories:
            if (old := story.old_news(max_age_days)) and old.dateline.url not in faults:
                url, step = old.dateline.url or "", article.step
                dated = f"{clipped(url, 100)} is dated {old.published}, {old.age} days before the run"
                verified = any(
                    s.turn == step.turn and s.n < step.n and s.facts.date_verified for s in trace.of_kind("verify")
                )
                message = f"{speaker(step)} tells {quoted(story.title, 40)} as new, but {dated}"
                stage = "verify" if verified else "answer"
                faults[old.dateline.url] = Fault(step, message, [old.dateline.step], url, stage)
    return list(faults.values())
