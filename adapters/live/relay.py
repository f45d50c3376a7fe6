"""Stands between an MCP client on our stdio and its server. It needs no SDK, since it must pass on junk too."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson

from tracestore.adapters.mcp.lines import message_in
from tracestore.errors import TracestoreError
from tracestore.log.sources import now

Message = dict[str, Any]
# Gives the response to a client's message, or None to leave it to the server.
Answerer = Callable[[Message], Message | None]

_STDIN, _STDOUT = 0, 1
_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_POLL_SECONDS = 0.1


class Lines:
    """Collects chunks into whole lines. An empty chunk is the end, and gives up what is left."""

    def __init__(self) -> None:
        self._begun: list[bytes] = []

    def add(self, chunk: bytes) -> list[bytes]:
        if chunk and b"\n" not in chunk:
            self._begun.append(chunk)
            return []
        *whole, rest = b"".join([*self._begun, chunk]).split(b"\n")
        self._begun = [rest] if chunk and rest else []
        return [line + b"\n" for line in whole] + ([rest] if rest and not chunk else [])


class Relay:
    """One connection. Each line is recorded, in the mcp adapter's envelope, before the other side sees its end."""

    def __init__(self, id: str, record: Callable[[bytes], None], answer: Answerer | None = None) -> None:
        self._id = id
        self._record = record
        self._answer = answer
        self._replying = threading.Lock()

    def alone(self) -> None:
        """Answers the client until it leaves, with no server."""
        self._from_client(lambda data: None)

    def through(self, command: Sequence[str]) -> int:
        """Runs the server until it exits. Returns its status, which is negative for a signal."""
        try:
            server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        except OSError as error:
            message = f"the server `{command[0]}` cannot be started: {error.strerror}"
            raise TracestoreError(message, "give its full path, since a host may not pass on your PATH") from None
        for number in _PASSED_ON:
            signal.signal(number, lambda number, _: server.send_signal(number))
        threading.Thread(target=self._feed, args=[server], daemon=True).start()
        assert server.stdout is not None
        with server.stdout, suppress(BrokenPipeError):
            self._from_server(server.stdout.fileno(), lambda: server.poll() is not None)
        # The client must see the end of the output, even if the server lives on.
        with self._replying, open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDOUT)
        return server.wait()

    def _feed(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin is not None
        descriptor = server.stdin.fileno()
        with server.stdin, suppress(OSError):
            self._from_client(lambda data: _write_all(descriptor, data))

    def _from_client(self, forward: Callable[[bytes], None]) -> None:
        lines = Lines()
        for chunk in _chunks(_STDIN, lambda: False):
            whole = lines.add(chunk)
            self._note("client", whole)
            forward(b"".join(map(self._unanswered, whole)) if self._answer else chunk)

    def _from_server(self, descriptor: int, has_exited: Callable[[], bool]) -> None:
        lines = Lines()
        for chunk in _chunks(descriptor, has_exited):
            whole = lines.add(chunk)
            self._note("server", whole)
            with self._replying:
                # Our own answers must not land in the middle of one of the server's lines.
                _write_all(_STDOUT, b"".join(whole) if self._answer else chunk)

    def _unanswered(self, line: bytes) -> bytes:
        """Answers what we can of a line, and returns what is left for the server."""
        sent = message_in(line.decode(errors="replace"))
        if sent is None or self._answer is None:
            return line
        is_batch = isinstance(sent, list)
        answered = [(message, self._answer(message)) for message in (sent if is_batch else [sent])]
        replies = [reply for _, reply in answered if reply]
        if not replies:
            return line
        data = orjson.dumps(replies if is_batch else replies[0]) + b"\n"
        self._note("server", [data])
        with self._replying:
            _write_all(_STDOUT, data)
        left = [message for message, reply in answered if not reply]
        return orjson.dumps(left) + b"\n" if left else b""

    def _note(self, sender: str, lines: list[bytes]) -> None:
        head = {"time": now(), "from": sender, "connection": self._id}
        if envelopes := [orjson.dumps(head | _content(line)) + b"\n" for line in lines if line.strip()]:
            self._record(b"".join(envelopes))


def _content(line: bytes) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        value = orjson.loads(line)
        if isinstance(value, dict) and "jsonrpc" in value and b"\r" not in line.strip():
            return {"message": orjson.Fragment(line.strip())}
    # The adapter finds a batch in here too, and a message behind terminal codes.
    return {"text": line.decode(errors="backslashreplace").rstrip("\r\n")}


def _chunks(descriptor: int, has_exited: Callable[[], bool]) -> Iterator[bytes]:
    """What can be read, then an empty chunk. A server's own child may keep the pipe open after the server is gone."""
    while True:
        is_gone = has_exited()
        if select.select([descriptor], [], [], _POLL_SECONDS)[0]:
            if not (chunk := os.read(descriptor, 1 << 20)):
                break
            yield chunk
        elif is_gone:
            break
    yield b""


def _write_all(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    while left:
        try:
            left = left[os.write(descriptor, left) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
