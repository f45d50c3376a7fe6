"""Merges the tellings of one session. The result never depends on the order in which they were ingested."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tracestore.log.actions import unpack_action
from tracestore.log.session_streams import SessionStream, Told


class Merged(NamedTuple):
    header: dict[str, Any]
    steps: list[tuple[str, Told, str]]  # Key, step and stream.
    usages: dict[str, list[Any]]
    streams: list[str]  # Most trusted first.


def merge(tellings: Iterable[SessionStream], path_of: Callable[[str], str]) -> Merged | None:
    """None where no source tells the session any longer."""
    described = [(telling, telling.header) for telling in tellings if telling.header]
    described.sort(
        key=lambda pair: (
            pair[1]["describes_only"],
            -pair[1]["generation"],
            -pair[1]["rank"],
            -len(pair[0].steps),
            len(path_of(pair[0].tip.stream)),  # A checkpoint or backup adds to the original's name.
            path_of(pair[0].tip.stream),
        )
    )
    if not described or described[0][1]["describes_only"]:
        return None
    newest = described[0][1]["generation"]
    counted = [t for t, header in described if header["generation"] == newest and not header["describes_only"]]
    usages = counted[-1].usages
    for telling in counted[-2::-1]:
        usages = usages | telling.usages
    header = _merge_headers([header for _, header in described])
    header["unread"] = sorted({what for t, told in described if t in counted for what in told.get("unread", ())})
    return Merged(header, _merge_steps(counted), usages, [telling.tip.stream for telling in counted])


def _merge_headers(headers: list[dict[str, Any]]) -> dict[str, Any]:
    merged = dict(headers[0])
    for other in headers[1:]:
        for field in ("title", "parent", "started", "status"):
            merged[field] = merged[field] or other[field]
        if other["describes_only"] and other["rank"] > merged["rank"]:
            merged["parent"] = other["parent"] or merged["parent"]
        merged["tags"] = other["tags"] | merged["tags"]
        if merged["name"] == merged["id"]:
            merged["name"] = other["name"]
    return merged


def _merge_steps(tellings: list[SessionStream]) -> list[tuple[str, Told, str]]:
    if len(tellings) == 1:
        stream = tellings[0].tip.stream
        return [(key, told, stream) for key, told in tellings[0].steps.items()]
    best: dict[str, tuple[str, Told, str]] = {}
    order: list[str] = []
    for telling in tellings:
        order = _weave(order, best, telling)
        for key, told in telling.steps.items():
            if key not in best or _settles(told, best[key][1]):
                best[key] = key, told, telling.tip.stream
    return [best[key] for key in order]


def _settles(told: Told, trusted: Told) -> bool:
    if bytes(told.frame) == bytes(trusted.frame) or unpack_action(trusted.frame).outcome != "pending":
        return False
    return unpack_action(told.frame).outcome != "pending"


def _weave(order: list[str], known: dict[str, tuple[str, Told, str]], telling: SessionStream) -> list[str]:
    """Puts each new step after the known step that precedes it in `telling`."""
    leading: list[str] = []
    following: dict[str, list[str]] = {}
    run = leading
    for key in telling.steps:
        if key in known:
            run = following[key] = []
        else:
            run.append(key)
    if not following:
        # Nothing in common: the session spans files, and time tells which is first.
        theirs = _first_time(telling.steps.values())
        later = (at for at, key in enumerate(order) if theirs and (_first_time([known[key][1]]) or "") > theirs)
        position = next(later, len(order))
        return order[:position] + leading + order[position:]
    first_shared = next(iter(following))
    woven: list[str] = []
    for key in order:
        woven += [*leading, key, *following[key]] if key == first_shared else [key, *following.get(key, ())]
    return woven


def _first_time(steps: Iterable[Told]) -> str | None:
    return next(filter(None, (unpack_action(told.frame).time for told in steps)), None)
