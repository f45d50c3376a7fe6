"""Pairs the stories of two arms by their pages."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracestore.replay.compare.cases import Case, Telling
from tracestore.replay.compare.pairing import Arm, Pairing, Task, require_tag
from tracestore.replay.compare.stories import is_alike, words_shared
from tracestore.replay.compare.values import key_of, label_of
from tracestore.util.amounts import seconds_between

_LOOK_BACK = 40  # Stories with the same page.
_SAME_DAY = 12 * 3600


class _Member(NamedTuple):
    side: int
    case: Case
    story: Telling
    scope: str  # Its value of the tag that must agree too.


def pair_stories(arms: Sequence[Arm], tag: str | None) -> Pairing:
    pairing = Pairing({}, ([], []), f"{tag} and pages" if tag else "pages", by_story=True)
    members = []
    for side, arm in enumerate(arms):
        if tag and arm.run.cases:
            require_tag(arm.run.cases, tag, arm.reference)
        for case in arm.run.cases:
            scope = label_of(case.tags.get(tag)) if tag else ""
            if scope is None or not (case.story and case.story.pages):
                pairing.keyless[side].append(case)
            else:
                members.append(_Member(side, case, case.story, key_of(scope)))
    # By name and not by side, so that a task has one label whichever arm is given first.
    members.sort(key=lambda member: (member.case.time or "", arms[member.side].name))
    taken: Counter[str] = Counter()
    for group in _groups(members):
        first = next((member for member in group if member.story.times), group[0])
        label = " / ".join(filter(None, (first.scope, first.case.label)))
        taken[key_of(label)] += 1
        label += f" ({count})" if (count := taken[key_of(label)]) > 1 else ""
        task = pairing.tasks[key_of(label)] = Task(label)
        for member in group:
            task.trials[member.side].append(member.case)
    return pairing


def _groups(members: list[_Member]) -> list[list[_Member]]:
    """The best matches are joined first, and never two stories of one digest."""
    groups = [[place] for place in range(len(members))]
    digests = [{(member.side, member.story.digest)} for member in members]
    for _, one, other in sorted(_matches(members)):
        if digests[one].isdisjoint(digests[other]):
            group, theirs = groups[one], groups[other]
            group += theirs
            digests[one] |= digests[other]
            for place in theirs:
                groups[place], digests[place] = group, digests[one]
    distinct = {min(group): group for group in groups}
    return [[members[place] for place in sorted(group)] for group in distinct.values()]


def _matches(members: list[_Member]) -> Iterator[tuple[float, int, int]]:
    """The lower the figure, the better the match."""
    by_page: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, member in enumerate(members):
        lists = [by_page[member.scope, page] for page in member.story.pages]
        for earlier in {earlier for places in lists for earlier in places[-_LOOK_BACK:]}:
            other = members[earlier]
            if _is_same(member, other):
                ours, theirs = member.story.pages.keys(), other.story.pages.keys()
                pages = len(ours & theirs) / len(ours | theirs)
                yield -pages - words_shared(member.story.gist, other.story.gist), earlier, place
        for places in lists:
            places.append(place)


def _is_same(one: _Member, other: _Member) -> bool:
    """Of two that share a page, which may have other news on another day, or be mere background to both."""
    a, b = one.story, other.story
    if a.gist.repeats(b.gist) and b.gist.repeats(a.gist):
        return True
    if one.side == other.side:
        return False
    is_unchanged = any(text is not None and b.pages.get(page) == text for page, text in a.pages.items())
    is_sole_source = any(ours.own_pages and ours.own_pages <= theirs.own_pages for ours, theirs in ((a, b), (b, a)))
    is_same_day = abs(seconds_between(one.case.time, other.case.time) or 0) < _SAME_DAY
    return (is_unchanged or is_same_day) and (is_sole_source or is_alike(a.gist, b.gist))
