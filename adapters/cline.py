"""Cline's command line: its saved messages, and what it prints with `--json`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.anthropic import Result, add_blocks
from tracestore.adapters.dialects.labels import file_stem, path_parts
from tracestore.adapters.dialects.mcp import is_mcp_result, mcp_result
from tracestore.adapters.dialects.speaker import Speaker
from tracestore.adapters.documents import unfolded
from tracestore.sdk import Adapter, Content, Decoder, Record, Sample, Transcript, Usage, parse_json

Json = dict[str, Any]

# The time in milliseconds and a few random characters.
_DRAWN_ID = re.compile(r"\d{13}_[a-z0-9]{5}")
_TYPED = re.compile(r"<user_(input|command)\b[^>]*>(.*)</user_\1>", re.S)
_NOT_STEPS = ("iteration_start", "iteration_end", "content_update")
_LINES_TO_TRY = 10


class ClineDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._speakers: dict[str, Speaker] = {}
        self._main: str | None = None
        self._wraps_prompts = False
        self._conversations: dict[str, str] = {}  # By agent.
        self._without_model: list[tuple[Speaker, str]] = []

    def feed(self, record: Record) -> None:
        value = record.value
        if "role" in value:
            self._message(self._speaker(self._main), value)
        elif "messages" in value:
            self._header(value, record.path)
        elif value["type"] == "agent_event":
            self._event(value["event"], value.get("ts"))
        elif value["type"] == "run_result":
            self._speaker(self._main)
            self._name_model((value.get("model") or {}).get("id"))
        elif value["type"] == "error":
            self._event(value, value.get("ts"))
        elif value["type"] not in ("hook_event", "run_start"):
            self.out.unknown(value["type"])

    def _speaker(self, id: str | None) -> Speaker:
        id = id or file_stem(self.out.at.path)
        session = self.out.session(id, _is_drawn(id))
        if session.id not in self._speakers:
            session.blind.add("prompts")
            self._speakers[session.id] = Speaker(session)
        return self._speakers[session.id]

    def _header(self, header: Json, path: str) -> None:
        speaker, folder = self._speaker(header["sessionId"]), "".join(path_parts(path)[-2:-1])
        self._main, self._wraps_prompts = header["sessionId"], False
        # A subagent's file lies in the folder of the session that started it.
        if header.get("agent") not in (None, "lead") and folder != self._main and _DRAWN_ID.fullmatch(folder):
            speaker.session.parent = self.out.identify(folder, unique=True)
        speaker.begin(None, None)
        speaker.say("context", text_of(header.get("system_prompt")))

    def _message(self, speaker: Speaker, message: Json) -> None:
        speaker.begin(message.get("id"), message.get("ts"))
        content = message["content"]
        blocks = content if type(content) is list else [{"type": "text", "text": content}]
        if message["role"] == "user":
            self._input(speaker, blocks)
            return
        add_blocks(speaker, blocks, "text")
        if metrics := message.get("metrics"):
            key = speaker.session.key_for(message.get("id"), "usage")
            speaker.spend(key, _usage(metrics, (message.get("modelInfo") or {}).get("id")))

    def _input(self, speaker: Speaker, blocks: list[Json]) -> None:
        said = [block for block in blocks if block["type"] != "tool_result"]
        for block in blocks:
            if block["type"] == "tool_result":
                speaker.result(block.get("tool_use_id"), *_result_of(block.get("content"), bool(block.get("is_error"))))
        text = text_of(said)
        if typed := _TYPED.match(text):
            self._wraps_prompts = True
            speaker.say("prompt", typed[2].strip())
            speaker.say("context", text[typed.end() :].strip())
        else:
            # Where what was typed is wrapped, bare text is Cline's own.
            add_blocks(speaker, said, "context" if self._wraps_prompts or len(said) < len(blocks) else "prompt")

    def _event(self, event: Json, time: object) -> None:
        id = event.get("conversationId") or self._main
        speaker, kind = self._speaker(id), event["type"]
        if id and event.get("agentId"):
            self._conversations[event["agentId"]] = id
        if not event.get("parentAgentId"):
            self._main = id
        elif (parent := self._conversations.get(event["parentAgentId"])) not in (None, id):
            speaker.session.parent = self.out.identify(parent, _is_drawn(parent))
        speaker.begin(time, time)
        if kind in ("content_start", "content_end"):
            _add_content(speaker, event)
        elif kind == "usage":
            # The `total...` fields beside these, and `done` and `run_result`, are running sums.
            key = speaker.session.key_for(time, "usage")
            speaker.spend_ahead(key, _usage(event, None))
            self._without_model.append((speaker, key))
        elif kind == "error":
            error = event.get("error") or event
            speaker.say("error", text_of(error.get("message") if type(error) is dict else error) or "the run failed")
        elif kind == "notice":
            speaker.say("context", text_of(event.get("message")))
        elif kind == "done":
            speaker.session.status = "interrupted" if event.get("reason") == "aborted" else None
        elif kind not in _NOT_STEPS:
            speaker.session.leave_unread(f"a `{kind}` event")

    def _name_model(self, model: str | None) -> None:
        """A stream names its model only in its last line."""
        for speaker, key in self._without_model:
            if usage := speaker.session.usage(key):
                speaker.session.spend(key, replace(usage, model=model))
        self._without_model.clear()


def _is_drawn(id: str) -> bool | None:
    return True if _DRAWN_ID.search(id) else None


def _add_content(speaker: Speaker, event: Json) -> None:
    """Text starts with each of its pieces, and is whole at its end."""
    kind, ends = event["contentType"], event["type"] == "content_end"
    if kind == "tool" and not ends:
        speaker.call(event.get("toolCallId"), event["toolName"], event.get("input"))
    elif kind == "tool":
        failure = event.get("error")
        speaker.result(event.get("toolCallId"), *_result_of(event.get("output") or failure, bool(failure)))
    elif kind not in ("text", "reasoning"):
        speaker.session.leave_unread(f"`{kind}` content")
    elif ends:
        speaker.say(kind, text_of(event.get(kind) or event.get("text")))


def _result_of(content: Any, failed: bool) -> Result:
    """A failure is mostly marked inside the result, which a saved message holds as JSON text."""
    value = parse_json(content) if type(content) is str and content.startswith(("{", "[")) else content
    result = mcp_result(value) if is_mcp_result(value) else Result(text_of(content))
    # A built-in tool takes several files, commands or pages, and answers for each.
    if type(value) is list and value and all(type(one) is dict and one.get("success") is False for one in value):
        failed = True
    return result._replace(outcome="error") if failed else result


def _usage(counts: Json, model: str | None) -> Usage:
    given, written = counts.get("inputTokens"), counts.get("outputTokens")
    # A cost of 0 means that the model has no known price.
    cost = counts.get("cost") or None
    return Usage(given, written, counts.get("cacheReadTokens"), counts.get("cacheWriteTokens"), model, cost)


class Cline(Adapter):
    name = "cline"
    description = "Cline's command line: saved messages and `--json` output"
    decoder = ClineDecoder

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if {"version", "sessionId", "messages"} <= first.keys():
            return "agent" in first or "origin" in first
        lines = islice(sample.objects(), _LINES_TO_TRY)
        return any("ts" in line and line.get("type") in ("agent_event", "hook_event", "run_result") for line in lines)

    def ignores(self, sample: Sample) -> str | None:
        stem, folders = file_stem(sample.path), path_parts(sample.path)[:-1]
        if folders[-1:] == [stem] and _DRAWN_ID.fullmatch(stem) and "messages" not in sample.first:
            return "Cline's description of a session, whose steps are in the .messages.json beside it"
        return None

    def records(self, content: Content) -> Iterator[Record]:
        return unfolded(content, "messages")

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        data = environment.get("CLINE_DATA_DIR") or Path(environment.get("CLINE_DIR") or home / ".cline") / "data"
        return [Path(environment.get("CLINE_SESSION_DATA_DIR") or Path(data) / "sessions")]
