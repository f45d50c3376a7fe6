"""Claude Code: its transcripts, and what `claude -p` prints as JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tracestore.adapters.claude_code.stream import StreamReader
from tracestore.adapters.claude_code.transcript import TranscriptReader
from tracestore.sdk import Adapter, Decoder, Record, Sample, Transcript

_SIDE_FILE = re.compile(
    r"(?:^|[/\\])(?:agent-[\w-]+\.meta\.json|sessions-index\.json|[0-9a-f-]{36}[/\\]tool-results[/\\].+)$"
)
# The records that a transcript may open with, each with a field that tells it from another format's.
_PREAMBLE = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "sessionId",
    "permission-mode": "sessionId",
    "last-prompt": "sessionId",
    "custom-title": "sessionId",
}
_RECORDS_TO_TRY = 30


class ClaudeCode(Adapter):
    name = "claude-code"
    description = "Claude Code transcripts, with subagents, and the JSON output of `claude -p`"
    order = 10

    def sniff(self, sample: Sample) -> bool:
        return any(_is_preamble(value) or _is_telling(value) for value in islice(sample.objects(), _RECORDS_TO_TRY))

    def ignores(self, sample: Sample) -> str | None:
        if _SIDE_FILE.search(sample.path):
            return "a file that Claude Code keeps beside its transcripts"
        first = sample.first
        if "pastedContents" in first and "display" in first:
            return "Claude Code's history of typed prompts"
        if _is_preamble(first) and _is_all_preamble(sample):
            return "a Claude Code transcript that holds no conversation"
        return None

    def decoder(self, out: Transcript) -> Decoder:
        return _EitherLayout(out)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        if configured := environment.get("CLAUDE_CONFIG_DIR"):
            return [Path(configured) / "projects"]
        return [home / ".claude" / "projects", home / ".config" / "claude" / "projects"]


class _EitherLayout(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._transcript = TranscriptReader(out)
        self._stream = StreamReader(out)

    def feed(self, record: Record) -> None:
        value = record.value
        if "session_id" in value and "sessionId" not in value:
            self._stream.read(value)
        else:
            self._transcript.read(value)

    def flush(self) -> None:
        self._transcript.name_session()


def _is_preamble(value: dict[str, Any]) -> bool:
    return _PREAMBLE.get(str(value.get("type"))) in value


def _is_all_preamble(sample: Sample) -> bool:
    # A sample ends early, so the bytes decide whether a conversation follows a long preamble.
    return all(map(_is_preamble, sample.objects())) and not any(b'"parentUuid"' in x for x in sample.content.lines())


def _is_telling(value: dict[str, Any]) -> bool:
    if "sessionId" in value:
        # Qwen Code has the same envelope around messages of another shape.
        return "uuid" in value and "parentUuid" in value and "parts" not in (value.get("message") or ())
    if "session_id" not in value:
        return False
    kind = value.get("type")
    if kind == "system":
        return value.get("subtype") == "init"
    return "total_cost_usd" in value if kind == "result" else "parent_tool_use_id" in value
