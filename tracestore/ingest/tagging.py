"""Keeps `ingest --tag` from relabelling the sessions that were there before, as when two arms share one folder.

Such a tag belongs to a source. A session that is to keep another value gets an event of its own, which says so.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from tracestore.ingest.files.listing import wholes
from tracestore.ingest.report import Result, Tagged
from tracestore.log.events import SESSION_TAGGED
from tracestore.store import Store
from tracestore.views import lookups

Tags = dict[str, Any]


class Tagger:
    """Call `before` and `after` around the reading of files, and `finish` once the views are up to date."""

    def __init__(self, store: Store, tags: Iterable[tuple[str, str]]) -> None:
        self._store, self._views = store, store.views
        self._tags = dict(tags)
        self._before: dict[str, str] = {}  # Every session's tags, as JSON.
        self._source_tags: dict[str, str] = {}
        self._told: set[str] = set()  # The sessions of the files that were read.
        self._new: set[str] = set()

    def before(self, paths: Collection[str]) -> None:
        """Sessions are kept before their sources change, so that an ingest that is killed relabels nothing."""
        if not self._tags or self._store.log.end() <= 1:
            return
        sources = lookups.sources(self._views)
        self._source_tags = {id: tags for id, _, tags in sources}
        ours = {id for id, path, _ in sources if any(whole in paths for whole in wholes(path))}
        self._store.refresh(ours)
        self._before = {one.id: one.tags for one in lookups.headings(self._views)}
        self._keep({session: self._others(session) for session in lookups.told_by(self._views, ours)})

    def after(self, results: Iterable[Result]) -> None:
        """A new or moved file may tell an earlier session too, and such a session may have a new subagent."""
        if not self._tags:
            return
        self._store.index()
        parents = lookups.told_by(self._views, {result.source for result in results} - {""})
        self._told.update(parents)
        kept = {}
        for session in parents:
            lineage = [session]
            while lineage[-1] not in self._before and (parent := parents.get(lineage[-1])) and parent not in lineage:
                lineage.append(parent)
            if lineage[-1] in self._before:
                kept[session] = self._before[lineage[-1]]
            else:
                self._new.add(session)
        self._before |= kept
        self._keep({session: self._others(session) for session in kept})

    def finish(self, may_retag: bool = True) -> list[Tagged]:
        """With no new session, the tags were meant for the earlier ones."""
        if not self._told:
            return []
        now = self._current()
        if may_retag and not self._new & now.keys():
            self._retag()
            now = self._current()
        return [self._outcome(name, value, now) for name, value in self._tags.items()]

    def _current(self) -> dict[str, Tags]:
        return {one.id: json.loads(one.tags) for one in lookups.headings(self._views, self._told)}

    def _others(self, session: str) -> Tags:
        """The values that it had, where the tags now give another."""
        had = json.loads(self._before.get(session, "{}"))
        return {name: had[name] for name, value in self._tags.items() if name in had and _text(had[name]) != value}

    def _retag(self) -> None:
        """Not with a tag that a source has already: that only repeats the last ingest, or finishes it."""
        sources = lookups.sources_telling(self._views, self._told)
        given = {tag for source in sources for tag in json.loads(self._source_tags.get(source, "{}")).items()}
        tags = {name: value for name, value in self._tags.items() if (name, value) not in given}
        kept = {id: lookups.kept_tags(self._views, id) for id in self._told}
        self._keep({id: {name: tags[name] for name in kept[id] if name in tags} for id in kept})
        self._store.refresh(sources)

    def _keep(self, wanted: dict[str, Tags]) -> None:
        from tracestore.log.notes import add_notes

        notes = {}
        for session, tags in wanted.items():
            if tags and (kept := lookups.kept_tags(self._views, session)) | tags != kept:
                notes[session] = {"tags": kept | tags}
        add_notes(self._store.log, notes, SESSION_TAGGED)
        self._store.index()

    def _outcome(self, name: str, value: str, now: dict[str, Tags]) -> Tagged:
        changed: Counter[str | None] = Counter()
        kept: Counter[str | None] = Counter()
        for session in sorted(now.keys() - self._new):
            had, has = (_text(tags.get(name)) for tags in (json.loads(self._before[session]), now[session]))
            if has != value:
                kept[has] += 1
            elif had != value:
                changed[had] += 1
        return Tagged(name, value, len(self._new & now.keys()), changed, kept)


def _text(value: Any) -> str | None:
    return (
        value
        if value is None or isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    )
