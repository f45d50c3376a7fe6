"""One ATIF step holds a reply, its calls and their results. Here it becomes a step for each."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.atif.documents import Fields, results_of
from tracestore.adapters.dialects import Conversation, parse_arguments, text_of, turn_text
from tracestore.adapters.dialects.content import object_or_empty, objects
from tracestore.adapters.dialects.endings import limit_in
from tracestore.sdk import Action, ActionKind, Kind, SessionDraft, Usage

_HARNESS_TEXT = re.compile(r"\s*(<(local-command-|command-(name|message)|system-reminder|bash-)|\[Request interrupted)")
_COMPACTION_TEXT = re.compile(r"Performed context summarization|\[CONTEXT (COMPACTION|SUMMARY)")
_FAILED = ("failed", "error")
_WEB_ACTIONS: dict[str, Kind] = {"open_page": "fetch", "find_in_page": "tool"}


def usage_of(metrics: Fields, model: str | None) -> Usage | None:
    given, made, cost = metrics.get("prompt_tokens"), metrics.get("completion_tokens"), metrics.get("cost_usd")
    if given is None and made is None and cost is None:
        return None
    written = object_or_empty(metrics.get("extra")).get("cache_creation_input_tokens")
    return Usage(given, made, metrics.get("cached_tokens"), written, model, cost)


class StepWriter:
    def __init__(self, session: SessionDraft) -> None:
        self.session = session
        self._conversation = Conversation(session)
        self._after_compaction = False
        self._delegations: dict[str, list[str]] = {}

    def add(self, step: Fields, model: str | None, children: list[tuple[Fields, str]]) -> None:
        conversation = self._conversation
        conversation.begin_message(step.get("timestamp"))
        conversation.inherited = bool(step.get("is_copied_context"))
        if conversation.inherited:
            conversation.say("context", _as_context(step))
            self._after_compaction = False
            return
        text, calls = turn_text(self.session, step.get("message")), objects(step.get("tool_calls"))
        kind = self._kind(step, text)
        self._after_compaction = kind == "compaction"
        conversation.say("reasoning", text_of(step.get("reasoning_content")))
        if not (calls and text == "[tool call]"):
            conversation.say(kind, text)
        keys = [self._call(call) for call in calls]
        if kind == "text":
            conversation.end_reply(limit_in(step.get("extra")))
        if usage := usage_of(object_or_empty(step.get("metrics")), step.get("model_name") or model):
            conversation.add_usage(usage)
        self._add_results(step, dict(zip(keys, calls, strict=True)), children)

    def delegated(self, prompt: str, child: str) -> None:
        """Links a subagent to the call that gave it this prompt."""
        if (keys := self._delegations.get(prompt)) and (call := self.session.get(keys.pop(0))):
            call.child = child

    def _kind(self, step: Fields, text: str) -> ActionKind:
        managed = object_or_empty(object_or_empty(step.get("extra")).get("context_management"))
        if managed.get("type") == "compaction" or (step["source"] != "agent" and _COMPACTION_TEXT.match(text)):
            return "compaction"
        if step["source"] == "agent":
            return "message" if step.get("tool_calls") or results_of(step) else "text"
        if step["source"] == "user" and not self._after_compaction and not _HARNESS_TEXT.match(text):
            return "prompt"
        return "context"

    def _call(self, call: Fields) -> str:
        tool, arguments = call["function_name"], parse_arguments(call.get("arguments"))
        kind: Kind | None = None
        if tool == "finish":
            kind = "answer"
        elif tool == "web_search_call":
            action = object_or_empty(arguments).get("action_type") or object_or_empty(arguments).get("type")
            kind = _WEB_ACTIONS.get(str(action), "search")
        key = self._conversation.call(call.get("tool_call_id"), tool, arguments, kind)
        if type(prompt := object_or_empty(arguments).get("prompt")) is str:
            self._delegations.setdefault(prompt, []).append(key)
        return key

    def _add_results(self, step: Fields, unanswered: dict[str, Fields], children: list[tuple[Fields, str]]) -> None:
        # One status for the step can only be about its only call.
        step_failed = len(unanswered) == 1 and object_or_empty(step.get("extra")).get("status") in _FAILED
        results = results_of(step)
        named = {result.get("source_call_id") for result in results}
        unanswered = {key: call for key, call in unanswered.items() if call.get("tool_call_id") not in named - {None}}
        nameless = sum(not result.get("source_call_id") for result in results)
        # One terminal screen may answer all the calls. It goes to the last.
        shared = list(unanswered)[:-nameless] if nameless else []
        for key in shared:
            self._complete(unanswered.pop(key).get("tool_call_id"), {}, False)
        for result in results:
            call_id = result.get("source_call_id")
            if not call_id and not unanswered:
                self._conversation.say("context", text_of(result.get("content")))
                continue
            call_id = call_id or unanswered.pop(next(iter(unanswered))).get("tool_call_id")
            if action := self._complete(call_id, result, step_failed):
                references = objects(result.get("subagent_trajectory_ref"))
                action.child = next((id for reference, id in children if reference in references), action.child)
        for call in unanswered.values():
            if call["function_name"] in ("finish", "web_search_call"):  # No result ever follows these.
                self._complete(call.get("tool_call_id"), {"extra": call.get("extra")}, step_failed)

    def _complete(self, call_id: Any, result: Fields, step_failed: bool) -> Action | None:
        extra = object_or_empty(result.get("extra"))
        marked = result.get("is_error") or extra.get("tool_result_is_error") or extra.get("is_error")
        failed = step_failed or marked or extra.get("error") or extra.get("status") in _FAILED
        # The converter for Claude Code appends its metadata to the text, and keeps the plain result beside it.
        native = object_or_empty(extra.get("tool_result_metadata"))
        content = (
            object_or_empty(native.get("raw_tool_result")).get("content") or result.get("content") or extra.get("error")
        )
        structured = object_or_empty(native.get("tool_use_result"))
        details = {name: structured[name] for name in ("url", "code") if name in structured}
        output = None if content is None else text_of(content)
        action = self._conversation.result(call_id, output, "error" if failed else "ok", details or None)
        if action:
            action.ended = None  # A step has one time, so its calls have no duration.
            if action.tool == "web_search_call" and action.kind == "search" and not output:
                self.session.blind.add("search_results")
        return action


def _as_context(step: Fields) -> str:
    calls = [f"{c.get('function_name')} {text_of(c.get('arguments'))}" for c in objects(step.get("tool_calls"))]
    results = [text_of(result.get("content")) for result in results_of(step)]
    return "\n".join(filter(None, [text_of(step.get("message")), *calls, *results]))
