"""The stories of an experiment's arms, shuffled for a reader who must not know whose each is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tracestore.analysis.told import Told, told_stories
from tracestore.analysis.trace import Trace
from tracestore.log.backend import Log
from tracestore.log.chain import short_digest
from tracestore.log.marks import Mark, add_mark, marks_of
from tracestore.replay.compare.cases import top_sessions
from tracestore.store import Store
from tracestore.store.filters import Selection


@dataclass(eq=False)
class Entry:
    session: str
    told: Told
    mark: Mark
    earlier: str | None  # The title of a story that the same arm had already told from one of its pages.
    is_stale: bool  # `stale-source` flags it.


def entries_of(store: Store, selection: Selection, log: Log) -> Iterator[Entry]:
    """One arm's, in the order in which it told them. `log` has the marks."""
    titles: dict[str, str] = {}
    for session in top_sessions(store, selection):
        marks = marks_of(log, session.id, session.path)
        stale = {finding.subject for finding in store.read.findings(session.id) if finding.rule == "stale-source"}
        for told in told_stories(Trace(session, store.settings)):
            earlier = next((titles[source] for source in sorted(told.sources) if source in titles), None)
            is_stale = any(page.url in stale for page in told.story.pages)
            yield Entry(session.id, told, marks.get(told.key, Mark()), earlier, is_stale)
            for source in told.sources:
                titles.setdefault(source, told.story.title)


class Review:
    def __init__(self, log: Log, entries: Iterable[Entry]) -> None:
        """The order is that of a digest, so it says nothing of the arms and is the same when a review is resumed."""
        self._log = log
        shuffled = {short_digest(entry.session, *entry.told.key, length=20): entry for entry in entries}
        self.entries = [shuffled[digest] for digest in sorted(shuffled)]

    @property
    def marked(self) -> int:
        return sum(entry.mark.verdict is not None for entry in self.entries)

    def next_unmarked(self, after: int = -1) -> int | None:
        """Going round to those that were skipped, and never `after` itself."""
        order = (*range(after + 1, len(self.entries)), *range(after))
        return next((index for index in order if self.entries[index].mark.verdict is None), None)

    def set_mark(self, entry: Entry, mark: Mark) -> None:
        if mark != entry.mark:
            add_mark(self._log, entry.session, entry.told.key, mark)
            entry.mark = mark
