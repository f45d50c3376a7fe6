"""Pairs requests with responses. A connection is a session, and each `tools/call` a step."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.content import object_or_empty
from tracestore.adapters.mcp.lines import message_in
from tracestore.sdk import Decoder, Record, SessionDraft, Transcript, parse_json, timestamp

UNNAMED_TOOL = "(not logged)"
_META = "io.modelcontextprotocol/"
_PROTOCOL_KEYS = frozenset({"content", "isError", "resultType", "_meta"})
_SUMMARIES_ONLY = "this log only summarises its messages: calls have times and outcomes, but no name or content"


class Request(NamedTuple):
    sender: str | None
    step: str | None  # The key of its step, if it is a tool call.


@dataclass(slots=True)
class Connection:
    id: str
    number: int | None = None  # Its place in a capture that does not name its connections.
    handshake: bool = False
    only_probed: bool = True
    unanswered: dict[bytes, list[Request]] = field(default_factory=dict)
    # Calls answered with `input_required`, by name and arguments. The client sends them again under a new id.
    awaiting_input: dict[bytes, list[str]] = field(default_factory=dict)


class McpDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._current: dict[str | None, Connection] = {}  # By connection id, or by server in Claude Desktop's logs.
        self._latest: Connection | None = None
        self._count = 0

    def feed(self, record: Record) -> None:
        envelope = {"message": record.value} if "jsonrpc" in record.value else record.value
        message = envelope["message"] if "message" in envelope else message_in(envelope["text"])
        if message is None:
            self._junk(envelope)
            return
        for one in message if type(message) is list else [message]:
            connection = self._connection(envelope, one.get("method"))
            session = self.out.session(connection.id, unique=True)
            if "method" in one:
                self._request(connection, session, envelope, one)
            elif "result" in one or "error" in one:
                self._response(connection, session, envelope, one)
            else:
                self.out.warn("a message with no method, result or error")

    def _junk(self, envelope: dict[str, Any]) -> None:
        if "connection" in envelope:
            owner: Connection | None = self._connection(envelope, None)
        elif "server" in envelope:
            owner = self._current.get(envelope["server"])
            if owner and envelope["text"].startswith("Initializing server"):
                del self._current[envelope["server"]]
        else:
            owner = self._latest
        if owner:
            self.out.session(owner.id, unique=True)  # Junk quotes queries, so it must be forgotten with its session.
        if "server" not in envelope:
            self.out.unknown("text that is not JSON-RPC")

    def _connection(self, envelope: dict[str, Any], method: str | None) -> Connection:
        channel = envelope.get("connection") or envelope.get("server")
        connection = self._current.get(channel)
        if connection is None or ("connection" not in envelope and _opens_another(connection, method)):
            connection = self._current[channel] = self._open(envelope)
        if method:
            connection.handshake |= method == "initialize"
            connection.only_probed &= method == "server/discover"
        self._latest = connection
        return connection

    def _open(self, envelope: dict[str, Any]) -> Connection:
        time, number = timestamp(envelope.get("time")), None
        if "connection" in envelope:
            session = self.out.session(envelope["connection"])
        elif "server" in envelope and time:
            # mcp.log repeats each server's own log, perhaps a millisecond apart. This id makes them one session.
            session = self.out.session(f"{envelope['server']}-{time[:19].replace(':', '')}", unique=True)
            session.rank = 0 if envelope.get("combined") else 1
            session.tags["server"] = envelope["server"]
        else:
            number = self._count = self._count + 1
            session = self.out.session(f"connection-{number}")
        session.started = session.started or time
        return Connection(session.id, number)

    def _request(
        self, connection: Connection, session: SessionDraft, envelope: dict[str, Any], message: dict[str, Any]
    ) -> None:
        params = object_or_empty(message.get("params"))
        if client := _peer_name(params, "clientInfo"):
            session.tags["client"] = client
        if "id" in message:
            is_call = message["method"] == "tools/call"
            step = self._call(connection, session, envelope, message["id"], params) if is_call else None
            connection.unanswered.setdefault(_exact(message["id"]), []).append(Request(envelope.get("from"), step))
        elif message["method"] == "notifications/cancelled":
            for request in reversed(connection.unanswered.get(_exact(params.get("requestId")), ())):
                if request.sender == envelope.get("from"):
                    if request.step:
                        reason = text_of(params.get("reason")) or None
                        session.result(request.step, reason, "cancelled", envelope.get("time"))
                    break

    def _call(
        self, connection: Connection, session: SessionDraft, envelope: dict[str, Any], id: Any, params: dict[str, Any]
    ) -> str:
        name, arguments = params.get("name"), params.get("arguments", {})
        is_retry = "inputResponses" in params or "requestState" in params
        if is_retry and (waiting := connection.awaiting_input.get(_exact([name, arguments]))):
            return waiting.pop(0)
        if envelope.get("summary"):
            arguments = None
            if "arguments" not in session.blind:
                session.blind |= {"arguments", "results", "search_results"}
                self.out.warn(_SUMMARIES_ONLY)
        key = session.key_for(id, name, arguments)
        session.call(key, UNNAMED_TOOL if name is None else text_of(name), arguments, envelope.get("time"))
        return key

    def _response(
        self, connection: Connection, session: SessionDraft, envelope: dict[str, Any], message: dict[str, Any]
    ) -> None:
        result, error = message.get("result"), message.get("error")
        fields = object_or_empty(result)
        if server := _peer_name(fields, "serverInfo"):
            session.tags.setdefault("server", server)
            if connection.number:
                session.name = f"{server}-{connection.number}"
        request = _take_request(connection, message.get("id"), envelope.get("from"), fields)
        if request is None:
            self.out.warn(f"a response to id {_exact(message.get('id')).decode():.40}, which no open request has")
            return
        call = session.get(request.step) if request.step else None
        if call is None or request.step is None:
            return
        if fields.get("resultType") == "input_required":
            connection.awaiting_input.setdefault(_exact([call.tool, call.input]), []).append(request.step)
            return
        refused = error is not None or "result" not in message
        output = _error_text(error) if refused else _result_text(result)
        if "connection" in envelope:
            details = error if refused else result  # Whole, for playback.
        else:
            details = _extras(fields, output) or (error if type(error) is dict and "data" in error else None)
        call.output, call.details, call.ended = output, details, timestamp(envelope.get("time"))
        # The client has stopped listening to a call that it cancelled.
        if call.outcome != "cancelled":
            call.outcome = "error" if refused or fields.get("isError") is True else "ok"


def _opens_another(connection: Connection, method: str | None) -> bool:
    if method == "initialize":
        return not connection.only_probed
    return method == "server/discover" and connection.handshake


def _exact(value: Any) -> bytes:
    """A key under which 1, "1" and true all differ."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _take_request(connection: Connection, id: Any, sender: str | None, result: dict[str, Any]) -> Request | None:
    """Each side numbers its own requests. Where neither direction nor shape tells whose id it is, the latest wins."""
    key = _exact(id)
    waiting = connection.unanswered.get(key, [])
    candidates = [place for place, request in enumerate(waiting) if sender is None or request.sender != sender]
    if not candidates:
        return None
    if type(result.get("content")) is list and "role" not in result:
        candidates = [place for place in candidates if waiting[place].step] or candidates
    request = waiting.pop(candidates[-1])
    if not waiting:
        del connection.unanswered[key]
    return request


def _peer_name(fields: dict[str, Any], key: str) -> str | None:
    info = fields.get(key) or object_or_empty(fields.get("_meta")).get(_META + key)
    name = object_or_empty(info).get("name")
    return name if type(name) is str else None


def _error_text(error: Any) -> str | None:
    return text_of(error.get("message") or error if type(error) is dict else error) or None


def _result_text(result: Any) -> str | None:
    if type(result) is not dict:
        return None if result is None else text_of(result)
    content = result.get("content")
    text = "\n".join(map(_block_text, content)) if type(content) is list else text_of(content)
    return text or text_of(result.get("structuredContent"))


def _block_text(block: Any) -> str:
    kind = block.get("type") if type(block) is dict else None
    if kind == "resource" and type(resource := block.get("resource")) is dict:
        return text_of(resource.get("text")) or f"[resource {resource.get('uri')}]"
    if kind == "resource_link":
        return f"{block.get('title') or block.get('name') or ''} {block.get('uri')}".strip()
    return text_of(block)


def _extras(result: dict[str, Any], text: str | None) -> dict[str, Any]:
    """What a result holds beside its text, such as a research server's `metadata`."""
    extras = {key: value for key, value in result.items() if key not in _PROTOCOL_KEYS}
    if text and "structuredContent" in extras and extras["structuredContent"] in ({"result": text}, parse_json(text)):
        del extras["structuredContent"]
    return extras
