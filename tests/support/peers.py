"""The official MCP client, against our commands in processes of their own."""

import asyncio
import os
from pathlib import Path

from harness import TRACESTORE
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client


def converse(arguments, conversation, mode="auto", **options):
    """Runs `conversation(client)`. What the command says on stderr is then in `stderr()`."""

    async def connect():
        server = StdioServerParameters(command=TRACESTORE, args=[*map(str, arguments)], env=dict(os.environ))
        with open("stderr.txt", "w") as errors:
            async with Client(stdio_client(server, errors), mode=mode, read_timeout_seconds=60, **options) as client:
                return await conversation(client)

    return asyncio.run(connect())


def calling(*calls):
    """A conversation that lists the tools and makes these calls. It gives the tools and the results."""

    async def conversation(client):
        return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    return conversation


def said(result):
    return result.content[0].text


def stderr():
    return Path("stderr.txt").read_text()
