"""One attempt at one task, a session, an item or a story, reduced to what `compare` and `stats` count."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tracestore.analysis.told import told_stories
from tracestore.analysis.trace import Trace
from tracestore.log.backend import Log
from tracestore.log.marks import Mark, Verdict, marks_of
from tracestore.model import PARTLY_READ, Finding, Session
from tracestore.replay.compare.outcome import Outcome, outcome_of
from tracestore.replay.compare.thinking import Thinking, thinking_in
from tracestore.replay.compare.values import figure_or_none, label_of
from tracestore.replay.compare.verdicts import Verdicts, unjudged
from tracestore.replay.compare.work import Work, by_item, whole
from tracestore.rules.builtin.judged import judged_unsupported
from tracestore.store import Store
from tracestore.store.filters import Selection
from tracestore.util.amounts import known_sum

if TYPE_CHECKING:
    from tracestore.analysis.gists import Gist

By = Literal["session", "item"]


class Telling(NamedTuple):
    """What a case that is a story is paired by."""

    digest: tuple[str, int]  # Its session and turn.
    gist: Gist
    pages: dict[str, int | None]  # Each with a checksum of its text, where it was read.
    own_pages: frozenset[str]  # Those that no other story of its digest has.
    times: int  # How often it was told: 0 if only read of, and 2 with a duplicate.


@dataclass(slots=True, eq=False)
class Case:
    session: str  # The shortest name that finds it in its store.
    path: str
    item: str | None  # As its calls or its `item` tag name it.
    part: str | None  # What `diff --item` calls it.
    partial: bool  # Its session holds other cases too.
    items: int  # How many its steps name.
    prompt: str | None
    title: str | None
    time: str | None
    tags: Mapping[str, Any]
    figures: dict[str, float | None]
    cost_estimated: bool
    findings: list[Finding]
    unchecked: frozenset[str]  # The rules that could not be applied to all of it.
    kinds: frozenset[str]
    thinking: Thinking
    outcome: Outcome
    marks: list[Verdict | None] = field(default_factory=list)  # Of its stories, once its session has any.
    story: Telling | None = None
    is_judged: bool = False  # `judge` has read each of its stories.

    def is_checked_by(self, rule: str) -> bool:
        return self.unchecked.isdisjoint((rule, PARTLY_READ)) and (self.is_judged or rule != judged_unsupported.id)

    @property
    def label(self) -> str:
        return (self.story and label_of(self.title)) or self.item or self.prompt or label_of(self.session) or "?"

    @property
    def own_tags(self) -> Mapping[str, Any]:
        """A session's score says nothing of any one of its many items."""
        return {} if self.partial else self.tags


@dataclass(slots=True)
class Run:
    """The cases of a set of sessions, and what belongs to none of them."""

    cases: list[Case] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    shared_steps: int = 0
    shared_tokens: int = 0
    shared_findings: list[Finding] = field(default_factory=list)
    digests: int = 0  # Where its cases are stories: the turns that told any.
    loose_marks: int = 0  # Those that no case has.
    findings_by_day: list[tuple[str | None, Finding]] = field(default_factory=list)


def read_run(
    store: Store, by: By, selection: Selection | None = None, log: Log | None = None, verdicts: Verdicts | None = None
) -> Run:
    """Subagents count for their parents. `log` has the marks that `review` gave to stories."""
    run, name_of, verdicts = Run(), names_in(store), verdicts or Verdicts(store)
    for session in top_sessions(store, selection or Selection()):
        run.ids.add(session.id)
        trace, name = Trace(session, store.settings), name_of(session)
        works, shared = by_item(session) if by == "item" else ([whole(session)], Work())
        marks = marks_of(log, session.id, session.path) if log else {}
        stories = [(told.step, marks.get(told.key, Mark()).verdict) for told in told_stories(trace)] if marks else []
        run.loose_marks += sum(mark.verdict is not None for mark in marks.values())
        unread = unjudged(trace)
        unread_at = {told.step for told in unread or ()}
        is_judged = unread is not None and unread_at.isdisjoint(shared.steps)
        for work in works:
            found, gaps = verdicts.findings(work.steps), verdicts.unchecked(work.steps, work.members)
            run.cases.append(case := case_of(trace, name, work, len(works) > 1, found, gaps))
            case.is_judged = is_judged and unread_at.isdisjoint(work.steps)
            own = set(work.steps) if stories else ()
            case.marks = [verdict for step, verdict in stories if step in own]
            run.loose_marks -= len(case.marks) - case.marks.count(None)
        run.shared_steps += len(shared.steps)
        run.shared_tokens += _tokens(shared) or 0
        run.shared_findings += verdicts.findings(shared.steps)
        for step in (step for work in (*works, shared) for step in work.steps):
            time = step.time or session.started
            run.findings_by_day += [(time and time[:10], one) for one in verdicts.findings([step])]
    return run


def names_in(store: Store) -> Callable[[Session], str]:
    """Given to another command, a name that is also a file's would open that file."""
    short_id = store.read.short_ids()
    return lambda session: session.id if os.path.exists(name := short_id(session.id)) else name


def top_sessions(store: Store, selection: Selection) -> Iterator[Session]:
    parents = dict(store.read.rows("select id, parent from sessions"))
    chosen = dict.fromkeys(selection.ids(store))
    for id in chosen:
        above, parent = set(), parents[id]
        while parent is not None and parent not in above:
            above.add(parent)
            parent = parents.get(parent)
        if not any(other in chosen for other in above):
            yield store.read.tree(id)


def case_of(trace: Trace, name: str, work: Work, partial: bool, found: list[Finding], gaps: frozenset[str]) -> Case:
    session = trace.session
    tags = {} if partial else session.tags
    figures = figures_of(work, tags)
    claims = [step.facts.claim for step in work.steps] + [query for step in work.steps for query in step.facts.queries]
    claim = next(filter(None, claims), None)
    return Case(
        session=name,
        path=session.path,
        item=label_of(work.item) or label_of(tags.get("item")),
        part=work.part,
        partial=partial,
        items=len({step.item for step in work.steps} - {None}),
        prompt=label_of(work.prompt),
        title=claim if partial else session.title or claim,
        time=next((step.time for step in work.steps if step.time), session.started),
        tags=session.tags,
        figures=figures,
        cost_estimated=figures["cost"] is not None and any(spend.cost_estimated for spend in work.spends),
        findings=found,
        unchecked=gaps,
        kinds=frozenset(step.kind for step in work.steps),
        thinking=thinking_in(work.steps, tags, work.blind),
        outcome=outcome_of(trace, work, tags),
    )


def figures_of(work: Work, tags: Mapping[str, Any]) -> dict[str, float | None]:
    """What the log shows, else what the tag of that name says, as in a record that sums up an item."""
    kinds, blind = [step.kind for step in work.steps], work.blind
    shown = {
        "searches": None if "searches" in blind else kinds.count("search"),
        "additional_searches": None,
        "fetches": None if "fetches" in blind else kinds.count("fetch"),
        "steps": None if {"searches", "fetches"} <= blind else len(kinds),
        "time": round(work.seconds, 3) or None,
        "tokens": _tokens(work) if work.usage_known else None,
        "cost": _cost(work) if work.usage_known else None,
    }
    stated = {name: tags.get(name) for name in shown}
    # A tag `time` says when, not how long.
    stated["time"] = next(
        (tags[name] for name in ("seconds", "duration_s", "duration", "elapsed") if name in tags), None
    )
    return {name: figure_or_none(stated[name]) if value is None else value for name, value in shown.items()}


def _tokens(work: Work) -> int | None:
    return known_sum(count for spend in work.spends for count in (spend.input_tokens, spend.output_tokens))


def _cost(work: Work) -> float | None:
    return Session("", "", "", spends=work.spends).cost
