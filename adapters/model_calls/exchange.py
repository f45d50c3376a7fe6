"""One HTTP request to a model's server, with its response."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import orjson

from tracestore.adapters.dialects import text_of
from tracestore.adapters.model_calls.apis import Api, api_of, short_path
from tracestore.adapters.model_calls.parts import parts_of
from tracestore.adapters.model_calls.streams import Json, read_events
from tracestore.model_requests import Part, Request
from tracestore.sdk import SHAPE_ERRORS, parse_json


@dataclass(eq=False)
class Response:
    status: int | None = None  # None where it never began.
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes = b""
    broken: str | None = None  # Why it ended early.
    time: str | None = None

    @classmethod
    def refusal(cls, status: int, message: str) -> Response:
        """An error of our own, in a shape that both vendors' clients show."""
        error = {"type": "error", "error": {"type": "tracestore_error", "message": f"tracestore: {message}"}}
        return cls(status, {"content-type": "application/json"}, orjson.dumps(error))

    def value(self, api: Api) -> Json:
        """The reply as the API gives it unstreamed."""
        whole = parse_json(self.content)
        return whole if type(whole) is dict else api.join(read_events(self.content))

    def saying(self, api: Api, value: Json) -> Response:
        """The same response with another reply in it."""
        is_stream = type(parse_json(self.content)) is not dict
        return replace(self, content=api.split(value) if is_stream else orjson.dumps(value))


class Reply(NamedTuple):
    value: Json
    parts: list[Part]
    error: str | None = None


@dataclass(eq=False)
class Exchange:
    number: int
    time: str | None
    method: str
    path: str
    body: Any
    replays: int | None = None  # In a rerun, the number of the recorded request that answered it.
    response: Response | None = None

    @property
    def api(self) -> Api | None:
        return api_of(self.method, self.path, self.body)

    @property
    def links(self) -> list[str]:
        """The ids under which the server keeps the conversation so far."""
        given = (self.body.get(name) for name in ("previous_response_id", "conversation")) if self.api else ()
        return [str(link.get("id") if type(link) is dict else link) for link in given if link]

    def request(self, known: dict[int, list[Part]] | None = None) -> Request:
        """`known` keeps the parts of messages by their identity, for requests that share them and stay alive."""
        api = self.api
        if api is None:
            settings = self.body if type(self.body) is dict else {"body": self.body}
            return Request(f"{self.method} {short_path(self.path)}", settings, [])
        known = {} if known is None else known
        history = self.body.get(api.history) or []
        parts = parts_of({"role": "system", "content": self.body.get(api.system)})
        if type(history) is not list:
            parts += parts_of({"role": "user", "content": history})
        for item in history if type(history) is list else ():
            if id(item) not in known:
                known[id(item)] = parts_of(item)
            parts += known[id(item)]
        settings = {name: value for name, value in self.body.items() if name not in (api.history, api.system)}
        return Request(f"POST {api.endpoint}", settings, parts)

    def reply(self) -> Reply:
        """What the model said, or why it said nothing."""
        api, response = self.api, self.response
        if response is None or response.status is None:
            return Reply({}, [], (response and response.broken) or "no response came")
        if response.status >= 300:
            return Reply({}, [], f"HTTP {response.status}: {_error_text(parse_json(response.content), response)}")
        if api is None:
            return Reply({}, [], response.broken)
        try:
            value = response.value(api)
            if value.get("error"):
                return Reply(value, [], _error_text(value, response))
            # A client may hang up as soon as it has the last event.
            if response.broken and not api.is_finished(value):
                return Reply(value, [], response.broken)
            parts = [part for item in api.items(value) for part in parts_of(item)]
            if parts or api.is_finished(value):
                return Reply(value, parts)
        except SHAPE_ERRORS:
            pass
        return Reply({}, [] if response.broken else [Part("unread", f"a reply from {api.endpoint}")], response.broken)


def _error_text(value: Any, response: Response) -> str:
    error = value.get("error") if type(value) is dict else None
    said = error.get("message") if type(error) is dict else error
    return text_of(said) or response.content[:2000].decode(errors="replace")
