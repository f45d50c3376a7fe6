"""Cursor's agent transcripts, which hold no ids, results or tokens."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tracestore.adapters.dialects import Conversation, text_of
from tracestore.adapters.dialects.anthropic import add_blocks
from tracestore.adapters.dialects.labels import file_stem, path_parts
from tracestore.sdk import Adapter, BlindSpot, Decoder, Record, Sample, timestamp

_NO_RESULTS: frozenset[BlindSpot] = frozenset({"results", "search_results"})
_TIME = re.compile(r"<timestamp>([^<(]*)\(UTC(?:([+-])(\d\d?)(?::?(\d\d))?)?\)</timestamp>")
_WITHHELD = "[REDACTED]"


class CursorDecoder(Decoder):
    _conversation: Conversation | None = None

    def feed(self, record: Record) -> None:
        line = record.value
        conversation = self._conversation = self._conversation or self._open(record.path)
        self.out.claim(conversation.session)
        conversation.begin_message()
        if "role" in line:
            _add_message(conversation, line["role"], line["message"]["content"])
        elif line["type"] != "turn_ended":
            self.out.unknown(line["type"])
        else:
            conversation.session.status = "interrupted" if line.get("status") == "aborted" else None
            if line.get("status") == "error":
                conversation.say("error", text_of(line.get("error")) or "the turn ended in an error")

    def _open(self, path: str) -> Conversation:
        session, folders = self.out.session(file_stem(path)), path_parts(path)[:-1]
        if len(folders) > 1 and folders[-1] == "subagents":
            session.parent = self.out.identify(folders[-2])
        return Conversation(session)


def _add_message(conversation: Conversation, role: str, content: Any) -> None:
    session, calls = conversation.session, 0
    for block in content if type(content) is list else [{"type": "text", "text": content}]:
        if block["type"] == "text" and role == "user":
            _add_prompt(conversation, block["text"])
        elif block["type"] == "text":
            lines = [line for line in block["text"].split("\n") if line.strip() != _WITHHELD]
            conversation.say("text", "\n".join(lines).strip())
        elif block["type"] == "tool_use":
            # No call is ever answered, so only sharing a message shows that calls were made at once.
            if action := session.get(conversation.call(block.get("id"), block["name"], block.get("input"))):
                action.parallel = calls > 0
            calls += 1
        else:
            add_blocks(conversation, [block], "context")
            if block["type"] == "tool_result":
                session.blind -= _NO_RESULTS


def _add_prompt(conversation: Conversation, text: str) -> None:
    if stamp := _TIME.search(text):
        local, sign, hours, minutes = stamp.groups("")
        conversation.time = timestamp(f"{local}{sign or '+'}{hours:0>2}:{minutes:0>2}")
        text = text.replace(stamp[0], "", 1)
    before, wrapped, rest = text.partition("<user_query>")
    typed, closed, after = rest.rpartition("</user_query>")
    if not (wrapped and closed):
        before, typed, after = "", text, ""
    conversation.say("prompt", typed.strip())
    conversation.say("context", (before + after).strip())


class Cursor(Adapter):
    name = "cursor"
    description = "Cursor's agent transcripts"
    blind = _NO_RESULTS
    decoder = CursorDecoder

    def sniff(self, sample: Sample) -> bool:
        first = next((line for line in sample.objects() if line.get("type") != "turn_ended"), {})
        return (
            first.get("role") in ("user", "assistant")
            and first.keys().isdisjoint(("type", "content"))
            and type(first["message"]["content"]) is list
        )

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        # A project's folder also holds terminal output and its MCP servers' settings.
        return sorted(Path(environment.get("CURSOR_DATA_DIR") or home / ".cursor").glob("projects/*/agent-transcripts"))
