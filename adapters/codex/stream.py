"""What `codex exec --json` prints: items, or in early versions the raw events."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tracestore.adapters.codex.results import item_action
from tracestore.adapters.dialects.chat import text_kind
from tracestore.adapters.dialects.usage import openai_usage
from tracestore.sdk import Action, ActionKind, SessionDraft, Transcript

_OLD_TOOLS = {
    "exec_command": "shell",
    "patch_apply": "apply_patch",
    "mcp_tool_call": "mcp",
    "web_search": "web_search",
}
_OLD_TEXTS: dict[str, ActionKind] = {
    "agent_message": "text",
    "agent_reasoning": "reasoning",
    "agent_reasoning_raw_content": "reasoning",
    "error": "error",
    "stream_error": "error",
}
_OLD_NOT_STEPS = frozenset(
    {"task_started", "task_complete", "turn_diff", "session_configured", "background_event", "shutdown_complete"}
    | {"agent_reasoning_section_break"}
)


class StreamReader:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._thread = ""
        self._run: str | None = None
        self._last_error: str | None = None

    def read(self, event: dict[str, Any]) -> None:
        kind = event["type"]
        if kind == "thread.started":
            self._out.session(event["thread_id"]).blind.add("prompts")
            self._thread, self._run, self._last_error = event["thread_id"], None, None
        session = self._out.session(self._thread)
        if kind in ("item.started", "item.updated", "item.completed"):
            self._item(session, event["item"], kind == "item.completed")
        elif kind == "turn.completed":
            usage = replace(openai_usage(event["usage"]), total=True)
            session.spend("total", usage)
            # It is a running total, so of several runs' files the one that got furthest must win.
            session.rank = usage.input_tokens or 0
        elif kind in ("error", "turn.failed"):
            message = event.get("error", event)["message"]
            if message != self._last_error:
                session.say(session.key_for(self._run, message), "error", message)
            self._last_error = message
        elif kind not in ("thread.started", "turn.started"):
            self._out.unknown(kind)

    def _item(self, session: SessionDraft, item: dict[str, Any], completed: bool) -> None:
        # Item ids begin again with each run of a thread, so a run is known by its first item.
        self._run = self._run or session.key_for(item)
        key, kind = f"{self._run}.{item['id']}", item.get("type") or item["item_type"]
        if kind in ("agent_message", "assistant_message"):
            session.say(key, text_kind({"role": "assistant", "phase": item.get("phase")}), item["text"])
        elif kind == "reasoning":
            session.say(key, "reasoning", item["text"])
        elif kind == "error":  # A warning that the run survives, and no call.
            session.say(key, "context", item["message"])
        else:
            action = item_action(item, item.get("tool") or kind)
            if not completed:
                action.outcome = "pending"
            if kind == "todo_list":
                action.kind = "plan"
            elif kind == "web_search":
                # Here one tool also opens pages. The classifier counts such a page as read.
                action.kind = "search"
                session.blind.add("search_results")
            elif action.tool == "spawn_agent" and item.get("receiver_thread_ids"):
                action.child = self._out.identify(item["receiver_thread_ids"][0])
            _put(session, key, action)


class OldStreamReader:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._session = out.session("codex-exec")
        self._model: str | None = None
        self._total: object = None

    def read(self, record: dict[str, Any]) -> None:
        if "msg" in record:
            self._event(record["msg"])
        elif "prompt" in record:
            self._say("prompt", record["prompt"])
        else:
            self._model, self._session.tags["cwd"] = record["model"], record["workdir"]

    def _say(self, kind: ActionKind, text: str) -> None:
        self._session.say(self._session.key_for(kind, text), kind, text)

    def _event(self, event: dict[str, Any]) -> None:
        session, kind = self._session, event["type"]
        family, _, phase = kind.rpartition("_")
        if kind in _OLD_TEXTS:
            self._say(_OLD_TEXTS[kind], event.get("message") or event.get("text") or "")
        elif kind == "token_count":
            self._count(event)
        elif kind == "plan_update":
            plan = {name: value for name, value in event.items() if name != "type"}
            session.add(session.key_for(plan), Action(None, "update_plan", plan, outcome="ok"))
        elif family in _OLD_TOOLS and phase in ("begin", "end"):
            action, begun = item_action(event, _OLD_TOOLS[family]), session.get(event["call_id"])
            if family == "web_search":
                session.blind |= {"search_results", "fetches"}
            elif begun:
                action.input = begun.input
            if phase == "begin":
                action.outcome, action.output = "pending", None
            _put(session, event["call_id"], action)
        elif phase != "delta" and kind not in _OLD_NOT_STEPS:
            self._out.unknown(kind)

    def _count(self, event: dict[str, Any]) -> None:
        if "info" in event:
            info = event["info"]
            if not info or info["total_token_usage"] == self._total:
                return
            self._total, event = info["total_token_usage"], info["last_token_usage"]
        self._session.spend(self._session.key_for(event), openai_usage(event, self._model))


def _put(session: SessionDraft, key: str, action: Action) -> None:
    if action.outcome == "pending" and not action.output:
        action.output = None
    session.add(key, action)
