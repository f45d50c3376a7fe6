"""Python calls as steps hold them: a name, JSON arguments, and a result or exception that playback can rebuild."""

from __future__ import annotations

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from itertools import zip_longest
from pathlib import PurePath
from typing import Any
from uuid import UUID

from tracestore.errors import TracestoreError, nearest_name
from tracestore.objects.tools import is_context, is_injected
from tracestore.sdk.values import tame

# Keys of a step's `details`.
RETURNED, HOLDS, INEXACT, RAISED = "python_type", "python_holds", "python_inexact", "python_exception"

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_DEEPEST = 60
_JSON_TYPES = frozenset({type(None), bool, int, float, str, list, dict})


class Flattener:
    """Turns any value into JSON data. `exact` is False once something could only be described."""

    def __init__(self) -> None:
        self.exact = True
        self.holds: set[str] = set()  # The types inside it that JSON does not keep.
        self._open: set[int] = set()

    def __call__(self, value: Any) -> Any:
        if self._open and type(value) not in _JSON_TYPES:
            self.holds.add(type(value).__name__)
        if isinstance(value, Enum):
            return self(value.value)
        if value is None or isinstance(value, (str, int)):
            return tame(value)
        if isinstance(value, float):
            self.exact &= math.isfinite(value)
            return tame(float(value))
        if id(value) in self._open or len(self._open) > _DEEPEST:
            return self._described(value)
        self._open.add(id(value))
        try:
            return self._compound(value)
        except Exception:
            return self._described(value)
        finally:
            self._open.remove(id(value))

    def _compound(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            self.holds.update(f"{type(key).__name__} key" for key in value if type(key) is not str)
            return {str(self(key)): self(inner) for key, inner in value.items()}
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self(value._asdict())
        if isinstance(value, (list, tuple)):
            return [*map(self, value)]
        if isinstance(value, (set, frozenset)):
            return sorted(map(self, value), key=repr)
        if isinstance(value, (bytes, bytearray)):
            return value.decode()
        if isinstance(value, (date, time)):
            return value.isoformat()
        if isinstance(value, (PurePath, UUID, Decimal)):
            return str(value)
        if dataclasses.is_dataclass(value):
            return {field.name: self(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if hasattr(value, "model_dump"):
            return self(value.model_dump(mode="json", by_alias=True))
        return self(value.tolist()) if hasattr(value, "tolist") else self._described(value)

    def _described(self, value: Any) -> Any:
        self.exact = False
        try:
            # Without its address, so that the same call looks the same in the next run.
            return tame(_ADDRESS.sub("", repr(value))[:2000])
        except Exception:
            return f"<{type(value).__name__}>"


def as_data(value: Any) -> Any:
    return Flattener()(value)


def tool_name(function: Callable[..., Any], given: str | None) -> str:
    name = given or getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TracestoreError(f"the tool `{name}` is a generator, which has no one result", "have it return a list")
    return str(name)


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def argument_reader(
    function: Callable[..., Any], leave_out: Iterable[str] = ()
) -> Callable[[tuple[Any, ...], dict[str, Any]], Any]:
    """Gives a call's arguments by name, so that `f(1)` and `f(x=1)` are one call.

    Those in `leave_out` are left out, and so are a method's `self` and a framework's context.
    """
    signature = _signature(function)
    parameters = signature.parameters.values()
    further = [parameter.name for parameter in parameters if parameter.kind is parameter.VAR_KEYWORD]
    unwanted = {leave_out} if isinstance(leave_out, str) else set(leave_out)
    for name in () if further else unwanted - signature.parameters.keys():
        raise TracestoreError(
            f"the tool has no argument `{name}` to leave out", nearest_name(name, signature.parameters)
        )
    unwanted.update(first for first in list(signature.parameters)[:1] if first in ("self", "cls"))
    unwanted.update(parameter.name for parameter in parameters if is_injected(parameter))

    def is_wanted(name: str | None, value: Any) -> bool:
        return name not in unwanted and not is_context(value)

    def read(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            named = signature.bind(*args, **kwargs).arguments
        except TypeError:
            # A model often gets arguments wrong. The call will fail, and that is worth recording.
            given = zip_longest(list(signature.parameters)[: len(args)], args)
            unnamed = [value for name, value in given if is_wanted(name, value)]
            named = {"args": unnamed, **kwargs} if unnamed else kwargs
        else:
            for name in further:
                named.update(named.pop(name, {}))
        return as_data({name: value for name, value in named.items() if is_wanted(name, value)})

    return read


def without_defaults(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    parameters = _signature(function).parameters.values()
    defaults = {each.name: as_data(each.default) for each in parameters if each.default is not each.empty}
    return {name: value for name, value in arguments.items() if name not in defaults or value != defaults[name]}


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:
        return inspect.signature(lambda *args, **kwargs: None)


def returned(result: Any) -> dict[str, Any]:
    """The fields of a native line for a call that gave `result`."""
    flatten = Flattener()
    output = flatten(result)
    if result is None or type(result) is str:
        return {"output": output}
    details = {RETURNED: type(result).__name__, HOLDS: sorted(flatten.holds), INEXACT: not flatten.exact}
    return {"output": output, "details": {key: value for key, value in details.items() if value}}


def raised(error: BaseException) -> dict[str, Any]:
    """The fields of a native line for a call that raised `error`."""
    if not isinstance(error, Exception):
        return {"outcome": "cancelled", "output": described(error)}
    kind = type(error)
    plain = {name: value for name, value in vars(error).items() if isinstance(value, (str, int, float, type(None)))}
    # Only this gives an OSError's file name as an argument.
    arguments = OSError.__reduce__(error)[1] if isinstance(error, OSError) else error.args
    about = {"module": kind.__module__, "name": kind.__qualname__, "args": arguments, "attributes": plain}
    return {"outcome": "error", "output": described(error), "details": {RAISED: as_data(about)}}


def described(error: BaseException) -> str:
    return str(tame(f"{type(error).__name__}: {error}".removesuffix(": ")))
