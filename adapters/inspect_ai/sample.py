"""Writes one sample from its events. Its `messages` lose what a handoff, a compaction or `submit` took out of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tracestore.adapters.dialects import Conversation, anthropic_usage, text_of
from tracestore.adapters.dialects.anthropic import add_blocks
from tracestore.adapters.dialects.chat import since_last_reply
from tracestore.sdk import SHAPE_ERRORS, ActionKind, SessionDraft, Transcript, Usage

Event = dict[str, Any]

_ATTACHMENT = "attachment://"
_SUBMIT = "submit"


class SampleWriter:
    def __init__(self, out: Transcript, session: SessionDraft, sample: dict[str, Any]) -> None:
        self._out, self._sample = out, sample
        self._main = _Agent(session, None)
        self._attachments = sample.get("attachments") or {}
        # For each span: the call that it is within, or None. Scorers' spans are left out.
        self._spans: dict[str | None, str | None] = {None: None}
        self._opened: str | None = None  # A tool's span, until the event of its call.
        self._callers: dict[str, tuple[_Agent, str]] = {}  # For each tool's span: who made the call, and its step.
        self._subagents: dict[str, _Agent] = {}
        self._awaiting: dict[str, _Agent] = {}

    def write(self) -> None:
        sample, main = self._sample, self._main
        for event in _flattened(sample.get("events") or []):
            if event["event"] == "step" and event.get("type") == "scorer":
                break  # Before there were spans.
            try:
                self._add(event)
            except SHAPE_ERRORS:
                main.session.leave_unread(f"a `{event['event']}` event of an unexpected shape")
        if not main.has_replied:
            # It ran outside Inspect's models, or its events were not kept.
            for message in self._resolved(sample["messages"]):
                main.add(message)
            for model, counts in (sample.get("model_usage") or {}).items():
                main.session.spend(model, replace(_usage(counts, model), total=True))
        if error := sample.get("error"):
            main.say("error", error["message"])

    def _add(self, event: Event) -> None:
        kind = event["event"]
        if kind == "span_begin":
            if event.get("type") not in ("scorers", "scorer") and event.get("parent_id") in self._spans:
                is_tool = event.get("type") == "tool"
                self._spans[event["id"]] = event["id"] if is_tool else self._spans[event.get("parent_id")]
                self._opened = event["id"] if is_tool else self._opened
        elif event.get("span_id") not in self._spans:
            return
        elif kind == "model":
            self._add_response(self._agent(event), event)
        elif kind == "tool":
            self._add_result(event)
        elif kind == "compaction":
            self._agent(event).note("compaction", f"[{event.get('type', 'summary')}]", event)
        elif kind == "sample_limit":
            self._main.note("error", event["message"], event)

    def _agent(self, event: Event) -> _Agent:
        """A model that runs within a tool's call is a subagent. So is the agent that a handoff goes to."""
        span = self._spans[event.get("span_id")]
        if span not in self._callers:
            return self._main
        if span not in self._subagents:
            caller, key = self._callers[span]
            session = self._out.session(f"{key}/{caller.session.id}", unique=True)
            session.parent = caller.session.id
            if call := caller.session.get(key):
                session.name, call.child = f"{caller.session.name}/{call.tool}", session.id
            self._subagents[span] = _Agent(session, caller)
        return self._subagents[span]

    def _add_response(self, agent: _Agent, event: Event) -> None:
        pool = (self._sample.get("events_data") or {}).get("messages") or []
        history = event["input"] or [
            message for start, end in event.get("input_refs") or () for message in pool[start:end]
        ]
        agent.time = event.get("timestamp")
        agent.add_request(self._resolved(since_last_reply(history) if agent.has_replied else history))
        agent.has_replied = True
        if event.get("error"):
            agent.note("error", event["error"], event)
            return
        agent.time = event.get("completed") or event.get("timestamp")
        for choice in event["output"].get("choices", [])[:1]:
            agent.add(self._resolved(choice["message"]))
            agent.end_reply(choice.get("stop_reason"))
            self._awaiting |= dict.fromkeys((call["id"] for call in choice["message"].get("tool_calls") or ()), agent)
        if counts := event["output"].get("usage"):
            agent.add_usage(_usage(counts, event["output"].get("model") or event["model"]))

    def _add_result(self, event: Event) -> None:
        agent = self._awaiting.pop(event["id"], None) or self._agent(event)
        agent.time = event.get("timestamp")
        key = agent.awaited_key(event["id"]) or agent.call(
            event["id"], event["function"], self._resolved(event["arguments"])
        )
        if self._opened:
            self._callers[self._opened], self._opened = (agent, key), None
        if not event.get("pending"):
            agent.time = event.get("completed") or agent.time
            agent.add_result(event["id"], self._resolved(event.get("result")), event.get("error"))

    def _resolved(self, value: Any) -> Any:
        """Long texts are kept once, under `attachments`."""
        if type(value) is str and value.startswith(_ATTACHMENT):
            return self._attachments.get(value.removeprefix(_ATTACHMENT), value)
        if type(value) is dict:
            return {name: self._resolved(inner) for name, inner in value.items()}
        return [*map(self._resolved, value)] if type(value) is list else value


def _flattened(events: list[Event]) -> Iterator[Event]:
    """Before there were spans, a tool's event held those within it."""
    for event in events:
        if inner := event.get("events"):
            span = f"within {id(event)}"
            yield {"event": "span_begin", "id": span, "parent_id": event.get("span_id"), "type": event["event"]}
            yield event
            yield from _flattened([{**each, "span_id": span} for each in inner])
        else:
            yield event


class _Agent(Conversation):
    def __init__(self, session: SessionDraft, caller: _Agent | None) -> None:
        super().__init__(session)
        self.has_replied = False
        self._seen: set[str] = set(caller._seen) if caller else set()
        self._is_working = False  # Its latest reply made calls.

    def note(self, kind: ActionKind, text: str, event: Event) -> None:
        self.begin_message(event.get("timestamp"))
        self.say(kind, text)

    def add_request(self, messages: list[Event]) -> None:
        """Those that it has not seen. Replies among them were made elsewhere: by its caller, or as examples."""
        for message in messages:
            if message.get("id") not in self._seen:
                self.inherited = message["role"] == "assistant"
                self.add(message)
        self.inherited = False

    def add(self, message: Event) -> None:
        self._seen.update(filter(None, [message.get("id")]))
        self.begin_message(self.time)
        role, content = message["role"], message["content"]
        if role == "tool":
            if self.awaits(message.get("tool_call_id")):
                self.add_result(message.get("tool_call_id"), content, message.get("error"))
        elif role == "assistant":
            add_blocks(self, [*_as_anthropics(content)] if type(content) is list else content, "text")
            for call in message.get("tool_calls") or ():
                self.call(call["id"], call["function"], call["arguments"])
            self._is_working = bool(message.get("tool_calls"))
        else:
            # While it works, what comes as the user's is the framework's own: a nudge, or what a subagent said.
            add_blocks(self, content, "prompt" if role == "user" and not self._is_working else "context")

    def add_result(self, call_id: object, content: Any, error: Event | None) -> None:
        step = self.result(call_id, error["message"] if error else text_of(content), "error" if error else "ok")
        if step and step.tool == _SUBMIT and not error:
            step.kind, self._is_working = "answer", False


def _as_anthropics(blocks: list[Event]) -> Iterator[Event]:
    for block in blocks:
        if block["type"] == "reasoning":
            yield {"type": "thinking", "thinking": block.get("summary" if block.get("redacted") else "reasoning")}
        elif block["type"] == "tool_use":  # One that the provider ran.
            tool = "web_search" if block.get("tool_type") == "web_search" else block["name"]
            yield {"type": "tool_use", "id": block["id"], "name": tool, "input": block["arguments"]}
            result = {"content": block.get("error") or block.get("result"), "is_error": bool(block.get("error"))}
            yield {"type": "tool_result", "tool_use_id": block["id"], **result}
        elif block["type"] != "data":  # A provider's own state, such as an encrypted summary.
            yield block


def _usage(counts: dict[str, Any], model: str) -> Usage:
    """As with Anthropic, the input leaves out the cache."""
    cache = {
        "cache_read_input_tokens": counts.get("input_tokens_cache_read"),
        "cache_creation_input_tokens": counts.get("input_tokens_cache_write"),
    }
    return replace(anthropic_usage(counts | cache, model), cost=counts.get("total_cost"))
