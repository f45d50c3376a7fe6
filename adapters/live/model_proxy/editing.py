"""Puts other text in the place of a step's, in a request or in a reply."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from tracestore.adapters.model_calls.decoder import Origin
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.adapters.model_calls.parts import parts_of
from tracestore.adapters.model_calls.streams import Json
from tracestore.errors import TracestoreError
from tracestore.model_requests import Part, results_by_call

# Tells parts apart, whatever their ids and timestamps.
Likeness = Callable[[Part], Hashable]
_SHORTEST_UNIQUE_ID = 16  # Local servers number their calls: `call_1`.


@dataclass
class Edit:
    """One step's new text. The agent goes on sending its own history, so every request is edited."""

    step: int
    text: str
    origin: Origin
    likeness: Likeness
    was_applied: bool = False

    def __post_init__(self) -> None:
        origin, self._target = self.origin, self.origin.part
        if problem := _why_not(origin):
            raise TracestoreError(f"step {self.step} cannot be edited: {problem}", "edit a prompt, a text or a result")
        # The same call or prompt may come several times in one conversation, and only one of them is meant.
        self._repeat = 0
        parts = (origin.answered_in or origin.exchange).request().parts
        self._opening = self._opening_of(parts)
        if origin.result:
            own = [call for call, result in results_by_call(parts).items() if parts[result].mark == origin.result.mark]
            self._target = parts[own[-1]] if own else origin.part
            self._repeat = self._places(parts).index(own[-1]) if own else 0
        elif not origin.is_reply:
            self._repeat = len(self._places(parts)) - 1

    @property
    def is_of_reply(self) -> bool:
        return self.origin.is_reply and self._target.kind != "call"

    def edited_request(self, exchange: Exchange) -> Any:
        """The body, which is another object if the step is in it."""
        api = exchange.api
        if api is None or self.is_of_reply:
            return exchange.body
        parts = exchange.request().parts
        at = next(iter(self._places(parts)[self._repeat :]), None)
        if self.origin.result and at is not None:
            at = results_by_call(parts).get(at) if self._is_its_conversation(parts, parts[at]) else None
        elif self.origin.result and exchange.links:  # The server holds the call, and is sent only its result.
            own = ("result", self.origin.result.id)
            at = next((at for at, part in enumerate(parts) if (part.kind, part.id) == own), None)
        if at is None:
            return exchange.body
        body = deepcopy(exchange.body)
        for holder, name, item in _messages(body, api.system, api.history):
            own_parts = parts_of(item)
            if at < len(own_parts):
                _replace(item, own_parts, at, self.text)
                if holder is body:
                    body[name] = item["content"]
                break
            at -= len(own_parts)
        self.was_applied = True
        return body

    def edited_response(self, recorded: Exchange, response: Response) -> Response:
        if not (self.is_of_reply and recorded is self.origin.exchange and recorded.api):
            return response
        value = response.value(recorded.api)
        for item in recorded.api.items(value):
            parts = parts_of(item)
            for at in self._places(parts)[:1]:
                _replace(item, parts, at, self.text)
                self.was_applied = True
                return response.saying(recorded.api, value)
        return response

    def _is_its_conversation(self, parts: Sequence[Part], call: Part) -> bool:
        """Another may make the same call. A long id tells even once the opening prompt has been dropped."""
        is_same_call = call.id == self._target.id and len(call.id) >= _SHORTEST_UNIQUE_ID
        return is_same_call or self._opening_of(parts) in (self._opening, None)

    def _opening_of(self, parts: Sequence[Part]) -> Hashable:
        return next((self.likeness(part) for part in parts if part.kind == "prompt"), None)

    def _places(self, parts: Sequence[Part]) -> list[int]:
        kind, wanted = self._target.kind, self.likeness(self._target)
        return [at for at, part in enumerate(parts) if part.kind == kind and self.likeness(part) == wanted]


def _why_not(origin: Origin) -> str | None:
    if origin.part.kind == "call" and origin.answered_in is None:
        return "the provider ran this call itself" if origin.result else "the model never saw a result of this call"
    if origin.part.kind in ("reasoning", "compaction"):
        return "providers sign or hide this text"
    return "it is an error of the model's server" if origin.part.kind == "error" else None


def _messages(body: Json, system: str | None, history: str) -> Iterator[tuple[Any, str, Json]]:
    """Each message with what holds it, in the order of a request's parts. Bare text is given a message round it."""
    if system:
        yield body, system, {"role": "system", "content": body.get(system)}
    if type(body.get(history)) is list:
        yield from ((None, history, item) for item in body[history])
    else:
        yield body, history, {"role": "user", "content": body.get(history)}


def _replace(item: Json, parts: list[Part], at: int, text: str) -> None:
    """Changes the message so that its part at this place has the text. A result no longer counts as an error."""
    part, content = parts[at], item.get("content")
    if "role" not in item:
        item["output"] = text
        item.pop("status", None)
    elif item["role"] in ("tool", "function") or type(content) is not list:
        item["content"] = text
        item.pop("is_error", None)
    elif part.kind == "result":
        results = [block for block in content if str(block.get("type")).endswith("tool_result")]
        block = results[sum(earlier.kind == "result" for earlier in parts[:at])]
        block["content"] = text
        block.pop("is_error", None)
    else:
        # One text may be several blocks.
        first, *rest = [block for block in content if block.get("text") and block["text"] in part.text] or [{}]
        first["text"] = text
        content[:] = [block for block in content if not any(block is other for other in rest)]
