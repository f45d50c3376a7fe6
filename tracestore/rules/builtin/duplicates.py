"""The rule that holds a story against those of earlier sessions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

from tracestore.analysis.articles.turns import of_each_turn
from tracestore.analysis.gists import Gist
from tracestore.analysis.trace import Trace
from tracestore.classify.urls import find_urls, url_key
from tracestore.rules.across import Entry, Filed, across
from tracestore.rules.messages import clipped, quoted
from tracestore.rules.rule import rule
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Article

_LONGEST_NOTICE = 240
_ALREADY_TOLD = lazy(
    r"(?:配信|掲載|投稿|紹介|報告)済|既報|既出|重複の?(?:ため|する|して)"
    r"|\balready (?:\w+ )?(?:covered|posted|sent|in yesterday)|\bas a duplicate|\bcovered (?:it )?yesterday"
)


class _Telling(NamedTuple):
    title: str
    gist: list[str]  # Each field as lines, which load faster than lists.
    arm: list[Any]
    task: Any
    opening: str  # Forks share it.
    prompt: int
    is_posted: bool
    is_asked_for: bool


def _gist(fields: list[str]) -> Gist:
    return Gist(*(frozenset(field.splitlines()) for field in fields))


def _is_left_out(text: str) -> bool:
    """Whether it only names a story, to say that the reader has had it."""
    return len(text) < _LONGEST_NOTICE and _ALREADY_TOLD.search(text) is not None


def _first_telling(entry: Filed, earlier: list[Filed], *, hours: float, **_: object) -> tuple[Filed, str] | None:
    now = _Telling(*entry.data)
    if now.is_asked_for:
        return None
    gist = _gist(now.gist)
    time = datetime.fromisoformat(entry.time)
    for other in earlier:
        then = _Telling(*other.data)
        if then.arm != now.arm or (now.task is not None and then.task == now.task):
            continue
        # The figures alone rule out most, and are quick to load.
        if gist.follows_up(then.gist[-1].splitlines()) or not gist.repeats(_gist(then.gist)):
            continue
        is_fork = then.opening == now.opening and other.session != entry.session
        is_another_post = now.is_posted and then.is_posted and then.prompt != now.prompt
        is_rerun = (time - datetime.fromisoformat(other.time)).total_seconds() < hours * 3600 and not is_another_post
        if not (is_fork or is_rerun):
            where = f"session {clipped(other.name)}, step {other.step}"
            return other, f"the story {quoted(now.title, 50)} was already told on {other.time[:10]} ({where})"
    return None


@across(
    _first_telling,
    rule("duplicate-story", stage="search", help="Give the agent the list of stories that it has already published."),
)
def duplicate_story(
    trace: Trace, *, hours: float = 6, arm_tags: Sequence[str] = ("arm", "variant"), task_tag: str = "task"
) -> Iterator[Entry]:
    """Flags a story that an earlier session already put before a reader, by its sources, words and figures.

    Why it matters: the reader gets old news twice. This rule looks across sessions, so it runs on a store or on the
    paths given to one `tracestore check`, and not in `tracestore.check`. It needs the log's times.

    A follow-up with mostly new figures is no duplicate. Nor is a story that the prompt asks for, or a note that a story
    was left out as already told.

    Two sessions are not compared if they are different arms (they differ in one of `arm-tags`), trials of one task
    (they have the same `task-tag`), or a fork and its origin. Nor are runs less than `hours` apart, since the second is
    probably a rerun. Set `hours = 0` for an agent that publishes more often than that.

    False alarms: two agents with different readers in one store. Give each its own `arm` tag.

    Example: Monday's digest reports a funding round, and Tuesday's reports it again from the same press release.
    """
    tags = trace.session.tags
    return of_each_turn(trace, _entries, [tags.get(name) for name in arm_tags], tags.get(task_tag))


def _entries(trace: Trace, articles: list[Article], arm: list[Any], task: Any) -> list[Entry]:
    from tracestore.analysis.articles.prose import terms_of
    from tracestore.analysis.told import told_in_turn

    session, first = trace.session, trace.steps[0]
    prompt = trace.shared(_prompts).get(articles[0].step.turn, "")
    asked, entries = terms_of(prompt), []
    # A subagent's answer goes to its parent, and not to a reader.
    public = [article for article in articles if not session.parent or article.step.n in trace.acts]
    for told in told_in_turn(public):
        step = told.step
        time, is_posted = step.time or session.started, step.n in trace.acts
        if not time or not told.sources or step.outcome == "error" or _is_left_out(told.story.text):
            continue
        gist = Gist.of(told)
        is_named = len(asked) < 40 and len(gist.terms.intersection(asked)) >= max(2, len(asked) / 2)
        is_asked_for = is_named or not gist.sources.isdisjoint(map(url_key, find_urls(prompt)[:1]))
        telling = _Telling(
            *(
                told.story.title,
                ["\n".join(sorted(part)) for part in gist],
                arm,
                task,
                f"{first.time} {first.kind}",
            ),
            *(crc32(" ".join(asked).encode()), is_posted, is_asked_for),
        )
        entries.append(Entry(step, time, gist.topics, list(telling), told.key[1]))
    return entries


def _prompts(trace: Trace) -> dict[int, str]:
    return {step.turn: step.text[:4000] for step in trace.of_kind("prompt")}
