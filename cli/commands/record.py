from __future__ import annotations

from pathlib import Path

import click

from tracestore.cli.options import subcommand
from tracestore.cli.output import echo, print_warning
from tracestore.cli.rerunning.options import SPELLING, recording_options
from tracestore.util.text import counted, printable


@subcommand("record --out tram.jsonl -- python agent.py", wraps_program=True)
@click.argument("agent", nargs=-1, required=True, metavar="-- COMMAND...")
@recording_options
def command(
    agent: tuple[str, ...], name: str | None, tags: dict[str, str], out: Path | None, port: int, upstream: str | None
) -> int:
    """Run any agent behind a proxy that records its model calls.

    OPENAI_BASE_URL and ANTHROPIC_BASE_URL point the agent at the proxy. Its output and exit status pass through.
    `tracestore rerun` can then run it again with no key and no network.
    """
    from tracestore.adapters.live.model_proxy.journal import Journal
    from tracestore.cli.rerunning.child import run_agent

    journal = Journal(name, tags, print_warning)
    status = run_agent(agent, journal, None, port, upstream, out)
    if journal.requests:
        also = printable(f", and in {out}") if out else ""
        echo(f"tracestore: recorded {counted(journal.requests, 'request')} as session {journal.id[:8]}{also}", err=True)
    else:
        print_warning(f"nothing was recorded, since no model call came; {SPELLING['address']}")
    return status
