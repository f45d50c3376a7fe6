"""Turns a run's requests and responses into one session, in which nothing that was resent stands twice."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import cast

from tracestore.adapters.dialects.endings import bad_ending, limit_in
from tracestore.adapters.model_calls import lines
from tracestore.adapters.model_calls.exchange import Exchange
from tracestore.adapters.model_calls.streams import Json
from tracestore.adapters.model_calls.threads import Thread, Threads
from tracestore.model_requests import Part, results_by_call
from tracestore.sdk import ActionKind, Decoder, Record, SessionDraft, Transcript

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LONGEST_PROBE = 16
_UNFINISHED = "interrupted or still running"
# Requests that are no turn of a conversation, by the last word of their path.
_ASIDES = frozenset({"embeddings", "moderations", "count_tokens", "input_tokens", "files", "rerank", "ingest"})


@dataclass(slots=True)
class Origin:
    """Where a step was read."""

    exchange: Exchange
    part: Part
    is_reply: bool
    record: Record
    answered_in: Exchange | None = None  # For a call that the agent ran, the request that brought its result.
    result: Part | None = None


class ModelCallsDecoder(Decoder):
    """Besides the session it keeps the exchanges, and each step's origin among them, for a rerun."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self.header: Json = {}
        self.exchanges: dict[int, Exchange] = {}
        self.origins: dict[str, Origin] = {}
        self.known_parts: dict[int, list[Part]] = {}
        self.was_concurrent = False
        self._threads = Threads()
        self._waiting: dict[int, tuple[Thread, Sequence[Part]] | None] = {}
        self._failed: dict[tuple[Hashable, ...], list[Thread]] = {}
        self._contexts: set[Hashable] = set()

    def feed(self, record: Record) -> None:
        line = record.value
        if lines.VERSION_KEY in line:
            self._begin(lines.read_header(line))
            return
        self._session = self.out.session(self.header["session"])
        if "request" in line:
            exchange = lines.read_request(line, self.exchanges)
            self.exchanges[exchange.number] = exchange
            self.was_concurrent |= bool(self._waiting)
            self._waiting[exchange.number] = None
            self._request(exchange)
        elif "response" in line:
            exchange = self.exchanges[line["response"]]
            exchange.response = lines.read_response(line)
            if asked := self._waiting.pop(exchange.number):
                self._response(exchange, *asked)
        elif "end" in line:
            self._session.status = "interrupted" if line.get("exit") else "finished"
            self._group_threads()
        else:
            self.out.warn("neither a request nor a response")

    def _begin(self, header: Json) -> None:
        ModelCallsDecoder.__init__(self, self.out)  # Recordings may have been joined into one file.
        self.header = header
        session: SessionDraft = self.out.session(header["session"])
        session.name = header.get("name") or session.id[:8]
        session.tags, session.started, session.status = dict(header.get("tags", {})), header["started"], _UNFINISHED
        session.generation = int(not header.get("masked"))

    def _request(self, exchange: Exchange) -> None:
        if exchange.api is None:
            if exchange.method == "POST" and exchange.path.rpartition("/")[2] not in _ASIDES:
                self._session.leave_unread(f"a request to {exchange.path}")
            return
        parts = exchange.request(self.known_parts).parts
        if self._failed and (retried := self._failed.get(_whole(exchange, parts))):
            self._waiting[exchange.number] = retried.pop(), parts
            return
        thread, start = self._threads.continued(parts, exchange.links)
        thread = thread or self._threads.begin((exchange.replays is None, exchange.replays or exchange.number))
        thread.latest = set()
        self._waiting[exchange.number] = thread, parts
        calls = {result: parts[call] for call, result in results_by_call(parts).items()}
        is_mid_turn = False
        tagged = _tagged_beside_a_prompt(parts[start:])
        for at, part in enumerate(parts):
            is_seen = part.mark in thread.seen
            if at < start and is_seen:
                continue
            if part.kind == "result":
                is_mid_turn |= self._result(thread, exchange, part, calls.get(at), is_new=at >= start and not is_seen)
            elif part.kind == "context" or (part.kind == "prompt" and (at < start or is_mid_turn or part in tagged)):
                # A summary in the place of old messages, or a reminder that follows results, begins no turn.
                if not is_seen and part.mark not in self._contexts:
                    self._add(thread, Origin(exchange, part, False, self.out.at), exchange.time, "context")
                self._contexts.add(part.mark)
            elif at >= start:
                self._add(thread, Origin(exchange, part, False, self.out.at), exchange.time)
            thread.seen.add(part.mark)

    def _response(self, exchange: Exchange, thread: Thread, asked: Sequence[Part]) -> None:
        assert exchange.api and exchange.response
        value, parts, error = exchange.reply()
        first, time = len(thread.keys), exchange.response.time
        if error:
            self._failed.setdefault(_whole(exchange, asked), []).append(thread)
        for part in [Part("error", error)] if error else parts:
            if part.kind == "result":
                self._result(thread, exchange, part, None, is_new=True, by_provider=True)
            else:
                self._add(thread, Origin(exchange, part, True, self.out.at), time)
            thread.seen.add(part.mark)
        if not error and (ending := _ending(exchange, value, parts)):
            self._add(thread, Origin(exchange, ending, True, self.out.at), time)
        self._threads.replied(thread, parts, [*exchange.links, *([str(value["id"])] if "id" in value else ())])
        if type(counts := value.get("usage")) is dict:
            usage = exchange.api.usage(counts, value.get("model") or exchange.body.get("model"))
            usage.step = next(iter(thread.keys[first:] or thread.keys[-1:]), None)
            self._session.spend(str(exchange.number), usage)

    def _add(self, thread: Thread, origin: Origin, time: str | None, kind: ActionKind | None = None) -> None:
        part, session = origin.part, self._session
        if part.kind == "unread":
            session.leave_unread(part.text)
        if part.kind in ("unread", "media"):
            return
        if part.kind == "call":
            key = session.key_for(part.id, part.tool)
            action = session.call(key, part.tool, part.arguments, time, part.call_kind)
            last = thread.keys[-1] if thread.keys else ""
            action.parallel = last in thread.pending and self.origins[last].exchange is origin.exchange
            thread.pending[key] = part
        else:
            key = session.key_for(part.kind, part.text)
            session.say(key, kind or cast(ActionKind, part.kind), part.text, time).details = part.details
        thread.keys.append(key)
        self.origins[key] = origin

    def _result(
        self, thread: Thread, exchange: Exchange, part: Part, call: Part | None, is_new: bool, by_provider: bool = False
    ) -> bool:
        """Returns whether it answered a call."""
        time = exchange.response.time if exchange.response else exchange.time
        key = thread.take_pending(part, call)
        if key is None:
            if is_new and part.text:
                self._add(thread, Origin(exchange, Part("context", part.text), by_provider, self.out.at), time)
            return False
        action = self._session.result(key, part.text, part.outcome, time, part.details)
        if action and action.kind == "search" and part.details is None:
            self._session.blind.add("search_results")
        self.origins[key].result, self.origins[key].answered_in = part, None if by_provider else exchange
        return True

    def _group_threads(self) -> None:
        """Puts each conversation's steps together, since a turn is all that follows its prompt."""
        threads = sorted(self._threads.all, key=lambda thread: thread.rank)
        order = [key for thread in threads for key in thread.keys]
        # A system prompt that they share is kept once, and opens the session whichever request was written first.
        opening = takewhile(lambda key: self.origins[key].part.kind == "context", self.origins)
        shared = {key for key in opening if threads and self.origins[key].part.mark in threads[0].seen}
        order.sort(key=lambda key: key not in shared)
        if order == list(self.origins):
            return
        end = self.out.at
        for key in order:
            action = self._session.get(key)
            assert action
            self._session.remove(key)
            self.out.at = self.origins[key].record
            self._session.add(key, action)
        self.out.at = end


def _ending(exchange: Exchange, reply: Json, parts: Sequence[Part]) -> Part | None:
    """Of a reply that was cut short. Hosts ask for a token or two only to see that the server answers."""
    is_a_probe = any(exchange.body.get(name) in range(_LONGEST_PROBE + 1) for name in _TOKEN_LIMITS)
    if is_a_probe or any(part.kind == "call" for part in parts) or not (broken := bad_ending(limit_in(reply), True)):
        return None
    return Part("error", broken.output or "", details=broken.details)


def _tagged_beside_a_prompt(parts: Sequence[Part]) -> list[Part]:
    """Hosts send their own notes in the user's name, wrapped in a tag."""
    prompts = [part for part in parts if part.kind == "prompt"]
    tagged = [part for part in prompts if (text := part.text.strip()).startswith("<") and text.endswith(">")]
    return tagged if len(tagged) < len(prompts) else []


def _whole(exchange: Exchange, parts: Sequence[Part]) -> tuple[Hashable, ...]:
    return (*exchange.links, *(part.mark for part in parts))
