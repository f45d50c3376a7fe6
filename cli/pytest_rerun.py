"""What is behind the `trace_rerun` fixture."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import pytest
from click import unstyle

from tracestore.adapters.live.model_proxy.journal import Journal
from tracestore.adapters.live.model_proxy.recording import Recording
from tracestore.api import require_read
from tracestore.cli.rerunning.director import Rerun, Wishes
from tracestore.cli.rerunning.runs import Proxied, run_of
from tracestore.errors import TracestoreError
from tracestore.ingest.run import ingest
from tracestore.model import Session
from tracestore.settings import Settings, load_settings
from tracestore.store import Store

_SPELLING = {
    "record": "pytest --trace-record",
    "until": "the marker's `until`",
    "ignore": "`ignore` or `ignore_text`",
    "allow": "the marker's `allow_side_effects=True`",
    "address": "let the model's client take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL",
}
_NO_CALL = f"no model call came\nhelp: {_SPELLING['address']}"


class TraceRerun:
    """The model calls of one test."""

    def __init__(self, path: Path, journal: Journal, proxied: Proxied, rerun: Rerun | None, settings: Settings) -> None:
        self.path = path
        self._journal, self._proxied, self._rerun, self._settings = journal, proxied, rerun, settings

    def session(self) -> Session:
        """The run so far."""
        __tracebackhide__ = True
        self._judge(has_ended=False)
        if not self._journal.requests:
            pytest.fail(_NO_CALL, pytrace=False)
        return run_of(self._journal, self._journal.so_far(), self._settings).session

    def _judge(self, has_ended: bool) -> None:
        """Agents catch what their clients raise, which must not let a test pass."""
        self._proxied.proxy.settle()
        if self._rerun is None:
            if has_ended and not self._journal.requests:
                pytest.fail(_NO_CALL, pytrace=False)
        elif stop := self._rerun.outcome() if has_ended else self._rerun.stop:
            lines = [
                f"{self.path}: {stop.message}",
                *map(unstyle, stop.lines),
                f"help: {stop.help.format_map(_SPELLING)}",
            ]
            raise pytest.fail.Exception("\n".join(lines), pytrace=False) from None


@contextmanager
def rerunning(item: pytest.Item, path: str | Path | None = None, **given: Any) -> Iterator[TraceRerun]:
    """Takes the marker's arguments: a path, and the fields of `Wishes`."""
    file = item.path.parent / (path or Path("__recordings__", item.path.stem, _file_name(item)))
    given |= {name: _each(given.get(name, ())) for name in ("ignore", "ignore_text")}
    given["edits"] = given.get("edits") or {}
    wishes = Wishes(**given)
    settings, journal = load_settings(), Journal(file.stem, {}, warnings.warn)
    # A what-if reads its recording, and must never replace it.
    records = item.config.getoption("trace_record") and wishes.live_after is None
    with ExitStack() as stack:
        try:
            rerun = None if records else stack.enter_context(Rerun.prepared(_read(file, settings), wishes, settings))
            proxied = Proxied(journal, warnings.warn, rerun)
        except TracestoreError as error:
            raise pytest.fail.Exception(f"{error.message}\nhelp: {error.help}", pytrace=False) from None
        from tracestore.adapters.live.model_proxy.redirecting import redirected  # It needs the extra.

        address, variables = stack.enter_context(proxied.serving())
        stack.enter_context(redirected(proxied.upstreams.in_place_of(address)))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in variables.items():
            patch.setenv(name, value)
        yield TraceRerun(file, journal, proxied, rerun, settings)
    journal.end(None)
    if records and journal.requests:
        journal.save(file)


def _read(path: Path, settings: Settings) -> Recording:
    if not path.is_file():
        raise TracestoreError(f"there is no recording at {path}", "run pytest with --trace-record to make it")
    with Store.temporary(settings) as store:
        require_read(ingest(store, [path]))
        sessions = list(store.read.sessions())
        if len(sessions) != 1:
            raise TracestoreError(f"{path} holds {len(sessions)} sessions", "run pytest with --trace-record")
        return Recording(store, sessions[0])


def _file_name(item: pytest.Item) -> str:
    """Tests whose names differ only in what a file's name cannot hold are told apart by a digest."""
    name = item.nodeid.partition("::")[2].replace("::", ".")
    plain = re.sub(r"[^\w.\[\]-]", "_", name)[:60]
    return f"{plain}{'' if plain == name else '-' + sha256(name.encode()).hexdigest()[:8]}.jsonl"


def _each(values: Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
