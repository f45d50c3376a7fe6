"""Arranges trajectory documents into sessions: continuations are joined, subagents get a parent."""

from __future__ import annotations

from collections import Counter
from hashlib import sha256
from typing import Any

import orjson

from tracestore.adapters.atif.documents import Document, Fields, Index, documents_in, is_trajectory
from tracestore.adapters.atif.steps import StepWriter, usage_of
from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.content import object_or_empty
from tracestore.adapters.dialects.labels import file_stem, path_parts, scalar_tags
from tracestore.sdk import PARENT_TAG, SHAPE_ERRORS, Decoder, Record, SessionDraft, Transcript, UnreadableLog


class AtifDecoder(Decoder):
    """A document's place depends on files that may come later, so all is written in `flush`."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._documents: list[Document] = []

    def feed(self, record: Record) -> None:
        if not is_trajectory(record.value):
            self.out.warn("not an ATIF trajectory, which has `schema_version`, `agent` and `steps`")
            return
        version = str(record.value["schema_version"])
        if version.startswith("ATIF-v") and version.removeprefix("ATIF-v").partition(".")[0] != "1":
            raise UnreadableLog(
                f"{version:.20} is not a version that this release reads (1.x)",
                "upgrade tracestore, then ingest this file again",
            )
        self._documents += documents_in(record.value, record, record.path)

    def flush(self) -> None:
        self.out.clear()
        _Assembly(self.out, self._documents).write()


class _Assembly:
    def __init__(self, out: Transcript, documents: list[Document]) -> None:
        self._out = out
        self._documents = documents
        self._index = Index(documents)
        self._sessions: dict[Document, SessionDraft] = {}
        self._ids: Counter[str] = Counter()

    def write(self) -> None:
        referred = {self._index.find(d, reference) for d in self._documents for reference in d.references()}
        # Documents that refer to each other in a ring have no root, so the others are tried too.
        for document in sorted(self._documents, key=lambda d: d in referred or d.holder is not None):
            if document not in self._sessions:
                self._write_session(document, None)

    def _write_session(self, first: Document, parent: SessionDraft | None) -> SessionDraft:
        self._out.at = first.record
        session = self._open(first, parent)
        chain = self._follow(first, session)
        writer = StepWriter(session)
        sidechains: dict[str, StepWriter] = {}
        for document in chain:
            children = self._write_subagents(document, session)
            self._out.at = document.record
            self._out.session(session.id, unique=True)
            model = object_or_empty(document.root.get("agent")).get("model_name")
            steps: Any = document.root.get("steps")
            for number, step in enumerate(steps if type(steps) is list else [steps], start=1):
                try:
                    self._writer_of(step, writer, sidechains).add(step, model, children)
                except SHAPE_ERRORS as error:
                    self._out.warn(f"step {number} has an unexpected shape ({error!r:.120})")
        self._add_total(session, chain)
        return session

    def _open(self, document: Document, parent: SessionDraft | None) -> SessionDraft:
        root, agent = document.root, object_or_empty(document.root.get("agent"))
        logged = str(root.get("trajectory_id") or root.get("session_id") or "trajectory")
        # Unrelated documents share ids, so the opening tells them apart.
        own = (step for step in document.steps if step.get("source") == "user" and not step.get("is_copied_context"))
        opening = next(own, {})
        digest = sha256(orjson.dumps([agent.get("name"), opening.get("timestamp"), opening.get("message")]))
        id = f"{logged}.{digest.hexdigest()[:6]}"
        self._ids[scoped := self._out.identify(id)] += 1
        session = self._out.session(id if self._ids[scoped] == 1 else f"{id}.{self._ids[scoped]}")
        session.name = _name(document, parent)
        session.parent = None if parent is None else parent.id
        about = {"agent": agent.get("name"), "agent_version": agent.get("version"), "model": agent.get("model_name")}
        session.tags = scalar_tags(about) | scalar_tags(root.get("extra"))
        if type(named := session.tags.pop(PARENT_TAG, None)) is str:
            session.parent = session.parent or named
        return session

    def _follow(self, first: Document, session: SessionDraft) -> list[Document]:
        """A document and its continuations."""
        chain = []
        document: Document | None = first
        while document and document not in self._sessions:
            self._sessions[document] = session
            chain.append(document)
            document = self._find(document, document.continuation) if document.continuation else None
        return chain

    def _write_subagents(self, document: Document, session: SessionDraft) -> list[tuple[Fields, str]]:
        """Gives each reference with the id of its session."""
        found = [(reference, self._find(document, reference)) for reference in document.subagent_references()]
        for child in [*(child for _, child in found), *document.embedded]:
            if child and child not in self._sessions:
                self._write_session(child, session)
        return [(reference, self._sessions[child].id) for reference, child in found if child]

    def _find(self, origin: Document, reference: Fields) -> Document | None:
        found = self._index.find(origin, reference)
        if found is None:
            self._out.at = origin.record
            name = reference.get("trajectory_path") or reference.get("trajectory_id") or reference.get("session_id")
            self._out.warn(f"it refers to the trajectory {name!s:.200}, which was not among the files read")
        return found

    def _writer_of(self, step: Fields, main: StepWriter, sidechains: dict[str, StepWriter]) -> StepWriter:
        """Harbor's converter for Claude Code mixes the subagents' steps into the one list."""
        extra = object_or_empty(step.get("extra"))
        if not extra.get("is_sidechain"):
            return main
        agent = str(extra.get("agent_id") or "sidechain")
        if agent not in sidechains:
            child = self._out.session(f"{main.session.id}/{agent}", unique=True)
            child.name, child.parent = f"agent-{agent}", main.session.id
            main.delegated(text_of(step.get("message")), child.id)
            sidechains[agent] = StepWriter(child)
        return sidechains[agent]

    def _add_total(self, session: SessionDraft, chain: list[Document]) -> None:
        """`final_metrics` may or may not cover other documents, so it serves only where the steps have no figures."""
        if session.parent or any(step.get("metrics") for document in chain for step in document.steps):
            return
        if any(document.embedded or any(document.subagent_references()) for document in chain):
            return
        root = chain[-1].root
        totals = {
            name.removeprefix("total_"): value for name, value in object_or_empty(root.get("final_metrics")).items()
        }
        if usage := usage_of(totals, object_or_empty(root.get("agent")).get("model_name")):
            usage.total = True
            session.spend("total", usage)


def _name(document: Document, parent: SessionDraft | None) -> str:
    *folders, _ = path_parts(document.path)
    stem = file_stem(document.path)
    if parent is None and stem == "trajectory" and len(folders) > 1 and folders[-1] == "agent":
        # Harbor's <trial>/agent/ or <trial>/steps/<name>/agent/.
        return f"{folders[-4]}/{folders[-2]}" if len(folders) > 3 and folders[-3] == "steps" else folders[-2]
    return str(document.root.get("trajectory_id") or document.root.get("session_id") or stem)
