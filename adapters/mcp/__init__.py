"""Captured Model Context Protocol traffic: bare JSON-RPC, Claude Desktop's logs, and our own envelope."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tracestore.adapters.mcp.decoder import McpDecoder
from tracestore.adapters.mcp.lines import capture_records
from tracestore.sdk import Adapter, Content, Record, Sample

_METHOD = re.compile(r"initialize$|server/discover$|(tools|resources|prompts)/|notifications/initialized$")
# A server may print a great deal before its first message.
_SNIFFED_LINES = 2000


class Mcp(Adapter):
    name = "mcp"
    description = "Captured MCP traffic and Claude Desktop's MCP logs"
    order = 60
    # The host may also search and fetch with tools that this server never hears of.
    blind = frozenset({"prompts", "answers", "searches", "fetches"})
    decoder = McpDecoder

    def sniff(self, sample: Sample) -> bool:
        start = sample.content.start()
        if not any(sign in start for sign in (b"jsonrpc", b"Message from client", b'"connection"')):
            return False
        records = islice(capture_records(Content(start + b"\n", encoding="utf-8")), _SNIFFED_LINES)
        return any(_is_ours(record.value) for record in records if record.value)

    def records(self, content: Content) -> Iterator[Record]:
        return capture_records(content)

    def default_folders(self, home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
        yield home / "Library/Logs/Claude"
        for variable in ("APPDATA", "LOCALAPPDATA"):
            if folder := environment.get(variable):
                yield Path(folder, "Claude", "logs")
        if folder := environment.get("LOCALAPPDATA"):
            yield from sorted(Path(folder).glob("Packages/Claude_*/LocalCache/*/Claude/logs"))


def _is_ours(value: dict[str, Any]) -> bool:
    if "connection" in value and ("text" in value or "jsonrpc" in value["message"]):
        return True
    message = value.get("message", value)
    return any(
        type(one) is dict and _METHOD.match(str(one.get("method")))
        for one in (message if type(message) is list else [message])
    )
