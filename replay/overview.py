"""What fails most in a store, and in which sessions."""

from __future__ import annotations

from collections.abc import Callable, Container
from functools import cached_property
from typing import Any, NamedTuple

import orjson

from tracestore.replay.listing import distinct_titles, nested
from tracestore.replay.paged_session import SEVERITIES
from tracestore.store import Store
from tracestore.views.lookups import Heading


class Failure(NamedTuple):
    """One rule's findings, false alarms left out."""

    rule: str
    severity: str
    findings: int
    sessions: dict[str, int]


def tag_list(session: Heading) -> list[str]:
    tags = orjson.loads(session.tags).items() if len(session.tags) > 2 else ()
    return [f"{name}={value if isinstance(value, str) else orjson.dumps(value).decode()}" for name, value in tags]


ORDERS = ("worst", "newest", "longest", "most tokens", "name")


class Overview:
    """A snapshot. It is held in memory, so that filtering keeps up with typing."""

    def __init__(self, store: Store) -> None:
        self.sessions = sorted((one for one in store.read.headings() if not one.is_live_copy), key=lambda one: one.id)
        self.sessions.sort(key=lambda one: one.started or "", reverse=True)
        self.titles = distinct_titles(store, {session.id: session.title for session in self.sessions})
        self.failures = _failures(store)
        # For each session: the rules that it broke, by their place in `failures`.
        self._broken: dict[str, list[int]] = {}
        for place, failure in enumerate(self.failures):
            for id in failure.sessions:
                self._broken.setdefault(id, []).append(place)

    @property
    def failing(self) -> int:
        return len(self._broken)

    def failures_of(self, session: str) -> list[Failure]:
        return [self.failures[place] for place in self._broken.get(session, ())]

    def select(
        self, rule: str | None = None, words: str = "", order: str = ORDERS[0], also: Container[str] = ()
    ) -> list[Heading]:
        """Sessions that broke `rule`, and that are in `also` or have each of the words in their `labels`."""
        chosen = self.sessions
        if rule is not None:
            broke = next((failure.sessions for failure in self.failures if failure.rule == rule), {})
            chosen = [session for session in chosen if session.id in broke]
        for word in words.casefold().split():
            labels = self.labels
            chosen = [session for session in chosen if word in labels[session.id] or session.id in also]
        keys: dict[str, Callable[[Heading], Any]] = {
            "worst": lambda session: self._badness.get(session.id, (len(self.failures), 0)),
            "longest": lambda session: -session.length,
            "most tokens": lambda session: -(session.tokens or 0),
            "name": lambda session: session.name,
        }
        chosen = sorted(chosen, key=keys[order]) if order in keys else chosen
        if not any(session.parent for session in chosen):
            return chosen
        by_id = {session.id: session for session in chosen}
        return [by_id[id] for id, _ in nested({session.id: session.parent for session in chosen})]

    @cached_property
    def _badness(self) -> dict[str, tuple[int, int]]:
        """By the first rule in `failures` that a session broke, then by its number of findings."""
        return {
            id: (places[0], -sum(self.failures[place].sessions[id] for place in places))
            for id, places in self._broken.items()
        }

    @cached_property
    def labels(self) -> dict[str, str]:
        def label(session: Heading) -> str:
            rules = (failure.rule for failure in self.failures_of(session.id))
            about = session.id, session.name, session.title or "", session.format, session.started or ""
            return "\n".join((*about, *tag_list(session), *rules)).casefold()

        return {session.id: label(session) for session in self.sessions}


def _failures(store: Store) -> list[Failure]:
    """Gravest first, then by how many sessions. Among equals verify leads, since it lets the other faults through."""
    query = (
        "select rule, severity, session, count(*), max(stage is 'verify') from findings"
        " where review is not 'false-alarm' group by rule, severity, session"
    )
    sessions: dict[str, dict[str, int]] = {}
    gravest: dict[str, int] = {}
    in_verify = set()
    for rule, severity, session, count, is_verify in store.read.rows(query):
        counts = sessions.setdefault(rule, {})
        counts[session] = counts.get(session, 0) + count
        gravest[rule] = min(gravest.get(rule, len(SEVERITIES)), SEVERITIES.index(severity))
        if is_verify:
            in_verify.add(rule)
    rules = sorted(sessions, key=lambda rule: (gravest[rule], -len(sessions[rule]), rule not in in_verify, rule))
    return [Failure(rule, SEVERITIES[gravest[rule]], sum(sessions[rule].values()), sessions[rule]) for rule in rules]
