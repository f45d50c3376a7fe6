"""Divides what a session and its subagents did among its items."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from tracestore.analysis.items import turn_item
from tracestore.analysis.trace import Trace
from tracestore.model import Session, Spend, Step

# Hosts put the time of day before a prompt, and no two runs share it.
_STAMP = re.compile(r"\s*\[[^\]\n]{0,40}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,20}\]")


@dataclass(slots=True, eq=False)
class Work:
    """The steps, usage and time that went into one task."""

    item: str | None = None  # As the calls name it.
    part: str | None = None  # What the top session's steps call it: the item, else `turn N`.
    prompt: str | None = None
    steps: list[Step] = field(default_factory=list)
    spends: list[Spend] = field(default_factory=list)
    seconds: float = 0.0
    members: list[Session] = field(default_factory=list)  # The sessions that worked on it.
    usage_known: bool = True

    @property
    def blind(self) -> frozenset[str]:
        return frozenset().union(*(member.blind for member in self.members))


class Entry(NamedTuple):
    member: Session
    step: Step
    item: str | None
    turn: int  # This and `part` are the top session's.
    part: str


def whole(session: Session, entries: list[Entry] | None = None) -> Work:
    entries = entries or list(entries_of(session))
    named = {entry.item for entry in entries if entry.item is not None}
    work = Work(item=named.pop() if len(named) == 1 else None, members=list(session.family()))
    work.prompt = next(filter(None, map(_prompt, session.steps)), None)
    work.steps = [entry.step for entry in entries]
    work.spends = [spend for member in work.members for spend in member.spends if not spend.inherited]
    work.seconds = sum(durations_of(session).values())
    work.usage_known = all(_logs_usage(member) for member in work.members)
    return work


def by_item(session: Session) -> tuple[list[Work], Work]:
    """Each item's work, and what belongs to no one item, such as the prompt of a turn that handles fifty."""
    entries = list(entries_of(session))
    shared = Work()
    places = _places(session, entries, shared)
    items = [work for work in dict.fromkeys(places) if work is not shared]
    if len(items) <= 1:
        only = whole(session, entries)
        if items:
            only.prompt, only.part = items[0].prompt, items[0].part
        return [only] if items or not any(step.inherited for step in session.steps) else [], Work()
    durations = durations_of(session)
    of_member: dict[str, dict[int, Work]] = defaultdict(dict)
    for (member, step, *_), work in zip(entries, places, strict=True):
        work.steps.append(step)
        work.seconds += durations.get(step, 0.0)
        of_member[member.id][step.n] = work
    for member in session.family():
        _place_usage(member, of_member[member.id], shared)
    return items, shared


def entries_of(session: Session, outer: Entry | None = None) -> Iterator[Entry]:
    """The family's own steps, with a subagent's after the step that started it."""
    trace = Trace(session)
    for step in session.steps:
        item = trace.item(step)
        named = item if item != turn_item(step.turn) else outer.item if outer else None
        entry = Entry(session, step, named, outer.turn if outer else step.turn, outer.part if outer else item)
        if not step.inherited:
            yield entry
        for subagent in trace.subagents.get(step.n, ()):
            yield from entries_of(subagent, entry)
    for subagent in () if session.steps else session.subagents:
        yield from entries_of(subagent, outer)


def _places(session: Session, entries: list[Entry], shared: Work) -> list[Work]:
    """The work that each entry is a part of."""
    named: dict[int, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.item is not None:
            named[entry.turn].add(entry.item)
    busy = {entry.turn for entry in entries if entry.step.tool or entry.step.kind in ("prompt", "answer")}
    prompts = _prompts(session)
    works: dict[str | int, Work] = {}
    places = []
    for _, _, item, turn, part in entries:
        alone = len(named[turn]) <= 1
        if item is None and not (alone and turn in busy):
            places.append(shared)
            continue
        item = item or next(iter(named[turn]), None)
        if (item or turn) not in works:
            works[item or turn] = Work(item, part, prompts.get(turn) if alone else None)
        places.append(works[item or turn])
    return places


def _prompts(session: Session) -> dict[int, str]:
    """By turn. A prompt that comes again, such as "next", is numbered, since it starts another task."""
    prompts: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for step in session.steps:
        if step.turn not in prompts and (text := _prompt(step)):
            seen[text] += 1
            prompts[step.turn] = text if seen[text] == 1 else f"{text} ({seen[text]})"
    return prompts


def _prompt(step: Step) -> str:
    if step.kind != "prompt":
        return ""
    stamp = _STAMP.match(step.text)
    return step.text[stamp.end() if stamp else 0 :].strip()


def _place_usage(member: Session, works: dict[int, Work], shared: Work) -> None:
    touched = list(dict.fromkeys(works.values()))
    spends = [spend for spend in member.spends if not spend.inherited]
    # A total cannot be divided among items.
    divisible = len(touched) == 1 or all(spend.step is not None for spend in spends)
    known = divisible and _logs_usage(member)
    for work in touched:
        work.members.append(member)
        work.usage_known &= known
    for spend in spends:
        (touched[0] if len(touched) == 1 else works.get(spend.step or 0, shared)).spends.append(spend)


def _logs_usage(member: Session) -> bool:
    return bool(member.spends) or all(step.inherited or step.kind in ("prompt", "context") for step in member.steps)


def durations_of(session: Session) -> dict[Step, float]:
    """The time by which each step moved the clock on. Waiting for the user is not counted."""
    durations = {}
    clock, idle = None, True
    for step in session.steps:
        idle = step.kind == "prompt" or (idle and step.kind in ("context", "reset", "compaction"))
        times = [datetime.fromisoformat(time).timestamp() for time in (step.time, step.ended) if time]
        if times:
            start = times[0] if clock is None or idle else clock
            clock = max(start, *times)
            if not step.inherited:
                durations[step] = round(clock - start, 3)
        elif idle or step.inherited:
            clock = None
        idle = idle or step.kind == "answer"
    return durations
