from __future__ import annotations

import shlex
from importlib import resources

import click

from tracestore.cli.commands.tui import open_tui
from tracestore.cli.opening import on_terminal
from tracestore.cli.options import examples
from tracestore.cli.output import echo, nearby
from tracestore.cli.reports.full import print_findings
from tracestore.ingest.run import ingest
from tracestore.store import Store
from tracestore.util.text import counted

_SCRIPTED = "These logs are scripted: no model wrote them, and their companies and pages are made up."


@click.command(epilog=examples("demo"))
def command() -> None:
    """Check scripted sample logs, and browse them when on a terminal. Your own store and settings are not used."""
    with resources.as_file(resources.files("tracestore.fixtures") / "demo") as folder, Store.temporary() as store:
        for failure in ingest(store, [folder]).failures:
            raise click.ClickException(f"{failure.path}: {failure.message}")
        findings, sessions = store.read.findings(), len(store.read.session_ids())
        echo(f"{counted(sessions, 'run')} of a news-research agent, in OpenClaw's format.\n{_SCRIPTED}\n")
        print_findings(store, findings, [str(folder)])
        echo(f"{counted(len(findings), 'finding')} in {counted(sessions, 'session')}.")
        if on_terminal():
            open_tui(store, greeting=f"{_SCRIPTED} Enter opens a session at its fault, w its article, and q quits.")
        _suggest(nearby(str(folder)))


def _suggest(folder: str) -> None:
    wrong_figure, false_pass = (shlex.quote(f"{folder}/{name}.jsonl") for name in ("wrong-figure", "false-pass"))
    echo("\n" + click.style("Try next", bold=True))
    for does, line in (
        ("each claim of an article, against its source", f"why {wrong_figure}"),
        ("what the agent knew when verify passed", f"replay {false_pass} --break verify"),
        ("the same checks on your own agent's logs", "check PATH"),
        ("keep those logs, and browse them", "ingest PATH && tracestore tui"),
    ):
        echo(f"  {click.style(f'# {does}', dim=True)}\n  tracestore {line}")
