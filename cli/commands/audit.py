from __future__ import annotations

from contextlib import closing

import click

from tracestore.admin.audit import Audit, Damage, audit
from tracestore.cli.opening import existing_location
from tracestore.cli.options import json_option, subcommand
from tracestore.cli.output import echo, print_json
from tracestore.errors import DamagedLog
from tracestore.store.location import open_log
from tracestore.util.text import counted, printable

_SHOWN = 50


@subcommand("audit", "audit --expect DIGEST")
@click.option("--expect", metavar="DIGEST", help="A digest from an earlier audit, which the log must still begin with.")
@json_option
def command(expect: str | None, as_json: bool) -> int:
    """Check the log's hash chains; exit 1 on damage.

    Chains show a changed or removed event, but not a log whose end was cut off or that was rewritten whole. For
    that, keep the digest somewhere else, and give it to --expect later.
    """
    try:
        with closing(open_log(existing_location())[0]) as log:
            result = audit(log, expect)
    except DamagedLog as error:
        result = Audit(0, 0, "", [Damage(error.message)])
    if as_json:
        print_json(result)
    elif result.damage:
        for damage in result.damage[:_SHOWN]:
            echo(click.style("damaged: ", fg="red", bold=True) + printable(_describe(damage)))
        echo(f"{counted(len(result.damage), 'problem')} in {counted(result.events, 'event')}. Restore a backup.")
    else:
        erased = f" ({result.erased:,} erased by `forget`)" * bool(result.erased)
        echo(f"The log is whole: {counted(result.events, 'event')}{erased}.")
        if expect:
            echo("It begins with the events that the given digest covers.")
        echo(f"Digest: {result.digest}")
    return int(bool(result.damage))


def _describe(damage: Damage) -> str:
    if damage.stream is None:
        return damage.problem
    sessions = ", ".join(damage.sessions[:3]) + ", …" * (len(damage.sessions) > 3)
    whose = f"session {sessions}, " * bool(sessions) + f"from {damage.source}, " * bool(damage.source)
    return f"{whose}event {damage.event} of stream {damage.stream}: {damage.problem}"
