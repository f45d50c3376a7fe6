"""Searches that no tool's name announces: by a script, by a request, or by a tool that is new to us."""

from __future__ import annotations

from collections.abc import Iterable

from tracestore.classify.payload import Fields, embedded_json, fields_of, first
from tracestore.classify.urls import find_urls, host_of, is_local
from tracestore.classify.web import entries_in
from tracestore.log.actions import Action

_TEXT_PER_HIT = 1500


def lists_the_web(action: Action, least_hosts: int | None = None) -> bool:
    """Whether a result is a search listing. A tracker's records have URLs too, but one host and an id each.

    Plain text counts only with `least_hosts`, which the caller gives if the call's name speaks of searching.
    """
    text = action.output or ""
    if "http" not in text:
        return False
    entries = [entry for entry in entries_in(embedded_json(text)) if not is_local(entry["url"])]
    if entries:
        has_excerpt = any(_is_a_hit(entry) for entry in entries)
        return has_excerpt or (all("id" not in entry for entry in entries) and _hosts(e["url"] for e in entries) > 1)
    urls = find_urls(text) if least_hosts else []
    return bool(least_hosts and _hosts(urls) >= least_hosts and len(text) < _TEXT_PER_HIT * len(urls))


def is_an_empty_listing(action: Action) -> bool:
    text = action.output or ""
    fields = fields_of(text) if len(text) < 1000 and '"results"' in text else {}
    return fields.get("results") == [] and "query" in fields


def _is_a_hit(entry: Fields) -> bool:
    is_record = not entry.keys().isdisjoint(("id", "number", "key", "state"))
    return "snippet" in entry or (
        "title" in entry and not is_record and first(entry, "content", "description") is not None
    )


def _hosts(urls: Iterable[str]) -> int:
    return len({host_of(url) for url in urls if not is_local(url)})
