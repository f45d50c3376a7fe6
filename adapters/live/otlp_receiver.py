"""The OTLP/HTTP receiver. A client forgets a batch on 200 and sends it again on 503, so 200 waits for the commit."""

from __future__ import annotations

import asyncio
import hmac
import os
import queue
from collections.abc import Callable
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tracestore.adapters.live import otlp_bodies as bodies
from tracestore.adapters.live.otlp_bodies import JSON, PROTOBUF, Export, Refusal
from tracestore.adapters.live.otlp_writer import TraceWriter
from tracestore.errors import TracestoreError

_SIGNALS = {f"/v1/{signal}": signal for signal in bodies.REJECTED_KEYS}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 503: {"Retry-After": "1"}}
_BUSY = "the store is busy; send the batch again"
_LARGEST_BODIES_HELD = 4


@dataclass(frozen=True, slots=True)
class Limits:
    body_bytes: int = 64 << 20
    # Python's exporter gives up after 10 seconds in all, so this leaves it time to try again.
    store_seconds: float = 4


class Receiver:
    """An ASGI application. `warn` is told of all that was refused or left out."""

    def __init__(
        self, writer: TraceWriter, token: str | None, warn: Callable[[str], None], limits: Limits | None = None
    ) -> None:
        self._writer = writer
        self._token = os.fsencode(token) if token else None
        self._warn = warn
        self._limits = limits or Limits()
        self._parsing = asyncio.Lock()
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        reply_type = PROTOBUF if content_type == PROTOBUF else JSON
        try:
            self._authorise(request)
            signal, encoding = _accept(request, content_type)
            export = await self._take(request, content_type, encoding)
            response = Response(bodies.success_body(export, signal, reply_type), media_type=reply_type)
        except Refusal as refusal:
            self._warn(f"answered {refusal.status}: {refusal.message}")
            body = bodies.failure_body(refusal.message, reply_type)
            response = Response(body, refusal.status, _HEADERS.get(refusal.status), reply_type)
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    def _authorise(self, request: Request) -> None:
        if self._token is None:
            # A page whose name is made to resolve to loopback could otherwise write to the store.
            if "origin" in request.headers:
                raise Refusal(403, "a request from a web page needs a token; start the server with one")
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if not hmac.compare_digest(given.strip().encode("latin-1"), self._token) or scheme.lower() != "bearer":
            raise Refusal(401, "the bearer token is missing or wrong; send the header `Authorization: Bearer TOKEN`")

    async def _take(self, request: Request, content_type: str, encoding: str) -> Export:
        limit, held = self._limits.body_bytes, 0

        def hold(size: int) -> None:
            nonlocal held
            held, self._held = held + size, self._held + size
            if self._held > max(held, limit * _LARGEST_BODIES_HELD):
                raise Refusal(503, _BUSY)

        try:
            chunks = []
            async for chunk in request.stream():
                if held + len(chunk) > limit:
                    raise bodies.too_large(limit)
                hold(len(chunk))
                chunks.append(chunk)
            # One at a time: threads would be no faster, and each may unpack to the limit.
            async with self._parsing:
                export = await run_in_threadpool(bodies.read_export, b"".join(chunks), content_type, encoding, limit)
            hold(sum(map(len, export.traces.values())))
            if export.traces:
                await self._store(export)
        finally:
            self._held -= held
        for note in sorted(export.notes):
            self._warn(note)
        return export

    async def _store(self, export: Export) -> None:
        try:
            # A write that has begun goes on after the time is up, and the client's next try then finds it done.
            stored = asyncio.wrap_future(self._writer.submit(export.traces))
            report = await asyncio.wait_for(stored, self._limits.store_seconds)
        except (queue.Full, TimeoutError):
            raise Refusal(503, _BUSY) from None
        except Exception as error:
            self._warn(f"{error}; {error.help}" if isinstance(error, TracestoreError) else f"storing failed: {error!r}")
            raise Refusal(503, "the store cannot be written; send the batch again") from None
        for warning in report.warnings:
            self._warn(warning)
        export.notes |= {f"stored, but no steps could be read: {failure.message}" for failure in report.failures}


def _accept(request: Request, content_type: str) -> tuple[str, str]:
    """The signal and the encoding of a request that can be taken."""
    signal = _SIGNALS.get(request.scope["path"])
    encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
    if signal is None:
        raise Refusal(404, f"there is no such path; post to {', '.join(_SIGNALS)}")
    if request.method != "POST":
        raise Refusal(405, "only POST is served")
    if content_type not in (JSON, PROTOBUF):
        raise Refusal(415, f"the Content-Type must be {PROTOBUF} or {JSON}")
    if encoding not in bodies.ENCODINGS:
        raise Refusal(415, f"the Content-Encoding must be one of {', '.join(bodies.ENCODINGS)}")
    return signal, encoding
