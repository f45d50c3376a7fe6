"""One session's events, as steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Any

from tracestore.adapters.dialects import text_of, turn_text
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.dsh.calls import Calls
from tracestore.sdk import ActionKind, SessionDraft, Transcript, Usage

# dsh's own families of events. What is not handled below repeats a step or only keeps the books.
_FAMILIES = frozenset(
    {"agent", "approval", "command", "compaction", "goal", "hook", "job", "llm", "permission", "plan", "request"}
    | {"sandbox", "session", "step", "subagent", "todo", "turn", "web"}
)
_BAD_ENDINGS = ("aborted", "blocked", "error", "max-tokens", "interrupted")

Data = dict[str, Any]


class Events:
    def __init__(self, out: Transcript, session: SessionDraft) -> None:
        self.inherited = False
        self._out, self._session = out, session
        self._calls = Calls(out, session)
        self._time: object = None
        self._model: str | None = None
        self._system = self._failure = self._label = ""
        self._has_text: bool | None = None  # Whether the last response has text. None if it made a call.
        self._message_ids: set[str] = set()
        self._attempts: Counter[str] = Counter()
        # The keys that would turn out to be inherited, should the end of a fork's seed follow.
        self._own_steps: list[str] = []
        self._own_usages: list[str] = []
        self._handlers: dict[str, Callable[[Data], None]] = {
            "user/message": self._user,
            "system/message": self._instructions,
            "developer/message": self._instructions,
            "request/header": self._request,
            "assistant/message": self._response,
            "assistant/chunk": lambda data: self._chunk(data, data["chunk"]),
            "assistant/attempt": self._failed_attempt,
            "llm/retry": self._end_attempt,
            "tool/call": lambda data: self._start(data["callId"], data),
            "tool/result": self._result,
            "tool/ptc-dispatch-start": self._dispatch,
            "tool/code-dispatch-start": self._dispatch,
            "tool/ptc-dispatch": self._dispatched,
            "tool/code-dispatch": self._dispatched,
            "compaction/summary": self._summary,
            "turn/end": self._end_turn,
            "session/end-seed": self._end_seed,
            "session/title": self._title,
            "subagent/descriptor": self._descriptor,
            "subagent/catalog": self._catalog,
        }

    def add(self, event: Data) -> None:
        if handle := self._handlers.get(event["type"]):
            self._time = event.get("time")
            handle(event.get("data") or {})
        elif event["type"].partition("/")[0] not in _FAMILIES:
            self._out.unknown(event["type"])

    def _user(self, message: Data) -> None:
        source = message.get("source") or {}
        # The checkpoint after a compaction repeats its summary.
        if not source.get("compactionId") and (key := self._key_if_new(message)):
            self._say(key, "prompt" if source.get("kind") == "user" else "context", text_of(message["content"]))

    def _instructions(self, data: Data) -> None:
        if key := self._key_if_new(data["message"]):
            self._say(key, "context", text_of(data["message"]["content"]))

    def _request(self, data: Data) -> None:
        header = data["header"]
        self._model = (header.get("config") or {}).get("model")
        if (system := text_of(header.get("system"))) and system != self._system:
            self._system = system
            self._say(self._session.key_for(system), "context", system)

    def _response(self, data: Data) -> None:
        message = data["message"]
        if not (id := self._key_if_new(message)):
            return
        for chunk in _chunks(data):
            if chunk["type"] == "usage":
                self._chunk(data, chunk)
        keys: list[str | None] = []
        for place, (kind, run) in enumerate(groupby(message["content"], lambda block: block["type"])):
            if kind == "tool-call":
                keys += [self._added(self._calls.request(block["id"], block, self._time)) for block in run]
            else:
                blocks = [block.get("text") or "" if kind == "reasoning" else block for block in run]
                text = turn_text(self._session, blocks)
                keys.append(self._say(f"{id}.{place}", "reasoning" if kind == "reasoning" else "text", text))
        kinds = {block["type"] for block in message["content"] if block["type"] != "text" or block["text"].strip()}
        self._has_text = None if "tool-call" in kinds else bool(kinds - {"reasoning"})
        attempt = self._attempt(data)
        if data.get("usage"):
            self._spend(attempt, data["usage"], self._model)
        if usage := self._session.usage(attempt):
            usage.model = (message.get("source") or {}).get("model") or usage.model
            usage.step = next(filter(None, keys), usage.step)
            self._session.spend(attempt, usage)
        self._failure = ""
        self._end_attempt(data)

    def _chunk(self, data: Data, chunk: Data) -> None:
        if chunk["type"] == "usage":
            self._spend(self._attempt(data), chunk["usage"], self._model)
        elif chunk["type"] == "finish" and chunk["reason"].get("kind") == "error":
            self._fail(chunk["reason"].get("failure"))
            self._end_attempt(data)

    def _failed_attempt(self, data: Data) -> None:
        for chunk in _chunks(data):
            self._chunk(data, chunk)
        self._end_attempt(data)

    def _attempt(self, data: Data) -> str:
        """The key of the model call under way. Its usage comes twice, streamed and final; a retry's is its own."""
        step = f"{data.get('turn')}.{data.get('step')}"
        return f"{step}.{self._attempts[step]}"

    def _end_attempt(self, data: Data) -> None:
        self._attempts[f"{data.get('turn')}.{data.get('step')}"] += 1

    def _fail(self, failure: Any) -> None:
        self._failure = _failure_text(failure)
        self._say(self._session.key_for("error", self._failure), "error", self._failure)

    def _start(self, id: str, call: Data) -> None:
        if id not in self._calls:
            self._added(self._calls.request(id, call, self._time))

    def _dispatch(self, data: Data) -> None:
        if not self._calls.is_open(data["subCallId"]):
            self._added(self._calls.request(data["subCallId"], data, self._time))

    def _dispatched(self, data: Data) -> None:
        self._start(data["subCallId"], data)
        self._calls.answer(data["subCallId"], data, data, self._time)

    def _result(self, data: Data) -> None:
        message = data["message"]
        # Before format 4 the result is the one block of a user message.
        result = message if message.get("role") == "tool" else message["content"][0]
        self._calls.answer(message["source"]["callId"], result, data, self._time)

    def _summary(self, data: Data) -> None:
        text = text_of(data.get("summary"))
        key = self._session.key_for("compaction", text)
        self._say(key, "compaction", text)
        if data.get("usage"):
            self._spend(key, data["usage"], data.get("model"))

    def _end_turn(self, data: Data) -> None:
        reason = data["reason"]
        self._session.status = reason["kind"] if reason["kind"] in _BAD_ENDINGS and not self.inherited else None
        if reason["kind"] == "error" and _failure_text(reason.get("error")) != self._failure:
            self._fail(reason.get("error"))
        if self._has_text is not None and (broken := bad_ending(reason["kind"], self._has_text, self._time)):
            key = self._session.key_for("ending")
            self._session.add(key, broken)
            self._added(key)
        self._has_text = None
        if reason["kind"] == "aborted":
            self._calls.cancel_open()
        self._failure = ""

    def _end_seed(self, data: Data) -> None:
        if data.get("inherited") is not True:
            return  # Every resume writes a bare one.
        for action in filter(None, map(self._session.get, self._own_steps)):
            action.inherited = True
        for key in self._own_usages:
            if usage := self._session.usage(key):
                usage.inherited = True
                self._session.spend(key, usage)
        self._own_steps, self._own_usages, self._session.status = [], [], None

    def _title(self, data: Data) -> None:
        self._session.title = self._label or text_of(data["title"])

    def _descriptor(self, data: Data) -> None:
        self._label = text_of(data.get("label"))
        self._session.title = self._label or self._session.title

    def _catalog(self, data: Data) -> None:
        self._calls.link_child(data.get("label"), self._out.identify(data["childId"]))
        # A child cannot name a parent whose id the user chose.
        if self._session.id != self._session.name:
            child = self._out.session(data["childId"])
            child.describes_only, child.parent = not len(child), self._session.id

    def _key_if_new(self, message: Data) -> str | None:
        id = message.get("id")
        if not id or "{{" in id:
            return self._session.key_for(message["content"])
        if id in self._message_ids:
            return None
        self._message_ids.add(id)
        return str(id)

    def _say(self, key: str, kind: ActionKind, text: str) -> str | None:
        if not text or text.isspace():
            return None
        self._session.say(key, kind, text, self._time)
        return self._added(key)

    def _added(self, key: str) -> str:
        if not self.inherited:
            self._own_steps.append(key)
        elif action := self._session.get(key):
            action.inherited = True
        return key

    def _spend(self, key: str, usage: Data, model: str | None) -> None:
        fresh, read, written = usage.get("inputTokens"), usage.get("cacheReadTokens"), usage.get("cacheWriteTokens")
        total = None if fresh is None else fresh + (read or 0) + (written or 0)
        spent = Usage(total, usage.get("outputTokens"), read, written, model, inherited=self.inherited)
        self._session.spend(key, spent)
        self._own_usages.append(key)


def _chunks(data: Data) -> list[Data]:
    return [part["chunk"] for part in data.get("stream") or () if part.get("type") == "chunk"]


def _failure_text(failure: Any) -> str:
    if type(failure) is dict:
        failure = ": ".join(str(failure[name]) for name in ("code", "message") if failure.get(name))
    return text_of(failure) or "the model call failed"
