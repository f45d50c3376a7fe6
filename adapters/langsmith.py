"""LangSmith's runs. They are read as the spans that its SDK would have sent for them."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.adapters.documents import unfolded
from tracestore.adapters.otlp.payloads import decoded
from tracestore.adapters.otlp.platforms import Entry, Json, Platform
from tracestore.adapters.otlp.vendors import LANGSMITH_KIND
from tracestore.sdk import Content, Record, Sample

_METADATA = ("thread_id", "session_id", "conversation_id", "usage_metadata")
# The service adds these to a run, and sums them up to its ancestors.
_TOTALS = {"prompt_tokens": "prompt_tokens", "completion_tokens": "completion_tokens", "total_cost": "cost"}


class LangSmith(Platform):
    name = "langsmith"
    description = "LangSmith runs, as JSON or JSON Lines"

    def sniff(self, sample: Sample) -> bool:
        run: Json = (sample.first.get("runs") or [sample.first])[0]
        return {"id", "run_type", "start_time"} <= run.keys()

    def records(self, content: Content) -> Iterator[Record]:
        for record in unfolded(content, "runs"):
            if not (type(record.value) is dict and "runs" in record.value):
                yield from _family(record)

    def entry_of(self, record: Json) -> Entry:
        extra = decoded(record.get("extra")) or {}
        metadata = extra.get("metadata") or {}
        attributes = {f"langsmith.metadata.{name}": metadata.get(name) for name in _METADATA} | {
            LANGSMITH_KIND: "llm" if record["run_type"] == "chat_model" else record["run_type"],
            "gen_ai.prompt": record.get("inputs"),
            "gen_ai.completion": record.get("outputs"),
            "gen_ai.request.model": metadata.get("ls_model_name"),
            "gen_ai.tool.call.id": extra.get("tool_call_id") or metadata.get("lc_tool_call_id"),
        }
        if record["run_type"] == "llm":
            attributes |= {f"gen_ai.usage.{name}": record.get(field) or None for field, name in _TOTALS.items()}
        # LangSmith calls a project a session.
        project = {"project": record.get("session_name"), "service.instance.id": record.get("session_id")}
        id, ended = record["id"], record.get("end_time")
        trace, error = record.get("trace_id") or id, record.get("error") or None
        name, started = record.get("name") or "", record["start_time"]
        return Entry(trace, id, record.get("parent_run_id"), name, started, ended, error, attributes, project)


def _family(root: Record) -> Iterator[Record]:
    """A run, and those that were loaded with it under `child_runs`."""
    waiting = [root]
    while waiting:
        record = waiting.pop()
        run = record.value
        if type(run) is dict and type(children := run.get("child_runs")) is list:
            record.value = run | {"child_runs": None}
            place = {"trace_id": run.get("trace_id") or run.get("id"), "parent_run_id": run.get("id")}
            waiting += (Record(child | place, record.line) for child in reversed(children) if type(child) is dict)
        yield record
