"""The requests of a captured MCP connection that are not tool calls, and so are in its evidence only."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tracestore.adapters.mcp.lines import capture_records, message_in
from tracestore.model import Session
from tracestore.store import Store

Message = dict[str, Any]


def exchanges(store: Store, session: Session) -> Iterator[tuple[Message, Message]]:
    """Each such request of the client's with its response, in the order of the responses."""
    if session.format != "mcp":
        return
    for _, _, is_latest, content in store.read.evidence(session.id):
        waiting: dict[str, Message] = {}
        for record in capture_records(content) if is_latest else ():
            envelope = {"message": record.value} if "jsonrpc" in (record.value or ()) else record.value or {}
            if not session.id.startswith(envelope.get("connection", "")):
                continue
            sent = envelope.get("message") or message_in(envelope.get("text", "")) or []
            for message in sent if isinstance(sent, list) else [sent]:
                id = repr(message.get("id"))
                if "method" in message:
                    if envelope.get("from") != "server" and "id" in message:
                        waiting[id] = message
                elif envelope.get("from") != "client" and id in waiting:
                    request = waiting.pop(id)
                    if request["method"] != "tools/call":
                        yield request, message
