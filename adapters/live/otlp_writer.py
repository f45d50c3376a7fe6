"""The one thread that stores received traces, a source for each."""

from __future__ import annotations

import queue
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from tracestore.ingest.decoders import Decoders
from tracestore.ingest.live import LiveSource, append_together
from tracestore.ingest.report import Report
from tracestore.store import Store


class TraceWriter:
    def __init__(self, store: Store, tags: Mapping[str, str], max_waiting: int = 64) -> None:
        self._store = store
        self._tags = tags
        self._decoders = Decoders()
        self._max_waiting = max_waiting
        self._waiting: dict[Future[Report], Mapping[str, bytes]] = {}
        self._turns: queue.SimpleQueue[Future[Report] | None] = queue.SimpleQueue()
        # Not an executor's thread, which would keep the process alive while another process holds the write lock.
        self._thread = threading.Thread(target=self._work, name="tracestore-writer", daemon=True)
        self._thread.start()

    def submit(self, traces: Mapping[str, bytes]) -> Future[Report]:
        """Done once the lines and their steps are on disk. Raises queue.Full when too many wait."""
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
        while future := self._turns.get():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self.write(self._waiting[future]))
                except Exception as error:
                    future.set_exception(error)

    def write(self, traces: Mapping[str, bytes]) -> Report:
        lines = {LiveSource(self._store, f"otlp:{id}", "otlp", self._tags): own for id, own in traces.items()}
        return Report(append_together(self._store, lines, self._decoders))
