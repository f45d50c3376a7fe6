"""What `parent_session_id` means, which is one of three things."""

from __future__ import annotations

from typing import Any

from tracestore.sdk import parse_json

_HANDOVERS = ("compression", "branched")
_CLOCK_SLACK = 1.0  # Seconds.

Row = dict[str, Any]


def setting(session: Row, name: str) -> Any:
    config = session.get("model_config")
    config = parse_json(config) if type(config) is str else config
    return config.get(name) if type(config) is dict else None


def copies_parent(session: Row, parent: Row) -> bool:
    """True for a fork, or for what goes on after a compaction. Otherwise the session is its parent's subagent."""
    if setting(session, "_branched_from"):
        return True
    if setting(session, "_delegate_from") == parent.get("id", "") or parent.get("end_reason") not in _HANDOVERS:
        return False
    # A subagent from before the handover has the same parent.
    began, handover = session.get("started_at"), parent.get("ended_at")
    if not (isinstance(began, (int, float)) and isinstance(handover, (int, float))):
        return True
    return began >= handover - _CLOCK_SLACK
