"""Shares out the steps of a digest among its stories, so that the shares add up to the whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from tracestore.classify.urls import url_key
from tracestore.model import Step
from tracestore.replay.compare.work import Entry

# Stories, by their place in the turn.
Owners = frozenset[int]


def pages_opened(step: Step) -> set[str]:
    return {url_key(url) for page in step.facts.pages for url in (page.url, page.final_url) if url}


def owners_of(entries: Sequence[Entry], sources: Sequence[Collection[str]]) -> dict[Step, Owners]:
    """The stories that each step of a turn worked on. None, for a step such as the answer or a dead end.

    Searches and fetches go by their pages alone, so that an arm which names no items is treated like one that does.
    """
    by_page: dict[str, set[int]] = defaultdict(set)
    for place, pages in enumerate(sources):
        for page in pages:
            by_page[page].add(place)
    owners: dict[Step, Owners] = {}
    by_item: dict[str | None, set[int]] = defaultdict(set)
    for entry in entries:
        opened = pages_opened(entry.step)
        pages = opened or {url_key(hit.url) for hit in entry.step.facts.hits or ()}
        owners[entry.step] = frozenset(place for page in pages for place in by_page.get(page, ()))
        if opened and entry.item:
            by_item[entry.item] |= owners[entry.step]
    for entry in entries:
        if entry.step.kind not in ("search", "fetch", "prompt", "answer") and not owners[entry.step]:
            owners[entry.step] = frozenset(by_item[entry.item])
    return owners
