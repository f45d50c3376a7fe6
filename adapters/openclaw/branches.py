"""A transcript is a tree. What is not on the way to its last leaf was rewound."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracestore.sdk import SessionDraft

_ROOT = -1


class _Node(NamedTuple):
    parent: int
    keys: Sequence[str]


class Branches:
    def __init__(self) -> None:
        self.forked = False
        self._nodes: list[_Node] = []
        self._places: dict[str, int] = {}
        self._leaf = self._reset = _ROOT
        self._resumes_leaf: str | None = None
        self._dropped: set[str] = set()

    def enter(self, entry: dict[str, Any]) -> list[str]:
        """Places an entry in the tree. The caller fills the list with the keys of its steps."""
        keys: list[str] = []
        if entry.get("appendMode") == "side" and entry["type"] != "leaf":
            return keys
        if entry["type"] == "leaf":
            target = entry["targetId"]
            self._move(_ROOT if target is None else self._places.get(target, self._leaf))
        elif (parent := entry.get("parentId")) is not None and parent != self._resumes_leaf:
            # A parent that is not in the file is a lost line, not a rewind.
            self._move(self._places.get(parent, self._leaf))
        self._resumes_leaf = entry.get("appendParentId")
        self._nodes.append(_Node(self._leaf, keys))
        self._leaf = len(self._nodes) - 1
        if id := entry.get("id"):
            self._places[id] = self._leaf
        if entry["type"] == "reset":
            self._reset = self._leaf
        return keys

    def mark_dropped(self, session: SessionDraft) -> None:
        if not self.forked:
            return
        dropped = {key for node in self._nodes for key in node.keys}
        place = self._leaf
        while place != _ROOT:
            place, keys = self._nodes[place]
            dropped.difference_update(keys)
        for key in sorted(dropped ^ self._dropped):
            if action := session.get(key):
                action.dropped = key in dropped
        self._dropped = dropped

    def _move(self, place: int) -> None:
        # OpenClaw never goes back past a reset.
        if place != self._leaf and place >= self._reset:
            self._leaf, self.forked = place, True
