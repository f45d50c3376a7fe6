"""`assert_calls`: what a run must and must not have called, where a snapshot would be too strict."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from tracestore.api import sessions_of
from tracestore.classify.names import bare_name
from tracestore.model import Step
from tracestore.secrets import mask_value
from tracestore.util.text import counted, one_line

Call = str | tuple[str, Mapping[str, Any]]
_MOST_ROWS = 60


class _Expected(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]

    @classmethod
    def each(cls, calls: Iterable[Call]) -> list[_Expected]:
        expected = []
        for call in [calls] if isinstance(calls, str) else calls:
            match (call, {}) if isinstance(call, str) else call:
                case (str(tool), Mapping() as arguments):
                    expected.append(cls(tool, arguments))
                case _:
                    raise TypeError(f'a call is "tool" or ("tool", {{"argument": value}}), not {call!r:.80}')
        return expected

    def names(self, step: Step) -> bool:
        return self.tool in (step.tool, bare_name(step.tool or ""))

    def fits(self, step: Step) -> bool:
        return self.names(step) and (not self.arguments or _contains(step.input, self.arguments))


def assert_calls(run: object, calls: Iterable[Call], *, any_order: bool = False, never: Iterable[Call] = ()) -> None:
    """Fails unless the run made these calls in this order, and none that `never` lists. Others may come between.

    A call is a tool's name, or a name and values that its arguments contain. Subagents' calls count too.
    """
    __tracebackhide__ = True
    expected, forbidden = _Expected.each(calls), _Expected.each(never)
    if not expected and not forbidden:
        raise ValueError("give at least one call, in `calls` or in `never`")
    members = [member for session in sessions_of(run) for member in session.family()]
    steps = [step for member in members for step in member.steps if step.tool and not step.inherited]
    if len(members) > 1 and all(step.time for step in steps):
        steps.sort(key=lambda step: step.time or "")
    fitting = [[at for at, step in enumerate(steps) if one.fits(step)] for one in expected]
    found = _in_any_order(fitting) if any_order else _in_order(fitting)
    unwanted = {at for at, step in enumerate(steps) if any(one.fits(step) for one in forbidden)}
    faults = [f"{counted(len(expected) - len(found), 'expected call')} missing"] * (len(found) < len(expected))
    faults += [f"{counted(len(unwanted), 'forbidden call')} made"] * bool(unwanted)
    if forbidden:  # What a log cannot show proves no absence.
        faults += [f"{member.name} is only partly read, so it may hide a call" for member in members if member.unread]
    if faults:
        heading = f"{', '.join(faults)} (= expected, - missing, ! forbidden)"
        raise AssertionError("\n".join([heading, *_rows(steps, expected, found, unwanted)]))


def _contains(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(actual, dict) and all(
            name in actual and _contains(actual[name], value) for name, value in wanted.items()
        )
    if isinstance(wanted, (list, tuple)):
        return isinstance(actual, list) and all(_contains(actual, value) for value in wanted)
    if isinstance(actual, list):
        return any(_contains(inner, wanted) for inner in actual)
    if isinstance(wanted, re.Pattern):
        return isinstance(actual, str) and wanted.search(actual) is not None
    if isinstance(wanted, str):
        return isinstance(actual, str) and wanted in actual
    return bool(wanted == actual) and isinstance(wanted, bool) == isinstance(actual, bool)


def _in_order(fitting: list[list[int]]) -> dict[int, int]:
    """The most expected calls that come in order, each with the place of its step."""
    best: list[dict[int, int]] = [{}]  # Of each length, the match that ends earliest.
    for number, places in enumerate(fitting):
        for length in reversed(range(len(best))):
            end = max(best[length].values(), default=-1)
            place = next((at for at in places if at > end), None)
            if place is not None and (length + 1 == len(best) or place < max(best[length + 1].values())):
                best[length + 1 : length + 2] = [best[length] | {number: place}]
    return best[-1]


def _in_any_order(fitting: list[list[int]]) -> dict[int, int]:
    """A loose expectation gives up its step to a strict one that fits no other."""
    owners: dict[int, int] = {}

    def seat(number: int, tried: set[int]) -> bool:
        for at in sorted(fitting[number], key=owners.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in owners or seat(owners[at], tried):
                    owners[at] = number
                    return True
        return False

    for number in range(len(fitting)):
        seat(number, set())
    return {number: at for at, number in owners.items()}


def _rows(steps: Sequence[Step], expected: list[_Expected], found: dict[int, int], unwanted: set[int]) -> Iterator[str]:
    missing: dict[int, list[_Expected]] = {}
    after = -1
    for number, one in enumerate(expected):
        after = found.get(number, after)
        if number not in found:
            missing.setdefault(after, []).append(one)
    absent = [one for ones in missing.values() for one in ones]
    marks = dict.fromkeys(found.values(), "=") | dict.fromkeys(unwanted, "!")
    left_out = 0
    for at in range(-1, len(steps)):
        if at >= 0 and (len(steps) <= _MOST_ROWS or at in marks or any(one.names(steps[at]) for one in absent)):
            yield f"{marks.get(at, ' ')} {steps[at].n:>4}  {_shown(steps[at].tool or '', steps[at].input)}"
        else:
            left_out += at >= 0
        yield from (f"-       {_shown(*one)}" for one in missing.get(at, ()))
    if left_out:
        yield f"        … and {counted(left_out, 'other call')}"


def _shown(tool: str, arguments: Any) -> str:
    given = dict(arguments) if isinstance(arguments, Mapping) else arguments
    return one_line(f"{tool} {orjson.dumps(mask_value(given), default=repr).decode() if given else ''}", 200)
