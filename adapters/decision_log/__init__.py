"""The records that people log by hand: one for each item or one for each action, as JSON or as a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tracestore.adapters.decision_log.actions import ROLE_KEYS, ActionWriter, find_roles, kind_of, split, uniqueness
from tracestore.adapters.decision_log.fields import KNOWN, Fields, name_of
from tracestore.adapters.decision_log.items import ItemWriter, is_an_item, sums_up_an_item
from tracestore.adapters.decision_log.nesting import is_grouped, regrouped
from tracestore.adapters.decision_log.reading import first_records, loose_records
from tracestore.adapters.native_lines import LineWriter
from tracestore.sdk import Adapter, Content, Decoder, Record, Sample, Transcript
from tracestore.sdk.by_hand import role_by_name

# The session of a log that names none.
ONLY_SESSION = "run"
# Other programs log messages, errors and requests by session too. These tell of an agent.
_OF_AN_AGENT = frozenset(("plan", "search", "fetch", "think", "verify", "review", "prompt", "answer"))
# Keys that say what a list holds, and not whose it is.
_LISTS = frozenset(
    {"actions", "calls", "data", "decisions", "entries", "events", "history", "items", "log", "logs", "records"}
    | {"results", "steps", "tool_calls", "trace"}
)


class DecisionLog(Adapter):
    name = "decision-log"
    description = "hand-written JSON, JSON Lines, CSV or TSV: a record for each item or for each action"
    order = 90

    def sniff(self, sample: Sample) -> bool:
        records = [inner for record in first_records(sample, _is_known) for inner in _unwrapped(record)]
        return any(map(sums_up_an_item, records)) or _are_actions(records)

    def records(self, content: Content) -> Iterator[Record]:
        return loose_records(content, _is_known)

    def decoder(self, out: Transcript) -> Decoder:
        return DecisionDecoder(out, LineWriter(out))


def _is_known(column: str) -> bool:
    return len(column) < 60 and (name_of(column) in KNOWN or name_of(column) in ROLE_KEYS or is_grouped(column))


def _agent_kind(record: Fields, roles: dict[str, str]) -> str | None:
    words = [record[roles[role]] for role in ("tool", "kind") if role in roles]
    kinds = (kind for word in words for kind in (kind_of(word), role_by_name(word)))
    return next((kind for kind in kinds if kind in _OF_AN_AGENT), None)


def _are_actions(records: list[Fields]) -> bool:
    kinds, in_sessions, calls, whole_calls = [], 0, 0, 0
    for record in records:
        roles = find_roles(record)
        kinds.append(_agent_kind(record, roles))
        whole_calls += "tool" in roles and not roles.keys().isdisjoint(("input", "output"))
        if "session" in roles or "item" in roles:
            in_sessions += 1
            calls += kinds[-1] is not None or "tool" in roles or "call" in roles
    distinct = set(kinds) - {None}
    if in_sessions:
        return calls * 2 > len(records) or (len(distinct) > 1 and not distinct.isdisjoint(("think", "verify")))
    return whole_calls * 2 > len(records) or (
        len(distinct) > 1
        and not distinct.isdisjoint(("think", "verify", "fetch"))
        and kinds.count(None) * 2 < len(kinds)
    )


def _is_action(record: Fields, roles: dict[str, str]) -> bool:
    """A summary may have a `type` too, such as "news", so an unknown word alone does not make an action."""
    if roles.keys().isdisjoint(("kind", "tool")):
        return False
    kind, in_session = _agent_kind(record, roles), "session" in roles or "item" in roles
    if any(name_of(key) in ("verify", "deep_think_used") for key in record):
        return kind is not None and (in_session or kind == "verify")
    return kind is not None or in_session or not sums_up_an_item(record)


def _unwrapped(record: Any, depth: int = 3, wrappers: list[Fields] | None = None) -> Iterator[Fields]:
    """The record, or those in it: `{"run": "a", "steps": [...]}` gives each step, with `run` beside its own keys.

    What stood around them is added to `wrappers`.
    """
    if isinstance(record, list):
        for inner in record:
            yield from _unwrapped(inner, depth - 1, wrappers) if depth else ()
    elif not isinstance(record, dict):
        raise TypeError("it is not an object")
    elif depth and any(isinstance(value, (list, dict)) for value in record.values()) and not _is_a_call(record):
        yield from _records_in(record, depth, [] if wrappers is None else wrappers)
    else:
        yield regrouped(record)


def _is_a_call(record: Fields) -> bool:
    roles = find_roles(record)
    return "tool" in roles or _agent_kind(record, roles) is not None


def _records_in(record: Fields, depth: int, wrappers: list[Fields]) -> Iterator[Fields]:
    lists = {key: value for key, value in record.items() if isinstance(value, list) and _holds_records(value, depth)}
    if len(record) > len(lists):
        # Beside other fields, a list under `verify` is the rounds of this one item.
        lists = {key: value for key, value in lists.items() if name_of(key) != "verify"}
    if lists:
        own = {key: value for key, value in record.items() if key not in lists}
        shared = _shared_with_children(own)
        wrappers.append(own)
        for key, children in lists.items():
            for child in _unwrapped(children, depth, wrappers):
                yield (shared if own else _named_by(key, child)) | child
        holds_items = not _is_a_call(first := next(iter(lists.values()))[0]) and sums_up_an_item(first)
        if sums_up_an_item(own) or ("session" in find_roles(shared) and not holds_items):
            yield shared | own
    elif _is_items_by_id(record):
        yield from ({"id": key} | value for key, value in record.items())
    else:
        yield regrouped(record)


def _is_items_by_id(record: Fields) -> bool:
    return all(
        isinstance(value, dict) and name_of(key) not in ("verify", "deep_think") and sums_up_an_item(value)
        for key, value in record.items()
    )


def _named_by(key: str, child: Fields) -> Fields:
    """In `{"run-1": [...], "run-2": [...]}` the keys are the only names that the actions' sessions have."""
    roles = find_roles(child)
    is_name = name_of(key) not in _LISTS and kind_of(key) is None
    return (
        {"session": key}
        if is_name and _is_action(child, roles) and roles.keys().isdisjoint(("session", "item"))
        else {}
    )


def _holds_records(values: list[Any], depth: int) -> bool:
    if not all(isinstance(value, dict) for value in values):
        return False
    inner = _unwrapped(values[:10], depth)
    return any(sums_up_an_item(each) or _agent_kind(each, find_roles(each)) for each in inner)


def _shared_with_children(own: Fields) -> Fields:
    roles = find_roles(own)
    naming = [
        key for key in own if name_of(key) in ("arm", "experiment") or key in (roles.get("session"), roles.get("item"))
    ]
    shared = {key: own[key] for key in naming}
    ids = [value for key, value in own.items() if name_of(key) == "id"]
    return shared | ({"session": ids[0]} if ids and "session" not in roles else {})


class DecisionDecoder(Decoder):
    """`native` is for the loosely spelled lines of a native file, which name a session and are known by their ids."""

    def __init__(self, out: Transcript, lines: LineWriter, native: bool = False) -> None:
        super().__init__(out)
        self._lines, self._actions, self._items = lines, ActionWriter(out, lines), ItemWriter(out, lines)
        self._native = self._names_sessions = native

    def feed(self, record: Record) -> None:
        wrappers: list[Fields] = []
        for fields in _unwrapped(record.value, wrappers=wrappers):
            if fields.get("kind") in ("session", "usage"):
                self._lines.write(fields)
            elif _is_action(fields, find_roles(fields)):
                self._action(fields)
            else:
                self._summary(fields)
        self.out.pass_over(wrappers)

    def _action(self, fields: Fields) -> None:
        roles, rest = split(fields)
        if self._native:
            roles["id"] = fields.get("id")
        if "session" in roles:
            self._names_sessions = True
        elif not self._names_sessions:
            roles |= {"session": ONLY_SESSION, "item": roles.get("label")}
        self._actions.write(roles, rest)

    def _has_actions(self, roles: Fields) -> bool:
        id = self.out.identify(roles["session"], uniqueness(roles))
        return id in self._lines.kinds_written and id not in self._items.sessions

    def _summary(self, fields: Fields) -> None:
        roles, _ = split(fields)
        if "session" in roles and self._has_actions(roles):
            # It sums up a session whose actions came before it.
            self._items.add_to(self._actions.session_of(roles), fields, roles.get("item"))
        elif self._native and not sums_up_an_item(fields):
            self._lines.write(fields)
        elif is_an_item(fields):
            self._items.write(fields)
        else:
            self.out.warn("the record is neither an action nor an item, so it was left out")
            self.out.pass_over(fields)
