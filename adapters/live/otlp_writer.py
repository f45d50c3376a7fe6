"""The one thread that stores received traces, a source for each."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from tracestore.ingest.receiving import Receiving
from tracestore.ingest.report import Report, Result
from tracestore.store import Store


class TraceWriter:
    """`warn` is told of problems with steps that are derived after their batch was answered."""

    def __init__(
        self, store: Store, tags: Mapping[str, str], warn: Callable[[str], None], max_waiting: int = 64
    ) -> None:
        self._receiving = Receiving(store, "otlp", tags)
        self._warn = warn
        self._max_waiting = max_waiting
        self._waiting: dict[Future[Report], Mapping[str, bytes]] = {}
        self._turns: queue.SimpleQueue[Future[Report] | None] = queue.SimpleQueue()
        # Not an executor's thread, which would keep the process alive while another process holds the write lock.
        self._thread = threading.Thread(target=self._work, name="tracestore-writer", daemon=True)
        self._thread.start()

    def submit(self, traces: Mapping[str, bytes]) -> Future[Report]:
        """Done once the lines are on disk. Raises queue.Full when too many wait."""
        if len(self._waiting) >= self._max_waiting:
            raise queue.Full
        future: Future[Report] = Future()
        self._waiting[future] = traces
        future.add_done_callback(self._waiting.pop)  # Also when it is cancelled, which frees its place and its bytes.
        self._turns.put(future)
        return future

    def close(self, seconds: float = 5) -> None:
        self._turns.put(None)
        self._thread.join(seconds)

    def _work(self) -> None:
        self._catch_up(self._receiving.recover)
        while future := self._next():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self.write(self._waiting[future]))
                except Exception as error:
                    future.set_exception(error)
        self._catch_up(lambda: self._receiving.derive(due_by=float("inf")))

    def _next(self) -> Future[Report] | None:
        while True:
            try:
                return self._turns.get(timeout=self._receiving.seconds_until_due())
            except queue.Empty:
                self._catch_up(lambda: self._receiving.derive(due_by=time.monotonic()))

    def _catch_up(self, derive: Callable[[], list[Result]]) -> None:
        try:
            report = Report(derive())
        except Exception as error:
            self._warn(f"some stored spans have no steps yet ({error}); `tracestore rebuild --reread` derives them")
            return
        for warning in (*report.warnings, *(f"{failure.path}: {failure.message}" for failure in report.failures)):
            self._warn(warning)

    def write(self, traces: Mapping[str, bytes]) -> Report:
        return Report(self._receiving.append(traces))
