"""Sends the clients of this process to the proxy, though they read their address before it was there."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from tracestore.adapters.live.model_proxy.server import FORWARDED

# A client that an earlier test made, and that lives on, still has that test's proxy. By its address, the upstream's.
_earlier: dict[str, str] = {}


@contextmanager
def redirected(upstreams: Mapping[str, str]) -> Iterator[None]:
    """`upstreams` gives their addresses by the proxy's."""
    proxied = {upstream: address for address, upstream in upstreams.items()}
    addresses = {old: proxied[upstream] for old, upstream in _earlier.items() if upstream in proxied} | proxied
    _earlier.update(upstreams)

    def redirecting(handle: Callable[..., Any]) -> Callable[..., Any]:
        def handle_request(transport: Any, request: Any) -> Any:
            url = str(request.url)
            old = max((old for old in addresses if url.startswith(f"{old}/")), key=len, default=None)
            if old and FORWARDED not in request.extensions:
                request.url = type(request.url)(addresses[old] + url.removeprefix(old))
            return handle(transport, request)

        return handle_request

    with ExitStack() as patches:
        # The official clients send through one of these.
        for library in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
            for transport, name in (
                (library.HTTPTransport, "handle_request"),
                (library.AsyncHTTPTransport, "handle_async_request"),
            ):
                patches.enter_context(patch.object(transport, name, redirecting(getattr(transport, name))))
        yield
