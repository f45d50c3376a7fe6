"""Writes a run's model calls as the lines of a recording, from a thread that no call waits for."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import orjson

from tracestore.adapters.live.model_proxy.masking import masked_lines
from tracestore.adapters.model_calls import lines
from tracestore.adapters.model_calls.apis import KEY_VARIABLES
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.adapters.model_calls.streams import Json
from tracestore.log.sources import now
from tracestore.util.files import replace_file


class Journal:
    """Keeps its lines, and gives them to `store` as they come. A run with no request stores nothing."""

    def __init__(self, name: str | None, tags: Mapping[str, str], warn: Callable[[str], None]) -> None:
        self.id = str(uuid4())
        self.store: Callable[[bytes], None] = lambda _: None
        self.requests = 0
        # In local time, since a rerun must know which day the agent called today.
        started = datetime.now().astimezone().isoformat(timespec="milliseconds")
        header: Json = {
            lines.VERSION_KEY: lines.VERSION,
            "session": self.id,
            "name": name,
            "started": started,
            "tags": tags,
        }
        header["key_variables"] = [name for name in KEY_VARIABLES if os.environ.get(name)]
        self._lines = [orjson.dumps(header) + b"\n"]
        self._stored = 0
        self._warn = warn
        self._requests = lines.RequestWriter()
        self._written: set[int] = set()
        self._writer = ThreadPoolExecutor(1, "tracestore-journal")

    def request(self, exchange: Exchange) -> None:
        self.requests += 1
        self._writer.submit(self._write_request, exchange)

    def response(self, number: int, response: Response) -> None:
        self._writer.submit(self._write_response, number, response)

    def end(self, status: int | None) -> None:
        if self.requests:
            self._writer.submit(self._write, {"end": now(), "exit": status})
        self._writer.shutdown()

    def so_far(self) -> bytes:
        """The recording, as if it ended here."""
        return self._writer.submit(b"".join, self._lines).result() + orjson.dumps({"end": now()}) + b"\n"

    def whole(self) -> bytes:
        return b"".join(self._lines)

    def save(self, path: Path) -> None:
        """Writes it with secrets masked, and replaces an older file only with a whole one."""
        replace_file(path, b"".join(masked_lines(self._lines)), "record to another place")

    def _write_request(self, exchange: Exchange) -> None:
        try:
            self._write(self._requests.line(exchange))
            self._written.add(exchange.number)
        except orjson.JSONEncodeError as error:
            self._requests = lines.RequestWriter()  # Later lines must not refer to this one.
            self._warn(f"request {exchange.number} was not recorded: {error}")

    def _write_response(self, number: int, response: Response) -> None:
        if number in self._written:
            self._write(lines.response_line(number, response))

    def _write(self, line: Json) -> None:
        self._lines.append(orjson.dumps(line) + b"\n")
        unstored, self._stored = self._lines[self._stored :], len(self._lines)
        self.store(b"".join(unstored))
