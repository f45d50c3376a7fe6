"""The lines of a recording. A request names what it shares with earlier ones, so a history is written once."""

from __future__ import annotations

from base64 import b64decode, b64encode
from hashlib import blake2b
from typing import Any

import orjson

from tracestore.adapters.dialects.content import without_nulls
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.adapters.model_calls.streams import Json
from tracestore.sdk import UnreadableLog

VERSION_KEY = "tracestore_model_calls"
VERSION = 1
_SHORTEST_SHARED = 100  # Bytes. A shorter value is easier to read where it stands.


class RequestWriter:
    def __init__(self) -> None:
        self._fields: dict[tuple[str, bytes], int] = {}
        self._histories: dict[int, list[int]] = {}  # By request, the numbers of its messages.
        self._numbers: dict[tuple[str, bytes], int] = {}
        self._places: dict[int, tuple[int, int]] = {}  # By message, its latest request and its place there.

    def line(self, exchange: Exchange) -> Json:
        line: Json = {"request": exchange.number, "time": exchange.time, "method": exchange.method}
        line |= {"path": exchange.path, "replays": exchange.replays, "body": exchange.body}
        if type(exchange.body) is dict:
            body = line["body"] = dict(exchange.body)
            name = exchange.api.history if exchange.api else None
            if type(body.get(name)) is list and all(type(item) is dict for item in body[name]):
                line["history"] = {name: self._history(exchange.number, str(name), body.pop(name))}
            line["same_as"] = self._take_shared(exchange.number, body) or None
        return without_nulls(line)

    def _take_shared(self, request: int, body: Json) -> dict[str, int]:
        shared = {}
        for name, value in list(body.items()):
            if len(data := orjson.dumps(value)) >= _SHORTEST_SHARED:
                first = self._fields.setdefault((name, _digest(data)), request)
                if first != request:
                    shared[name] = first
                    del body[name]
        return shared

    def _history(self, request: int, field: str, items: list[Json]) -> list[Any]:
        digests = ((field, _digest(orjson.dumps(item))) for item in items)
        numbers = [self._numbers.setdefault(digest, len(self._numbers)) for digest in digests]
        written: list[Any] = []
        for item, number in zip(items, numbers, strict=True):
            run = written[-1] if written and type(written[-1]) is list else None
            if run and self._histories[run[0]][run[2] : run[2] + 1] == [number]:
                run[2] += 1
            elif number in self._places:
                source, at = self._places[number]
                written.append([source, at, at + 1])
            else:
                written.append(item)
        self._histories[request] = numbers
        self._places |= {number: (request, at) for at, number in reversed(list(enumerate(numbers)))}
        return written


def response_line(number: int, response: Response) -> Json:
    line: Json = {"response": number, "time": response.time, "status": response.status, "headers": response.headers}
    try:
        line["text"] = response.content.decode()
    except UnicodeDecodeError:
        line["base64"] = b64encode(response.content).decode()
    return without_nulls(line | {"broken": response.broken})


def read_header(line: Json) -> Json:
    if line[VERSION_KEY] != VERSION:
        message = f"this recording is of version {line[VERSION_KEY]!r:.20}, and this release reads version {VERSION}"
        raise UnreadableLog(message, "upgrade tracestore")
    return line


def read_request(line: Json, earlier: dict[int, Exchange]) -> Exchange:
    def body_of(number: int) -> Any:
        if number not in earlier:
            raise ValueError(f"it needs request {number}, which is missing")
        return earlier[number].body

    body: Any = line.get("body")
    for name, number in line.get("same_as", {}).items():
        body = body | {name: body_of(number)[name]}
    for name, written in line.get("history", {}).items():
        runs = ([entry] if type(entry) is dict else body_of(entry[0])[name][entry[1] : entry[2]] for entry in written)
        body = body | {name: [item for run in runs for item in run]}
    replays = int(line["replays"]) if "replays" in line else None
    return Exchange(int(line["request"]), line.get("time"), str(line["method"]), str(line["path"]), body, replays)


def read_response(line: Json) -> Response:
    content = b64decode(line["base64"]) if "base64" in line else line["text"].encode()
    status = int(line["status"]) if "status" in line else None
    headers = {name: str(value) for name, value in line["headers"].items()}
    return Response(status, headers, content, line.get("broken"), line.get("time"))


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
