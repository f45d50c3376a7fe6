"""The loopback proxy for model calls: passes each on as it comes, and has it recorded."""

from __future__ import annotations

import asyncio
import re
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from itertools import count
from typing import Any, Protocol
from urllib.parse import parse_qsl

import httpx2
import orjson

from tracestore.adapters.live.listening import address_of, listen, server_for
from tracestore.adapters.live.model_proxy.journal import Journal
from tracestore.adapters.live.model_proxy.upstreams import Upstreams
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.log.sources import now
from tracestore.sdk import parse_json

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = Iterable[tuple[bytes, bytes]]

LARGEST_BODY = 64 << 20
_OF_ONE_CONNECTION = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade".split()
)
_SET_ANEW = frozenset({b"host", b"content-length", b"expect", b"accept-encoding"})
_RECORDED_HEADERS = ("content-type", "retry-after", "x-should-retry")
_CREDENTIAL = re.compile(r"auth|key|token|secret|cookie|password|signature|^sig$", re.IGNORECASE)
# A made-up key for a local server, such as `ollama`, may be an ordinary word of the conversation.
_LOOKS_RANDOM = re.compile(r"(?=.*\d).{8,}|.{16,}")
_GRACE_SECONDS = 0.5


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
        self._credentials: set[bytes] = set()
        self._responding: dict[Response, asyncio.Future[None]] = {}

    @contextmanager
    def serving(self, port: int = 0) -> Iterator[str]:
        """Gives its address."""
        with listen("127.0.0.1", port, has_token=False) as listener:
            server = server_for(self)

            async def serve() -> None:
                async with self._client:
                    await server.serve([listener])

            self._loop = asyncio.new_event_loop()
            thread = threading.Thread(target=self._loop.run_until_complete, args=[serve()], daemon=True)
            thread.start()
            try:
                yield address_of(listener)
            finally:
                server.should_exit = True
                thread.join()
                self._loop.close()

    def settle(self) -> None:
        """Returns once the calls that have been answered are in the journal."""

        async def wait() -> None:
            if self._responding:
                await asyncio.wait(self._responding.values(), timeout=4 * _GRACE_SECONDS)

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
        self._learn_credentials(headers, address.query if address else scope["query_string"])
        sent = _body_of(self._scrubbed(_decoded(headers, content)), headers)
        exchange = Exchange(next(self._numbers), now(), scope["method"], path, sent)
        answer = await self._director.answer(exchange) if self._director else None
        if answer is None and address is None:
            advice = "give --upstream, or put /openai/v1 or /anthropic in the agent's address"
            await self._refuse(send, 404, f"no upstream is set for {path}; {advice}")
            return
        response = Response()
        if answer is None and address is not None:
            if exchange.body is not sent:
                content = orjson.dumps(exchange.body)
                headers.pop("content-encoding", None)
            passed = [*_passed_on(headers.raw, _SET_ANEW), (b"accept-encoding", b"identity")]
            request = httpx2.Request(exchange.method, address, headers=passed, content=content)
            work = self._forward(exchange, request, response, send)
        else:
            assert answer
            work = self._give(answer, response, send)
        await self._recording(exchange, response, work, receive)

    async def _recording(self, exchange: Exchange, response: Response, work: Awaitable[None], receive: Receive) -> None:
        async def note_request(earlier: list[asyncio.Future[None]]) -> None:
            # An agent may act on a reply's last event before its stream has closed, and the reply must stand first.
            if earlier:
                await asyncio.wait(earlier, timeout=2 * _GRACE_SECONDS)
            self._journal.request(exchange)

        working, hung_up = asyncio.ensure_future(work), asyncio.ensure_future(receive())
        noting = asyncio.ensure_future(note_request(list(self._responding.values())))
        try:
            await asyncio.wait((working, hung_up), return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait((working,), timeout=_GRACE_SECONDS)
        finally:
            hung_up.cancel()
            if working.cancel():
                response.broken = "the agent hung up before the response ended"
            await asyncio.wait((working, noting))
            response.time, response.content = response.time or now(), self._scrubbed(response.content)
            self._journal.response(exchange.number, response)
            if noted := self._responding.pop(response, None):
                noted.set_result(None)
        if not working.cancelled():
            working.result()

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
            response.content = _decoded(upstream.headers, bytes(received))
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

    def _learn_credentials(self, headers: httpx2.Headers, query: bytes) -> None:
        for name, value in (*headers.multi_items(), *parse_qsl(query.decode())):
            if _CREDENTIAL.search(name) and _LOOKS_RANDOM.fullmatch(secret := value.rpartition(" ")[2]):
                self._credentials.add(secret.encode())

    def _scrubbed(self, content: bytes) -> bytes:
        """Headers and queries are not recorded, but an error may quote the key, and a tool may print it."""
        for credential in self._credentials:
            content = content.replace(credential, b"********")
        return content


@cache
def _trust() -> ssl.SSLContext:
    """Loading the certificates takes 50 ms, and a test suite has a proxy for each test."""
    return httpx2.create_ssl_context()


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


def _decoded(headers: httpx2.Headers, content: bytes) -> bytes:
    if "content-encoding" not in headers:
        return content
    try:
        return httpx2.Response(200, headers={"content-encoding": headers["content-encoding"]}, content=content).content
    except httpx2.DecodingError:
        return content


def _body_of(content: bytes, headers: httpx2.Headers) -> Any:
    """Its JSON value. Of an upload only a digest is kept, without the boundary, which is random."""
    if not content or (value := parse_json(content)) is not None:
        return value if content else None
    boundary = headers.get("content-type", "").partition("boundary=")[2].strip('"')
    return {"upload": "sha256-" + sha256(content.replace(boundary.encode(), b"")).hexdigest()[:12]}
