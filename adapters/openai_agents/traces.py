"""Exported traces. Spans are written as they end, so the steps are derived anew from all of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

from tracestore.adapters.dialects import openai_usage, parse_arguments, text_of
from tracestore.adapters.dialects.chat import calls_in, since_last_reply
from tracestore.adapters.dialects.labels import scalar_tags
from tracestore.adapters.dialects.responses import add_item, call_of
from tracestore.adapters.dialects.speaker import Speaker
from tracestore.adapters.messages.shapes import members
from tracestore.sdk import SHAPE_ERRORS, Record, SessionDraft, Transcript

Span = dict[str, Any]

# These only group other spans, or carry the audio of text that other spans hold.
_NO_STEP = ("agent", "custom", "task", "turn", "mcp_tools", "transcription", "speech", "speech_group")
_DEEPEST = 100  # Parents can form a cycle in a damaged file.
_HANDOFF = "transfer_to_"


class Traces:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._traces: dict[str, Record] = {}
        self._spans: dict[str, Record] = {}
        self._runs: dict[tuple[str, str | None], _Run] = {}

    def add(self, record: Record) -> None:
        line = record.value
        if line.get("object") == "trace":
            self._traces[str(line["id"])] = record
        elif line.get("object") == "trace.span":
            if not all(type(name) is str for name in (line["id"], line["trace_id"], line["span_data"]["type"])):
                raise TypeError("an id or type is not text")
            self._spans[line["id"]] = record
        else:
            self._out.unknown(line.get("object"))

    def write(self) -> None:
        if not self._spans:
            return
        self._out.clear()
        self._runs.clear()
        for _, has_ended, id in sorted(self._moments()):
            self._out.at = record = self._spans[id]
            run = self._run(record.value["trace_id"], self._calling_span(record.value))
            self._out.claim(run.session)
            try:
                (run.end_span if has_ended else run.begin_span)(record.value)
            except SHAPE_ERRORS:
                run.session.leave_unread(f"a `{record.value['span_data']['type']}` span of an unexpected shape")
        for record in (*self._traces.values(), *self._spans.values()):
            self._out.at = record  # `forget` learns from this whose lines they are.
            self._run(record.value.get("trace_id") or str(record.value["id"]), None)

    def _moments(self) -> Iterator[tuple[str, bool, str]]:
        for id, record in self._spans.items():
            if record.value["span_data"]["type"] in _NO_STEP and not record.value.get("error"):
                continue
            started = str(record.value.get("started_at") or "")
            yield started, False, id
            yield max(started, str(record.value.get("ended_at") or "")), True, id

    def _calling_span(self, span: Span) -> Span | None:
        """The tool's call within which a model or tool ran, as when an agent is used as a tool."""
        for _ in range(_DEEPEST):
            if (parent := self._spans.get(str(span.get("parent_id")))) is None:
                return None
            span = cast(Span, parent.value)
            if span["span_data"]["type"] == "function":
                return span
        return None

    def _run(self, trace_id: str, caller: Span | None) -> _Run:
        trace = self._traces[trace_id].value if trace_id in self._traces else {}
        group = str(trace.get("group_id") or trace_id)
        session = self._out.session(f"{group}/{caller['id']}" if caller else group)
        place = group, caller["id"] if caller else None
        if place not in self._runs:
            self._runs[place] = _Run(session)
            if caller:
                parent = self._run(trace_id, self._calling_span(caller))
                session.name, session.parent = str(caller["span_data"].get("name")), parent.session.id
                if call := parent.session.get(parent.calls.get(caller["id"], "")):
                    call.child = session.id
        if not caller:
            session.tags |= scalar_tags({"workflow": trace.get("workflow_name")}) | scalar_tags(trace.get("metadata"))
        return self._runs[place]


class _Run(Speaker):
    """The spans of one conversation, in order of time. Its agents hand over to each other."""

    def __init__(self, session: SessionDraft) -> None:
        super().__init__(session)
        self.calls: dict[str, str] = {}  # The step's key for each function span.
        self._ids: dict[str, str | None] = {}  # And its call id.
        self._asked: list[tuple[str | None, str, Any]] = []  # Calls of the latest reply that no span has taken.
        self._history: list[Any] | None = None
        self._instructions: Any = None

    def begin_span(self, span: Span) -> None:
        data = span["span_data"]
        kind = data["type"]
        self.begin(span["id"], span.get("started_at"))
        if kind == "function":
            if data.get("input") is None:
                self.session.blind.update(("arguments", "results", "fetches"))
            self._begin_call(span["id"], data["name"], parse_arguments(data.get("input")))
        elif kind == "generation" and data.get("input"):
            self._add_input(data["input"])
        elif kind in ("generation", "response"):
            self.session.blind.update(("prompts", "answers"))
        elif kind not in (*_NO_STEP, "handoff", "guardrail"):
            self.session.leave_unread(f"a `{kind}` span")

    def end_span(self, span: Span) -> None:
        data, error = span["span_data"], span.get("error")
        self.begin(span["id"], span.get("ended_at"))
        if data["type"] == "function":
            output = text_of(data.get("output")) or (error["message"] if error else None)
            self.result(self._ids[span["id"]], output, "error" if error else "ok")
            return
        if data["type"] in ("generation", "response"):
            self._add_reply(span["id"], data)
        elif data["type"] == "handoff":
            self._hand_over(span["id"], data.get("to_agent"))
        elif data.get("triggered"):
            self.say("error", f"the guardrail `{data['name']}` was triggered")
        if error:
            self.say("error", error["message"])

    def _begin_call(self, span_id: str, tool: str, arguments: Any) -> None:
        named = [call for call in self._asked if call[1] == tool]
        if asked := next((call for call in named if call[2] == arguments), named[0] if named else None):
            self._asked.remove(asked)
            self._ids[span_id], self.calls[span_id] = asked[0], self.awaited_key(asked[0]) or ""
        else:
            self._ids[span_id], self.calls[span_id] = span_id, self.call(span_id, tool, arguments)

    def _hand_over(self, span_id: str, agent: str | None) -> None:
        # Handoffs are run after the reply's other calls, so what is left of those is the handoff, whatever its name.
        tool = self._asked[0][1] if self._asked else f"{_HANDOFF}{agent}"
        self._begin_call(span_id, tool, {})
        self.result(self._ids[span_id], {"assistant": agent})

    def _add_input(self, history: list[Any]) -> None:
        """Each request repeats the conversation. The first one's earlier turns were in no span of this file."""
        if history == self._history:
            return  # A retry.
        is_first, self._history = self._history is None, history
        if history[0].get("role") == "system":
            if history[0] != self._instructions:
                add_item(self, history[0])
            self._instructions, history = history[0], history[1:]
        fresh = since_last_reply(history)
        self.inherited = True
        for message in history[: len(history) - len(fresh)] if is_first else ():
            add_item(self, message)
        self.inherited = False
        for message in fresh:
            if message["role"] != "tool" or self.awaits(message.get("tool_call_id")):
                add_item(self, message)

    def _add_reply(self, span_id: str, data: Span) -> None:
        if counts := data.get("usage"):
            self.spend_ahead(span_id, openai_usage(counts, data.get("model")))
        self._asked = []
        for item in (member for output in data.get("output") or () for member in members(output)):
            if not add_item(self, item):
                self.session.leave_unread(f"a `{item.get('type')}` item")
            self._asked += [call_of(item)] if item.get("type") == "function_call" else calls_in(item)
