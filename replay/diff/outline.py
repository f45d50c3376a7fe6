"""A run reduced to what is compared: a tree of normalised steps. Snapshots store it, and diffs align two of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

import orjson

from tracestore.analysis.trace import Trace
from tracestore.model import Session, Step
from tracestore.replay.diff.fields import Fields, fields_of_step, tool_of
from tracestore.replay.diff.options import Options

# Formats differ in how much of these they keep, and none of them is an action.
_TEXT_ONLY = frozenset({"reasoning", "message", "context"})
KIND_OF_BLIND_SPOT = {"prompts": "prompt", "answers": "answer", "searches": "search", "fetches": "fetch"}


@dataclass(eq=False)
class Node:
    """A step, or with the kind `session` a whole run. Complete it before asking for its `identity`."""

    kind: str
    tool: str | None = None
    fields: Fields = field(default_factory=dict)
    parallel: bool = False  # It and the node before it could have come in either order.
    children: list[Node] = field(default_factory=list)  # What its subagent did.
    step: Step | None = None
    line: int = 0  # In a snapshot file.

    @cached_property
    def identity(self) -> bytes:
        """Equal for nodes that are no different."""
        own = orjson.dumps([self.kind, self.tool, self.fields], option=orjson.OPT_SORT_KEYS)
        return blake2b(
            own + b"".join(child.identity for child in in_fixed_order(self.children)), digest_size=16
        ).digest()

    @property
    def subject(self) -> str:
        """What it is about, such as its URL or query. Nodes with one subject are likely versions of each other."""
        told = (str(value) for value in self.fields.values())
        return next(told, "") or next((subject for child in self.children if (subject := child.subject)), "")


def batches(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    """The nodes, with parallel ones together."""
    batch: list[Node] = []
    for node in nodes:
        if batch and not node.parallel:
            yield batch
            batch = []
        batch.append(node)
    if batch:
        yield batch


def sorted_batch(batch: list[Node]) -> list[Node]:
    return batch if len(batch) == 1 else sorted(batch, key=lambda n: (n.kind, n.tool or "", n.subject, n.identity))


def in_fixed_order(nodes: Sequence[Node]) -> list[Node]:
    return [node for batch in batches(nodes) for node in sorted_batch(batch)]


def outline(sessions: Sequence[Session], options: Options, blind: frozenset[str] = frozenset()) -> list[Node]:
    """`blind` names what to leave out because the other run's log cannot show it."""
    return _side_by_side([_steps(session, options, blind) for session in sessions])


def kept_fields(node: Node, options: Options) -> Fields:
    owners = (node.kind, node.tool or node.kind)
    return {name: value for name, value in node.fields.items() if not options.ignores(owners, name)}


def _side_by_side(runs: list[list[Node]]) -> list[Node]:
    if len(runs) == 1:
        return runs[0]
    return [Node("session", parallel=at > 0, children=steps) for at, steps in enumerate(runs)]


def _steps(session: Session, options: Options, blind: frozenset[str], is_subagent: bool = False) -> list[Node]:
    def started_by(n: int) -> list[Node]:
        return _side_by_side([_steps(subagent, options, blind, True) for subagent in subagents.get(n, ())])

    hidden = {kind for spot, kind in KIND_OF_BLIND_SPOT.items() if spot in blind}
    hidden |= _TEXT_ONLY if options.level != "full" or "answers" in blind else set()
    subagents = Trace(session).subagents or {0: session.subagents}
    nodes = started_by(0)
    for step, parallel in _with_parallelism(session.steps):
        children = started_by(step.n)
        # Some logs split one answer into several blocks of text.
        continued = options.level != "full" and step.kind == "answer" and bool(nodes) and nodes[-1].kind == "answer"
        # A subagent's copy of its parent's history is nothing that it did.
        copied = step.inherited and is_subagent
        if children or not (step.kind in hidden or continued or copied):
            tool = None if options.level == "kinds" else tool_of(step)
            follows = parallel and bool(nodes) and nodes[-1].step is not None and nodes[-1].step.n == step.n - 1
            node = Node(step.kind, tool, fields_of_step(step, options.level, blind), follows, children, step)
            node.fields = kept_fields(node, options)
            nodes.append(node)
    return nodes


def _with_parallelism(steps: Sequence[Step]) -> Iterator[tuple[Step, bool]]:
    """A call is parallel if it was made before the call ahead of it had ended, by the log's order or by its times."""
    before: Step | None = None
    busy_until = ""
    for step in steps:
        parallel = False
        if before and before.tool and step.tool and before.within == step.within:
            # A call that was never answered says nothing about the next one.
            parallel = step.parallel and (before.outcome != "pending" or step.outcome == "pending")
            parallel = parallel or (step.time is not None and step.time < busy_until)
        busy_until = max(busy_until if parallel else "", step.ended or "")
        before = step
        yield step, parallel
