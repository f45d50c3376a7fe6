from __future__ import annotations

import click

from tracestore.cli.opening import open_logs
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import print_json, print_table


@subcommand("sql 'select rule, count(*) from findings group by rule'")
@click.argument("query")
@click.argument("paths", nargs=-1)
@json_option
@input_format_option
def command(query: str, paths: tuple[str, ...], as_json: bool) -> None:
    """Run a read-only SQLite query on the store, or on the logs at PATHS.

    \b
    sessions   id name format parent started steps input_tokens output_tokens cost
               tags cost_estimated title ended status turns calls path project
               output_tokens_partial
    steps      session n turn item kind tool outcome inherited time summary input
               output url confidence verdict primary_source_found date_verified
               page_read duration_ms dropped key path line file command tests
               not_run model input_tokens output_tokens cost
    findings   rule severity session step message evidence stage help subject key
               path line review other_session other_step
    unchecked  rule session step reason failed
    notes      session key rule subject review text tags time version opinions

    Unknown is NULL.
    """
    if not query.strip():
        raise click.UsageError("the query is empty")
    with open_logs(paths) as store:
        columns, rows = store.read.table(query)
    if not as_json:
        print_table(columns, rows)
        return
    # A join may give two columns of one name, and an object would keep only the last.
    names = [name + f":{columns[:at].count(name)}" * (name in columns[:at]) for at, name in enumerate(columns)]
    print_json([dict(zip(names, row, strict=True)) for row in rows])
