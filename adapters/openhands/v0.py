"""The older event stream: actions, and observations that name their cause."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects import openai_usage, text_of
from tracestore.adapters.dialects.chat import calls_in, reasoning_in
from tracestore.adapters.openhands.layout import Event
from tracestore.sdk import Action, ActionKind, SessionDraft, Usage, timestamp

_NO_STEP = ("null", "change_agent_state", "agent_state_changed", "condensation_request")
_RECALLED = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")


class V0Writer:
    def __init__(self, session: SessionDraft) -> None:
        self._session = session
        self._responses: set[str] = set()
        self._calls: dict[str, str] = {}

    def add(self, event: Event) -> None:
        if event.get("action", event.get("observation")) in _NO_STEP:
            return
        if "action" in event:
            self._add_action(event, event["action"], event.get("args") or {})
        else:
            self._add_observation(event, event.get("extras") or {})

    def _add_action(self, event: Event, action: str, args: dict[str, Any]) -> None:
        if metadata := event.get("tool_call_metadata"):
            self._add_call(event, metadata, args)
        elif action == "message":
            self._say(event, "", "prompt" if event["source"] == "user" else "text", args.get("content"))
        elif action == "system":
            self._say(event, "", "context", args.get("content"))
        elif action == "condensation":
            self._say(event, "", "compaction", args.get("summary") or "Earlier events were forgotten.")
        elif action == "finish":
            self._say(event, "", "answer", args.get("final_thought") or args.get("thought") or event.get("message"))
        elif event["source"] == "agent" and action != "recall":
            # Without function calling the log names no tool.
            self._say(event, ".t", "message", args.get("thought"))
            arguments = {"action": action, **_without_thought(args)}
            time = timestamp(event.get("timestamp"))
            self._session.add(str(event["id"]), Action("tool", input=arguments, outcome="pending", time=time))
        elif action != "recall":
            self._say(event, ".t", "context", event.get("message"))

    def _add_call(self, event: Event, metadata: dict[str, Any], args: dict[str, Any]) -> None:
        key, tool, call_id = str(event["id"]), metadata["function_name"], metadata.get("tool_call_id")
        response = metadata.get("model_response") or {}
        reply = (response.get("choices") or [{}])[0].get("message") or {}
        # Each of a response's parallel calls repeats the response.
        response_id = str(response.get("id") or key)
        is_new = response_id not in self._responses
        self._responses.add(response_id)
        thought = self._say(event, ".r", "reasoning", reasoning_in(reply)) if is_new else None
        said = self._say(event, ".t", "message", reply.get("content")) if is_new else None
        # `args` is what OpenHands made of the call; the response has what the model wrote.
        written = (call.arguments for call in calls_in(reply) if call.id == call_id)
        finishes = event["action"] == "finish"
        arguments = next(written, args if event["action"] == "think" else _without_thought(args))
        step = self._session.call(key, tool, arguments, event.get("timestamp"), "answer" if finishes else None)
        if finishes:
            step.outcome = "ok"  # No observation follows it.
        self._calls[str(call_id)] = key
        if is_new and response.get("usage"):
            usage = _usage(response["usage"], response.get("model"))
            usage.step = thought or said or key
            self._session.spend(response_id, usage)

    def _add_observation(self, event: Event, extras: dict[str, Any]) -> None:
        call_id = (event.get("tool_call_metadata") or {}).get("tool_call_id")
        key = str(event.get("cause"))
        key = key if key in self._session else self._calls.get(str(call_id), "")
        failed = event["observation"] in ("error", "user_rejected") or event.get("success") is False
        text = extras.get("formatted_output_and_error") or text_of(event.get("content"))
        call = self._session.get(key)
        if call is None or call.outcome is None:
            recalled = [extras.get(name) or "" for name in _RECALLED]
            recalled += [known.get("content") or "" for known in extras.get("microagent_knowledge") or ()]
            self._say(event, "", "error" if failed else "context", text_of([text, *recalled]))
            return
        exit_code = (extras.get("metadata") or extras).get("exit_code")
        details = {"exit_code": exit_code, "url": extras.get("url") or None, "error": extras.get("error") or None}
        details = {name: value for name, value in details.items() if value is not None}
        self._session.result(key, text, "error" if failed else "ok", event.get("timestamp"), details or None)

    def _say(self, event: Event, suffix: str, kind: ActionKind, content: Any) -> str | None:
        text = text_of(content)
        if not text.strip():
            return None
        key = f"{event['id']}{suffix}"
        self._session.say(key, kind, text, event.get("timestamp"))
        return key


def _without_thought(args: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if name != "thought"}


def _usage(counts: dict[str, Any], model: str | None) -> Usage:
    usage = openai_usage(counts, model)
    usage.cache_write_tokens = counts.get("cache_creation_input_tokens")
    # LiteLLM's `prompt_tokens` leaves out cache writes, except in the releases that list them in its details.
    listed = (counts.get("prompt_tokens_details") or {}).get("cache_creation_tokens")
    if usage.input_tokens is not None and not listed:
        usage.input_tokens += usage.cache_write_tokens or 0
    return usage
