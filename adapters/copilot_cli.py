"""GitHub Copilot's command line: a session's events.jsonl, and what it prints with `--output-format json`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tracestore.adapters.dialects import parse_arguments, text_of
from tracestore.adapters.dialects.labels import file_stem, path_parts
from tracestore.adapters.dialects.speaker import Speaker, Speakers
from tracestore.sdk import SHAPE_ERRORS, ActionKind, Adapter, Decoder, Record, Sample, Transcript, Usage

Json = dict[str, Any]

_OF_TURNS = ("user", "assistant", "tool")
_BOOKKEEPING = ("session", "model", "subagent", "hook", "permission", "external_tool", "command", "pending_messages")
_NOT_STEPS = frozenset(
    {"assistant.turn_start", "assistant.turn_end", "assistant.turn_retry", "assistant.intent", "assistant.usage"}
    | {"tool.user_requested", "tool.execution_progress", "tool.execution_partial_result"}
)
_TEXT_EVENTS: dict[str, tuple[ActionKind, str]] = {
    "system.message": ("context", "content"),
    "system.notification": ("context", "content"),
    "skill.invoked": ("context", "content"),
    "session.error": ("error", "message"),
    "session.compaction_complete": ("compaction", "summaryContent"),
}
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class CopilotDecoder(Decoder):
    """A saved session opens with its id. A stream ends each run with it, so a stream is held until `flush`."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._events = _Events(out)
        self._saved: str | None = None
        self._runs: list[list[Record]] = [[]]

    def feed(self, record: Record) -> None:
        event = record.value
        if event["type"] == "session.start" and self._runs == [[]]:
            self._saved = event["data"]["sessionId"]
            self.out.session(event["data"]["sessionId"]).generation = 1
        if self._saved:
            self._events.read(self._saved, event)
        else:
            self._runs[-1].append(record)
            if event["type"] == "result":
                self._runs.append([])

    def flush(self) -> None:
        if self._saved:
            return
        self.out.clear()
        events = _Events(self.out)
        for run in filter(None, self._runs):
            id = _id_of(run)
            for record in run:
                self.out.at = record
                try:
                    events.read(id, record.value)
                except SHAPE_ERRORS as error:
                    self.out.warn(f"an event has an unexpected shape ({error!r:.120})")


def _id_of(run: list[Record]) -> str:
    if type(id := run[-1].value.get("sessionId")) is str:
        return id
    # A saved session that lost its first line still lies in a folder that is named after it.
    stem, folders = file_stem(run[0].path), path_parts(run[0].path)[:-1]
    return folders[-1] if stem == "events" and folders else stem


class _Events:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._speakers = Speakers(out)
        self._started_by: dict[str, str] = {}  # A subagent's call, by its id.
        self._metered: set[str] = set()
        self._thought = ""
        self._stopped: dict[Speaker, object] = {}  # Why a reply stopped is logged before the reply.

    def read(self, id: str, event: Json) -> None:
        kind, data, agent = event["type"], event.get("data") or {}, event.get("agentId")
        if event.get("ephemeral"):
            self._speakers.of(id)
            return
        if kind == "subagent.started":
            self._started_by[agent or ""] = data["toolCallId"]
            self._speakers.of(id, data["toolCallId"]).session.title = text_of(data.get("agentDisplayName")) or None
            return
        speaker = self._speakers.of(id, data.get("parentToolCallId") or (agent and self._started_by.get(agent, agent)))
        speaker.begin(event.get("id"), event.get("timestamp"))
        family = kind.partition(".")[0]
        if kind in _TEXT_EVENTS:
            step, field = _TEXT_EVENTS[kind]
            speaker.say(step, text_of(data.get(field)))
        elif family in _OF_TURNS:
            self._turn(speaker, kind, data)
        elif kind == "session.start":
            tags = {"cwd": (data.get("context") or {}).get("cwd"), "version": data.get("copilotVersion")}
            speaker.session.tags |= {tag: value for tag, value in tags.items() if value}
        elif kind == "session.usage_record":
            self._metered.add(id)
            self._stopped[speaker] = data["usage"].get("finishReason")
            speaker.spend_ahead(event["id"], _usage(data["usage"], data["usage"].get("model")))
        elif kind == "session.shutdown" and id not in self._metered:
            # Older releases log only these totals, which run on over resumes. So the latest replaces the others.
            for model, metrics in (data.get("modelMetrics") or {}).items():
                speaker.session.spend(f"total.{model}", _usage(metrics["usage"], model, total=True))
        elif kind == "abort":
            speaker.session.status = "interrupted"
        elif family not in _BOOKKEEPING and kind != "result":
            self._out.unknown(kind)

    def _turn(self, speaker: Speaker, kind: str, data: Json) -> None:
        if kind == "user.message":
            injected = data.get("source") not in (None, "user") and not speaker.session.parent
            speaker.say("context" if injected else "prompt", text_of(data["content"]))
            speaker.session.status = None
        elif kind == "assistant.reasoning":
            self._think(speaker, data.get("content"))
        elif kind == "assistant.message":
            self._think(speaker, data.get("reasoningText"))
            speaker.say("text", text_of(data.get("content")))
            for call in data.get("toolRequests") or ():
                speaker.call(call["toolCallId"], call["name"], parse_arguments(call.get("arguments")))
            speaker.end_reply(self._stopped.pop(speaker, None))
        elif kind == "tool.execution_start":
            if not speaker.awaits(data["toolCallId"]):
                speaker.call(data["toolCallId"], data["toolName"], parse_arguments(data.get("arguments")))
        elif kind == "tool.execution_complete":
            failure, result = data.get("error") or {}, data.get("result") or {}
            output = text_of(failure.get("message") or result.get("content"))
            speaker.result(data["toolCallId"], output, "error" if data.get("success") is False else "ok")
        elif kind not in _NOT_STEPS:
            speaker.session.leave_unread(f"a `{kind}` event")

    def _think(self, speaker: Speaker, thought: Any) -> None:
        """A thought can be both an event of its own and a field of the reply."""
        if thought and thought != self._thought:
            self._thought = thought
            speaker.say("reasoning", text_of(thought))


def _usage(counts: Json, model: str | None, total: bool = False) -> Usage:
    # The `cost` beside these is a multiplier of premium requests, not dollars.
    given, written, read, cached = map(counts.get, _COUNTS)
    return Usage(given, written, read, cached, model, total=total)


class CopilotCli(Adapter):
    name = "copilot-cli"
    description = "GitHub Copilot CLI: saved sessions and `--output-format json` output"
    decoder = CopilotDecoder

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        family, dot, _ = first["type"].partition(".")
        return (
            {"data", "id", "timestamp", "parentId"} <= first.keys() and bool(dot) and family in _OF_TURNS + _BOOKKEEPING
        )

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        return [Path(environment.get("COPILOT_HOME") or home / ".copilot") / "session-state"]
