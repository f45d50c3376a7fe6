"""The loopback proxy for model calls: passes each on as it comes, and has it recorded."""

from __future__ import annotations

import asyncio
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, Protocol

import httpx2
import orjson

from tracestore.adapters.live.listening import address_of, listen, server_for
from tracestore.adapters.live.model_proxy import bodies
from tracestore.adapters.live.model_proxy.journal import Journal
from tracestore.adapters.live.model_proxy.upstreams import Upstreams
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.log.sources import now

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Work = asyncio.Future[None]
Headers = Iterable[tuple[bytes, bytes]]

# Marks the proxy's own requests, which must not be redirected to it.
FORWARDED = "tracestore_forwarded"
LARGEST_BODY = 64 << 20
_OF_ONE_CONNECTION = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade".split()
)
_SET_ANEW = frozenset({b"host", b"content-length", b"expect", b"accept-encoding"})
_RECORDED_HEADERS = ("content-type", "retry-after", "x-should-retry")
_GRACE_SECONDS = 0.5
# A request is read for the journal only once it is on its way, while the model thinks.
_HEAD_START_SECONDS = 0.005


class Director(Protocol):
    """Decides a rerun's calls."""

    async def answer(self, exchange: Exchange) -> Response | None:
        """The response, or None to go live. It may give the exchange another body."""

    def must_vet(self, exchange: Exchange) -> bool: ...

    def vetted(self, exchange: Exchange, response: Response) -> Response: ...


class ModelProxy:
    def __init__(
        self,
        upstreams: Upstreams,
        journal: Journal,
        warn: Callable[[str], None],
        director: Director | None = None,
    ) -> None:
        self._upstreams, self._journal, self._warn, self._director = upstreams, journal, warn, director
        # The agent's own timeout applies, by its hanging up.
        self._client = httpx2.AsyncClient(verify=_trust(), timeout=None, limits=httpx2.Limits(max_connections=None))
        self._numbers = count(1)
        self._responding: dict[Response, Work] = {}

    @contextmanager
    def serving(self, port: int = 0) -> Iterator[str]:
        """Gives its address."""
        with listen("127.0.0.1", port, has_token=False) as listener:
            self._upstreams.refuse_port(listener.getsockname()[1])
            server = server_for(self)

            async def serve() -> None:
                self._loop = asyncio.get_running_loop()
                async with self._client:
                    await server.serve([listener])

            thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
            thread.start()
            try:
                yield address_of(listener)
            finally:
                server.should_exit = True
                thread.join()

    def settle(self) -> None:
        """Returns once the calls that have been answered are in the journal."""

        async def wait() -> None:
            if self._responding:
                await asyncio.wait(self._responding.values(), timeout=4 * _GRACE_SECONDS)

        if self._responding:
            asyncio.run_coroutine_threadsafe(wait(), self._loop).result()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        target = scope["raw_path"].decode()
        if not target.startswith("/") or ".." in scope["path"].split("/"):
            await self._refuse(send, 400, "this proxy forwards only to its own upstreams, so give it a plain path")
            return
        content = await _read_body(receive)
        if content is None:
            return
        if len(content) > LARGEST_BODY:
            await self._refuse(send, 413, f"a request is larger than the limit of {LARGEST_BODY >> 20} MiB")
            return
        path, address = self._upstreams.route(target, scope["query_string"])
        headers = httpx2.Headers(scope["headers"])
        credentials = bodies.credentials_in(headers, address.query if address else scope["query_string"])
        read = cache(lambda: bodies.request_value(content, headers, credentials))
        exchange, response, answer = Exchange(next(self._numbers), now(), scope["method"], path, None), Response(), None
        if self._director:
            exchange.body = read()
            answer = await self._director.answer(exchange)
        if answer:
            work = self._give(answer, response, send)
        elif address:
            is_edited = self._director is not None and exchange.body is not read()
            left_out = _SET_ANEW | {b"content-encoding"} if is_edited else _SET_ANEW
            passed = [*_passed_on(headers.raw, left_out), (b"accept-encoding", b"identity")]
            body = orjson.dumps(exchange.body) if is_edited else content
            request = httpx2.Request(
                exchange.method, address, headers=passed, content=body, extensions={FORWARDED: True}
            )
            work = self._forward(exchange, request, response, send)
        else:
            advice = "give --upstream, or put /openai/v1 or /anthropic in the agent's address"
            await self._refuse(send, 404, f"no upstream is set for {path}; {advice}")
            return
        working = asyncio.ensure_future(work)
        noting = asyncio.ensure_future(self._note(exchange, read, working, list(self._responding.values())))
        try:
            await _until_hung_up(working, receive)
        finally:
            if working.cancel():
                response.broken = "the agent hung up before the response ended"
            await asyncio.wait((working, noting))
            response.time, response.content = response.time or now(), bodies.scrubbed(response.content, credentials)
            self._journal.response(exchange.number, response)
            if noted := self._responding.pop(response, None):
                noted.set_result(None)

    async def _note(self, exchange: Exchange, read: Callable[[], Any], working: Work, earlier: list[Work]) -> None:
        await asyncio.wait((working,), timeout=_HEAD_START_SECONDS)
        # An agent may act on a reply's last event before its stream has closed, and the reply must stand first.
        if earlier:
            await asyncio.wait(earlier, timeout=2 * _GRACE_SECONDS)
        if not self._director:
            exchange.body = read()
        self._journal.request(exchange)

    async def _forward(self, exchange: Exchange, request: httpx2.Request, response: Response, send: Send) -> None:
        where = request.url.netloc.decode()
        try:
            upstream = await self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            message = f"{where} cannot be reached ({error or type(error).__name__})"
            self._warn(message)
            await self._give(Response.refusal(502, message), response, send)
            return
        director = self._director if self._director and self._director.must_vet(exchange) else None
        response.status = upstream.status_code
        response.headers = {name: upstream.headers[name] for name in _RECORDED_HEADERS if name in upstream.headers}
        received = bytearray()
        try:
            if not director:
                await self._start(response, _passed_on(upstream.headers.raw), send)
            async for chunk in upstream.aiter_raw():
                response.time = now()
                received += chunk if len(received) <= LARGEST_BODY else b""
                if not director:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except httpx2.HTTPError as error:
            response.broken = f"{where} broke off its response ({error or type(error).__name__})"
        finally:
            response.content = bodies.decoded(bytes(received), upstream.headers)
            await upstream.aclose()
        if not director and not response.broken:
            await send({"type": "http.response.body"})
        if max(len(received), len(response.content)) > LARGEST_BODY:
            response.content, response.broken = b"", f"a response is larger than the limit of {LARGEST_BODY >> 20} MiB"
            self._warn(f"{response.broken}, and was not recorded")
        if director:
            await self._give(director.vetted(exchange, response), response, send)

    async def _give(self, answer: Response, response: Response, send: Send) -> None:
        vars(response).update(vars(answer), time=now())
        # The official clients obey this header first, and so do not wait as long as they did in the recording.
        headers = [*answer.headers.items(), *([("retry-after-ms", "1")] if self._director else ())]
        await self._start(response, [(name.encode(), value.encode()) for name, value in headers], send)
        # Left unfinished, the connection is closed, as it was in the recording.
        await send({"type": "http.response.body", "body": answer.content, "more_body": bool(answer.broken)})

    async def _start(self, response: Response, headers: Headers, send: Send) -> None:
        self._responding[response] = asyncio.get_running_loop().create_future()
        await send({"type": "http.response.start", "status": response.status, "headers": headers})

    async def _refuse(self, send: Send, status: int, message: str) -> None:
        self._warn(f"a request was refused: {message}")
        await send(
            {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]}
        )
        await send({"type": "http.response.body", "body": Response.refusal(status, message).content})


@cache
def _trust() -> ssl.SSLContext:
    """Loading the certificates takes 50 ms, and a test suite has a proxy for each test."""
    return httpx2.create_ssl_context()


async def _until_hung_up(working: Work, receive: Receive) -> None:
    """A client may hang up at the last event, so the upstream has a moment more to end its stream."""
    hung_up = asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, hung_up), return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait((working,), timeout=_GRACE_SECONDS)
    finally:
        hung_up.cancel()


async def _read_body(receive: Receive) -> bytes | None:
    """None if the agent hung up. Past the limit the rest is read and dropped, so that the agent hears our refusal."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message["body"] if len(body) <= LARGEST_BODY else b""
        if not message.get("more_body"):
            return bytes(body)
    return None


def _passed_on(headers: Headers, left_out: frozenset[bytes] = frozenset()) -> list[tuple[bytes, bytes]]:
    dropped = _OF_ONE_CONNECTION | left_out
    return [(name, value) for name, value in headers if name.lower() not in dropped]
