"""A run whose model calls go through the proxy, and the session that it makes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tracestore.adapters.live.model_proxy.journal import Journal
from tracestore.adapters.model_calls import ModelCalls
from tracestore.cli.rerunning.director import Rerun
from tracestore.errors import missing_extra
from tracestore.ingest.live import LiveSource
from tracestore.replay.diff.runs import Run
from tracestore.settings import Settings
from tracestore.store import Store


class Proxied:
    """The proxy for one run. With `rerun` it answers from a recording, and else it only records."""

    def __init__(
        self, journal: Journal, warn: Callable[[str], None], rerun: Rerun | None, upstream: str | None = None
    ) -> None:
        try:
            from tracestore.adapters.live.model_proxy.server import ModelProxy
            from tracestore.adapters.live.model_proxy.upstreams import Upstreams
        except ModuleNotFoundError as error:
            if error.name not in ("httpx2", "uvicorn"):
                raise
            raise missing_extra("recording model calls", "rerun") from None
        self._rerun = rerun
        self.upstreams = Upstreams(dict(os.environ), upstream)
        self.proxy = ModelProxy(self.upstreams, journal, warn, rerun)

    @contextmanager
    def serving(self, port: int = 0) -> Iterator[tuple[str, dict[str, str]]]:
        """Gives the proxy's address, and the variables to set for the agent."""
        rerun = self._rerun
        with self.proxy.serving(port) as address:
            variables = self.upstreams.variables(address) | (rerun.variables if rerun else {})
            # Clients do not start without a key. But a made-up one keeps an agent from loading the real one, which
            # a live call needs, and one that the recorded run lacked can change what the agent offers its model.
            if rerun and rerun.live_after is None:
                needed = rerun.recording.key_variables(of_its_apis=not port)
                variables |= {name: "none" for name in needed if not os.environ.get(name)}
            yield address, variables


def source_name(journal: Journal) -> str:
    return f"record:{journal.id}"


def run_of(journal: Journal, lines: bytes, settings: Settings) -> Run:
    """Read in a store of its own, so that the report does not depend on the user's."""
    with Store.temporary(settings) as store:
        LiveSource(store, source_name(journal), ModelCalls.name).append(lines)
        return Run.read(store, journal.id, journal.id[:8])
