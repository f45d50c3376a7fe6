"""Native JSON Lines: reading them gives the same sessions again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import orjson

from tracestore.classify.classifier import Classifier
from tracestore.export.masked_sessions import Family, action_of
from tracestore.model import Session, Spend, Step
from tracestore.settings import NO_SETTINGS

_classifier = Classifier(NO_SETTINGS)


def render(families: Iterable[Family]) -> Iterator[bytes]:
    for family in families:
        for session in family.root.family():
            for line in _lines(session):
                known = {key: value for key, value in line.items() if value is not None}
                yield orjson.dumps({"session": session.id} | known, option=orjson.OPT_APPEND_NEWLINE)


def _lines(session: Session) -> Iterator[dict[str, Any]]:
    yield {
        "kind": "session",
        "tracestore": 1,
        "unique": True,
        "name": session.name,
        "title": session.title,
        "parent": session.parent,
        "started": session.started,
        "status": session.status,
        "tags": session.tags or None,
        "blind": sorted(session.blind) or None,
        "unread": list(session.unread) or None,
    }
    # A usage line that names no step counts at the latest, so these come while there is none.
    usages = [_usage(number, spend, session) for number, spend in enumerate(session.spends, 1)]
    yield from (usage for usage in usages if usage["step"] is None)
    yield from map(_step, session.steps)
    yield from (usage for usage in usages if usage["step"] is not None)


def _step(step: Step) -> dict[str, Any]:
    body: dict[str, Any] = {"input": step.input, "output": step.output}
    if step.tool is None:
        own = "input" if step.kind in ("prompt", "context") else "output"
        if isinstance(body[own], str):
            body["text"] = body.pop(own)
    return {
        "kind": step.kind if _may_name_kind(step) else None,
        "id": step.key,
        "tool": step.tool,
        "time": step.time,
        "ended": step.ended,
        "outcome": step.outcome,
        "item": step.item,
        "child": step.child,
        "within": step.within,
        "inherited": step.inherited or None,
        "dropped": step.dropped or None,
        "parallel": step.parallel or None,
        **body,
        "details": step.details,
    }


def _may_name_kind(step: Step) -> bool:
    """A shell command that is a thought is read by its tool's name, which a stated kind would overrule."""
    if step.tool is None:
        return True
    action = action_of(step)
    return (
        _classifier.classify(action)[1] == step.facts
        or _classifier.classify(replace(action, kind=None))[0] != step.kind
    )


def _usage(number: int, spend: Spend, session: Session) -> dict[str, Any]:
    figures = {
        "input_tokens": spend.input_tokens,
        "output_tokens": spend.output_tokens,
        "cache_read_tokens": spend.cache_read_tokens,
        "cache_write_tokens": spend.cache_write_tokens,
        "cache_write_1h_tokens": spend.cache_write_1h_tokens,
        "model": spend.model,
        "cost": spend.logged_cost,
    }
    return {
        "kind": "usage",
        "id": number,
        "step": session.steps[spend.step - 1].key if spend.step else None,
        "total": spend.step is None or None,
        "inherited": spend.inherited or None,
        "usage": {key: value for key, value in figures.items() if value is not None},
    }
