"""Records a Python agent's run as it goes, as native lines through the same path as ingest."""

from __future__ import annotations

import functools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, Protocol, Self, TypeVar, cast, overload
from uuid import uuid4
from weakref import WeakSet

import orjson

from tracestore.errors import StoreError, TracestoreError
from tracestore.ingest.live import LiveSource
from tracestore.log.sources import now
from tracestore.model import Session
from tracestore.objects import calls
from tracestore.objects.tools import wrap_tool_object
from tracestore.settings import load_settings
from tracestore.store import Store
from tracestore.store.location import store_location

F = TypeVar("F", bound=Callable[..., Any])
Verdict = Literal["PASS", "RESEARCH_MORE", "REJECT"]
Texts = Sequence[str] | None

# A killed process writes nothing more, so a run has this status from its start until it ends in good order.
UNFINISHED = "interrupted or still running"

_writing = threading.RLock()
_stores: WeakSet[Store] = WeakSet()


def _before_fork() -> None:
    # A child that inherits a SQLite connection believes that it holds the parent's file locks, and can lose commits.
    _writing.acquire()
    for store in _stores:
        store.close()


def _in_child() -> None:
    global _writing
    _writing = threading.RLock()


os.register_at_fork(before=_before_fork, after_in_parent=lambda: _writing.release(), after_in_child=_in_child)


class Player(Protocol):
    """What a Recorder needs of `tracestore.replay.playback.Playback`, which the core may not import."""

    @property
    def misses(self) -> Sequence[TracestoreError]: ...

    def tool(self, function: F, /, *, name: str | None = None, leave_out: Iterable[str] = ()) -> F: ...


class Recorder:
    """One run of an agent, which is one session. Each step is on disk when its method returns.

    Threads and tasks may share it, and so may processes, by fork or by pickle. None always means unknown.
    With `playback`, the functions given to `tool` are answered from that recording and do not run.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        tags: Mapping[str, object] | None = None,
        store: str | os.PathLike[str] | None = None,
        playback: Player | None = None,
    ) -> None:
        self.id = str(uuid4())
        self._location = store_location(store)
        self._playback = playback
        self._owner = os.getpid()
        self._open: tuple[Store, LiveSource] | None = None
        about = {"name": name, "started": now(), "status": UNFINISHED, "tags": calls.as_data(tags)}
        self._write({"tracestore": 1, "kind": "session", **about})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
            return
        # The agent's own exception matters more than ours, and the run shows as interrupted in any case.
        with suppress(StoreError):
            self._step("error", text=calls.described(error))
            self._end("interrupted")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": None}

    def close(self) -> None:
        """Marks the run as finished, as leaving the `with` block does."""
        self._end("finished")
        if self._playback and self._playback.misses:
            # Agents catch whatever their tools raise, which must not make a failed playback pass.
            raise self._playback.misses[0]

    def session(self) -> Session:
        """The run so far, for `check`, a snapshot or a playback."""
        with _writing, Store(self._location, load_settings()) as store:
            return store.read.session(self.id)

    def prompt(self, text: str, *, item: str | None = None) -> None:
        """What the agent was asked. It starts a turn."""
        self._step("prompt", item, text=calls.as_data(text))

    def plan(self, goal: str, steps: Texts = None, *, item: str | None = None) -> None:
        self._step("plan", item, input=_known(goal=goal, steps=steps))

    def search(
        self, query: str, results: Iterable[str | Mapping[str, Any]] | None = None, *, item: str | None = None
    ) -> None:
        """Each result is a URL, or has `url` and perhaps `title` and `snippet`."""
        listed = results if results is None or isinstance(results, (str, Mapping)) else list(results)
        self._step("search", item, input=_known(query=query), output=calls.as_data(listed))

    def fetch(
        self,
        url: str,
        text: str | None = None,
        *,
        status: int | None = None,
        final_url: str | None = None,
        error: str | None = None,
        item: str | None = None,
    ) -> None:
        """The page counts as read unless there is an `error` or a status of 400 or more."""
        result = _known(output=error or text, details=_known(status=status, final_url=final_url) or None)
        self._step("fetch", item, input=_known(url=url), outcome="ok" if error is None else "error", **result)

    def think(
        self,
        current_assessment: str,
        *,
        reason: str | None = None,
        confirmed_facts: Texts = None,
        uncertainties: Texts = None,
        conflicting_evidence: Texts = None,
        missing_information: Texts = None,
        options: Texts = None,
        recommended_next_action: str | None = None,
        confidence: float | None = None,
        item: str | None = None,
    ) -> None:
        """The fields are those of the `deep_think` tool."""
        self._step("think", item, tool="deep_think", input=_fields(locals()))

    def verify(
        self,
        status: Verdict,
        *,
        claim: str | None = None,
        primary_source_found: bool | None = None,
        date_verified: bool | None = None,
        factual_conflicts: Texts = None,
        unsupported_claims: Texts = None,
        confidence: float | None = None,
        importance: str | None = None,
        decision: Literal["adopt", "reject"] | None = None,
        primary_source_url: str | None = None,
        event_date: str | None = None,
        published_date: str | None = None,
        item: str | None = None,
    ) -> None:
        """The fields are those of the `verify` tool."""
        self._step("verify", item, input=_fields(locals()))

    def answer(self, text: str, *, item: str | None = None) -> None:
        self._step("answer", item, text=calls.as_data(text))

    def call(self, tool: str, arguments: object = None, result: object = None, *, item: str | None = None) -> None:
        """Any call that has already been made. Its name and fields decide its kind."""
        self._step(None, item, tool=tool, input=calls.as_data(arguments), **calls.returned(result))

    def usage(
        self,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        *,
        cache_read_tokens: int | None = None,
        cache_write_tokens: int | None = None,
        model: str | None = None,
        cost: float | None = None,
    ) -> None:
        """What one model response used, counted at the latest step. Input includes cached tokens; cost is in USD."""
        self._write({"kind": "usage", "id": _new_key(), "usage": _fields(locals())})

    def tag(self, /, **tags: object) -> None:
        """Adds or changes tags, such as a score. This works after the run has ended too."""
        self._write({"kind": "session", "tags": calls.as_data(tags)})

    @overload
    def tool(self, function: F, /, *, name: str | None = None, leave_out: Iterable[str] = ()) -> F: ...
    @overload
    def tool(self, /, *, name: str | None = None, leave_out: Iterable[str] = ()) -> Callable[[F], F]: ...
    def tool(
        self, function: F | None = None, /, *, name: str | None = None, leave_out: Iterable[str] = ()
    ) -> F | Callable[[F], F]:
        """Decorates a function, sync or async, so that each call is a step: pending at first, then with its result.

        The arguments in `leave_out` are not recorded, nor is a framework's context. A LangChain tool works too.
        """
        if function is None:
            return functools.partial(self.tool, name=name, leave_out=leave_out)
        if copy := wrap_tool_object(function, functools.partial(self.tool, leave_out=leave_out), name):
            return cast(F, copy)
        tool, arguments = calls.tool_name(function, name), calls.argument_reader(function, leave_out)
        inner = self._playback.tool(function, name=tool, leave_out=leave_out) if self._playback else function

        def recorded(*args: Any, **kwargs: Any) -> Any:
            with self._calling(tool, arguments(args, kwargs)) as ending:
                ending |= calls.returned(result := inner(*args, **kwargs))
            return result

        async def recorded_async(*args: Any, **kwargs: Any) -> Any:
            with self._calling(tool, arguments(args, kwargs)) as ending:
                ending |= calls.returned(result := await inner(*args, **kwargs))
            return result

        return cast(F, functools.wraps(function)(recorded_async if calls.is_async(function) else recorded))

    @contextmanager
    def _calling(self, tool: str, arguments: Any) -> Iterator[dict[str, Any]]:
        line = {"id": _new_key(), "tool": tool, "input": arguments, "time": now()}
        self._write(line | {"outcome": "pending"})
        try:
            yield line
        except BaseException as error:
            line |= calls.raised(error)
            raise
        finally:
            self._write(line | {"ended": now()})

    def _step(self, kind: str | None, item: str | None = None, **fields: Any) -> None:
        self._write({"id": _new_key(), **_known(kind=kind, item=item), "time": now(), **fields})

    def _write(self, line: dict[str, Any]) -> None:
        data = orjson.dumps({"session": self.id, **line}, option=orjson.OPT_APPEND_NEWLINE)
        with _writing:
            if self._open is None:
                store = Store(self._location)
                _stores.add(store)
                self._open = store, LiveSource(store, f"recorder:{self.id}", "native")
            problems = self._open[1].append(data)
        for problem in problems:
            warnings.warn(problem, stacklevel=3)

    def _end(self, status: str) -> None:
        # A worker that leaves its own `with` block does not end the run of its parent.
        is_owner = os.getpid() == self._owner
        with _writing:
            if is_owner:
                self._write({"kind": "session", "status": status})
            if self._open:
                (store, source), self._open = self._open, None
                with store:
                    if is_owner:
                        source.finish()


def _new_key() -> str:
    return os.urandom(8).hex()


def _known(**fields: Any) -> dict[str, Any]:
    flatten = calls.Flattener()
    return {name: flatten(value) for name, value in fields.items() if value is not None}


def _fields(arguments: dict[str, Any]) -> dict[str, Any]:
    """For a method whose parameters are the step's fields."""
    return _known(**{name: value for name, value in arguments.items() if name not in ("self", "item")})
