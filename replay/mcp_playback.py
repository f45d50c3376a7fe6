"""Plays the part of an MCP server from a recording, for clients of the handshake protocols and the stateless one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from tracestore.classify.names import bare_name
from tracestore.model import Step
from tracestore.replay.playback import NotRecorded, Tape
from tracestore.sdk.values import parse_json

Message = dict[str, Any]

_META = "io.modelcontextprotocol/"
_STATELESS = "2026-07-28"
_METHOD_NOT_FOUND = -32601
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}


class StandIn:
    """`exchanges` are the recorded requests that were not tool calls, each with its response."""

    def __init__(
        self, tape: Tape, exchanges: Iterable[tuple[Message, Message]], report: Callable[[NotRecorded], None]
    ) -> None:
        self._tape = tape
        self._report = report
        self._recorded: dict[str, list[tuple[Message, Message]]] = {}
        for request, response in exchanges:
            outcome = {key: response[key] for key in ("result", "error") if response.get(key) is not None}
            if outcome:
                self._recorded.setdefault(request["method"], []).append((_own(_params(request)), outcome))
        if tape.session.format == "mcp":
            tape.expect(step.tool for step in tape.calls if step.tool)

    def answer_call(self, message: Message) -> Message | None:
        """The response to a tool call, unless it is to be made live. All else is left to the server."""
        params = _params(message)
        # A call that comes again with the input that it needed was begun live.
        is_retry = "inputResponses" in params or "requestState" in params
        if message.get("method") != "tools/call" or "id" not in message or is_retry:
            return None
        return self._answer_call(message)

    def answer(self, message: Message) -> Message | None:
        """The response to any request."""
        method = message.get("method")
        if not isinstance(method, str) or "id" not in message:
            return None
        if method == "tools/call":
            return self._answer_call(message)
        return _response(message, self._other(method, _own(_params(message))))

    def _answer_call(self, message: Message) -> Message | None:
        params = _params(message)
        try:
            step = self._tape.take(str(params.get("name")), params.get("arguments"))
        except NotRecorded as miss:
            self._report(miss)
            return _response(message, {"result": _text_result(miss.message, failed=True)})
        return None if step is None else _response(message, _with_new_receipt(self._outcome(step), step))

    def _outcome(self, step: Step) -> Message:
        if (edit := self._tape.edits.get(step.n)) is not None:
            return {"result": _text_result(edit, failed=False) | self._structured(step, edit)}
        details = step.details if isinstance(step.details, dict) and self._tape.session.format == "mcp" else {}
        if step.outcome == "error" and "isError" not in details and {"code", "message"} <= details.keys():
            return {"error": details}
        if "content" in details:
            return {"result": details}
        return {"result": _text_result(step.output or "", failed=step.outcome == "error") | details}

    def _structured(self, step: Step, text: str) -> Message:
        """A client refuses a result with no structured content from a tool that declares some."""
        listings = (outcome.get("result", {}) for _, outcome in self._recorded.get("tools/list", ()))
        tools = (tool for listing in listings for tool in listing.get("tools", ()) if tool.get("name") == step.tool)
        if not (schema := next((tool.get("outputSchema") for tool in tools), None)):
            return {}
        value = parse_json(text, text)
        fields = schema.get("properties", {})
        if fields.keys() == {"result"}:  # As servers wrap a result that is no object.
            value = {"result": text if fields["result"].get("type") == "string" else value}
        return {"structuredContent": value} if isinstance(value, dict) else {}

    def _other(self, method: str, params: Message) -> Message:
        recorded = self._recorded.get(method, [])
        same = [pair for pair in recorded if _is_same(method, pair[0], params)]
        if same:
            if len(same) > 1:
                recorded.remove(same[0])
            return same[0][1]
        if (result := self._made_up(method, params)) is not None:
            return {"result": result}
        text = f"{method} was not recorded with these parameters"
        # Hosts ask every server for its lists, and take a refusal for an empty one.
        if not method.endswith(("/list", "/listen")):
            self._report(self._tape.miss(text, "record the run again"))
        return {"error": {"code": _METHOD_NOT_FOUND, "message": f"playback: {text}"}}

    def _made_up(self, method: str, params: Message) -> Message | None:
        """What a client needs to get started, where it opens in another way than the recorded one did."""
        openings = (pair[1] for name in ("initialize", "server/discover") for pair in self._recorded.get(name, ()))
        opening: Message = next((outcome["result"] for outcome in openings if "result" in outcome), {})
        about: Message = {"capabilities": {"tools": {}}}
        about |= {key: opening[key] for key in ("capabilities", "instructions") if key in opening}
        server = {"name": self._tape.session.tags.get("server", "playback"), "version": "0"}
        if method == "initialize":
            return about | {"protocolVersion": params.get("protocolVersion"), "serverInfo": server}
        if method == "server/discover":
            return about | {"supportedVersions": [_STATELESS], "_meta": {_META + "serverInfo": server}}
        if method == "tools/list":
            as_served = str if self._tape.session.format == "mcp" else bare_name
            tools: dict[str, dict[str, Any]] = {}
            for step in self._tape.calls:
                fields = tools.setdefault(as_served(step.tool or ""), {})
                fields |= {name: {} for name in step.input} if isinstance(step.input, dict) else {}
            schemas = {name: {"type": "object", "properties": fields} for name, fields in tools.items()}
            return {"tools": [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]}
        return {} if method in ("ping", "logging/setLevel") else None


def _with_new_receipt(outcome: Message, step: Step) -> Message:
    """Calls with one receipt count once, and the call played back is another call than the one recorded."""
    if not (old := step.facts.receipt):
        return outcome
    new = f"tsr_{os.urandom(10).hex()}"
    renewed: Message = orjson.loads(orjson.dumps(outcome).replace(old.encode(), new.encode()))
    return renewed


def _params(message: Message) -> Message:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def _own(params: Message) -> Message:
    return {key: value for key, value in params.items() if key != "_meta" and value is not None}


def _is_same(method: str, recorded: Message, asked: Message) -> bool:
    if method == "initialize":
        return recorded.get("protocolVersion") == asked.get("protocolVersion")
    return recorded == asked


def _text_result(text: str, failed: bool) -> Message:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _response(request: Message, outcome: Message) -> Message:
    meta = _params(request).get("_meta")
    if isinstance(meta, dict) and _META + "protocolVersion" in meta and isinstance(outcome.get("result"), dict):
        # The stateless protocol requires these, and a recording of an older one lacks them.
        needed = _NOT_CACHED if request["method"].endswith(("/list", "/read", "/discover")) else {}
        outcome = {"result": {"resultType": "complete"} | needed | outcome["result"]}
    return {"jsonrpc": "2.0", "id": request["id"], **outcome}
