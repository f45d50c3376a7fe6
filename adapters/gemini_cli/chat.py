"""A chat file. Its lines say what the model will see next; the steps keep all that happened."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from tracestore.adapters.dialects.content import text_of
from tracestore.adapters.dialects.endings import bad_ending
from tracestore.adapters.dialects.gemini import parts_of, response_to, words_of
from tracestore.sdk import Action, ActionKind, Outcome, Transcript, Usage, timestamp

_PATH = re.compile(r"(?<!\S)(?:/|[A-Za-z]:\\).{1,300}")
OUTCOMES: dict[str, Outcome] = {"success": "ok", "error": "error", "cancelled": "cancelled"}
_NOTICES: dict[str, ActionKind] = {"info": "context", "warning": "context", "error": "error"}
_INJECTED = ("<session_context>", "<hook_context>", "This is the Gemini CLI.", "System: ")
_CANNED_REPLY = re.compile(r"Got it\. Thanks for the (?:additional )?context!")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$", re.M)
_SESSION_FOLDER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A resume can leave an empty stub, or the old document, beside the change log that goes on.
_STUB, _DOCUMENT, _CHANGE_LOG = range(3)


class ChatReader:
    def __init__(self, out: Transcript, header: dict[str, Any]) -> None:
        self._out = out
        self._session = session = out.session(header["sessionId"])
        # The same run's stream has this id too, and tells less.
        session.generation, session.rank, session.started = 1, _STUB, header.get("startTime")
        self._rank = _DOCUMENT if "messages" in header else _CHANGE_LOG
        self._is_subagent = header.get("kind") == "subagent"
        folder = PurePath(out.at.path).parent.name
        if self._is_subagent and _SESSION_FOLDER.fullmatch(folder) and folder != header["sessionId"]:
            session.parent = out.identify(folder)
        self._steps: dict[str, list[str]] = {}
        self._live: dict[str, None] = {}
        self._said: set[int] = set()
        self._compressing = False
        self._project_hash = header.get("projectHash")
        self._batch: tuple[str, str | None, str | None] = ("", None, None)
        self._entitle(header)

    def read(self, record: dict[str, Any]) -> None:
        self._out.session(self._session.name)
        if "id" in record:
            self._message(record, self._compressing)
        elif "$set" in record:
            self._entitle(record["$set"])
            if "messages" in record["$set"]:
                self._checkpoint(record["$set"]["messages"])
        elif "$patch" in record:
            self._patch(record["$patch"])
        elif "$rewindTo" in record:
            live = list(self._live)
            self._drop(live[live.index(record["$rewindTo"]) :] if record["$rewindTo"] in self._live else live)
        else:
            self._out.unknown(next(iter(record), "{}"))

    def _entitle(self, header: dict[str, Any]) -> None:
        # A subagent's summary is its result.
        if header.get("summary") and not self._is_subagent:
            self._session.title = str(header["summary"])

    def _checkpoint(self, messages: list[dict[str, Any]]) -> None:
        before = dict(self._live)
        only_known = all(message["id"] in self._steps for message in messages)
        opens_file = self._session.rank == _STUB
        for message in messages:
            self._message(message, True)
            if opens_file:
                self._imported_calls(message)
        self._compressing = False
        kept = dict.fromkeys(message["id"] for message in messages)
        # With new ids it is a compression, and what it leaves out was summarised and not taken back.
        if only_known:
            self._drop(id for id in before if id not in kept)
        self._mark([id for id in kept if id not in before], dropped=False)
        self._live = kept

    def _patch(self, patch: dict[str, Any]) -> None:
        for update in patch.get("updates") or ([patch] if "id" in patch else ()):
            for call in update.get("toolCalls") or ():
                self._fill_in(call["id"], call.get("result"), None)
        removed = patch.get("removeIds") or ()
        if self._compressing:
            self._live = {id: None for id in self._live if id not in removed}
        else:
            self._drop(removed)
        self._compressing = False

    def _drop(self, ids: Iterable[str]) -> None:
        for id in list(ids):
            self._live.pop(id, None)
            self._mark([id], dropped=True)

    def _mark(self, ids: Iterable[str], dropped: bool) -> None:
        for id in ids:
            for key in self._steps.get(id, ()):
                if action := self._session.get(key):
                    action.dropped = dropped

    def _add(self, id: str, key: str, action: Action) -> None:
        self._steps[id].append(key)
        self._session.add(key, action)

    def _message(self, message: dict[str, Any], may_be_copy: bool) -> None:
        id, kind, time = message["id"], message["type"], timestamp(message.get("timestamp"))
        parts, is_new = parts_of(message.get("content")), id not in self._steps
        self._steps.setdefault(id, [])
        self._live[id] = None
        if kind == "gemini":
            self._response(message, parts, time, may_be_copy)
        elif kind == "user":
            self._user(message, parts, time, may_be_copy, is_new)
        elif kind in _NOTICES:
            # The model never sees a notice, so no later line takes one back.
            if (text := words_of(parts)) and id not in self._session:
                self._session.say(id, _NOTICES[kind], text, time)
        else:
            self._session.leave_unread(f"a `{kind}` message")

    def _is_copy(self, role: str, text: str, may_be_copy: bool) -> bool:
        """Compression adds the messages that it keeps again, under new ids."""
        said = hash((role, text))
        repeated = may_be_copy and said in self._said
        self._said.add(said)
        return repeated

    def _user(
        self, message: dict[str, Any], parts: list[dict[str, Any]], time: str | None, may_be_copy: bool, is_new: bool
    ) -> None:
        id = message["id"]
        if responses := [part["functionResponse"] for part in parts if "functionResponse" in part]:
            for response in responses:
                self._fill_in(response.get("id") or "", parts, time)
            return
        text = words_of(parts)
        if not is_new or not text.strip() or self._is_copy("user", text, may_be_copy):
            return
        if text.lstrip().startswith(("<state_snapshot>", "<scratchpad>")) and "<state_snapshot>" in text:
            self._session.say(id, "compaction", text, time)
            self._compressing = True
        elif text.startswith(_INJECTED):
            self._session.say(id, "context", text, time)
            self._find_folder(text)
        else:
            typed = words_of(parts_of(message.get("displayContent"))) or text
            self._add(id, id, Action("prompt", input=typed, time=time))
            if typed != text:
                self._add(id, f"{id}.context", Action("context", input=text, time=time))
            self._session.rank = self._rank

    def _response(
        self, message: dict[str, Any], parts: list[dict[str, Any]], time: str | None, may_be_copy: bool
    ) -> None:
        id, tokens, text = message["id"], message.get("tokens"), words_of(parts)
        if tokens or message.get("model"):
            may_be_copy = self._compressing = False
        for index, thought in enumerate(message.get("thoughts") or ()):
            if (key := f"{id}.{index}") not in self._session and not (may_be_copy and self._said):
                words = ": ".join(filter(None, (thought.get("subject"), thought.get("description"))))
                self._add(id, key, Action("reasoning", output=words, time=timestamp(thought.get("timestamp")) or time))
        is_text = text.strip() and id not in self._session and not _CANNED_REPLY.fullmatch(text)
        if is_text and not self._is_copy("gemini", text, may_be_copy):
            self._add(id, id, Action("text", output=text, time=time))
        for call in message.get("toolCalls") or ():
            self._call(id, call, time)
        self._session.pass_over([part for part in parts if "text" not in part])
        # A message with thoughts may still get its calls, unless the model wrote nothing besides.
        is_whole = tokens and not (message.get("thoughts") and tokens.get("output"))
        if text.strip() or message.get("toolCalls"):
            self._session.remove(f"{id}.ending")
        elif is_whole and not may_be_copy and (broken := bad_ending("stop", False, time)):
            self._session.add(f"{id}.ending", broken)
        if tokens:
            self._session.spend(id, _usage(tokens, message.get("model"), next(iter(self._steps[id]), None)))
        self._session.rank = self._rank

    def _call(self, id: str, call: dict[str, Any], asked: str | None) -> None:
        key, outcome = call["id"], OUTCOMES.get(call.get("status") or "")
        ended = timestamp(call.get("timestamp")) if outcome else None
        action = self._session.get(key)
        if action is None:
            action = self._session.call(key, call["name"], call.get("args"), self._start(id, asked, ended))
            self._steps[id].append(key)
            self._find_folder("\n".join(map(str, action.input.values())) if type(action.input) is dict else "")
        if agent := call.get("agentId"):
            action.child = self._out.identify(agent)
        if outcome:
            # Later copies of a result are cut down to save context, so the first is the true one.
            if action.output is None:
                shown = call.get("resultDisplay")
                _answer(action, response_to(key, call.get("result")) or (shown if isinstance(shown, str) else None))
            action.outcome, action.ended = outcome, ended or action.ended
            if action.tool == "complete_task" and outcome == "ok":
                action.kind, action.output = "answer", _task_result(action.input)

    def _find_folder(self, text: str) -> None:
        """The log names the project's folder only by its hash, which the paths in a text can be held against."""
        for path in () if "cwd" in self._session.tags else _PATH.findall(text[:2000])[:8]:
            for folder in (path[: end.start()] for end in re.finditer(r"[/\\]|$", path)):
                if sha256(folder.encode(errors="replace")).hexdigest() == self._project_hash:
                    self._session.tags["cwd"] = folder

    def _start(self, id: str, asked: str | None, ended: str | None) -> str | None:
        """Older versions pile later responses' calls onto one message. A call began when the batch before it ended."""
        message, start, batch_ended = self._batch
        if message != id:
            start = asked
        elif ended and batch_ended and ended > batch_ended:
            start = batch_ended
        self._batch = id, start, ended
        return min(start, ended) if start and ended else start

    def _fill_in(self, key: str, result: Any, time: str | None) -> None:
        """Takes one of the other copies of a result, where the call's own record never got it."""
        action = self._session.get(key)
        if action and action.tool and action.output is None and (text := response_to(key, result)) is not None:
            _answer(action, text)
            if action.outcome == "pending":
                responses = (part.get("functionResponse") or {} for part in parts_of(result))
                failed = any(one.get("id") == key and "error" in (one.get("response") or ()) for one in responses)
                action.outcome, action.ended = "error" if failed else "ok", time

    def _imported_calls(self, message: dict[str, Any]) -> None:
        """A history loaded from elsewhere has its calls only as parts."""
        for part in parts_of(message.get("content")):
            call = part.get("functionCall")
            if call and call.get("id") and call["id"] not in self._session:
                self._session.call(
                    call["id"], call["name"], call.get("args"), message.get("timestamp")
                ).inherited = True


def _answer(action: Action, text: str | None) -> None:
    action.output = text
    # A command that fails still has the status `success`.
    codes = _EXIT_CODE.findall(text or "") if action.tool == "run_shell_command" else None
    if codes and int(codes[-1]):
        action.details = {"exit_code": int(codes[-1])}


def _task_result(arguments: Any) -> str:
    while isinstance(arguments, dict) and len(arguments) == 1:
        (arguments,) = arguments.values()
    return text_of(arguments)


def _usage(tokens: dict[str, Any], model: str | None, step: str | None) -> Usage:
    def count(*names: str) -> int:
        return sum(tokens.get(name) or 0 for name in names)

    return Usage(count("input", "tool"), count("output", "thoughts"), tokens.get("cached"), model=model, step=step)
