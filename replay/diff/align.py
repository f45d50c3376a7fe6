"""Lines up two outlines."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple

import orjson

from tracestore.replay.diff.matching import common_subsequence
from tracestore.replay.diff.outline import Node, batches, sorted_batch

Pair = tuple[Node | None, Node | None]
Change = Literal["same", "changed", "removed", "inserted"]

# Equal steps are paired first, then those between them that have the same subject, then those of the same sort.
_LIKENESSES: tuple[Callable[[Node], Hashable], ...] = (
    lambda node: node.identity,
    lambda node: (node.kind, node.tool, node.subject),
    lambda node: (node.kind, node.tool),
)


class FieldChange(NamedTuple):
    """None stands for a field that one side lacks."""

    name: str
    a: Any
    b: Any


@dataclass(slots=True)
class Row:
    a: Node | None
    b: Node | None
    change: Change
    parent: Row | None = None  # For a subagent's step, the row of the step that started it.
    fields: tuple[FieldChange, ...] = ()

    @property
    def node(self) -> Node:
        node = self.b or self.a
        assert node
        return node

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0


@dataclass(slots=True)
class Alignment:
    rows: list[Row]
    # The first step of each side that the other does not repeat, or None for a side that has ended.
    divergence: Pair | None

    @property
    def same(self) -> bool:
        return self.divergence is None

    def count(self, change: Change) -> int:
        return sum(row.change == change for row in self.rows)


def align(a: Sequence[Node], b: Sequence[Node], parent: Row | None = None) -> Alignment:
    pairs, rest_a, rest_b = _common_start(a, b)
    divergence = (rest_a[0][0] if rest_a else None, rest_b[0][0] if rest_b else None) if rest_a or rest_b else None
    rows: list[Row] = []
    for left, right in (*pairs, *_pair_rest(rest_a, rest_b)):
        row = _row(left, right, parent)
        rows.append(row)
        if (left and left.children) or (right and right.children):
            rows += align(left.children if left else [], right.children if right else [], row).rows
    return Alignment(rows, divergence)


def _common_start(a: Sequence[Node], b: Sequence[Node]) -> tuple[list[Pair], list[list[Node]], list[list[Node]]]:
    """Pairs steps for as long as the runs agree. A batch may be taken in any order, even against plain steps."""
    rest_a, rest_b = deque(batches(a)), deque(batches(b))
    pairs: list[Pair] = []
    while rest_a and rest_b:
        waiting: dict[bytes, list[Node]] = {}
        for node in reversed(rest_b[0]):
            waiting.setdefault(node.identity, []).append(node)
        found = [(node, waiting[node.identity].pop()) for node in rest_a[0] if waiting.get(node.identity)]
        found = found or _same_delegation(rest_a[0], rest_b[0])
        if not found:
            break
        pairs += found
        for rest, taken in zip((rest_a, rest_b), map(set, zip(*found, strict=True)), strict=True):
            rest[0] = [node for node in rest[0] if node not in taken]
            if not rest[0]:
                rest.popleft()
    return pairs, list(rest_a), list(rest_b)


def _same_delegation(a: list[Node], b: list[Node]) -> list[tuple[Node, Node]]:
    """Identities also differ where only one log shows that a subagent's calls were parallel."""
    for x, y in product((node for node in a if node.children), (node for node in b if node.children)):
        alike = (x.kind, x.tool, x.fields) == (y.kind, y.tool, y.fields)
        if alike and not any(_common_start(x.children, y.children)[1:]):
            return [(x, y)]
    return []


def _pair_rest(a: list[list[Node]], b: list[list[Node]]) -> list[Pair]:
    """In the logs' order, unless more steps match with each batch sorted."""
    orders: list[Callable[[list[Node]], list[Node]]] = [list]
    if any(len(batch) > 1 for batch in (*a, *b)):
        orders.append(sorted_batch)
    attempts = []
    for order in orders:
        flat_a, flat_b = ([node for batch in side for node in order(batch)] for side in (a, b))
        attempts.append(list(_pair(flat_a, flat_b, _LIKENESSES)))
    return max(
        attempts, key=lambda pairs: (sum(1 for x, y in pairs if x and y and x.identity == y.identity), -len(pairs))
    )


def _pair(a: list[Node], b: list[Node], likenesses: Sequence[Callable[[Node], Hashable]]) -> Iterator[Pair]:
    if not (a and b and likenesses):
        yield from ((node, None) for node in a)
        yield from ((None, node) for node in b)
        return
    likeness, *looser = likenesses
    after_a = after_b = 0
    for i, j in common_subsequence([*map(likeness, a)], [*map(likeness, b)]):
        yield from _pair(a[after_a:i], b[after_b:j], looser)
        yield a[i], b[j]
        after_a, after_b = i + 1, j + 1
    yield from _pair(a[after_a:], b[after_b:], looser)


def _row(a: Node | None, b: Node | None, parent: Row | None) -> Row:
    if a is None or b is None:
        return Row(a, b, "removed" if a else "inserted", parent)
    if a.identity == b.identity:
        return Row(a, b, "same", parent)
    values = (FieldChange(name, a.fields.get(name), b.fields.get(name)) for name in a.fields | b.fields)
    # As JSON, since to Python `true` equals 1.
    fields = tuple(field for field in values if orjson.dumps(field.a) != orjson.dumps(field.b))
    return Row(a, b, "changed" if fields else "same", parent, fields)
