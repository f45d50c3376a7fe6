"""A run that is still in memory, as the log that its framework would save. No framework is imported."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

import orjson

from tracestore.objects.calls import Flattener

# An object with one of these is a whole run, and not one message of it.
_OF_A_RUN = ("all_messages_json", "to_input_list", "memory", "steps")


class _Flattener(Flattener):
    def _compound(self, value: Any) -> Any:
        try:
            return super()._compound(value)
        except ValueError:
            # One field that JSON cannot hold, such as a tool's artifact, must not cost the whole message.
            return self(value.model_dump(by_alias=True))


def is_whole_run(value: object) -> bool:
    return any(hasattr(value, name) for name in _OF_A_RUN)


def as_log(run: Any) -> bytes:
    if isinstance(run, bytes):
        return run
    if hasattr(run, "all_messages_json"):  # Pydantic AI
        return bytes(run.all_messages_json())
    data = _data(run)
    for value in data if type(data) is list else [data]:
        if type(value) not in (dict, list):
            raise TypeError(f"a run is a log's path, a Session, messages or a framework's result, not {value!r:.80}")
    return orjson.dumps(data)


def _data(run: Any) -> Any:
    as_data = _Flattener()
    if hasattr(run, "to_input_list"):  # OpenAI Agents SDK
        rows = [{"item": item} for item in as_data(run.to_input_list())]
        rows += [{"usage": as_data(run.context_wrapper.usage)}] if hasattr(run, "context_wrapper") else []
        return [{"openai_agents_session": "run", **row} for row in rows]
    if hasattr(memory := getattr(run, "memory", run), "get_succinct_steps"):  # smolagents
        return as_data(memory.get_succinct_steps())
    for name in ("values", "value"):  # LangGraph's snapshot, and its output
        if isinstance(state := getattr(run, name, None), Mapping):
            return as_data(state)
    if isinstance(run, (list, Iterator)):
        return [as_data(item.dict() if is_dataclass(item) and hasattr(item, "dict") else item) for item in run]
    return as_data(run)
