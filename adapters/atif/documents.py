"""Trajectory documents, and how they point at each other."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracestore.adapters.dialects.content import object_or_empty, objects
from tracestore.sdk import Record

Fields = dict[str, Any]

_VERSION = re.compile(r"ATIF-v|v?1\.\d+$")
_COMPRESSED = re.compile(r"\.(gz|zst)$")


def is_trajectory(value: Any) -> bool:
    return (
        type(value) is dict
        and bool(_VERSION.match(str(value.get("schema_version"))))
        and "agent" in value
        and type(value.get("steps")) is list
    )


def results_of(step: Fields) -> list[Fields]:
    return objects(object_or_empty(step.get("observation")).get("results"))


@dataclass(eq=False)
class Document:
    root: Fields
    record: Record
    path: str
    holder: Document | None = None  # The document that it is embedded in.
    embedded: list[Document] = field(default_factory=list)

    @property
    def steps(self) -> list[Fields]:
        return objects(self.root.get("steps"))

    @property
    def continuation(self) -> Fields | None:
        path = self.root.get("continued_trajectory_ref")
        return {"trajectory_path": path} if path else None

    def subagent_references(self) -> Iterator[Fields]:
        for step in self.steps:
            if not step.get("is_copied_context"):
                for result in results_of(step):
                    yield from objects(result.get("subagent_trajectory_ref"))

    def references(self) -> Iterator[Fields]:
        yield from self.subagent_references()
        if self.continuation:
            yield self.continuation

    def addresses(self) -> Iterator[str]:
        """What another file's reference to this document can come to."""
        if self.holder is None:
            yield self.path
            yield from self._named(self.root)

    def targets(self, reference: Fields) -> Iterator[str]:
        """The addresses that a reference may mean, the likeliest first."""
        if path := str(reference.get("trajectory_path") or "").replace("\\", "/"):
            folder = posixpath.dirname(self.path)
            yield posixpath.normpath(posixpath.join(folder, path))
            # A path inside the agent's container, or a URL, names a file that was collected beside this one.
            yield posixpath.normpath(posixpath.join(folder, posixpath.basename(path)))
        else:
            yield from self._named(reference)

    def _named(self, named: Fields) -> Iterator[str]:
        for key in ("trajectory_id", "session_id"):
            if named.get(key):
                yield f"{posixpath.dirname(self.path)}#{key}={named[key]}"


def documents_in(root: Fields, record: Record, path: str, holder: Document | None = None) -> Iterator[Document]:
    """A document, then those embedded in it at any depth."""
    document = Document(root, record, posixpath.normpath(_COMPRESSED.sub("", path.replace("\\", "/"))), holder)
    if holder:
        holder.embedded.append(document)
    yield document
    for inner in objects(root.get("subagent_trajectories")):
        yield from documents_in(inner, record, path, document)


class Index:
    """Finds what a reference points at among the documents that were read. It never opens a file."""

    def __init__(self, documents: list[Document]) -> None:
        self._at: dict[str, list[Document]] = {}
        for document in documents:
            for address in document.addresses():
                self._at.setdefault(address, []).append(document)

    def find(self, origin: Document, reference: Fields) -> Document | None:
        key = "trajectory_id" if reference.get("trajectory_id") else "session_id"
        scope: Document | None = origin
        while scope and reference.get(key):
            for inner in scope.embedded:
                if inner is not origin and inner.root.get(key) == reference[key]:
                    return inner
            scope = scope.holder
        found = (document for target in origin.targets(reference) for document in self._at.get(target, ()))
        return next((document for document in found if document is not origin), None)
