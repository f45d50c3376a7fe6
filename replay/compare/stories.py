"""Reads an arm as one case for each story of its digests."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

from tracestore.analysis.gists import Gist
from tracestore.analysis.told import Told, told_stories
from tracestore.analysis.trace import Trace
from tracestore.classify.urls import url_key
from tracestore.log.backend import Log
from tracestore.log.marks import Mark, marks_of
from tracestore.model import Finding, Step
from tracestore.replay.compare.cases import Case, Run, Telling, case_of, figures_of, names_in, top_sessions
from tracestore.replay.compare.outcome import Outcome
from tracestore.replay.compare.shares import Owners, owners_of, pages_opened
from tracestore.replay.compare.verdicts import Verdicts, unjudged
from tracestore.replay.compare.work import Entry, Work, durations_of, entries_of, whole
from tracestore.store import Store
from tracestore.store.filters import Selection

# The stories that one turn told.
Digest = list[Gist]


class _Story(NamedTuple):
    told: Told | None  # None where the turn only read of it.
    gist: Gist


def digests_of(store: Store, selection: Selection) -> Iterator[Digest]:
    for session in top_sessions(store, selection):
        for _, stories in groupby(told_stories(Trace(session, store.settings)), lambda told: told.step.turn):
            yield [Gist.of(told) for told in stories]


def own_pages(digest: Digest) -> list[frozenset[str]]:
    """Of each story, those that no other has. A page that lists news tells no story from another."""
    users = Counter(page for gist in digest for page in gist.sources)
    return [frozenset(page for page in gist.sources if users[page] == 1) for gist in digest]


def told_only_in(theirs: Sequence[Digest], ours: Sequence[Digest]) -> dict[str, Gist]:
    """By page, their stories that have no page in common with one of ours."""
    known = {page for digest in ours for gist in digest for page in gist.sources}
    stories = (story for digest in theirs for story in zip(digest, own_pages(digest), strict=True))
    return {page: gist for gist, pages in stories if known.isdisjoint(pages) for page in pages}


def words_shared(one: Gist, other: Gist) -> float:
    return len(one.terms & other.terms) / max(1, min(len(one.terms), len(other.terms)))


def is_alike(one: Gist, other: Gist) -> bool:
    """News of one kind has the same words, so most of the names must agree too."""
    is_same_party = any(2 * len(a.names & b.terms) > len(a.names) for a, b in ((one, other), (other, one)))
    return is_same_party and words_shared(one, other) >= 0.4


def read_stories(
    store: Store, selection: Selection, log: Log | None, verdicts: Verdicts, elsewhere: Mapping[str, Gist]
) -> Run:
    """`elsewhere` has the other arm's stories. To read a page of one is to have handled it, told or not."""
    run, name_of = Run(), names_in(store)
    told_at: dict[tuple[str | None, int | None], list[tuple[Gist, Case]]] = defaultdict(list)
    for session in top_sessions(store, selection):
        run.ids.add(session.id)
        marks = marks_of(log, session.id, session.path) if log else {}
        run.loose_marks += sum(mark.verdict is not None for mark in marks.values())
        for (told, gist), case in _Reader(Trace(session, store.settings), name_of(session), verdicts, run).read(
            elsewhere
        ):
            if told and marks:
                case.marks = [marks.get(told.key, Mark()).verdict]
                run.loose_marks -= any(case.marks)
            earlier = (pair for one in case.findings for pair in told_at.get((one.other_session, one.other_step), ()))
            if first := next((other for before, other in earlier if gist.repeats(before)), None):
                _add_repeat(first, case)
            else:
                run.cases.append(case)
            if told:
                told_at[session.id, told.step.n].append((gist, first or case))
    return run


def _add_repeat(first: Case, repeat: Case) -> None:
    """A duplicate is no second trial of its story, but a further cost of it."""
    assert first.story and repeat.story
    first.story = first.story._replace(times=first.story.times + 1, pages=repeat.story.pages | first.story.pages)
    first.findings += repeat.findings
    first.unchecked |= repeat.unchecked
    first.is_judged &= repeat.is_judged
    first.marks += repeat.marks
    for name, value in first.figures.items():
        more = repeat.figures[name]
        first.figures[name] = None if value is None or more is None else value + more


class _Reader:
    """Of one session. What belongs to no story is added to `run`."""

    def __init__(self, trace: Trace, name: str, verdicts: Verdicts, run: Run) -> None:
        self._trace, self._name, self._verdicts, self._run = trace, name, verdicts, run
        self._whole = whole(trace.session)
        self._known = figures_of(self._whole, {})
        unread = unjudged(trace)
        self._unjudged = None if unread is None else {told.key for told in unread}
        self._takers: dict[tuple[str, int | None], tuple[Case, ...]] = {}

    def read(self, elsewhere: Mapping[str, Gist]) -> list[tuple[_Story, Case]]:
        told, turns = defaultdict(list), defaultdict(list)
        found: list[tuple[_Story, Case]] = []
        for one in told_stories(self._trace):
            told[one.step.turn].append(_Story(one, Gist.of(one)))
        for entry in entries_of(self._trace.session):
            turns[entry.turn].append(entry)
        for turn, entries in turns.items():
            stories = _with_pages_read(told[turn], entries, elsewhere)
            found += zip(stories, self._cases(stories, entries), strict=True)
        self._share_out(tuple(case for _, case in found))
        return found

    def _cases(self, stories: list[_Story], entries: list[Entry]) -> list[Case]:
        owners = owners_of(entries, [story.gist.sources for story in stories])
        own = own_pages([story.gist for story in stories])
        cases = []
        for place, story in enumerate(stories):
            steps = [step for step, places in owners.items() if place in places]
            cases.append(self._case(story, own[place], steps, entries[0].turn))
        # The rest was spent on the digest, and so on the stories that it tells.
        rest = frozenset(place for place, story in enumerate(stories) if story.told) or frozenset(range(len(stories)))
        for step, places in owners.items():
            self._takers[step.session, step.n] = tuple(cases[place] for place in sorted(places or rest))
            for finding in self._verdicts.findings([step]):
                if (at := _story_at_fault(finding, stories, places or rest)) is None:
                    self._run.shared_findings.append(finding)
                else:
                    cases[at].findings.append(finding)
            gaps = self._verdicts.unchecked([step])
            for place in (places or _with_gaps(stories, step) or rest) if gaps else ():
                cases[place].unchecked |= gaps
        return cases

    def _case(self, story: _Story, own: frozenset[str], steps: list[Step], turn: int) -> Case:
        told, gist = story
        gaps = self._verdicts.unchecked((), self._whole.members)
        case = case_of(self._trace, self._name, Work(steps=steps, members=self._whole.members), True, [], gaps)
        read = (
            {url_key(page.url): crc32(page.text.encode(errors="replace")) for page in told.story.pages} if told else {}
        )
        pages = {page: read.get(page) for page in gist.sources}
        return replace(
            case,
            part=f"turn {turn}" if self._trace.steps[-1].turn > 1 else None,
            title=told.story.title.rstrip("。.") if told else min(gist.sources),
            time=(told and told.step.time) or case.time,
            figures={name: None if value is None else 0.0 for name, value in self._known.items()},
            cost_estimated=any(spend.cost_estimated for spend in self._whole.spends),
            kinds=frozenset(step.kind for step in self._whole.steps),
            outcome=Outcome(told.story.text.strip(), "adopt") if told else Outcome(None, "reject"),
            story=Telling((self._trace.session.id, turn), gist, pages, own, int(told is not None)),
            is_judged=self._unjudged is not None and not (told and told.key in self._unjudged),
        )

    def _share_out(self, everyone: tuple[Case, ...]) -> None:
        """Usage that the log gives only as a total goes to all the stories of the session."""
        works: dict[tuple[Case, ...], Work] = defaultdict(Work)
        durations = durations_of(self._trace.session)
        for step in self._whole.steps:
            work = works[self._takers[step.session, step.n]]
            work.steps.append(step)
            work.seconds += durations.get(step, 0.0)
        for member in self._whole.members:
            for spend in (spend for spend in member.spends if not spend.inherited):
                works[self._takers.get((member.id, spend.step), everyone)].spends.append(spend)
        for cases, work in works.items():
            figures = figures_of(work, {})
            if not cases:
                self._run.shared_steps += len(work.steps)
                self._run.shared_tokens += int(figures["tokens"] or 0)
            for case in cases:
                for name, value in case.figures.items():
                    case.figures[name] = None if value is None else value + (figures[name] or 0) / len(cases)


def _with_pages_read(told: list[_Story], entries: list[Entry], elsewhere: Mapping[str, Gist]) -> list[_Story]:
    """The turn's stories, and after them those of the other arm that it read of and left out."""
    stories, read = [*told], defaultdict(set)
    for page in sorted({page for entry in entries for page in pages_opened(entry.step)} & elsewhere.keys()):
        read[elsewhere[page]].add(page)
    for theirs, pages in read.items():
        alike = [place for place, story in enumerate(told) if is_alike(story.gist, theirs)]
        if alike:
            # It tells the same story, and cites another page for it.
            place = max(alike, key=lambda place: words_shared(told[place].gist, theirs))
            gist = stories[place].gist
            stories[place] = stories[place]._replace(gist=gist._replace(sources=gist.sources | pages))
        else:
            stories.append(_Story(None, theirs._replace(sources=frozenset(pages))))
    return stories


def _story_at_fault(finding: Finding, stories: list[_Story], owners: Owners) -> int | None:
    """The one that has what the finding is about, else the only one that its step worked on."""
    subject, quoting = finding.subject, []
    for place, (told, gist) in enumerate(stories):
        if told and subject and place in owners:
            faults = (traced.claim.text[:80] for traced in told.story.claims if traced.is_fault)
            if subject == told.key[1] or url_key(subject) in gist.sources or subject in faults:
                return place
            quoting += [place] * (subject in told.story.text)
    return min(places) if len(places := quoting or owners) == 1 else None


def _with_gaps(stories: list[_Story], step: Step) -> Owners:
    """Those of its stories that have a claim which the log lacks the evidence for."""
    told = ((place, story.told) for place, story in enumerate(stories) if story.told and story.told.step is step)
    return frozenset(place for place, one in told if any(traced.is_gap for traced in one.story.claims))
