"""Qwen Code: its chats, and what it prints with `-o stream-json`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from tracestore.sdk import Adapter, Decoder, Sample, Transcript


class QwenCode(Adapter):
    name = "qwen-code"
    description = "Qwen Code chats and its stream-json output"
    # Before Claude Code, whose envelope and stream it copies.
    order = 8

    def sniff(self, sample: Sample) -> bool:
        first = sample.first
        if {"uuid", "sessionId"} <= first.keys():
            return "systemPayload" in first or "parts" in first["message"]
        return "qwen_code_version" in first and "session_id" in first

    def decoder(self, out: Transcript) -> Decoder:
        from tracestore.adapters.qwen_code.decoder import QwenDecoder

        return QwenDecoder(out)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        root = Path(environment.get("QWEN_RUNTIME_DIR") or environment.get("QWEN_HOME") or home / ".qwen")
        return sorted([*root.glob("projects/*/chats"), *root.glob("projects/*/subagents")])
