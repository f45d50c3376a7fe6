"""The sessions that an export is given, with their findings, and with secrets masked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from tracestore.classify.classifier import Classifier
from tracestore.log.actions import Action
from tracestore.model import Body, Finding, Session, Step
from tracestore.secrets import mask, mask_value

if TYPE_CHECKING:
    from tracestore.store import Store


class Family(NamedTuple):
    """A session with its subagents, and the findings of each by its id."""

    root: Session
    findings: dict[str, list[Finding]]


def families(store: Store, ids: Iterable[str], masked: bool = True) -> Iterator[Family]:
    """One at a time, so that a whole store is never in memory."""
    classifier = Classifier(store.settings)
    for id in ids:
        root = store.read.tree(id)
        findings = {session.id: store.read.findings(session.id) for session in root.family()}
        if masked:
            root = _masked_session(root, classifier)
            findings = {id: [_masked_finding(finding) for finding in found] for id, found in findings.items()}
        yield Family(root, findings)


def action_of(step: Step) -> Action:
    return Action(step.kind, step.tool, *step.body, step.outcome, item=step.item, child=step.child)


def _masked_session(session: Session, classifier: Classifier) -> Session:
    steps = [_masked_step(step, classifier) for step in session.steps]
    # A title is often a prompt's summary, whose cut may leave too little of a key to be recognised.
    summaries = (
        masked.summary for step, masked in zip(session.steps, steps, strict=True) if step.summary == session.title
    )
    return replace(
        session,
        name=mask(session.name),
        title=next(summaries, session.title and mask(session.title)),
        tags=mask_value(session.tags),
        steps=steps,
        subagents=[_masked_session(subagent, classifier) for subagent in session.subagents],
    )


def _masked_step(step: Step, classifier: Classifier) -> Step:
    body = Body(*map(mask_value, step.body))
    if body == step.body:
        return step
    masked = replace(step, _body=body)
    _, masked.facts, masked.summary = classifier.classify(replace(action_of(masked), item=mask_value(step.item)))
    return masked


def _masked_finding(finding: Finding) -> Finding:
    return replace(finding, message=mask(finding.message), subject=mask(finding.subject))
