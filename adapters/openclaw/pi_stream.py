"""What `pi --mode json` prints. OpenClaw is built on Pi, so the header and the messages are those of a transcript."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.openclaw.entries import Entries

_EVENTS = ("agent_", "turn_", "message_", "tool_execution_", "compaction_", "auto_", "queue_")


def is_printed(record: dict[str, Any]) -> bool:
    return "id" not in record and record["type"].startswith(_EVENTS)


def add_printed(entries: Entries, event: dict[str, Any]) -> None:
    """Each message is printed at its start, as it grows, at its end, and again with its turn and its run."""
    # The saved session has this id too. Its entries have ids, so the two could not be merged.
    entries.session.generation = -1
    if event["type"] == "message_end":
        entries.add({"type": "message", "message": event["message"]})
    elif event["type"].endswith("compaction_end") and event.get("result"):
        entries.add({"type": "compaction", "summary": event["result"].get("summary")})
