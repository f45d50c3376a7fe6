from __future__ import annotations

import click

from tracestore.cli import shared
from tracestore.cli.output import print_json


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--format", "format", type=click.Choice(["json"]), default="json")
@shared.input_format_option
@shared.store_options
def command(paths: tuple[str, ...], format: str) -> int:
    """Report findings; exit 1 on an error."""
    with shared.open_logs(paths) as store:
        findings, unchecked = store.read.findings(), store.read.unchecked()
    names = ("rule", "severity", "session", "step", "message", "evidence")
    rows = [{name: getattr(f, name) for name in names} | {"source": {"path": f.path, "line": f.line}} for f in findings]
    print_json({"findings": rows, "unchecked": unchecked})
    return int(any(finding.severity == "error" for finding in findings))
