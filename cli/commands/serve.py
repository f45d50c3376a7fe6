from __future__ import annotations

import signal
from contextlib import closing
from functools import lru_cache

import click

from tracestore.cli.opening import open_store
from tracestore.cli.options import subcommand, tag_option
from tracestore.cli.output import echo, print_warning
from tracestore.errors import missing_extra


@subcommand("serve --tag arm=thinking")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=4318, metavar="N", help="Default: 4318. 0 is any free one."
)
@click.option(
    "--token",
    envvar="TRACESTORE_TOKEN",
    help="The bearer token that clients must send. Prefer $TRACESTORE_TOKEN, since other users can see a flag.",
)
@tag_option("Tag the sessions, such as with an experiment's arm.")
def command(host: str, port: int, token: str | None, tags: dict[str, str]) -> int:
    """Receive OpenTelemetry traces over HTTP.

    Takes OTLP/HTTP as protobuf or JSON, and acknowledges a batch once it is on disk. Ctrl-C stops it.
    """
    try:
        from tracestore.adapters.live.listening import address_of, listen, server_for
        from tracestore.adapters.live.otlp_receiver import Receiver
        from tracestore.adapters.live.otlp_writer import TraceWriter
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("starlette", "uvicorn"):
            raise
        raise missing_extra("`tracestore serve`", "otlp") from None

    token = (token or "").strip() or None
    # An exporter repeats its mistake with every batch.
    warn_once = lru_cache(maxsize=4096)(print_warning)
    with (
        listen(host, port, has_token=token is not None) as listener,
        open_store(create=True, forks=False) as store,
        closing(TraceWriter(store, tags, warn_once)) as writer,
    ):
        server = server_for(Receiver(writer, token, warn_once))
        # uvicorn raises the signal again once it has stopped, and being stopped is no failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        address = address_of(listener)
        echo(f"Listening on {address}", err=True)
        echo(f"Set OTEL_EXPORTER_OTLP_ENDPOINT={address} for your agent. Ctrl-C stops.", err=True)
        server.run([listener])
    return 0
