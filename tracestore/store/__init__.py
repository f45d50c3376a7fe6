"""A store: the log, and the views kept in step with it. Importing this module loads nothing heavy."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

from tracestore.errors import storage_failure
from tracestore.settings import NO_SETTINGS, Settings
from tracestore.store.location import open_log, store_location
from tracestore.util.connections import is_damage
from tracestore.util.sql import Fault
from tracestore.views import freshness
from tracestore.views.database import Views, tick

if TYPE_CHECKING:
    from tracestore.log.session_streams import SessionStream
    from tracestore.store.reader import Reader
    from tracestore.views.projection import Projection

T = TypeVar("T")


class Store:
    """Safe to use from several threads. `jobs` above 1 forks, so leave it alone in a program that has threads."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        settings: Settings = NO_SETTINGS,
        *,
        jobs: int = 1,
        following: bool = False,
    ) -> None:
        """`following` suits a process that refreshes often: it keeps the latest sessions decoded."""
        self.location = store_location(location)
        self.log, self.folder = open_log(self.location)
        self.log.identity()  # Refuses a newer format before anything is written.
        self.views = Views(self.folder, self.log, settings)
        self.settings = settings
        self.jobs = jobs
        self.is_temporary = False
        self._following = following
        self._projection: Projection | None = None
        self._settings_checked = False
        self._refreshing = threading.RLock()

    @classmethod
    @contextmanager
    def temporary(cls, settings: Settings = NO_SETTINGS, *, jobs: int = 1, following: bool = False) -> Iterator[Self]:
        """An empty store that leaves nothing behind."""
        from tracestore.util.scratch import scratch_folder

        with (
            scratch_folder() as folder,
            cls(folder, settings, jobs=jobs, following=following) as store,
        ):
            store.is_temporary = True
            yield store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def read(self) -> Reader:
        """Sessions, steps and findings, as of the last `refresh`, which this does once itself."""
        from tracestore.store.reader import Reader

        self.refresh()
        return Reader(self)

    def refresh(self, sources: Collection[str] | None = None) -> int:
        """Brings the views up to date, for all sessions or for those of `sources`.

        Returns a number that changes whenever the views do, by whichever process. It is cheap when nothing is new.
        """
        return self._mending(lambda: self._refresh(sources))

    def index(self) -> None:
        """Brings the list of sources up to date, and leaves sessions for `refresh`."""
        self._mending(self._index)

    def load_rules(self) -> Projection:
        from tracestore.views.projection import Projection

        self._projection = self._projection or Projection(self.views, self.settings, self._following)
        return self._projection

    def project_fresh(self, tellings: dict[str, SessionStream]) -> None:
        """Projects what an ingest has just written and still has in memory. All else is left for `refresh`."""

        def project() -> None:
            self._prepare()
            self.load_rules().run_fresh(tellings)

        if tellings and not self._following:
            self._mending(project)

    def rebuild(self) -> None:
        with self._refreshing:
            try:
                self._start_views_afresh()
            except (sqlite3.Error, OSError) as error:
                raise storage_failure(self.folder, error) from None
            self.refresh()

    def redo(self, source: str) -> None:
        """Projects the sessions of one source again."""

        def touch() -> None:
            with self.views.writing() as database:
                query = (
                    "replace into dirty (session, clock) select session, ? from tellings where stream between ? and ?"
                )
                database.execute(query, (tick(database), source, source + "~"))

        self.index()
        self._mending(touch)
        self.refresh({source})

    def healing(self, work: Callable[[], T]) -> T:
        """Runs a read of the views, and once more on new views if they prove damaged."""
        try:
            return work()
        except sqlite3.DatabaseError:
            self.rebuild()
            return work()

    def close(self) -> None:
        """Lets go of all connections. The store stays usable: they open again when needed."""
        self._close_views()
        self.log.close()

    def _mending(self, work: Callable[[], T]) -> T:
        with self._refreshing:
            try:
                try:
                    return work()
                except sqlite3.DatabaseError as error:
                    is_missing = Fault.of(error) in (Fault.NO_TABLE, Fault.NO_COLUMN, Fault.NO_OTHER)
                    if not is_damage(error) and not is_missing:
                        raise
                    self._start_views_afresh()
                    return work()
            except (sqlite3.OperationalError, OSError) as error:
                if self.views.in_memory:
                    raise storage_failure(self.folder, error) from None
            # A full disk or a read-only folder must not stop reading.
            self._forget_views()
            self.views.move_to_memory()
            self.jobs = 1
            return work()

    def _index(self) -> None:
        if self.views.was_replaced():
            self._forget_views()
        if not self.views.is_usable():
            self._start_views_afresh(unless_usable=True)
        if int(self.views.meta()["position"]) < self.log.end():
            from tracestore.views.index import follow_log

            follow_log(self.views)

    def _prepare(self) -> None:
        self._index()
        # Once only: two long-lived processes with different rules installed would undo each other for ever.
        if not self._settings_checked:
            self._check_settings()
            self._settings_checked = True

    def _refresh(self, sources: Collection[str] | None) -> int:
        self._prepare()
        if self.views.rows("select 1 from dirty limit 1") or self.views.has_stale_entries():
            self.load_rules().run(self.jobs, self.close, sources)
        meta = self.views.meta()
        return hash((meta["position"], meta["clock"], *self.views.rows("select count(*) from dirty")))

    def _check_settings(self) -> None:
        meta = self.views.meta()
        if not freshness.is_fresh(meta, self.settings):
            fingerprint, files = freshness.code_fingerprint(self.settings)
            harmless = (sqlite3.OperationalError, OSError) if fingerprint == meta.get("fingerprint") else ()
            with suppress(*harmless):
                freshness.adopt(self.views, self.settings, fingerprint, files)

    def _start_views_afresh(self, unless_usable: bool = False) -> None:
        self._forget_views()
        self.views.remake(unless_usable)

    def _forget_views(self) -> None:
        self._close_views()
        self._settings_checked, self._projection = False, None

    def _close_views(self) -> None:
        if "read" in vars(self):
            self.read.queries.close()
        self.views.close()
