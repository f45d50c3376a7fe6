from __future__ import annotations

from pathlib import Path

import click

from tracestore.cli.opening import open_session
from tracestore.cli.options import current_settings, subcommand
from tracestore.cli.output import echo, print_error, print_warning
from tracestore.cli.rerunning.options import SPELLING, edit_option, recording_options
from tracestore.util.text import counted


@subcommand("rerun tram.jsonl -- python agent.py", "rerun tram.jsonl --edit 4=page.txt -- python agent.py")
@click.argument("session")
@click.argument("agent", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--until", type=click.IntRange(min=0), metavar="N", help="Go live after step N.")
@edit_option("Put this file's text in the place of step N's result or text, and go live from there.")
@click.option("--ignore", metavar="FIELD", multiple=True, help="Do not compare a field, such as `web_fetch.result`.")
@click.option("--ignore-text", metavar="REGEX", multiple=True, help="Do not compare text that this matches.")
@click.option("--allow-side-effects", is_flag=True, help="Let the agent really publish, send and delete.")
@recording_options
def command(
    session: str,
    agent: tuple[str, ...],
    until: int | None,
    edits: dict[int, str],
    ignore: tuple[str, ...],
    ignore_text: tuple[str, ...],
    allow_side_effects: bool,
    name: str | None,
    tags: dict[str, str],
    out: Path | None,
    port: int,
    upstream: str | None,
) -> int:
    """Run an agent again, with its model calls answered from a recording.

    SESSION is a session that `tracestore record` made, or its file. No call goes live without --until or --edit.
    The agent's own tools really run.

    Exits 1 if a request differs or never comes, 2 at a side effect, and else as the agent did.
    """
    from tracestore.adapters.live.model_proxy.journal import Journal
    from tracestore.adapters.live.model_proxy.recording import Recording
    from tracestore.cli.reports.rerun import what_if_lines
    from tracestore.cli.rerunning.child import run_agent
    from tracestore.cli.rerunning.director import Rerun, Wishes
    from tracestore.cli.rerunning.runs import run_of
    from tracestore.replay.diff.runs import Run, diff_runs

    settings = current_settings()
    with open_session(session) as (store, id):
        original = Run.read(store, id, session)
        recording = Recording(store, original.session)
    with Rerun.prepared(recording, Wishes(until, edits, ignore, ignore_text, allow_side_effects), settings) as rerun:
        journal = Journal(name, {"rerun": id} | tags, print_warning)
        status = run_agent(agent, journal, rerun, port, upstream, out)
    stop = rerun.outcome()
    # A run that was stopped ends in our own error, so its steps would say nothing.
    if journal.requests and not rerun.stop and (stop or rerun.live_after is not None):
        diff = diff_runs(original, run_of(journal, journal.whole(), settings), rerun.options)
        echo("\n".join(["", *what_if_lines(diff), ""]), err=True)
    if stop:
        if stop.lines:
            echo("\n".join(["", *stop.lines, ""]), err=True)
        print_error(stop.message, stop.help.format_map(SPELLING))
        return stop.status
    live = "all as recorded" if rerun.live_after is None else f"and {rerun.live:,} went live"
    echo(
        f"tracestore: replayed {counted(rerun.replayed, 'request')}, {live}; this is session {journal.id[:8]}", err=True
    )
    return status
