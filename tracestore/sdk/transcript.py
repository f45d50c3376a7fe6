"""What a decoder writes to: sessions, their steps under stable keys, and their usage."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from typing import Any, Literal, NamedTuple

import orjson

from tracestore.log.actions import Action, ActionKind, Usage, pack_action, unpack_action
from tracestore.log.frames import Frame, Shelf
from tracestore.model import BlindSpot, Kind, Outcome
from tracestore.sdk._lost_calls import tools_called_in
from tracestore.sdk.records import MAX_NESTING, Record
from tracestore.sdk.values import as_text, timestamp

__all__ = ["Action", "SessionDraft", "Transcript", "Usage"]

_GLOBALLY_UNIQUE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}", re.IGNORECASE)
_MAX_PROBLEMS = 1000
_OPENING_STEPS = 20  # A result with no call among these means that the log lost its start.
_MAX_UNREAD = 8
_MISSHAPEN = "a record of an unexpected shape"


@lru_cache(maxsize=256)
def _is_globally_unique(logged_id: str) -> bool:
    return _GLOBALLY_UNIQUE.search(logged_id) is not None


def _partly_read(what: str) -> str:
    return f"the session is only partly read: {what} was not understood"


class Problem(NamedTuple):
    source: int
    line: int
    message: str


@dataclass(slots=True)
class Entry:
    """A step of a draft and where it was read. Once settled it is held packed, which bounds memory."""

    held: Action | Frame
    source: int
    line: int

    def action(self) -> Action:
        """To read only."""
        return self.held if isinstance(self.held, Action) else unpack_action(self.held)


class SessionDraft:
    """One session as this source tells it. Set the attributes below as the log reveals them."""

    def __init__(self, out: Transcript, id: str, name: str) -> None:
        self.id = id
        self.name = name  # Short, and what a user would type.
        self.title: str | None = None
        self.parent: str | None = None  # From `Transcript.identify`. For subagents only: a fork has no parent.
        self.started: Any = None  # Needed only where the steps have no times.
        self.status: str | None = None  # Such as "interrupted".
        self.tags: dict[str, Any] = {}
        self.blind: set[BlindSpot] = set(out._blind)
        # Where sources overlap, only those of the highest generation count. Their steps are merged by key,
        # and for one key the highest rank wins.
        self.generation = 0
        self.rank = 0
        # Copies between sessions. With "lends" or "borrows", a step or usage is known by its key and time in all
        # sessions, and the views count it for one of them. Only a session that "borrows" can lose it.
        self.sharing: Literal["none", "lends", "borrows"] = "none"
        # True for an index that only describes a session. It then shows once another source has told it.
        # With a higher `rank` than that source's, the index's `parent` wins.
        self.describes_only = False
        self._out = out
        self._home = out.at.source
        self._entries: dict[str, Entry] = {}
        self._usages: dict[str, Usage] = {}
        self._unread: list[str] = []
        self._passed_over: dict[str, Record] = {}  # Tools that unread data calls, and where.
        self._repeats: Counter[str] = Counter()
        self._unpacked: list[str] = []
        self._changed: dict[str, None] = {}
        self._changed_usages: dict[str, None] = {}
        self._only_grew = False

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, key: str, action: Action) -> Action:
        """Appends a step, or replaces the one with this key in its place.

        A key must name the same step when the source grows, is copied, or gains a line earlier on.
        """
        if type(key) is not str:
            raise TypeError(f"an id is {type(key).__name__}, not text")
        at = self._out.at
        self._entries[key] = Entry(action, at.source, at.line)
        self._unpacked.append(key)
        self._changed[key] = None
        return action

    def say(self, key: str, kind: ActionKind, text: str, time: object = None) -> Action:
        """A step that is only text. Kind "text" is for the model's: the views call it answer or message."""
        if kind in ("prompt", "context"):
            return self.add(key, Action(kind, input=text, time=timestamp(time)))
        return self.add(key, Action(kind, output=text, time=timestamp(time)))

    def call(self, key: str, tool: str, arguments: Any, time: object = None, kind: Kind | None = None) -> Action:
        """A pending call. Give a kind only where the format says more than the tool's name and payload do."""
        if type(tool) is not str:
            raise TypeError(f"a tool's name is {type(tool).__name__}, not text")
        action = Action(kind, tool, arguments, outcome="pending", time=timestamp(time))
        if (known := self._entries.get(key)) is not None:
            action.parallel = known.action().parallel
        elif self._entries:
            action.parallel = next(reversed(self._entries.values())).action().outcome == "pending"
        return self.add(key, action)

    def result(
        self, key: str, output: Any, outcome: Outcome = "ok", time: object = None, details: Any = None
    ) -> Action | None:
        """Completes a call. A result without its call is reported, and gives None."""
        action = self.get(key)
        if action is None:
            self._out.warn("a result whose call is not in this log")
            if len(self) < _OPENING_STEPS and not any(entry.action().tool for entry in self._entries.values()):
                self.blind.add("start")
            return None
        action.output, action.outcome, action.ended, action.details = as_text(output), outcome, timestamp(time), details
        return action

    def get(self, key: str) -> Action | None:
        """A step, to read or change while this record is fed. Keep keys between records, never actions."""
        entry = self._entries.get(key)
        if entry is None:
            return None
        if not isinstance(entry.held, Action):
            entry.held = unpack_action(entry.held)
            self._unpacked.append(key)
        self._changed[key] = None
        return entry.held

    def remove(self, key: str) -> None:
        if self._entries.pop(key, None):
            self._only_grew = False

    def key_for(self, *content: Any) -> str:
        """A key for a step that has no id: a digest of `content`, numbered when the same content comes again."""
        digest = sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:12]
        self._repeats[digest] += 1
        repeat = self._repeats[digest]
        return digest if repeat == 1 else f"{digest}.{repeat}"

    def spend(self, key: str, usage: Usage) -> None:
        """Sets the usage of the response `key`. Call it after adding the response's first step.

        Unless `usage` names its step or is a total, it is placed at the latest step when first given.
        """
        if type(key) is not str:
            raise TypeError(f"an id is {type(key).__name__}, not text")
        usage.check()
        if usage.step is None and not usage.total:
            earlier = self._usages.get(key)
            usage.step = (earlier and earlier.step) or next(reversed(self._entries), None)
        self._usages[key] = usage
        self._changed_usages[key] = None

    def usage(self, key: str) -> Usage | None:
        return self._usages.get(key)

    def leave_unread(self, what: str) -> None:
        """Says that part of the agent's turns was not understood, such as "a `tool_run` block".

        The session is then partly read: `check` says so, and `assert_no_findings` fails.
        """
        what = " ".join(what.split())[:120]
        if what not in self._unread and len(self._unread) < _MAX_UNREAD:
            self._unread.append(what)
            self._out.warn(_partly_read(what))

    def pass_over(self, value: Any) -> None:
        """For data that you leave out as a note or a copy. If it calls a tool that no step does, it is unread."""
        for tool in tools_called_in(value) if value else ():
            self._passed_over.setdefault(tool, replace(self._out.at, value=None))

    def _lost_calls(self) -> dict[str, Record]:
        """Worked out at the end, since the step may come after its copy."""
        for entry in reversed(self._entries.values()):
            if not self._passed_over:
                break
            self._passed_over.pop(entry.action().tool or "", None)
        return {f"a call of `{tool}`": at for tool, at in islice(self._passed_over.items(), _MAX_UNREAD)}

    def _pack(self) -> None:
        for key in self._unpacked:
            entry = self._entries.get(key)
            if entry is not None and isinstance(action := entry.held, Action):
                try:
                    frame = pack_action(action)
                except orjson.JSONEncodeError:
                    problem = f"nested deeper than the limit of {MAX_NESTING}; the step is kept without its arguments"
                    self._out._report(Problem(entry.source, entry.line, problem))
                    action.input = action.details = None
                    frame = pack_action(action)
                entry.held = self._out._shelf.keep(frame, action)
        self._unpacked.clear()


class Transcript:
    """All that a decoder has made of its records so far."""

    def __init__(self, scopes: Sequence[str] = ("",), blind: frozenset[BlindSpot] = frozenset()) -> None:
        # The record being fed. New steps point at it, so a decoder that writes in `flush` sets it back first.
        self.at = Record(None, 0)
        self._scopes = scopes
        self._reruns: Mapping[str, str] = {}  # New ids, where an earlier run at the same path has the logged one.
        self._blind = blind
        self._shelf = Shelf()
        self._sessions: dict[str, SessionDraft] = {}
        self._problems: dict[Problem, None] = {}
        self._problems_left_out = 0
        self._latest: SessionDraft | None = None  # It answers for a record that names no session.
        self._unknown: Counter[str] = Counter()
        self._owners: set[tuple[str, int, int]] | None = None

    def identify(self, logged_id: str, unique: bool | None = None) -> str:
        """The store's id for a session that the log calls `logged_id`.

        An id that holds a UUID or 32 hex digits is the same session in every source. Any other is scoped to the
        source of the current record, since two arms of an experiment may both log `news-01`. `unique` overrides that.
        """
        if type(logged_id) is not str:
            raise TypeError(f"a session id is {type(logged_id).__name__}, not text")
        is_unique = unique or (unique is None and _is_globally_unique(logged_id))
        id = logged_id if is_unique else f"{logged_id}@{self._scopes[self.at.source]}"
        return self._reruns.get(id, id)

    def session(self, logged_id: str, unique: bool | None = None) -> SessionDraft:
        """The draft of a session, begun if it is new.

        Where a source holds several sessions, call this for each record: `forget` learns from it whose record it is.
        """
        id = self.identify(logged_id, unique)
        draft = self._sessions.get(id)
        if draft is None:
            draft = self._sessions[id] = SessionDraft(self, id, logged_id)
        self.claim(draft)
        return draft

    def claim(self, draft: SessionDraft) -> None:
        """Says that the current record belongs to this session, for a decoder that already has its draft."""
        self._latest = draft
        if self._owners is not None:
            self._owners.add((draft.id, self.at.source, self.at.index))

    def rename(self, draft: SessionDraft, logged_id: str, unique: bool | None = None) -> None:
        """Gives a session the id that the log turned out to mean. What was stored under the old one is superseded."""
        old, new = draft.id, self.identify(logged_id, unique)
        if new == old:
            return
        del self._sessions[old]
        draft.id, draft.name, draft._only_grew = new, logged_id, False
        self._sessions[new] = draft
        for other in self._sessions.values():
            if other.parent == old:
                other.parent = new
        if self._owners is not None:
            self._owners = {(new if id == old else id, source, index) for id, source, index in self._owners}

    def clear(self) -> None:
        """Drops every draft, for a decoder that derives them anew in each `flush`."""
        self._sessions.clear()
        self._latest = None
        if not self._shelf.kept_all_actions:
            self._shelf = Shelf()

    def warn(self, message: str) -> None:
        """Reports a problem with the current record."""
        self._report(Problem(self.at.source, self.at.line, message))

    def unknown(self, record_type: object) -> None:
        """Counts a record of a type that this adapter has never heard of. It stays in the evidence.

        For what belongs to the agent's turns, use `SessionDraft.leave_unread`.
        """
        self._unknown[str(record_type)[:80]] += 1
        self.pass_over(self.at.value)

    def pass_over(self, value: Any) -> None:
        """`SessionDraft.pass_over` for a record that names no session. The latest session answers for it."""
        if self._latest is not None:
            self._latest.pass_over(value)

    def _fail(self, problem: str) -> None:
        """Reports a record that its decoder could not take. A flat one is more likely a stray line than a turn."""
        self.warn(f"the record has an unexpected shape ({problem})")
        is_nested = type(self.at.value) is dict and any(type(inner) in (dict, list) for inner in self.at.value.values())
        if is_nested and self._latest is not None and _MISSHAPEN not in self._latest._unread:
            self._latest._unread.append(_MISSHAPEN)

    def _report_lost_calls(self) -> None:
        for draft in self._sessions.values():
            for what, at in draft._lost_calls().items():
                self._report(Problem(at.source, at.line, _partly_read(what)))

    def _report(self, problem: Problem) -> None:
        if len(self._problems) < _MAX_PROBLEMS:
            self._problems[problem] = None
        else:
            self._problems_left_out += 1

    def _pack(self) -> None:
        for draft in self._sessions.values():
            if draft._unpacked:
                draft._pack()
