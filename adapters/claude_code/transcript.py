"""Finds which agent each record of a transcript belongs to."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.claude_code.speaker import DELEGATING_TOOLS, Speaker, subagent_id
from tracestore.adapters.dialects.content import text_of
from tracestore.sdk import Transcript, timestamp

# An agent's own transcript replaces what a stream or its parent's progress records tell of it.
SECOND_HAND, FIRST_HAND = 0, 1
_BOOKKEEPING = frozenset(
    {
        "agent-color",
        "agent-name",
        "agent-setting",
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "attribution-snapshot",
        "bridge-session",
        "content-replacement",
        "cost-state",  # Its totals cover subagents too, whose own transcripts would then count twice.
        "file-history-delta",
        "file-history-snapshot",
        "frame-link",
        "last-prompt",
        "mode",
        "permission-mode",
        "pr-link",
        "queue-operation",
        "tag",
        "worktree-state",
    }
)
_TAGS = {"cwd": "cwd", "gitBranch": "branch", "version": "version"}


class TranscriptReader:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._main: Speaker | None = None
        self._subagents: dict[str, Speaker] = {}
        self._inline: dict[str, Speaker] = {}
        self._unstarted_tasks: dict[str, int] = {}
        self._summaries: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        self._starts_late: bool | None = None  # Whether its first record follows one that the file lacks.

    def read(self, record: dict[str, Any]) -> None:
        kind = record["type"]
        if self._starts_late is None and "parentUuid" in record:
            self._starts_late = bool(record["parentUuid"])
        if kind == "assistant":
            self._assistant(record)
        elif kind == "user":
            self._speaker(record).user(record, record["sessionId"])
        elif kind == "progress":
            self._progress(record)
        elif kind == "system":
            if self._main or record.get("isSidechain") or record.get("subtype") == "compact_boundary":
                self._speaker(record).system(record)
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "summary":
            self._summaries[record["leafUuid"]] = str(record["summary"])
        elif kind in ("custom-title", "ai-title"):
            self._titles[kind] = str(record.get("customTitle") or record["aiTitle"])
        elif kind not in _BOOKKEEPING:
            self._out.unknown(kind)

    def name_session(self) -> None:
        if self._main:
            # Most summaries in a file are the titles of other sessions.
            own = (title for leaf, title in reversed(self._summaries.items()) if leaf in self._main.draft)
            self._main.draft.title = self._titles.get("custom-title") or self._titles.get("ai-title") or next(own, None)

    def _assistant(self, record: dict[str, Any]) -> None:
        speaker = self._speaker(record)
        if speaker is self._main:
            # A file may open under the id of the session that it was started from.
            if record["sessionId"] != speaker.logged_id:
                self._out.rename(speaker.draft, record["sessionId"])
                speaker.logged_id = record["sessionId"]
            self._note_tasks(record["message"]["content"])
        speaker.assistant(record)

    def _speaker(self, record: dict[str, Any]) -> Speaker:
        if not record.get("isSidechain"):
            speaker = self._main = self._main or self._begin(record["sessionId"], record, FIRST_HAND)
        elif agent := record.get("agentId"):
            speaker = self._subagent(agent, record["sessionId"], record, FIRST_HAND)
        else:
            speaker = self._inline.get(record.get("parentUuid") or record["uuid"]) or self._begin_inline(record)
            self._inline[record["uuid"]] = speaker
        self._out.claim(speaker.draft)
        return speaker

    def _begin(self, logged_id: str, record: dict[str, Any], generation: int) -> Speaker:
        begun = Speaker(self._out, logged_id, generation)
        begun.draft.tags = {tag: record[field] for field, tag in _TAGS.items() if record.get(field)}
        if self._starts_late and not self._main:
            begun.draft.blind.add("start")
        return begun

    def _subagent(self, agent: str, session_id: str, record: dict[str, Any], generation: int) -> Speaker:
        speaker = self._subagents.get(agent)
        if speaker is None:
            speaker = self._subagents[agent] = self._begin(subagent_id(session_id, agent), record, generation)
            speaker.draft.name, speaker.draft.parent = f"agent-{agent}", self._out.identify(session_id)
        return speaker

    def _note_tasks(self, blocks: Any) -> None:
        for block in blocks if type(blocks) is list else ():
            if block.get("name") in DELEGATING_TOOLS and isinstance(block.get("input"), dict):
                self._unstarted_tasks[block["id"]] = hash(str(block["input"].get("prompt")))

    def _begin_inline(self, record: dict[str, Any]) -> Speaker:
        """Before subagents had files they had no id either: only the prompt ties one to its call."""
        if record.get("parentUuid") and self._inline:
            return next(reversed(self._inline.values()))
        session_id = self._main.logged_id if self._main else record["sessionId"]
        speaker = self._subagent(record["uuid"], session_id, record, FIRST_HAND)
        speaker.draft.name = f"agent-{record['uuid'][:8]}"
        prompt = hash(text_of(record.get("message", {}).get("content")))
        for key in [key for key, asked in self._unstarted_tasks.items() if asked == prompt]:
            del self._unstarted_tasks[key]
            call = self._main.draft.get(key) if self._main else None
            if call and call.outcome == "pending":
                call.child = speaker.draft.id
                break
        return speaker

    def _progress(self, record: dict[str, Any]) -> None:
        data = record.get("data")
        if not data or data.get("type") != "agent_progress" or not data.get("agentId"):
            return
        session_id = self._main.logged_id if self._main else record["sessionId"]
        speaker, copy = self._subagent(data["agentId"], session_id, record, SECOND_HAND), data["message"]
        self._out.session(speaker.logged_id)
        if speaker.draft.generation == SECOND_HAND:
            speaker.draft.blind.add("answers")
        if copy["type"] == "assistant":
            speaker.assistant(copy)
        elif copy["type"] == "user":
            speaker.user(copy, session_id)
        if self._main and (call := self._main.draft.get(record.get("parentToolUseID", ""))):
            call.child = speaker.draft.id

    def _attachment(self, record: dict[str, Any]) -> None:
        attachment = record["attachment"]
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            speaker = self._speaker(record)
            text, time = text_of(attachment["prompt"]), timestamp(record.get("timestamp"))
            speaker.prompt(speaker.key_of(record), text, time)
