"""What came of a task, for the person who scores it: the article, and whether it was adopted."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tracestore.analysis.trace import Trace
from tracestore.classify.payload import fields_of, first_text
from tracestore.model import Session, Step
from tracestore.replay.compare.work import Work
from tracestore.sdk.values import as_text


class Outcome(NamedTuple):
    article: str | None
    decision: str | None


def outcome_of(trace: Trace, work: Work, tags: Mapping[str, Any]) -> Outcome:
    session = trace.session
    steps = [step for step in work.steps if not step.dropped and step.outcome in (None, "ok")]
    published = [step for step in steps if trace.of(step).acts.get(step.n) in ("publish", "send")]
    answers = [step for step in steps if step.kind == "answer"]
    last = published or [step for step in answers if step.session == session.id] or answers
    article = trace.of(last[-1]).said(last[-1]) if last else _mentions(session, work.item)
    stated = next(filter(None, map(_stated_decision, reversed(steps))), None)
    verdict = next((step.facts.verdict for step in reversed(steps) if step.facts.verdict), "")
    implied = "adopt" if published else {"PASS": "adopt", "REJECT": "reject"}.get(verdict)
    return Outcome(article or as_text(tags.get("article")), stated or as_text(tags.get("decision")) or implied)


def _stated_decision(step: Step) -> str | None:
    if step.kind == "tool" and step.item:
        return first_text(fields_of(step.input, 0), "decision")
    return step.facts.decision


def _mentions(session: Session, item: str | None) -> str | None:
    """The lines about an item in an answer that covers many."""
    answers = [step.text for step in reversed(session.steps) if item and step.kind == "answer" and item in step.text]
    if not (item and answers):
        return None
    name = re.compile(rf"(?<![A-Za-z0-9]){re.escape(item)}(?![A-Za-z0-9])")
    return next(filter(None, ("\n".join(filter(name.search, text.splitlines())) for text in answers)), None)
