"""OpenAI Codex: its rollout files, and what `codex exec --json` prints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tracestore.adapters.codex.rollout import RolloutReader
from tracestore.adapters.codex.stream import OldStreamReader, StreamReader
from tracestore.sdk import Adapter, Decoder, Record, Sample

_RECORDS_TO_TRY = 5
_BARE_HEADER = {"id", "timestamp", "instructions"}
_Reader = RolloutReader | StreamReader | OldStreamReader


class _AnyLayout(Decoder):
    _read: Callable[[dict[str, Any]], None] | None = None

    def feed(self, record: Record) -> None:
        if self._read is None:
            reader = _reader_for(record.value)
            if reader is None:
                self.out.warn("a record before the start of any Codex thread")
                return
            self._read = reader(self.out).read
        self._read(record.value)


def _reader_for(value: dict[str, Any]) -> type[_Reader] | None:
    kind, fields = value.get("type"), value.keys()
    if kind in ("session_meta", "response_item", "event_msg", "turn_context") and "payload" in value:
        return RolloutReader
    if kind == "thread.started" and "thread_id" in value:
        return StreamReader
    header = value["session"] if fields == {"session", "items"} else value
    if isinstance(header, dict) and header.keys() - {"git", "user", "version", "model"} == _BARE_HEADER:
        return RolloutReader
    if fields >= {"model", "workdir", "sandbox"} or (fields == {"id", "msg"} and isinstance(value["msg"], dict)):
        return OldStreamReader
    return None


class Codex(Adapter):
    name = "codex"
    description = "OpenAI Codex rollouts, with subagents and forks, and the output of `codex exec --json`"
    order = 30
    decoder = _AnyLayout

    def sniff(self, sample: Sample) -> bool:
        return any(map(_reader_for, islice(sample.objects(), _RECORDS_TO_TRY)))

    def ignores(self, sample: Sample) -> str | None:
        fields = sample.first.keys()
        if fields == {"session_id", "ts", "text"} and Path(sample.path).name.startswith("history"):
            return "Codex's history of typed prompts"
        if fields == {"id", "thread_name", "updated_at"}:
            return "Codex's index of thread names"
        return None

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        root = Path(environment.get("CODEX_HOME") or home / ".codex")
        return [root / "sessions", root / "archived_sessions"]
