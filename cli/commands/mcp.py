from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from uuid import uuid4

import click

from tracestore.adapters.live.hosts import HOSTS
from tracestore.adapters.live.tools import THINKING_TOOLS
from tracestore.cli.options import current_location, current_settings, given_options, subcommand, tag_option
from tracestore.cli.output import echo, print_json, print_warning
from tracestore.errors import missing_extra, nearest_name


def _tool_names(context: click.Context, parameter: click.Parameter, value: str | None) -> list[str]:
    names = THINKING_TOOLS if value is None else value.replace(",", " ").replace("-", "_").split()
    for name in names:
        if name not in THINKING_TOOLS:
            raise click.BadParameter(f"there is no tool `{name}`; {nearest_name(name, THINKING_TOOLS)}")
    return [name for name in THINKING_TOOLS if name in names]


@subcommand("mcp --print-config openclaw --tools deep_think,verify")
@click.option("--tools", metavar="NAMES", callback=_tool_names, help="Offer only these, as in deep_think,verify.")
@tag_option("Tag the session, such as with the arm of an experiment.")
@click.option("--guard", is_flag=True, help="Answer a verdict that contradicts itself with the finding.")
@click.option("--read", is_flag=True, help="Also offer tools that read the store.")
@click.option("--print-config", type=click.Choice(list(HOSTS)), help="Print this host's settings for these options.")
@click.option("--print-tools", type=click.Choice(["openai", "anthropic"]), help="Print function-calling schemas.")
def command(
    tools: list[str], tags: dict[str, str], guard: bool, read: bool, print_config: str | None, print_tools: str | None
) -> None:
    """Serve plan, deep_think, verify and final_review over MCP on stdio, and record their calls.

    Your host starts this command. `--print-config HOST` gives the settings that make it do so.
    """
    if not tools and not read:
        raise click.UsageError("--tools names no tool")
    if print_tools:
        print_json([getattr(THINKING_TOOLS[name], f"as_{print_tools}")() for name in tools])
    elif print_config:
        options = ["--tools", ",".join(tools)] * (len(tools) < len(THINKING_TOOLS))
        options += [part for name, value in tags.items() for part in ("--tag", f"{name}={value}")]
        _print_config(print_config, options + ["--guard"] * guard + ["--read"] * read)
    else:
        _serve(tools, tags, guard, read)


def _print_config(host: str, options: list[str]) -> None:
    from tracestore.cli.reports.debugger import without_password

    # A host passes on neither our working folder nor most of our environment, so every path is spelt out.
    program = shutil.which("tracestore", path=os.path.dirname(sys.executable)) or shutil.which("tracestore")
    store = without_password(current_location())
    options = ["mcp", *options, "--store", store]
    if settings := current_settings().path:
        options += ["--config", os.path.abspath(settings)]
    echo(f"Merge this into {HOSTS[host].file}:", err=True)
    echo(HOSTS[host].snippet(program or "tracestore", options))
    if note := HOSTS[host].note:
        echo(note, err=True)
    if store != current_location():
        print_warning("the store's password is left out; put it in ~/.pgpass, or in the server's `env` as PGPASSWORD")
    if not find_spec("mcp"):
        missing = missing_extra("the server", "mcp")
        print_warning(f"{missing.message}; {missing.help}")


def _serve(tools: list[str], tags: dict[str, str], guard: bool, read: bool) -> None:
    from tracestore.adapters.live.capture import Capture
    from tracestore.adapters.live.thinking import Guard, Thinking

    try:
        from tracestore.adapters.live.server import Offer, serve
    except ImportError:
        raise missing_extra("`tracestore mcp`", "mcp") from None
    if sys.stdin.isatty():
        echo("Waiting for an MCP client on stdin. `tracestore mcp --print-config HOST` sets one up.", err=True)
    id = str(uuid4())
    with Capture(given_options().get("--store"), f"mcp:{id}", "native", tags, print_warning) as capture:
        thinking = Thinking(id, capture.write, Guard(current_settings()) if guard else None)
        offers = {name: Offer(THINKING_TOOLS[name], thinking.call) for name in tools}
        if read:
            from tracestore.adapters.live.reading import READING_TOOLS, Reading

            reading = Reading(current_location(), current_settings())
            offers |= {name: Offer(tool, reading.call) for name, tool in READING_TOOLS.items()}
        serve(offers)
