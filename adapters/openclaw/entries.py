"""One session's entries, as steps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.content import unknown_parts
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.openclaw.branches import Branches
from tracestore.adapters.openclaw.calls import Calls
from tracestore.sdk import ActionKind, SessionDraft, Transcript, Usage, parse_json

_BOOKKEEPING = frozenset({"model_change", "thinking_level_change", "custom", "label", "leaf"})
_TEXT_ENTRIES: dict[str, tuple[ActionKind, str]] = {
    "compaction": ("compaction", "summary"),
    "reset": ("reset", "reason"),
    "branch_summary": ("context", "summary"),
    "custom_message": ("context", "content"),
}
_PHASES: dict[object, ActionKind] = {"commentary": "message", "final_answer": "answer"}
_ECHOES = ("delivery-mirror", "gateway-injected")
_NESTED = "openclaw.nested-tool.v1"
_SUBAGENT_TASK = re.compile(r"^\[Subagent Task\]:?\s+(.{1,200})", re.MULTILINE)
_ANNOUNCED_CHILD = re.compile(r"^session_key: (\S+)\nsession_id: ([0-9a-f-]{36})$", re.MULTILINE)


class Entries:
    def __init__(self, out: Transcript, session: SessionDraft) -> None:
        self.session = session
        self.calls = Calls(session)
        self.branches = Branches()
        self._out = out
        self._ids: set[str] = set()
        self._messages: dict[tuple[object, ...], list[str]] = {}

    def add(self, entry: dict[str, Any]) -> None:
        kind, time = entry["type"], entry.get("timestamp")
        key = str(entry.get("id") or self.session.key_for(entry))
        if key in self._ids:
            return
        if not self._ids and entry.get("parentId"):
            self.session.blind.add("start")
        self._ids.add(key)
        keys = self.branches.enter(entry)
        if kind == "message":
            self._message(key, entry["message"], time or entry["message"].get("timestamp"), keys)
        elif kind in _TEXT_ENTRIES:
            step_kind, field = _TEXT_ENTRIES[kind]
            self.session.say(key, step_kind, text_of(entry.get(field)), time)
            keys.append(key)
        elif kind == "session_info":
            self.session.title = text_of(entry.get("name")) or None
        elif kind not in _BOOKKEEPING:
            self._out.unknown(kind)

    def _message(self, key: str, message: dict[str, Any], time: object, keys: list[str]) -> None:
        role = message["role"]
        if role == "toolResult":
            if not self.calls.answer(message, time):
                self._out.warn("a result whose call is not in this log")
                keys += self._say(key, "context", text_of(message.get("content")), time)
            return
        nested = message["details"] if message.get("customType") == _NESTED else {}
        # To shorten old results OpenClaw branches off and writes the messages again, under new entry ids.
        identity = (role, message.get("timestamp"), message.get("responseId"), nested.get("toolCallId"))
        if self.branches.forked and message.get("timestamp") and identity in self._messages:
            keys += self._messages[identity]
            return
        self._messages[identity] = keys
        if nested:
            keys.append(self.calls.nested(key, nested))
        elif role == "user":
            keys += self._user(key, message, time)
        elif role == "assistant" and not (message.get("provider") == "openclaw" and message.get("model") in _ECHOES):
            keys += self._response(key, message, time)
            if usage := message.get("usage"):
                self.session.spend(key, _usage(usage, message.get("model"), keys[0] if keys else None))
        elif role == "bashExecution":
            keys += self._say(key, "context", f"$ {message['command']}\n{message.get('output') or ''}", time)
        elif role in ("assistant", "custom", "system", "hookMessage", "branchSummary", "compactionSummary"):
            keys += self._say(key, "context", text_of(message.get("content") or message.get("summary")), time)
        else:
            self.session.leave_unread(f"a message from `{role}`")

    def _user(self, key: str, message: dict[str, Any], time: object) -> Iterator[str]:
        text = text_of(message.get("content"))
        routed = (message.get("provenance") or {}).get("kind") == "inter_session"
        if routed and (announced := _ANNOUNCED_CHILD.search(text)):
            self._adopt(*announced.groups())
        if text.startswith("[") and (task := _SUBAGENT_TASK.search(text)):
            self.session.title = task[1]
        return self._say(key, "context" if routed and "[Subagent Context]" not in text else "prompt", text, time)

    def _adopt(self, session_key: str, child_id: str) -> None:
        """A subagent's report names its session, which links the two even after `sessions.json` has moved on."""
        self.calls.link_child(session_key, self._out.identify(child_id))
        child = self._out.session(child_id)
        # A fork repeats the reports that its origin got.
        if child is not self.session and not len(child):
            child.describes_only = True
            child.parent = child.parent if self.session.sharing == "borrows" else self.session.id

    def _response(self, id: str, message: dict[str, Any], time: object) -> Iterator[str]:
        content, ending = message.get("content") or [], message.get("stopReason")
        blocks = [{"type": "text", "text": content}] if type(content) is str else content
        for kind, run in groupby(enumerate(blocks), lambda placed: _kind_of(placed[1])):
            if kind is not None:
                places, parts = zip(*run, strict=True)
                for name in unknown_parts(list(parts)) if kind != "reasoning" else ():
                    self.session.leave_unread(name)
                texts = (text_of(part.get("thinking") if kind == "reasoning" else part) for part in parts)
                yield from self._say(f"{id}.{places[0]}", kind, "\n".join(texts), time)
                continue
            for place, block in run:
                action = self.calls.request(f"{id}.{place}", block, time)
                if ending in ("aborted", "error"):
                    action.outcome = "cancelled"
                yield f"{id}.{place}"
        if ending == "error":
            yield from self._say(id, "error", text_of(message.get("errorMessage")) or "the model call failed", time)
        kinds = set(map(_kind_of, blocks))
        has_text = any(text_of(block).strip() for block in blocks if _kind_of(block) not in (None, "reasoning"))
        if None not in kinds and (broken := bad_ending(ending, has_text, time)):
            self.session.add(id, broken)
            yield id
        self.session.status = "interrupted" if ending == "aborted" else None

    def _say(self, key: str, kind: ActionKind, text: str, time: object) -> Iterator[str]:
        if text and not text.isspace():
            self.session.say(key, kind, text, time)
            yield key


def _kind_of(block: dict[str, Any]) -> ActionKind | None:
    """None for a call."""
    if block["type"] == "toolCall":
        return None
    if block["type"] == "thinking":
        return "reasoning"
    signature = parse_json(block["textSignature"]) if block.get("textSignature") else None
    return _PHASES.get(signature.get("phase"), "text") if type(signature) is dict else "text"


def _usage(usage: dict[str, Any], model: str | None, step: str | None) -> Usage:
    fresh, read, written = usage.get("input"), usage.get("cacheRead"), usage.get("cacheWrite")
    total = None if fresh is None else fresh + (read or 0) + (written or 0)
    # A cost of 0 means that no price was configured.
    cost = (usage.get("cost") or {}).get("total") or None
    return Usage(total, usage.get("output"), read, written, model, cost, step)
