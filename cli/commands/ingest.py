from __future__ import annotations

import click

from tracestore.cli.opening import open_store, print_problems
from tracestore.cli.options import ingest_options, input_format_option, json_option, subcommand, tag_option
from tracestore.cli.output import echo, nearby, print_json
from tracestore.cli.reports.progress import progress_bar
from tracestore.errors import TracestoreError
from tracestore.ingest.report import STATUSES, Report
from tracestore.ingest.run import ingest
from tracestore.store import Store
from tracestore.util.text import counted, printable
from tracestore.views import lookups


@subcommand("ingest ~/.openclaw", "ingest runs/thinking --tag arm=thinking", "ingest --discover --follow")
@click.argument("paths", nargs=-1)
@tag_option("Tag the sessions, as with an arm. Where some are new, earlier ones keep another value.")
@input_format_option
@click.option("--discover", is_flag=True, help="Also read the known agents' default folders.")
@click.option("--follow", is_flag=True, help="Keep watching, and print new findings as they come.")
@click.option("--redact", is_flag=True, help="Mask keys and tokens before anything is stored.")
@click.option("-v", "--verbose", is_flag=True, help="Say what became of each file.")
@json_option
def command(
    paths: tuple[str, ...],
    tags: dict[str, str],
    discover: bool,
    follow: bool,
    redact: bool,
    verbose: bool,
    as_json: bool,
) -> int:
    """Read agent logs into the store.

    PATHS are files, folders, archives, or - for standard input. Formats are found by content. Ingesting a log again
    adds only what changed.
    """
    paths += _discovered() if discover else ()
    if not paths:
        raise click.UsageError("name a file or a folder, or use --discover")
    options = ingest_options(tags, redact)
    with open_store(create=True, following=follow) as store:
        if follow:
            from tracestore.cli.following import follow_paths

            return follow_paths(store, paths, options, as_json)
        with progress_bar() as progress:
            report = ingest(store, paths, options, progress, may_be_empty=discover)
        print_problems(report)
        if as_json:
            print_json(_as_json(report))
        else:
            print_summary(store, report, verbose)
    return 2 if report.failures else 0


def _discovered() -> tuple[str, ...]:
    from tracestore.ingest.discovery import default_folders

    candidates = default_folders()
    found = {folder: name for folder, name in candidates.items() if folder.exists()}
    if not found:
        looked = "".join(f"\n  {folder}" for folder in candidates)
        raise TracestoreError("no known agent has logs here", f"name your log folder; these do not exist:{looked}")
    for folder, name in found.items():
        echo(printable(f"found {name}: {folder}"), err=True)
    return tuple(map(str, found))


def _as_json(report: Report) -> dict[str, object]:
    fields = ("path", "status", "format", "sessions", "message", "warnings", "encoding")
    counts: dict[str, int] = {status: report.counts[status] for status in STATUSES}
    sources = [{field: getattr(result, field) for field in fields} for result in report.results]
    tags = {
        name: {"value": value, "new": new, "changed": changed.total(), "kept": kept.total()}
        for name, value, new, changed, kept in report.tagged
    }
    return {**counts, "sources": sources, "tags": tags}


def print_summary(store: Store, report: Report, verbose: bool = False) -> None:
    for result in report.results if verbose else ():
        echo(printable(f"{result.status:9}  {nearby(result.path)}  ({result.message or result.format})"))
    counts = report.counts
    formats = ", ".join(sorted({result.format for result in report.results if result.format}))
    formats += f"; {', '.join(report.encodings)}" if report.encodings else ""
    echo(f"Sources: {report.summary}" + f" ({formats})" * bool(formats))
    for summary in filter(None, (tagged.summary for tagged in report.tagged)):
        echo(printable(summary))
    if counts["skipped"] and not verbose:
        forgotten = any(result.is_forgotten for result in report.results)
        echo(f"Skipped files {'were forgotten or ' * forgotten}are not logs; -v lists them and says why.", err=True)
    if counts["new"] or counts["updated"]:
        sessions, steps, findings = lookups.totals(store.views)
        held = f"{counted(sessions, 'session')}, {counted(steps, 'step')} and {counted(findings, 'finding')}"
        echo(f"The store holds {held}. Next: `tracestore check` or `tracestore tui`.")
