"""A recorded run, read back whole for a rerun."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import datetime

from tracestore.adapters.model_calls import ModelCalls
from tracestore.adapters.model_calls.apis import KEY_VARIABLES
from tracestore.adapters.model_calls.decoder import ModelCallsDecoder, Origin
from tracestore.adapters.model_calls.exchange import Exchange
from tracestore.adapters.model_calls.lines import VERSION_KEY
from tracestore.errors import TracestoreError
from tracestore.model import Session
from tracestore.model_requests import Request
from tracestore.sdk import SHAPE_ERRORS, Content, Transcript, json_records
from tracestore.store import Store
from tracestore.util.text import counted


class Recording:
    def __init__(self, store: Store, session: Session) -> None:
        if session.format != ModelCalls.name:
            raise TracestoreError(
                f"{session.name} is a log of the format {session.format}, which does not hold the model's responses",
                "record a run with `tracestore record -- COMMAND...`",
            )
        evidence = store.read.evidence(session.id)
        copies = [_read(path, content, session.id) for path, _, is_latest, content in evidence if is_latest]
        self._decoder = max(copies, key=lambda copy: (not copy.header.get("masked"), len(copy.exchanges)))
        self.session = session
        self.started = datetime.fromisoformat(self._decoder.header["started"])
        self.was_concurrent = self._decoder.was_concurrent
        self.exchanges = sorted(self._decoder.exchanges.values(), key=lambda exchange: exchange.number)
        if not self.exchanges:
            raise TracestoreError(f"{session.name} holds no request", "record the run again")
        self._origins = {step.n: origin for step in session.steps if (origin := self._decoder.origins.get(step.key))}

    def request(self, exchange: Exchange) -> Request:
        return exchange.request(self._decoder.known_parts)

    def key_variables(self, *, of_its_apis: bool) -> set[str]:
        """Those that were set. With `of_its_apis`, also those that the agent may have loaded from a file."""
        used = {one.api.key_variable for one in self.exchanges if one.api and of_its_apis}
        return used | set(KEY_VARIABLES).intersection(self._decoder.header.get("key_variables", ()))

    def origin(self, step: int) -> Origin:
        if step not in self._origins:
            length = counted(len(self.session.steps), "step")
            raise TracestoreError(f"there is no step {step}", f"{self.session.name} has {length}")
        return self._origins[step]

    def up_to(self, step: int) -> list[Exchange]:
        """Those that it takes to come to a step: all that made an earlier one, and all that began before it."""
        if step == 0:
            return []
        last = self.origin(step)
        making = {origin.exchange for n, origin in self._origins.items() if n <= step and origin.is_reply}
        return [one for one in self.exchanges if one in making or one.number < last.exchange.number]

    def steps_of(self, exchange: Exchange) -> list[int]:
        """Those of its reply."""
        return [n for n, origin in self._origins.items() if origin.exchange is exchange and origin.is_reply]

    def step_numbers(self) -> dict[Hashable, int]:
        """By the mark of a text, or of a call's result."""
        return {(origin.result or origin.part).mark: n for n, origin in reversed(self._origins.items())}


def _read(path: str, content: Content, session: str) -> ModelCallsDecoder:
    """Unlike ingest it passes over nothing: a rerun of half a recording would blame the agent."""
    decoder, is_ours = ModelCallsDecoder(Transcript()), False
    for record in json_records(content):
        try:
            if record.value is None:
                raise ValueError(record.problem)
            is_ours = record.value["session"] == session if VERSION_KEY in record.value else is_ours
            if is_ours:
                decoder.feed(record)
        except SHAPE_ERRORS as error:
            message = f"{path}:{record.line}: the recording is damaged ({error})"
            raise TracestoreError(message, "restore the file, or record the run again") from None
    return decoder
