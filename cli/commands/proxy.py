from __future__ import annotations

import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING
from uuid import uuid4

import click

from tracestore.cli.opening import open_session
from tracestore.cli.options import given_options, input_format_option, subcommand, tag_option
from tracestore.cli.output import echo, print_error, print_warning
from tracestore.cli.rerunning.options import edit_option

if TYPE_CHECKING:
    from tracestore.adapters.live.relay import Answerer
    from tracestore.replay.playback import Tape


@subcommand("proxy -- node mcp-server.js", "proxy --playback SESSION", wraps_program=True)
@click.argument("server", nargs=-1, metavar="-- COMMAND...")
@click.option("--playback", metavar="SESSION", help="Answer calls from this recording, and do not start the server.")
@click.option("--until", type=click.IntRange(min=0), metavar="N", help="With --playback, go live after step N.")
@edit_option("With --playback, answer step N with this file's text.")
@tag_option("Tag the session that is recorded.")
@input_format_option
def command(
    server: tuple[str, ...], playback: str | None, until: int | None, edits: dict[int, str], tags: dict[str, str]
) -> int:
    """Relay a stdio MCP server byte for byte and record its calls, or play a recording back.

    In your host's settings, put `tracestore proxy --` before the server's command. Signals and the exit status are
    passed on. A playback is recorded too, and exits 1 if it was asked for a call that is not in the recording.
    """
    from tracestore.adapters.live.capture import Capture
    from tracestore.adapters.live.relay import Relay

    if playback is None and (until is not None or edits):
        raise click.UsageError(f"{'--edit' if edits else '--until'} needs --playback SESSION")
    is_live = playback is None or until is not None
    if is_live and not server:
        raise click.UsageError("give the server's command after --, as in `tracestore proxy -- node server.js`")
    tape, answer = _stand_in(playback, until, edits) if playback is not None else (None, None)
    id, status = str(uuid4()), 0
    tags = ({"playback": tape.session.id} if tape else {}) | tags
    with Capture(given_options().get("--store"), f"proxy:{id}", "mcp", tags, print_warning) as capture:
        relay = Relay(id, capture.write, answer)
        echo(f"tracestore: this is session {id[:8]}", err=True)
        if is_live:
            status = relay.through(server)
        else:
            relay.alone()
    if status < 0:
        # End as the server did, so that the host sees the same signal.
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
        return 128 - status
    return status or int(bool(tape and tape.misses))


def _stand_in(reference: str, until: int | None, edits: dict[int, str]) -> tuple[Tape, Answerer]:
    from tracestore.adapters.live.exchanges import exchanges
    from tracestore.replay.mcp_playback import StandIn
    from tracestore.replay.playback import Tape

    if reference == "-":
        raise click.UsageError("--playback cannot read stdin, where the client speaks")
    with open_session(reference) as (store, id):
        tape = Tape(store.read.session(id), until, edits)
        stand_in = StandIn(tape, exchanges(store, tape.session), lambda miss: print_error(miss.message, miss.help))
    return tape, stand_in.answer if until is None else stand_in.answer_call
