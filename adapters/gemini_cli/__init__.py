"""Gemini CLI: its chat files, and what it prints with `--output-format stream-json`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tracestore.adapters.gemini_cli.chat import ChatReader
from tracestore.adapters.gemini_cli.document import as_change_log
from tracestore.adapters.gemini_cli.stream import StreamReader
from tracestore.sdk import Adapter, Content, Decoder, Record, Sample, json_records

_LEFTOVER = re.compile(r"\.jsonl?\.(?:unreadable|tmp)-\d+$")
_DOCUMENT_START = re.compile(rb'\s*\{\s*"sessionId":\s*"[^"]*",\s*"projectHash":')


class _EitherLayout(Decoder):
    _read: Callable[[dict[str, Any]], None] | None = None

    def feed(self, record: Record) -> None:
        value = record.value
        if "sessionId" in value and "id" not in value:
            self._read = ChatReader(self.out, value).read
        elif _opens_stream(value):
            self._read = StreamReader(self.out, value).read
        elif self._read:
            self._read(value)
        else:
            self.out.warn("a record before the header of any Gemini CLI session")


def _opens_stream(value: dict[str, Any]) -> bool:
    return value.get("type") == "init" and value.keys() >= {"session_id", "model"}


class GeminiCli(Adapter):
    name = "gemini-cli"
    description = "Gemini CLI chats, as JSON or JSON Lines, and its stream-json output"
    order = 30
    decoder = _EitherLayout

    def sniff(self, sample: Sample) -> bool:
        # The bytes come first because a document that is being rewritten does not parse.
        if _DOCUMENT_START.match(sample.content.head):
            return True
        first = sample.first
        return first.keys() >= {"sessionId", "projectHash", "startTime"} or _opens_stream(first)

    def ignores(self, sample: Sample) -> str | None:
        if _LEFTOVER.search(sample.path) and _DOCUMENT_START.match(sample.content.head):
            return "a chat file that Gemini CLI set aside"
        if sample.first.keys() == {"sessionId", "messageId", "type", "message", "timestamp"}:
            return "Gemini CLI's history of typed prompts"
        return None

    def records(self, content: Content) -> Iterator[Record]:
        for record in json_records(content):
            if isinstance(record.value, dict) and isinstance(record.value.get("messages"), list):
                yield from as_change_log(record, content)
            else:
                yield record

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        # A project's folder also holds tool output and checkpoints.
        return sorted((Path(environment.get("GEMINI_CLI_HOME") or home) / ".gemini" / "tmp").glob("*/chats"))
