"""Answers an agent's calls from a recorded session, with no server and no network."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import chain
from typing import Any, TypeVar, cast, get_type_hints

import orjson

from tracestore.classify.names import bare_name
from tracestore.errors import TracestoreError
from tracestore.model import Session, Step
from tracestore.objects import calls
from tracestore.objects.tools import wrap_tool_object
from tracestore.replay.rerun.announcing import announce_playback
from tracestore.sdk.values import parse_json
from tracestore.util.json_values import whole_number, with_leaves
from tracestore.util.text import counted, one_line

__all__ = ["NotRecorded", "Playback"]

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN_TYPES: dict[str, Callable[[Any], Any]] = {
    kind.__name__: kind for kind in (dict, list, int, float, bool, tuple, set)
}


class NotRecorded(TracestoreError):
    """The recording has no answer to a call."""


class Tape:
    """A session's calls, each to be played once. A call is known by its tool and arguments, not by its place."""

    def __init__(self, session: Session, until: int | None = None, edits: Mapping[int, str] | None = None) -> None:
        if until is not None and not 0 <= until <= len(session.steps):
            length = counted(len(session.steps), "step")
            raise TracestoreError(f"there is no step {until} to go live after", f"this session has {length}")
        self.session = session
        self.calls = [step for step in session.steps if step.tool is not None]
        self.edits = _checked(edits or {}, self.calls, until)
        self.misses: list[NotRecorded] = []
        self._until = until
        self._waiting: dict[tuple[str, bytes], deque[Step]] = {}
        for step in self.calls:
            self._waiting.setdefault((step.tool or "", _canonical(step.input)), deque()).append(step)
        self._last_steps = {step.tool: step.n for step in self.calls if until is not None and step.n <= until}
        self._announced: set[str] = set()
        self._reached = 0
        # The last step to be played before going live. Steps of tools that never come here must not be waited for.
        self._goal = 0
        self._lock = threading.Lock()

    def expect(self, tools: Iterable[str]) -> None:
        """Says that calls of these tools will come here."""
        names = {tool: self._recorded_name(tool) for tool in tools}
        self._goal = max([self._goal, *(self._last_steps.get(name, 0) for name in names.values())])
        # After going live, a new call of any tool runs, so only a playback to the end can vouch for a tool.
        if self._until is None:
            announce_playback(names.keys() - self._announced)
            self._announced |= names.keys()

    def holds(self, tool: str, arguments: Any) -> bool:
        return (self._recorded_name(tool), _canonical(arguments)) in self._waiting

    def take(self, tool: str, arguments: Any) -> Step | None:
        """The step that answers this call, or None where it is to be made live. Raises NotRecorded."""
        with self._lock:
            self.expect([tool])
            waiting = self._waiting.get((self._recorded_name(tool), _canonical(arguments)))
            if waiting:
                step = waiting.popleft()
                if self._until is not None and step.n > self._until:
                    return None
                self._reached = max(self._reached, step.n)
                if step.outcome in ("pending", "cancelled") and step.n not in self.edits:
                    message = (
                        f"{_shown(tool, arguments)} has no result in the recording: step {step.n} is {step.outcome}"
                    )
                    raise self.miss(message, f"play back until step {step.n - 1}, and make this call live")
                return step
            if self._until is not None and self._reached >= self._goal:
                return None
            if waiting is not None:
                message = f"{_shown(tool, arguments)} is called more often than in the recording"
                raise self.miss(message, "record the run again, or go live after an earlier step")
            raise self.miss(f"{_shown(tool, arguments)} was not recorded; {self._nearest(tool, arguments)}")

    def miss(self, message: str, help: str = "record the run again, or go live before that step") -> NotRecorded:
        self.misses.append(NotRecorded(f"playback of {self.session.name}: {message}", help))
        return self.misses[-1]

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        tools = [step.tool for step in self.calls if step.tool]
        return {bare_name(tool): tool for tool in tools} | {tool: tool for tool in tools}

    def _recorded_name(self, tool: str) -> str:
        """A host's log has `notes__verify` for the tool that its server calls `verify`."""
        return self._names.get(tool, tool)

    def _nearest(self, tool: str, arguments: Any) -> str:
        candidates = [step for step in self.calls if step.tool == self._recorded_name(tool)] or self.calls
        if not candidates:
            return "the session has no calls"
        matcher = SequenceMatcher(b=f"{tool} {_canonical(arguments).decode():.300}", autojunk=False)

        def likeness(step: Step, measure: Callable[[], float]) -> tuple[float, int]:
            matcher.set_seq1(f"{step.tool} {_canonical(step.input).decode():.300}")
            return measure(), -abs(step.n - self._reached - 1)

        likely = sorted(candidates, key=lambda step: likeness(step, matcher.quick_ratio))[-30:]
        step = max(likely, key=lambda step: likeness(step, matcher.ratio))
        return f"the nearest is step {step.n}, {_shown(step.tool or '', step.input)}{_differing(step.input, arguments)}"


def _checked(edits: Mapping[int, str], calls: list[Step], until: int | None) -> dict[int, str]:
    played = [step.n for step in calls if until is None or step.n <= until]
    for n, text in edits.items():
        if not isinstance(text, str):
            raise TypeError(f"the edit of step {n} is {type(text).__name__}, not text")
        if n not in played:
            listed = one_line(", ".join(map(str, played)) or "none")
            raise TracestoreError(f"step {n!r} is not a call that is played back", f"the steps that are: {listed}")
    return dict(edits)


def _canonical(arguments: Any) -> bytes:
    return orjson.dumps({} if arguments is None else with_leaves(arguments, whole_number), option=orjson.OPT_SORT_KEYS)


def _shown(tool: str, arguments: Any) -> str:
    from tracestore.secrets import mask_value

    return one_line(f"{tool}({orjson.dumps(mask_value(arguments or {})).decode()})", 300)


def _differing(one: Any, other: Any) -> str:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return ""
    names = [name for name in one | other if name not in one or name not in other or one[name] != other[name]]
    return f", which differs in {one_line(', '.join(names))}" if names else ""


class Playback:
    """A recording that stands in for Python tools.

    `session` is a Session, the path of a log that holds one, or the id, the start of the id or the name of one in the
    store. With `until`, calls after that step run for real. `edits` gives steps, by their numbers, other results than
    the recorded ones.
    """

    def __init__(
        self,
        session: Session | str | os.PathLike[str],
        *,
        until: int | None = None,
        store: str | os.PathLike[str] | None = None,
        edits: Mapping[int, str] | None = None,
    ) -> None:
        self._tape = Tape(session if isinstance(session, Session) else _found(session, store), until, edits)

    @property
    def misses(self) -> list[NotRecorded]:
        """The errors raised so far, including those that the agent caught."""
        return list(self._tape.misses)

    def tool(self, function: F, /, *, name: str | None = None, leave_out: Iterable[str] = ()) -> F:
        """Decorates a function, sync or async, so that it returns or raises what was recorded and does not run."""
        if copy := wrap_tool_object(function, functools.partial(self.tool, leave_out=leave_out), name):
            return cast(F, copy)
        tool, arguments, tape = calls.tool_name(function, name), calls.argument_reader(function, leave_out), self._tape
        tape.expect([tool])

        def take(given: dict[str, Any]) -> Step | None:
            # A framework may fill in defaults, which its own log of the model's call does not have.
            if not tape.holds(tool, given) and tape.holds(tool, bare := calls.without_defaults(function, given)):
                given = bare
            return tape.take(tool, given)

        def played(*args: Any, **kwargs: Any) -> Any:
            step = take(arguments(args, kwargs))
            return function(*args, **kwargs) if step is None else self._result(step, function)

        async def played_async(*args: Any, **kwargs: Any) -> Any:
            step = take(arguments(args, kwargs))
            return await function(*args, **kwargs) if step is None else self._result(step, function)

        return cast(F, functools.wraps(function)(played_async if calls.is_async(function) else played))

    def _result(self, step: Step, function: Callable[..., Any]) -> Any:
        details = step.details if isinstance(step.details, dict) else {}
        if (edit := self._tape.edits.get(step.n)) is not None:
            plainly = parse_json(edit, edit) if calls.RETURNED in details else edit
            return next(_readings(edit, _return_type(function)), plainly)
        if step.outcome == "error":
            raise _exception(details.get(calls.RAISED), step.output)
        if step.output is None:
            return None
        declared = _return_type(function)
        if (kind := details.get(calls.RETURNED)) is None:
            # Text, or a result in another program's log, where only the annotation can say what it stands for.
            return next(_readings(step.output, declared), step.output)
        what = f"the {kind} that step {step.n} returned"
        if details.get(calls.INEXACT):
            advice = f"have `{step.tool}` return JSON data, dataclasses or pydantic models"
            raise self._tape.miss(f"{what} could only be recorded as a description", advice)
        is_plain = kind in _PLAIN_TYPES and calls.HOLDS not in details
        plain = [_PLAIN_TYPES[kind](parse_json(step.output))] if is_plain else []
        for value in chain(plain, _readings(step.output, declared)):
            if calls.returned(value).get("details") == details:
                return value
        raise self._tape.miss(f"{what} cannot be rebuilt", f"annotate `{step.tool}` with the whole type of its result")


def _found(reference: str | os.PathLike[str], location: str | os.PathLike[str] | None) -> Session:
    if isinstance(reference, str) and not os.path.isfile(reference):
        return _stored(reference, location)
    from tracestore.api import sessions_of

    first, *others = sessions_of(reference)
    if others:
        message = f"{os.fspath(reference)} holds {counted(len(others) + 1, 'session')}"
        raise TracestoreError(message, "give one of those from `tracestore.load(path)`")
    return first


def _stored(reference: str, location: str | os.PathLike[str] | None) -> Session:
    from tracestore.settings import load_settings
    from tracestore.store import Store
    from tracestore.store.location import store_exists, store_location

    if not store_exists(place := store_location(location)):
        raise TracestoreError(f"`{reference}` is no file, and there is no store at {place}", "check the path")
    with Store(place, load_settings()) as store:
        return store.read.session(store.read.resolve(reference))


def _return_type(function: Callable[..., Any]) -> Any:
    try:
        return get_type_hints(getattr(function, "func", function)).get("return", Any)
    except (NameError, TypeError):
        return Any


@functools.lru_cache(maxsize=64)
def _adapter(declared: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(declared)


def _readings(text: str, declared: Any) -> Iterator[Any]:
    """The values of the declared type that `text` can stand for."""
    if declared not in (Any, str):
        for value, strict in ((text, True), (parse_json(text, text), False), (text, False)):
            with suppress(ValueError, TypeError):
                yield _adapter(declared).validate_python(value, strict=strict)


def _exception(about: Any, text: str | None) -> Exception:
    """The recorded exception, where its class is loaded already: a log never makes us import anything."""
    if not isinstance(about, dict):
        return RuntimeError(text)
    kind: Any = sys.modules.get(str(about.get("module")))
    for part in str(about.get("name")).split("."):
        kind = getattr(kind, part, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return RuntimeError(text)
    arguments = about.get("args") or ()
    try:
        # A class of the user's own often takes other arguments than it passes on, so its constructor is not run.
        error = kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
        error.args = error.args or tuple(arguments)
        vars(error).update(about.get("attributes") or {})
        str(error)
    except Exception:
        return RuntimeError(text)
    return error
