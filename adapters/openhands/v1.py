"""The SDK's events, and the usage that is kept apart from them."""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from tracestore.adapters.dialects import parse_arguments, text_of, turn_text
from tracestore.adapters.dialects.responses import reasoning_of
from tracestore.adapters.openhands.layout import Event
from tracestore.sdk import Action, ActionKind, Kind, Outcome, SessionDraft, Transcript, Usage

_NO_STEP = ("PauseEvent", "CondensationRequest", "CondensationSummaryEvent", "TokenEvent", "LLMCompletionLogEvent")
_DETAILS = ("exit_code", "url", "status_code")
_STATUS = {"stuck": "stuck", "error": "error", "paused": "interrupted"}


def abandoned(events: list[Event], state: dict[str, Any]) -> set[str]:
    """The events on branches that a rewind left."""
    parents = {str(e.get("id")): str(e["parent_id"]) for e in events if e.get("parent_id")}
    leaf = str(state.get("leaf_event_id"))
    # While a run goes on, its state is behind its events.
    if state.get("execution_status") == "running" or not any(e.get("id") == leaf for e in events):
        leaf = next(reversed(parents), "")
    live: set[str] = set()
    while leaf and leaf not in live:
        live.add(leaf)
        leaf = parents.get(leaf, "")
    left: set[str] = set()
    for id, parent in parents.items():
        if id not in live and (parent in live or parent in left):
            left.add(id)
    return left


class V1Writer:
    def __init__(self, session: SessionDraft, out: Transcript, state: dict[str, Any], abandoned: set[str]) -> None:
        self._session, self._out, self._state, self._abandoned = session, out, state, abandoned
        self._stats = state.get("stats")
        self._calls: dict[str, str] = {}  # By call id, which a later call may use again.
        self._first_steps: dict[str, str] = {}  # By response id.
        self._tasks: list[tuple[str, str]] = []
        self._prompt: str | None = None

    def add(self, event: Event) -> None:
        kind = event["kind"]
        if kind == "SystemPromptEvent":
            self._say(event, "", "context", text_of([event["system_prompt"], event.get("dynamic_context") or ""]))
        elif kind == "MessageEvent":
            self._add_message(event)
        elif kind == "ActionEvent":
            self._add_call(event)
        elif kind == "ObservationEvent":
            seen = event["observation"]
            details = {name: seen[name] for name in _DETAILS if seen.get(name) is not None}
            text = text_of(seen.get("content", seen.get("output")))
            self._add_result(event, text, "error" if seen.get("is_error") else "ok", details or None)
        elif kind == "AgentErrorEvent":
            self._add_result(event, text_of(event.get("error")), "error")
        elif kind == "UserRejectObservation":
            reason = text_of(event.get("rejection_reason"))
            self._add_result(event, reason, "error", {"status": "denied"} if reason else None)
        elif kind == "Condensation":
            self._say(event, "", "compaction", text_of(event.get("summary")) or "Earlier events were forgotten.")
        elif kind == "ConversationErrorEvent":
            self._say(event, "", "error", ": ".join(filter(None, [event.get("code"), event.get("detail")])))
        elif kind == "ConversationStateUpdateEvent":
            self._update(event.get("key"), event.get("value"))
        elif kind not in _NO_STEP:
            self._out.unknown(kind)

    def settle(self, subagents: list[V1Writer]) -> None:
        """Adds what needs all the events and the subagents: links, usage and status."""
        for subagent in subagents:
            task = next((task for task in self._tasks if task[0] == subagent._prompt), None)
            if task and (call := self._session.get(task[1])):
                self._tasks.remove(task)
                call.child = subagent._session.id
        # A parent's figures repeat those of its subagents.
        theirs = {id for subagent in subagents for id in subagent._response_ids()}
        for name, metrics in self._metrics().items():
            self._spend(name, metrics, theirs)
        self._session.status = _STATUS.get(self._state.get("execution_status") or "")
        if self._first_steps:
            # A fork copies events but no usage, so a conversation that paid for its first response is no copy.
            is_origin = next(iter(self._first_steps)) in self._response_ids()
            self._session.sharing = "lends" if is_origin else "borrows"

    def _add_message(self, event: Event) -> None:
        message = event["llm_message"]
        text = turn_text(self._session, message.get("content"))
        self._say(event, ".r", "reasoning", _reasoning(message))
        kinds: dict[str, ActionKind] = {"user": "prompt", "agent": "text"}
        self._say(event, "", kinds.get(event["source"], "context"), text)
        self._say(event, ".x", "context", text_of(event.get("extended_content")))
        if event["source"] == "user" and self._prompt is None:
            self._prompt = text

    def _add_call(self, event: Event) -> None:
        self._say(event, ".r", "reasoning", _reasoning(event))
        self._say(event, ".t", "message", text_of(event.get("thought")))
        tool, key = event["tool_name"], event["id"]
        call = event.get("tool_call") or {}
        arguments = parse_arguments((call.get("function") or call).get("arguments", event.get("action")))
        kind: Kind | None = None
        if tool == "finish":
            kind = "answer" if event.get("action") else "tool"  # With invalid arguments it finishes nothing.
        action = self._session.call(key, tool, arguments, event.get("timestamp"), kind)
        self._added(event, key, action)
        self._calls[event["tool_call_id"]] = key
        if tool == "task" and type(arguments) is dict:
            self._tasks.append((text_of(arguments.get("prompt")), key))

    def _add_result(self, event: Event, text: str, outcome: Outcome, details: Any = None) -> None:
        key = event.get("action_id") or self._calls.get(event["tool_call_id"], "")
        if self._session.result(key, text, outcome, event.get("timestamp"), details) is None:
            self._say(event, "", "context", text)

    def _update(self, key: object, value: Any) -> None:
        """These hold running totals, so the last one counts, and only where there is no state file."""
        if not self._state and type(value) is dict:
            self._stats = value if key == "stats" else value.get("stats") or self._stats

    def _say(self, event: Event, suffix: str, kind: ActionKind, text: str) -> None:
        if text.strip():
            key = event["id"] + suffix
            self._added(event, key, self._session.say(key, kind, text, event.get("timestamp")))

    def _added(self, event: Event, key: str, action: Action) -> None:
        action.dropped = event["id"] in self._abandoned
        if response := event.get("llm_response_id"):
            self._first_steps.setdefault(response, key)

    def _metrics(self) -> dict[str, Any]:
        return (self._stats or {}).get("usage_to_metrics") or (self._stats or {}).get("service_to_metrics") or {}

    def _response_ids(self) -> set[str]:
        used = (entry for metrics in self._metrics().values() for entry in metrics.get("token_usages") or ())
        return {entry["response_id"] for entry in used if entry.get("response_id")}

    def _spend(self, name: str, metrics: dict[str, Any], counted_elsewhere: set[str]) -> None:
        responses, costs = metrics.get("token_usages") or [], metrics.get("costs") or []
        total = metrics.get("accumulated_token_usage") or {}
        if not responses and (total.get("prompt_tokens") or total.get("completion_tokens")):
            usage = _usage(total, metrics.get("accumulated_cost"))
            usage.total = True
            self._session.spend(f"{self._session.id}:{name}", usage)
        for place, entry in enumerate(responses):
            id = entry.get("response_id") or f"{self._session.id}:{name}:{place}"
            if id not in counted_elsewhere:
                # Costs have no ids, and a response without a price has no cost, so only equal lists can be matched.
                usage = _usage(entry, costs[place]["cost"] if len(costs) == len(responses) else None)
                usage.step = self._first_steps.get(id)
                self._session.spend(sha256(id.encode()).hexdigest()[:16], usage)


def _usage(counts: dict[str, Any], cost: float | None) -> Usage:
    names = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens", "model")
    given, made, read, written, model = map(counts.get, names)
    return Usage(given, made, read, written, model, cost or None)  # 0 is what a model without a price gets.


def _reasoning(holder: dict[str, Any]) -> str:
    blocks = [block.get("thinking") or "" for block in holder.get("thinking_blocks") or ()]
    item = holder.get("responses_reasoning_item") or {}
    return text_of(holder.get("reasoning_content")) or text_of(blocks) or reasoning_of(item)
