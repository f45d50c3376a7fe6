"""Keeps a store in step with files that are being written. It ends in the same views as one ingest would."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from tracestore.ingest.files.listing import Candidate, display_path, survey, wholes
from tracestore.ingest.follow.tail import FileTail
from tracestore.ingest.formats import Formats
from tracestore.ingest.report import Options, Report, Result
from tracestore.ingest.run import Progress, ingest_files
from tracestore.ingest.tagging import Tagger
from tracestore.store import Store

# The most recently written files keep their decoders in memory, within both limits.
_MOST_TAILS, _MOST_TAIL_BYTES = 8, 512 << 20


class Follower:
    """Give it a store opened with `following=True`."""

    def __init__(self, store: Store, paths: Sequence[str], options: Options) -> None:
        self._store = store
        self._paths = paths
        self._options = options
        self._formats = Formats(store.settings, options.format)
        self._files: dict[str, Candidate] = {}  # As they were when last read.
        self._recent: dict[str, None] = {}  # The logs among them, the latest to be written last.
        self._tails: dict[str, FileTail] = {}
        self._tried: set[str] = set()  # For a tail, since they were last ingested.

    def read(self, changed: Collection[str] | None = None, progress: Progress | None = None) -> Report:
        """Stores what is new. `changed` names the files to look at, and None looks at all."""
        found, results = self._survey(changed)
        slow = {}
        for file in sorted(filter(self._has_changed, found.values()), key=_modified):
            # Taken out meanwhile: after an exception its memory may be ahead of the log.
            tail = self._tails.pop(file.path, None)
            if tail and (result := tail.catch_up(file)):
                self._tails[file.path] = tail
                self._note(file, is_log=True)
                results.append(result)
            else:
                slow[file.path] = file
        tagger = Tagger(self._store, self._options.tags)
        results += self._ingest(slow, tagger, progress)
        if results:
            self._store.refresh({result.source for result in results})
        # A follower is there for the sessions to come.
        return Report(results, tagger.finish(may_retag=False))

    def warm(self) -> bool:
        """Readies one more recent file for its next line. Returns whether there was one."""
        wanted = self._wanted()
        self._release([path for path in self._tails if path not in wanted])
        for path in wanted:
            if path not in self._tried:
                self._tried.add(path)
                if tail := FileTail.of(self._store, self._files[path], self._formats):
                    self._tails[path] = tail
                    self._store.redo(tail.source)  # Which leaves its sessions decoded.
                    return True
        return False

    def close(self) -> None:
        self._release(list(self._tails))

    def covers(self, source_path: str) -> bool:
        """Whether a source is one of the files, or a part of one."""
        return any(whole in self._files for whole in wholes(source_path))

    def _survey(self, changed: Collection[str] | None) -> tuple[dict[str, Candidate], list[Result]]:
        if changed is not None and (known := self._look_again(changed)) is not None:
            return known, []
        found: dict[str, Candidate] = {}
        failures = []
        for path in filter(os.path.exists, self._paths):
            for entry in survey(path, leave_out=self._store.folder):
                if isinstance(entry, Result):
                    failures += [entry] * (entry.status == "failed")
                elif entry.named or entry.path not in found:
                    found[entry.path] = entry
        for gone in self._files.keys() - found.keys():
            del self._files[gone]
            self._recent.pop(gone, None)
            if tail := self._tails.pop(gone, None):
                tail.finish()
        return found, failures

    def _look_again(self, files: Collection[str]) -> dict[str, Candidate] | None:
        """None if one of them is new or gone, which takes a whole survey."""
        found = {}
        for file in files:
            known = self._files.get(display_path(file)) or self._files.get(display_path(file).removesuffix("-wal"))
            now = next(survey(known.file, self._store.folder), None) if known else None
            if known is None or not isinstance(now, Candidate) or now.path != known.path:
                return None
            found[now.path] = now._replace(named=known.named)
        return found

    def _has_changed(self, file: Candidate) -> bool:
        return not file.signature or file != self._files.get(file.path)

    def _ingest(self, files: dict[str, Candidate], tagger: Tagger, progress: Progress | None) -> list[Result]:
        if not files:
            return []
        results = ingest_files(self._store, dict(sorted(files.items())), self._options, tagger, progress)
        for path, file in files.items():
            self._tried.discard(path)
            self._note(file, is_log=any(result.sessions and result.path == path for result in results[path]))
        return [result for of_file in results.values() for result in of_file]

    def _note(self, file: Candidate, is_log: bool) -> None:
        self._files[file.path] = file
        self._recent.pop(file.path, None)
        if is_log:
            self._recent[file.path] = None

    def _wanted(self) -> list[str]:
        wanted: list[str] = []
        size = 0
        for path in reversed(self._recent):
            size += self._files[path].size
            if wanted and (len(wanted) == _MOST_TAILS or size > _MOST_TAIL_BYTES):
                break
            wanted.append(path)
        return wanted

    def _release(self, paths: Iterable[str]) -> None:
        torn = {}
        for path in paths:
            tail = self._tails.pop(path)
            tail.finish()
            self._tried.discard(path)
            if tail.has_unfinished_line:
                torn[path] = self._files[path]
        if torn:
            # The line may never be finished, and its start is evidence too.
            results = ingest_files(self._store, torn, self._options, Tagger(self._store, self._options.tags))
            self._store.refresh({result.source for of_file in results.values() for result in of_file})


def _modified(file: Candidate) -> int:
    with suppress(OSError):
        return os.stat(file.file).st_mtime_ns
    return 0
