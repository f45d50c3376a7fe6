"""The snippet that gives each host our server."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple

# Hosts put this before each tool's name. Gemini CLI cannot tell them apart again if it has an underscore.
SERVER = "thinking"


class Host(NamedTuple):
    file: str
    snippet: Callable[[str, list[str]], str]
    note: str = ""


def _json(value: object, indent: int | None = None) -> str:
    """Strings and lists in this spelling are TOML and YAML too."""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _openclaw(command: str, args: list[str]) -> str:
    return _json({"mcp": {"servers": {SERVER: {"command": command, "args": args}}}, "tools": {"toolSearch": False}}, 2)


def _mcp_servers(command: str, args: list[str]) -> str:
    return _json({"mcpServers": {SERVER: {"command": command, "args": args}}}, 2)


def _codex(command: str, args: list[str]) -> str:
    # Codex waits about a second for a server that is not required, and then runs without its tools.
    return f"[mcp_servers.{SERVER}]\ncommand = {_json(command)}\nargs = {_json(args)}\nrequired = true"


def _dsh(command: str, args: list[str]) -> str:
    return f"""\
- insert:
    - id: mcp-{SERVER}
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: {SERVER}
        transport: stdio
        command: {_json(command)}
        args: {_json(args)}"""


HOSTS = {
    "openclaw": Host(
        "~/.openclaw/openclaw.json",
        _openclaw,
        "Pipe it to `openclaw config patch --stdin`, which keeps what your `tools` table already holds. "
        "With Tool Search on, OpenClaw hides these tools from the model. In an experiment, set tools.toolSearch "
        "to false in both arms, since it changes token use.",
    ),
    "dsh": Host("$DSH_HOME/cordis.patch.yml", _dsh),
    "claude-code": Host(".mcp.json in your project", _mcp_servers),
    "codex": Host("~/.codex/config.toml", _codex),
    "gemini-cli": Host("~/.gemini/settings.json", _mcp_servers),
}
