"""The Agent Trajectory Interchange Format: a document for each session, with its subagents embedded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tracestore.export.masked_sessions import Family
from tracestore.export.replies import Message, messages_of, result_text, tags_with_parent, total
from tracestore.model import Session, Spend, Step

Fields = dict[str, Any]


def render(families: Iterable[Family]) -> Iterator[bytes]:
    for family in families:
        yield orjson.dumps(_trajectory(family.root, tags_with_parent(family.root)), option=orjson.OPT_APPEND_NEWLINE)


def _trajectory(session: Session, extra: Fields) -> Fields:
    embedded = {subagent.id for subagent in session.subagents}
    steps = [_step(number, message, embedded) for number, message in enumerate(messages_of(session), 1)]
    own = [spend for spend in session.spends if not spend.inherited]
    totals = {f"total_{name}": value for name, value in _figures(own).items()}
    return _known(
        schema_version="ATIF-v1.7",
        session_id=session.id,
        trajectory_id=session.id,
        agent=_known(name=session.format, version="unknown", model_name=next((s.model for s in own if s.model), None)),
        steps=steps,
        final_metrics=totals | {"total_steps": len(steps)},
        subagent_trajectories=[_trajectory(subagent, subagent.tags) for subagent in session.subagents] or None,
        extra=extra or None,
    )


def _step(number: int, message: Message, embedded: set[str]) -> Fields:
    first = message.first
    results = [_result(call, embedded) for call in message.calls if call.outcome != "pending"]
    written = total(message.spends, "cache_write_tokens")
    metrics = _figures(message.spends) | ({"extra": {"cache_creation_input_tokens": written}} if written else {})
    compaction = {"context_management": {"type": "compaction", "boundary": "replace"}}
    return _known(
        step_id=number,
        timestamp=first.time,
        source="agent" if message.is_reply else "user" if first.kind == "prompt" else "system",
        model_name=message.model,
        message=message.text(),
        reasoning_content=message.text(reasoning=True) or None,
        tool_calls=[_call(call) for call in message.calls] or None,
        observation={"results": results} if results else None,
        metrics=metrics or None,
        is_copied_context=first.inherited or None,
        extra=compaction if first.kind == "compaction" else None,
    )


def _call(call: Step) -> Fields:
    # The format allows only an object.
    arguments = call.input if isinstance(call.input, dict) else _known(input=call.input)
    return {"tool_call_id": call.key, "function_name": call.tool, "arguments": arguments}


def _result(call: Step, embedded: set[str]) -> Fields:
    extra = _known(
        is_error=call.outcome == "error" or None,
        status="cancelled" if call.outcome == "cancelled" else None,
        details=None if call.output is None else call.details,
    )
    return _known(
        source_call_id=call.key,
        content=result_text(call),
        subagent_trajectory_ref=[{"trajectory_id": call.child}] if call.child in embedded else None,
        extra=extra or None,
    )


def _figures(spends: list[Spend]) -> Fields:
    return _known(
        prompt_tokens=total(spends, "input_tokens"),
        completion_tokens=total(spends, "output_tokens"),
        cached_tokens=total(spends, "cache_read_tokens"),
        cost_usd=total(spends, "logged_cost"),
    )


def _known(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
