"""A thread's rollout file. Steps come from the response items; their twin events only add to them."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.codex.lineage import Lineage
from tracestore.adapters.codex.metering import Meter
from tracestore.adapters.codex.results import item_action, read_output
from tracestore.adapters.dialects.chat import text_kind
from tracestore.adapters.dialects.content import citations_in, text_of, turn_text
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.dialects.responses import call_of, hosted_call, reasoning_of
from tracestore.sdk import Action, ActionKind, Transcript, parse_json, timestamp

_NOT_STEPS = frozenset({"world_state", "additional_tools", "ghost_snapshot", "compaction", "compaction_summary"})
_HOSTED = ("web_search_call", "image_generation_call")
# Each twin of a call, with the name of the tool that makes it.
_TWINS = {
    "CommandExecution": "exec_command",
    "exec_command_end": "exec_command",
    "FileChange": "apply_patch",
    "patch_apply_end": "apply_patch",
    "McpToolCall": "mcp",
    "mcp_tool_call_end": "mcp",
    "WebSearch": "web_search_call",
    "web_search_end": "web_search_call",
}
_INJECTED = re.compile(r"\s*(?:<(?!image\b)[a-z_ ]+[ >]|# AGENTS\.md instructions)")
_IMAGE_TAGS = re.compile(r"<image\b[^\n]{0,1000}>\n\[image\]\n</image>")
_THREAD_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=[^/\\]*$)")


class RolloutReader:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._thread: _Thread | None = None

    def read(self, record: dict[str, Any]) -> None:
        if self._thread:
            self._thread.read(record)
        elif record.get("type") == "session_meta":
            self._thread = _Thread(self._out, record["payload"], record.get("timestamp"))
        elif "type" in record:
            self._out.warn("the thread's `session_meta` line is missing, so its id is taken from the file's name")
            named = _THREAD_IN_NAME.search(self._out.at.path)
            self._thread = _Thread(self._out, {"id": named[0] if named else "rollout"}, None)
            self._thread.read(record)
        else:
            self._thread = _Thread(self._out, record.get("session", record), None)
            self._thread.session.blind |= {"searches", "search_results", "fetches"}
            for item in record.get("items", ()):
                self._thread.read(item)


class _Thread:
    def __init__(self, out: Transcript, meta: dict[str, Any], time: object) -> None:
        self._out = out
        self._lineage = Lineage(meta, time)
        self.session = out.session(meta["id"])
        self._describe(meta)
        self._meter = Meter(self.session)
        self._time: str | None = None
        self._turn: str | None = None
        self._keys: list[str] = []
        self._prompts: list[int] = []
        self._open_calls: dict[str, str] = {}
        self._early_twins: dict[str, Action] = {}
        self._has_prompt_twins = self._next_message_is_a_task = False
        self._announced: str | None = None

    def _describe(self, meta: dict[str, Any]) -> None:
        # The same run's `codex exec` output has this id too, and tells less.
        self.session.generation, self.session.started = 1, meta.get("timestamp")
        source = meta.get("source")
        subagent = source.get("subagent") if isinstance(source, dict) else None
        spawn = (subagent.get("thread_spawn") if isinstance(subagent, dict) else None) or {}
        if subagent and (parent := spawn.get("parent_thread_id") or meta.get("parent_thread_id")):
            self.session.parent = self._out.identify(parent)
        tags = {
            "cwd": meta.get("cwd"),
            "version": meta.get("cli_version"),
            "branch": (meta.get("git") or {}).get("branch"),
            "agent": spawn.get("agent_nickname"),
            "forked_from": None if subagent else meta.get("forked_from_id"),
        }
        self.session.tags = {tag: value for tag, value in tags.items() if value}

    def read(self, record: dict[str, Any]) -> None:
        if "payload" not in record:
            if "record_type" not in record:
                self._item(record)
            return
        kind, payload = record["type"], record["payload"]
        self._time = timestamp(record.get("timestamp"))
        self._lineage.see_ordinal(record.get("ordinal"))
        if kind == "response_item":
            self._item(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "token_usage_record":
            self._meter.record(payload, self._lineage.inherited)
        elif kind == "turn_context":
            self._meter.model = payload.get("model")
        elif kind == "session_meta":
            self._lineage.see_header(payload)
        elif kind == "compacted":
            self._say("compaction", payload.get("message") or "[encrypted summary]")
        elif kind == "inter_agent_communication_metadata":
            self._next_message_is_a_task = bool(payload.get("trigger_turn"))
        elif kind not in _NOT_STEPS:
            self._out.unknown(kind)

    def _add(self, key: str, action: Action) -> None:
        action.time, action.inherited = action.time or self._time, self._lineage.inherited
        if action.kind == "prompt":
            self._prompts.append(len(self._keys))
        elif action.kind not in ("context", "compaction", "error") and not action.within:
            self._meter.see_step(key)
        self._keys.append(key)
        self.session.add(key, action)

    def _say(self, kind: ActionKind, text: str, details: Any = None) -> None:
        if not text.strip():
            return
        given = kind in ("prompt", "context")
        # Item ids will not do as keys: many versions have none, and a migration gives new ones.
        key = self.session.key_for(self._turn, given, text)
        self._add(key, Action(kind, input=text) if given else Action(kind, output=text, details=details))

    def _item(self, item: dict[str, Any]) -> None:
        kind = item.get("type") or "message"
        if kind == "message":
            self._message(item)
        elif kind == "reasoning":
            self._say("reasoning", reasoning_of(item))
        elif kind in _HOSTED:
            action = hosted_call(item)
            self._add(self.session.key_for(self._turn, kind, action.input), action)
            self.session.blind.add("search_results")
        elif kind.endswith("_call"):
            self._call(item)
        elif kind.endswith("_output"):
            self._output(item)
        elif kind == "agent_message":
            parts = ["[encrypted]" if part["type"] == "encrypted_content" else part for part in item["content"]]
            self._say("prompt" if self._next_message_is_a_task else "context", text_of(parts))
            self._next_message_is_a_task = False
        elif kind not in _NOT_STEPS:
            self.session.leave_unread(f"a `{kind}` item")

    def _message(self, item: dict[str, Any]) -> None:
        kind, text = text_kind(item), turn_text(self.session, item["content"])
        if kind == "prompt":
            text = _IMAGE_TAGS.sub("[image]", text)
            if self._turn is None:
                self._lineage.see_turn(None, self._time)
                self._meter.begin_turn(None)
            if self._announced and self._announced in text:
                self._announced = None
            # Once twins are known to be logged, only a twin makes a prompt. A copied history may have lost them.
            elif _INJECTED.match(text) or (self._has_prompt_twins and not self._lineage.inherited):
                kind = "context"
        citations = citations_in(item["content"])
        self._say(kind, text, {"citations": citations} if citations else None)

    def _prompt_twin(self, typed: str) -> None:
        self._has_prompt_twins, self.session.status = True, None
        last = self.session.get(self._keys[-1]) if self._keys else None
        if not (last and last.kind in ("prompt", "context") and typed in last.input):
            self._announced = typed
        elif last.kind == "context":
            last.kind = "prompt"
            self._prompts.append(len(self._keys) - 1)

    def _call(self, item: dict[str, Any]) -> None:
        call_id, tool, arguments = call_of(item)
        if type(tool) is not str:
            raise TypeError("a tool's name is not text")
        # Some providers use one id for many calls.
        key = call_id if call_id and call_id not in self.session else self.session.key_for(call_id, tool, arguments)
        self._add(key, Action("tool" if tool == "tool_search_call" else None, tool, arguments, outcome="pending"))
        self._open_calls[call_id or ""] = key
        if call_id in self._early_twins:
            self._apply_twin(key, self._early_twins.pop(call_id))

    def _output(self, item: dict[str, Any]) -> None:
        call_id = item.get("call_id") or ""
        key = self._open_calls.pop(call_id, call_id)
        output, outcome, details = read_output(item["output"] if "output" in item else _tool_names(item.get("tools")))
        if (twinned := self.session.get(key)) is not None:
            details = details or twinned.details
            if twinned.outcome in ("error", "cancelled") and outcome == "ok":
                outcome = twinned.outcome
        action = self.session.result(key, output, outcome, self._time, details)
        if action and action.tool == "spawn_agent" and isinstance(spawned := parse_json(output), dict):
            self._link(key, spawned.get("agent_id"))

    def _link(self, key: str, thread: str | None) -> None:
        if thread and (action := self.session.get(key)) and action.tool == "spawn_agent":
            action.child = self._out.identify(thread)

    def _event(self, event: dict[str, Any]) -> None:
        kind = event["type"]
        if kind == "token_count":
            self._meter.count(event.get("info"), self._lineage.inherited)
        elif kind == "item_completed":
            self._completed(event["item"], event)
        elif kind in _TWINS:
            self._twin(event["call_id"], item_action(event, _TWINS[kind]))
        elif kind == "user_message":
            self._prompt_twin(event.get("message") or "")
        elif kind in ("task_started", "turn_started"):
            self._turn, self.session.status = event.get("turn_id"), None
            self._lineage.see_turn(self._turn, self._time)
            self._meter.begin_turn(self._turn)
        elif kind in ("task_complete", "turn_complete") and event.get("error"):
            self._say("error", text_of(event["error"].get("message") or event["error"]))
        elif kind in ("task_complete", "turn_complete"):
            last = self.session.get(self._keys[-1]) if self._keys else None
            is_unanswered = last and (last.tool or last.kind in ("prompt", "reasoning"))
            if is_unanswered and (broken := bad_ending("completed", bool(event.get("last_agent_message")))):
                self._add(self.session.key_for(self._turn, "ending"), broken)
        elif kind == "error":
            self._say("error", text_of(event.get("message")))
        elif kind == "turn_aborted" and not self._lineage.inherited:
            self._abort(str(event.get("reason") or "interrupted"))
        elif kind == "thread_rolled_back":
            self._roll_back(event["num_turns"])

    def _completed(self, item: dict[str, Any], event: dict[str, Any]) -> None:
        kind, call_id = item["type"], item.get("id") or ""
        if kind == "UserMessage":
            self._prompt_twin(next((part["text"] for part in item["content"] if "text" in part), ""))
        elif kind == "SubAgentActivity":
            self._link(call_id, item.get("agent_thread_id"))
        elif kind in _TWINS or call_id.startswith("exec-") or item.get("status") == "failed":
            twin = item_action(item, _TWINS.get(kind) or item.get("tool") or kind)
            twin.time = timestamp(event.get("started_at_ms"))
            self._twin(call_id, twin)

    def _twin(self, call_id: str, twin: Action) -> None:
        key = self._open_calls.get(call_id, call_id)
        if key in self.session:
            self._apply_twin(key, twin)
        elif call_id.startswith("exec-"):
            # What a code-mode script calls has no response item: the twin is all there is.
            twin.within, twin.ended = self._running_script(), self._time
            self._add(call_id, twin)
            if twin.tool == "web_search_call":
                self.session.blind.add("search_results")
        elif twin.outcome != "ok" or twin.details:
            self._early_twins[call_id] = Action(outcome=twin.outcome, details=twin.details)

    def _apply_twin(self, key: str, twin: Action) -> None:
        if action := self.session.get(key):
            action.details = twin.details or action.details
            if action.outcome == "pending":
                action.outcome, action.output, action.ended = twin.outcome, twin.output, self._time
            elif twin.outcome in ("error", "cancelled"):
                action.outcome = twin.outcome

    def _running_script(self) -> str | None:
        """The latest `exec` call. It need not be open: a script can yield and run on."""
        for key in reversed(self._keys):
            if (action := self.session.get(key)) and (action.within or action.tool == "exec"):
                return action.within or key
        return None

    def _abort(self, reason: str) -> None:
        for key in self._open_calls.values():
            if (action := self.session.get(key)) and action.outcome == "pending" and not action.inherited:
                action.outcome = "cancelled"
        self.session.status = reason

    def _roll_back(self, turns: int) -> None:
        if turns > 0 and self._prompts:
            for key in self._keys[self._prompts[-turns:][0] :]:
                if action := self.session.get(key):
                    action.dropped = True
            del self._prompts[-turns:]


def _tool_names(tools: Any) -> str:
    """What a tool search found, without the schemas."""
    return "\n".join(str(tool.get("name")) for group in tools or () for tool in group.get("tools") or [group])
