"""Turns the `user` and `assistant` records of one agent into steps. Transcripts and streams share them."""

from __future__ import annotations

import re
from typing import Any

from tracestore.adapters.dialects import anthropic_usage
from tracestore.adapters.dialects.anthropic import CALLS, is_result, result_of
from tracestore.adapters.dialects.content import text_of
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.sdk import Action, Outcome, SessionDraft, Transcript, Usage, timestamp

_COMMAND = ("<command-name>", "<command-message>")
_NOT_TYPED = (
    *_COMMAND,
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
)
# What the editor or the harness puts before the user's words.
_INJECTED = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>.*?(?:</\1>\s*|\Z)", re.S)
_COMMAND_PARTS = re.compile(r"<command-(?:name|args)>(.*?)</command-(?:name|args)>", re.S)
_AGENT_ID = re.compile(r"^agentId: ([\w-]+)", re.M)
# Side requests, such as `agent-acompact-*`, replay calls that the main agent made.
_STARTED_BY_A_CALL = re.compile(r"agent-[0-9a-f]+\.")
_NOTHING_SPENT = Usage()
DELEGATING_TOOLS = ("Task", "Agent")


def subagent_id(session_id: str, agent_id: str) -> str:
    # The agent comes first, so that a prefix of the parent's id still names the parent alone.
    return f"agent-{agent_id}.{session_id}"


class Speaker:
    """The main agent's side of a log, or one subagent's."""

    def __init__(self, out: Transcript, logged_id: str, generation: int) -> None:
        self.out = out
        self.logged_id = logged_id
        self.draft: SessionDraft = out.session(logged_id)
        self.draft.generation, self.draft.describes_only = generation, False
        # A fork copies its history and does not say from where, so any session may hold copies.
        self.draft.sharing = "borrows"
        self.has_prompt = False
        self._keys: list[str] = []
        self._prompt_after: dict[str, int] = {}
        self._reused_ids: dict[str, str] = {}
        self._command: str | None = None
        self._boundary: str | None = None
        self._response: str | None = None
        self._first_step: str | None = None
        self._counted: object = None
        self._has_text = self._has_call = False  # Of the latest response.

    def add(self, key: str, action: Action) -> None:
        if key not in self.draft:
            self._keys.append(key)
            self.draft.add(key, action)

    def key_of(self, record: dict[str, Any]) -> str:
        key: str = record.get("uuid") or self.draft.key_for(record)
        return key

    def assistant(self, record: dict[str, Any]) -> None:
        message = record["message"]
        time, key, blocks = timestamp(record.get("timestamp")), self.key_of(record), message["content"]
        if message.get("model") == "<synthetic>":
            if record.get("isApiErrorMessage") or record.get("error"):
                self.add(key, Action("error", output=text_of(blocks), time=time))
            else:
                self.add(key, Action("context", input=text_of(blocks), time=time))
            return
        if self._command:
            self._make_command_a_prompt(self._command)
        before = len(self._keys)
        for index, block in enumerate([{"type": "text", "text": blocks}] if type(blocks) is str else blocks):
            self._block(block, f"{key}.{index}" if index else key, time)
        response = message.get("id") or key
        if response != self._response:
            self._response, self._first_step, self._counted = response, None, None
            self._has_text = self._has_call = False
        self._end_reply(message, response, self._keys[before:], time)
        if self._first_step is None and len(self._keys) > before:
            self._first_step, self._counted = self._keys[before], None
        # Each block of a response is a line of its own that repeats the usage, mostly unchanged.
        if (usage := message.get("usage")) and usage != self._counted:
            self._counted = usage
            self._spend(response, usage, message.get("model"))
            for index, iteration in enumerate(usage.get("iterations") or ()):
                if iteration.get("type") == "advisor_message":
                    self._spend(f"{response}.{index}", iteration, iteration.get("model"))

    def _end_reply(self, message: dict[str, Any], response: str, keys: list[str], time: str | None) -> None:
        """Any line of a response may say why it stopped, so each one revises what the line before it meant."""
        for action in filter(None, map(self.draft.get, keys)):
            if action.tool is not None:
                # A call may run while the rest of its response is still being written.
                action.parallel, self._has_call = action.parallel or self._has_call, True
            elif action.kind == "text":
                self._has_text = True
        reason = message.get("stop_reason") or ("stop" if message["content"] == [] else None)
        if keys:
            self.draft.remove(f"{response}.ending")
        if reason and not self._has_call and (broken := bad_ending(reason, self._has_text, time)):
            self.draft.add(f"{response}.ending", broken)

    def _block(self, block: dict[str, Any], key: str, time: str | None) -> None:
        kind = block["type"]
        if kind in CALLS:
            self._call(block, key, time)
        elif kind == "text":
            if block["text"].strip():
                self.add(key, Action("text", output=block["text"], time=time))
        elif kind == "thinking":
            if block.get("thinking"):
                self.add(key, Action("reasoning", output=block["thinking"], time=time))
        elif is_result(kind):
            output, outcome, details = result_of(block)
            self.draft.result(block["tool_use_id"], output, outcome, time, details)
        elif kind != "redacted_thinking":
            self.draft.leave_unread(f"a `{kind}` block")

    def _call(self, block: dict[str, Any], line_key: str, time: str | None) -> None:
        key, arguments = block["id"], block.get("input")
        if (earlier := self.draft.get(key)) is not None:
            if earlier.outcome == "pending":
                earlier.input = arguments
                return
            if earlier.time == time or (earlier.tool, earlier.input) == (block["name"], arguments):
                self._reused_ids.pop(key, None)
                return
            # Some gateways number the calls of each response from zero.
            self._reused_ids[key] = line_key
            key = line_key
            if key in self.draft:
                return
        self.draft.call(key, block["name"], arguments, time)
        self._keys.append(key)

    def _spend(self, key: str, usage: dict[str, Any], model: str | None) -> None:
        spent, old = anthropic_usage(usage, model), self.draft.usage(key) or _NOTHING_SPENT
        # A response's lines may each tell only some of its counts.
        fresh = max(usage.get("input_tokens") or 0, (old.input_tokens or 0) - _cached(old))
        spent.output_tokens = max(spent.output_tokens or 0, old.output_tokens or 0)
        spent.cache_read_tokens = max(spent.cache_read_tokens or 0, old.cache_read_tokens or 0)
        spent.cache_write_tokens = max(spent.cache_write_tokens or 0, old.cache_write_tokens or 0)
        spent.input_tokens = fresh + _cached(spent)
        spent.cache_write_1h_tokens = spent.cache_write_1h_tokens or old.cache_write_1h_tokens
        spent.step = self._first_step
        self.draft.spend(key, spent)

    def user(self, record: dict[str, Any], session_id: str) -> None:
        content, time = record["message"]["content"], record.get("timestamp")
        if type(content) is str:
            self._said(record, content, time)
            return
        said = []
        for block in content:
            if block["type"] == "tool_result":
                self._result(block, record, session_id)
            else:
                said.append(block)
        if len(said) == len(content):
            self._said(record, text_of(said), time)
        elif said:
            self.add(self.key_of(record), Action("context", input=text_of(said), time=timestamp(time)))

    def _result(self, block: dict[str, Any], record: dict[str, Any], session_id: str) -> None:
        key, text = block["tool_use_id"], text_of(block.get("content"))
        outcome: Outcome = "error" if block.get("is_error") else "ok"
        action = self.draft.result(self._reused_ids.get(key, key), text, outcome, record.get("timestamp"))
        if action is None:
            return
        structured = record.get("toolUseResult") or record.get("tool_use_result")
        if type(structured) is not dict:
            structured = {}
        if action.tool in DELEGATING_TOOLS:
            if agent := structured.get("agentId") or next(reversed(_AGENT_ID.findall(text)), None):
                action.child = self.out.identify(subagent_id(session_id, agent))
                self._adopt(subagent_id(session_id, agent))
        elif action.tool == "WebFetch" and structured:
            action.details = {name: structured[name] for name in ("url", "code", "codeText") if name in structured}
        elif action.tool == "WebSearch" and structured and "Links: [" not in text:
            action.details = structured
        elif "structuredContent" in (mcp := record.get("mcpMeta") or structured):
            action.details = {"structuredContent": mcp["structuredContent"]}
        elif structured.get("interrupted") and outcome == "ok":
            action.outcome = "cancelled"

    def _adopt(self, child_id: str) -> None:
        """A nested subagent's own transcript names only the top session, so its caller's word ranks higher."""
        if self.draft.parent and _STARTED_BY_A_CALL.match(self.logged_id) and child_id != self.logged_id:
            child = self.out.session(child_id)
            if child.id != self.draft.parent:
                child.describes_only, child.parent, child.rank = not len(child), self.draft.id, 1

    def _said(self, record: dict[str, Any], text: str, logged_time: object) -> None:
        key, time = self.key_of(record), timestamp(logged_time)
        if key in self.draft:
            return
        if record.get("isCompactSummary"):
            self._summarise(key, text, time)
        elif record.get("isMeta") or record.get("isSynthetic"):
            self.add(key, Action("context", input=text, time=time))
        elif text.lstrip().startswith(_NOT_TYPED):
            self.add(key, Action("context", input=text, time=time))
            self._command = key if text.lstrip().startswith(_COMMAND) else None
        else:
            self.prompt(key, text, time, record.get("parentUuid"))

    def prompt(self, key: str, text: str, time: str | None, follows: str | None = None) -> None:
        start = 0
        while injected := _INJECTED.match(text, start):
            start = injected.end()
        if follows and start < len(text):
            self._rewind_to(follows)
        if start:
            self.add(f"{key}.context", Action("context", input=text[:start].strip(), time=time))
        if start < len(text):
            self.add(key, Action("prompt", input=text[start:], time=time))
            self._command, self.has_prompt = None, True

    def _rewind_to(self, follows: str) -> None:
        """A second prompt after the same record means that the user went back and asked again."""
        for key in self._keys[self._prompt_after.get(follows, len(self._keys)) :]:
            if action := self.draft.get(key):
                action.dropped = True
        self._prompt_after[follows] = len(self._keys)

    def _make_command_a_prompt(self, key: str) -> None:
        """A slash command that the model answers opens a turn, unlike one that the program handles itself."""
        self._command = None
        if action := self.draft.get(key):
            action.kind, action.input = "prompt", " ".join(_COMMAND_PARTS.findall(action.input)).strip() or action.input
            self.has_prompt = True

    def system(self, record: dict[str, Any]) -> None:
        subtype, time = record.get("subtype"), timestamp(record.get("timestamp"))
        if subtype in ("compact_boundary", "microcompact_boundary"):
            key = self.key_of(record)
            details = record.get("compactMetadata") or record.get("compact_metadata")
            self.add(key, Action("compaction", output=record.get("content"), details=details, time=time))
            self._boundary = key if subtype == "compact_boundary" else None
        elif subtype in ("api_error", "api_retry"):
            self.add(self.key_of(record), Action("error", output=_retry_text(record), time=time))
        elif subtype == "local_command":
            self.add(self.key_of(record), Action("context", input=record.get("content"), time=time))
            self._command = None

    def _summarise(self, key: str, text: str, time: str | None) -> None:
        if self._boundary and (boundary := self.draft.get(self._boundary)):
            boundary.output = text
        else:
            self.add(key, Action("compaction", output=text, time=time))


def _cached(usage: Usage) -> int:
    return (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)


def _retry_text(record: dict[str, Any]) -> str:
    cause = record.get("error") or record.get("cause")
    status = record.get("error_status") or (cause.get("status") if isinstance(cause, dict) else None)
    while isinstance(cause, dict):
        cause = cause.get("message") or cause.get("error") or cause.get("cause") or cause.get("code")
    return " ".join(str(part) for part in ("API error, retried:", status, cause) if part).removesuffix(":")
