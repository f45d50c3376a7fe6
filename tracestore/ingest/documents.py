"""Takes apart a JSON document that holds many sessions, whatever its format."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple


class Piece(NamedTuple):
    member: Any  # An object of the document itself, not a copy.
    value: Any  # The document with this member and none of its siblings.


def pieces(document: Any) -> list[Piece]:
    """One for each member at the first level that has several. None where there is no such level."""
    found = list(_members(document))
    if len(found) == 1:
        ((only, wrap),) = found
        return [Piece(member, wrap(value)) for member, value in pieces(only)]
    return [Piece(member, wrap(member)) for member, wrap in found]


def members(document: Any) -> list[Any]:
    return [member for member, _ in _members(document)]


def pruned(value: Any, gone: Collection[int]) -> Any:
    """A copy without the members whose `id()` is given."""
    if isinstance(value, dict):
        return {key: pruned(inner, gone) for key, inner in value.items() if id(inner) not in gone}
    if isinstance(value, list):
        return [pruned(inner, gone) for inner in value if id(inner) not in gone]
    return value


def _members(value: Any) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
    """The elements of an object's lists, else its inner objects. Each comes with a way to put it back alone."""
    if _holds_members(value):
        yield from ((inner, lambda inner: [inner]) for inner in value)
    elif isinstance(value, dict):
        lists = {key: inner for key, inner in value.items() if _holds_members(inner)}
        holders = lists or {key: inner for key, inner in value.items() if isinstance(inner, dict)}
        rest = {key: inner for key, inner in value.items() if key not in holders}
        for key, holder in holders.items():
            for inner in holder if lists else [holder]:
                yield inner, partial(_alone, rest, key, bool(lists))


def _alone(rest: dict[str, Any], key: str, in_list: bool, member: Any) -> dict[str, Any]:
    return rest | {key: [member] if in_list else member}


def _holds_members(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(inner, (dict, list)) for inner in value)
