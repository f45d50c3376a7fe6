"""Serves tools on stdio with the official MCP SDK, in the handshake protocols and the stateless one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tracestore import __version__
from tracestore.adapters.live.tools import Tool
from tracestore.classify.names import bare_name
from tracestore.classify.spelling import field_name
from tracestore.errors import TracestoreError, nearest_name


class Offer(NamedTuple):
    tool: Tool
    answer: Callable[[str, dict[str, Any], str | None], str]  # From the tool's name, the arguments and the client's.


def serve(offers: Mapping[str, Offer]) -> None:
    # None of them changes anything but our own record, so a host need not ask the user before each call.
    harmless = types.ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
    listed = [
        types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters, annotations=harmless)
        for tool, _ in offers.values()
    ]

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        # Not in a thread, so that calls are recorded in the order in which they came.
        try:
            name = field_name(bare_name(params.name))
            if name not in offers:
                raise TracestoreError(f"there is no tool `{params.name}`", nearest_name(name, offers))
            client = context.session.client_params
            reply, failed = offers[name].answer(name, params.arguments or {}, client and client.client_info.name), False
        except TracestoreError as error:
            reply, failed = "; ".join(filter(None, (error.message, error.help))), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=reply)], is_error=failed)

    async def run() -> None:
        server = Server("tracestore", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)
