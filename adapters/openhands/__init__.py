"""OpenHands: the SDK's conversation folders (V1) and the older event stream (V0)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from tracestore.adapters.dialects.labels import path_parts
from tracestore.adapters.openhands.decoder import OpenHandsDecoder
from tracestore.adapters.openhands.layout import events_in, folder_of, is_event, is_state, top_folder
from tracestore.sdk import Adapter, Record, Sample


class OpenHands(Adapter):
    name = "openhands"
    description = "OpenHands conversation folders, event streams and exported trajectories"
    order = 40
    joint = True
    decoder = OpenHandsDecoder

    def sniff(self, sample: Sample) -> bool:
        return any(is_event(value) or is_state(value) or events_in(value) for value in islice(sample.objects(), 3))

    def ignores(self, sample: Sample) -> str | None:
        *folders, name = path_parts(sample.path)
        if name.startswith(".eventlog"):
            return "a marker of OpenHands' event log"
        if folders[-1:] == ["event_cache"] and is_event(sample.first):
            return "OpenHands' cache, which repeats the files in `events`"
        if name == "TASKS.json" and sample.first.keys() == {"title", "notes", "status"}:
            return "OpenHands' task list"
        return None

    def links(self, path: str, records: Iterable[Record]) -> Iterable[str]:
        folder = folder_of(path)
        return () if folder is None else (top_folder(folder),)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        root = Path(environment.get("OH_PERSISTENCE_DIR") or home / ".openhands")
        return root / "conversations", root / "sessions"
