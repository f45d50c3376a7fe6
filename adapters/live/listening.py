"""Where an HTTP application listens, and the server that runs it."""

from __future__ import annotations

import errno
import ipaddress
import socket
from collections.abc import Awaitable, Callable

import uvicorn

from tracestore.errors import TracestoreError

TOKEN_VARIABLE = "TRACESTORE_TOKEN"


def listen(host: str, port: int, has_token: bool) -> socket.socket:
    host = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
    if not has_token and not _is_loopback(host):
        raise TracestoreError(
            f"other machines could reach `{host}`, so it needs a bearer token",
            f"set {TOKEN_VARIABLE} to a long random text, or leave out --host",
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        raise TracestoreError(
            f"cannot listen on {host} port {port}: {(error.strerror or str(error)).partition(' (while')[0]}",
            "stop the other server, or choose another --port" if in_use else "check --host and --port",
        ) from None
    # A reply's head and body are two writes, and the second would wait for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(application: Callable[..., Awaitable[None]]) -> uvicorn.Server:
    """Start it with `run([listener])`, and stop it by setting `should_exit`."""
    config = uvicorn.Config(
        application,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="critical",
        access_log=False,
        server_header=False,
        date_header=False,
        # Exporters send every 5 seconds, which is just when uvicorn would close the connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False  # A name may resolve to anything.
