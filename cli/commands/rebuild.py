from __future__ import annotations

import click

from tracestore.cli.opening import open_existing_store, print_problems
from tracestore.cli.options import subcommand
from tracestore.cli.output import echo
from tracestore.ingest.report import Report
from tracestore.util.text import counted
from tracestore.views import lookups


@subcommand("rebuild --reread")
@click.option("--reread", is_flag=True, help="First run today's adapters over the captured evidence.")
def command(reread: bool) -> int:
    """Remake the views from the log.

    The views mend themselves when they are missing or damaged. Use --reread after an upgrade that reads a format
    better; the agent's own files are not needed.
    """
    report = Report([])
    with open_existing_store() as store:
        if reread:
            from tracestore.ingest.linked import reread_everything

            report = Report(reread_everything(store))
            print_problems(report)
            echo(f"Read {counted(len(report.results), 'source')} again: {report.counts['updated']} changed.")
            if kept := report.counts["skipped"]:
                echo(
                    f"{counted(kept, 'source')} kept as recorded: without what was forgotten, the rest reads otherwise."
                )
        store.rebuild()
        sessions, steps, _ = lookups.totals(store.views)
    echo(f"Rebuilt the views: {counted(sessions, 'session')}, {counted(steps, 'step')}.")
    return 2 if report.failures else 0
