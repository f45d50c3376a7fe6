"""Writes native lines to a transcript. Hand-written and mapped logs are respelled as such lines first."""

from __future__ import annotations

from typing import Any, get_args

from tracestore.sdk import (
    Action,
    BlindSpot,
    Kind,
    Outcome,
    SessionDraft,
    Transcript,
    Usage,
    as_text,
    parse_json,
    timestamp,
)
from tracestore.sdk.by_hand import field_name, nearest_name

Line = dict[str, Any]

VERSION = 1
CALL_KINDS = frozenset(("plan", "search", "fetch", "think", "verify", "review", "tool", "delegate"))
LINE_KINDS = frozenset((*get_args(Kind), "session", "usage"))
OUTCOMES = get_args(Outcome)
TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
USAGE_KEYS = (*TOKEN_KEYS, "model", "cost")
STEP_KEYS = frozenset(
    {"tracestore", "session", "kind", "id", "tool", "input", "output", "text", "details", "outcome", "time", "ended"}
    | {"item", "child", "within", "inherited", "dropped", "parallel", "usage"}
)
SESSION_KEYS = frozenset(
    {"tracestore", "session", "kind", "name", "title", "parent", "status", "tags", "started", "time", "unique"}
    | {"blind", "unread"}
)
# The argument that a call's `text` stands for.
_TEXT_ARGUMENT = {"think": "thought", "plan": "goal", "search": "query", "fetch": "url"}


def as_id(value: Any) -> str | None:
    """An id as text, since people number their sessions and steps as often as they name them."""
    if type(value) in (int, float):
        return str(int(value)) if value == int(value) else str(value)
    return value if type(value) is str and value else None


class LineWriter:
    """Takes lines one by one. A wrong field is reported, and the rest of its line is still read."""

    def __init__(self, out: Transcript) -> None:
        self.out = out
        # By session id, the kinds of step that were written, and "usage" once a step had some.
        self.kinds_written: dict[str, set[str | None]] = {}
        self._unique: set[str] = set()

    def write(self, line: Line) -> None:
        name, kind, tool = as_id(line.get("session")), line.get("kind"), line.get("tool")
        if type(kind) is str and kind not in LINE_KINDS and field_name(kind) in LINE_KINDS:
            kind = field_name(kind)
            line = line | {"kind": kind}
        if name is None:
            self.out.warn("the line names no session")
        elif kind is None and not tool:
            self.out.warn("the line has neither `kind` nor `tool`")
        elif kind is not None and kind not in LINE_KINDS:
            self.out.warn(f"there is no kind `{kind!s:.40}`; {nearest_name(str(kind), LINE_KINDS)}")
        else:
            if kind == "session" and line.get("unique") is True:
                self._unique.add(name)
            unique = name in self._unique or None
            session = self.out.session(name, unique)
            if kind == "session":
                self._describe(session, line, unique)
            elif kind == "usage":
                self.usage_line(session, line)
            else:
                further = {key: value for key, value in line.items() if key not in STEP_KEYS}
                self.step(session, line, further, unique)

    def _describe(self, session: SessionDraft, line: Line, unique: bool | None) -> None:
        session.name = as_id(line.get("name")) or session.name
        session.title = as_text(line.get("title")) or session.title
        session.status = as_text(line.get("status")) or session.status
        session.started = self._time(line, "started") or session.started or self._time(line, "time")
        session.parent = self._other_session(line, "parent", unique) or session.parent
        session.tags |= {key: value for key, value in line.items() if key not in SESSION_KEYS}
        session.tags |= self._typed(line, "tags", dict) or {}
        for what in self._typed(line, "unread", list) or ():
            session.leave_unread(str(what))
        for spot in self._typed(line, "blind", list) or ():
            if spot in get_args(BlindSpot):
                session.blind.add(spot)
            else:
                self.out.warn(f"`blind` cannot be `{spot!s:.40}`; {nearest_name(str(spot), get_args(BlindSpot))}")

    def usage_line(self, session: SessionDraft, line: Line) -> None:
        usage = self._usage(line.get("usage", line), line)
        if usage is not None:
            usage.step, usage.total = as_id(line.get("step")), self._flag(line, "total")
            session.spend(f"usage:{as_id(line.get('id')) or session.key_for(line)}", usage)

    def step(self, session: SessionDraft, line: Line, further: Line, unique: bool | None = None) -> None:
        """Adds the step that `line` describes, with `further` as more of its input."""
        kind, tool = line.get("kind"), as_text(line.get("tool")) or None
        if tool is None and kind in CALL_KINDS:
            tool = kind
        action = Action(kind, tool, details=line.get("details"))
        _fill_body(action, line, further)
        action.outcome = self._outcome(line, "ok" if tool else None)
        action.time, action.ended = self._time(line, "time"), self._time(line, "ended")
        action.item, action.within = as_id(line.get("item")), as_id(line.get("within"))
        action.child = self._other_session(line, "child", unique)
        action.inherited, action.dropped = self._flag(line, "inherited"), self._flag(line, "dropped")
        action.parallel = self._flag(line, "parallel")
        key = as_id(line.get("id")) or session.key_for(line)
        if key in session and (earlier := session.get(key)) and earlier.tool != tool:
            self.out.warn(f"the id `{key:.40}` is used again, so this step replaces one of another kind")
        session.add(key, action)
        self.kinds_written.setdefault(session.id, set()).add(kind)
        self.spend(session, key, line)

    def spend(self, session: SessionDraft, key: str, line: Line) -> None:
        """Counts the line's usage at the step `key`."""
        if line.get("usage") is not None and (usage := self._usage(line["usage"], line)):
            usage.step = key
            session.spend(key, usage)
            self.kinds_written[session.id].add("usage")

    def _usage(self, fields: Any, line: Line) -> Usage | None:
        if not isinstance(fields, dict) or all(fields.get(key) is None for key in USAGE_KEYS):
            if fields:
                self.out.warn(f"the usage has none of {', '.join(USAGE_KEYS)}")
            return None
        usage = Usage(model=as_text(fields.get("model")), inherited=line.get("inherited") is True)
        for key in (*TOKEN_KEYS, "cost"):
            given = fields.get(key)
            number: Any = parse_json(given) if isinstance(given, str) else given
            if type(number) in (int, float) and 0 <= number < 2**48 and (key == "cost" or number == int(number)):
                setattr(usage, key, number if key == "cost" else int(number))
            elif given is not None:
                self.out.warn(f"`{key}` is `{given!s:.40}`, so it counts as unknown; write a plain number")
        return usage

    def _outcome(self, line: Line, default: Outcome | None) -> Outcome | None:
        outcome: Outcome | None = line.get("outcome")
        if outcome is None or outcome in OUTCOMES:
            return outcome or default
        self.out.warn(f"there is no outcome `{outcome!s:.40}`; {nearest_name(str(outcome), OUTCOMES)}")
        return None

    def _time(self, line: Line, key: str) -> str | None:
        value = line.get(key)
        time = timestamp(value)
        if time is None and value not in (None, ""):
            self.out.warn(f"the time `{value!s:.40}` cannot be read; write it like 2026-01-31T09:00:00+09:00")
        return time

    def _other_session(self, line: Line, key: str, unique: bool | None) -> str | None:
        name = as_id(line.get(key))
        return name and self.out.identify(name, unique or name in self._unique or None)

    def _flag(self, line: Line, key: str) -> bool:
        return bool(self._typed(line, key, bool))

    def _typed(self, line: Line, key: str, expected: type) -> Any:
        value = line.get(key)
        if value is None or isinstance(value, expected):
            return value
        wanted = {dict: "an object", list: "an array", bool: "true or false"}[expected]
        self.out.warn(f"`{key}` must be {wanted}")
        return None


def _fill_body(action: Action, line: Line, further: Line) -> None:
    given, text = line.get("input"), line.get("text")
    action.output = as_text(line.get("output"))
    if action.kind in ("prompt", "context") and action.tool is None:
        # Its input is its text, so there is no room there for further keys.
        action.input = given if text is None else as_text(text)
        action.details = _joined(further, action.details, "details")
        return
    if text is not None:
        if action.kind in CALL_KINDS or action.kind is None or action.output is not None:
            argument = _TEXT_ARGUMENT.get(action.kind or "", "text")
            further = further | {"text" if argument in further else argument: text}
        else:
            action.output = as_text(text)
    action.input = _joined(further, given, "input")


def _joined(further: Line, value: Any, name: str) -> Any:
    if not further:
        return value
    if value is None:
        return further
    return further | (value if isinstance(value, dict) else {name: value})
