"""A record per item: one flat record that sums up one task."""

from __future__ import annotations

from collections import Counter
from typing import Any

from tracestore.adapters.decision_log.actions import ROLES, moment
from tracestore.adapters.decision_log.fields import (
    CONFIDENCES,
    THINK_LISTS,
    VERIFY_FIELDS,
    Fields,
    embedded,
    is_blank,
    name_of,
    respelled,
)
from tracestore.adapters.decision_log.nesting import lifted
from tracestore.adapters.native_lines import USAGE_KEYS, LineWriter, as_id
from tracestore.sdk import BlindSpot, SessionDraft, Transcript, as_text
from tracestore.sdk.by_hand import as_bool, as_confidence, as_verdict

_ID_KEYS = ("id", *ROLES["item"], *ROLES["session"])
_THINK_FIELDS = ("reason", "thought", "current_assessment", "recommended_next_action", *THINK_LISTS)
_FOOTERS = ("", "total", "totals", "sum", "average", "mean", "合計", "計", "平均")
# What such a record cannot show.
_BLIND: tuple[BlindSpot, ...] = ("prompts", "answers", "searches", "search_results", "fetches")


def sums_up_an_item(record: Fields) -> bool:
    fields = {name_of(key): embedded(value) for key, value in lifted(record).items()}
    if as_bool(fields.get("deep_think_used")) is not None or as_confidence(fields.get("confidence_after")) is not None:
        return True
    if isinstance(rounds := fields.get("verify"), list) and rounds:
        fields["verify"] = rounds[-1]
    if isinstance(fields.get("verify"), dict):
        fields = {name_of(key): value for key, value in fields["verify"].items()}
        fields["verify"] = _verdict_in(fields)
    if any(name in fields for name in VERIFY_FIELDS):
        return not is_blank("verify", fields.get("verify")) or as_verdict(_verdict_in(fields)) is not None
    # "ok" or "failed" under `verify` is found in many a file that is no log.
    return name_of(str(fields.get("verify"))[:40]) in ("pass", "reject", "research_more", "合格", "却下", "追加調査")


def is_an_item(record: Fields) -> bool:
    """For a file known to be a log. An item may have no verdict yet, but a row of units or totals is none."""
    fields = {name_of(key): value for key, value in record.items()}
    id = next((id for key in _ID_KEYS if (id := as_id(fields.get(key)))), None)
    if id is not None and name_of(id) not in _FOOTERS:
        return True
    return sums_up_an_item(record) or any(as_bool(fields.get(key)) is not None for key in VERIFY_FIELDS)


def _verdict_in(fields: Fields) -> Any:
    given = [fields[name] for name in ("verdict", "status", "result") if name in fields]
    return next((value for value in given if as_verdict(value)), None)


class ItemWriter:
    def __init__(self, out: Transcript, lines: LineWriter) -> None:
        self.out = out
        self._lines = lines
        self.sessions: set[str] = set()
        self._seen: Counter[str] = Counter()

    def write(self, record: Fields) -> None:
        """Makes the record a session of its own."""
        ids = {name_of(key): (as_id(value) or "").strip() for key, value in record.items()}
        item = next((ids[key] for key in _ID_KEYS if ids.get(key)), None)
        session = self._begin(item, ids.get("arm"))
        self.sessions.add(session.id)
        session.blind.update(_BLIND)
        self.add_to(session, record, item)
        if item is not None:
            session.tags |= {"id": item, "item": ids.get("item") or item}

    def add_to(self, session: SessionDraft, record: Fields, item: str | None) -> None:
        """Gives a session the record's tags and usage, and the steps that it stands for and the session lacks."""
        fields = respelled(lifted(record), self.out)
        named = {name_of(key): value for key, value in fields.items()}
        time = next((time for key in ROLES["time"] if (time := moment(named.get(key)))), None)
        written = set(self._lines.kinds_written.get(session.id, ()))
        session.started = session.started or time
        steps = [("think", self._think(fields)), *self._earlier_rounds(fields), ("verify", self._verify(fields))]
        for id, arguments in steps:
            if arguments is not None and (kind := id.partition(".")[0]) not in written:
                line = {"id": id, "kind": kind, "tool": "deep_think" if kind == "think" else kind}
                self._lines.step(session, line | {"input": arguments, "item": item, "time": time}, {})
        if isinstance(fields.get("usage"), dict):
            fields |= respelled(fields.pop("usage"), self.out)
        counted = any(fields.get(key) is not None for key in USAGE_KEYS if key != "model")
        if counted and "usage" not in written:
            self._lines.usage_line(session, {"id": "total", "total": True, "usage": fields})
        session.title = as_text(fields.get("title")) or session.title
        session.tags |= _scalars(fields)
        session.pass_over([value for key, value in fields.items() if key != "deep_think"])

    def _begin(self, item: str | None, arm: str | None) -> SessionDraft:
        name = item or "record"
        id = f"{name}/{arm}" if arm else name
        self._seen[id] += 1
        if item is None or self._seen[id] > 1:
            id = f"{id}-{self._seen[id]}" if item is None else f"{id}#{self._seen[id]}"
        return self.out.session(id, unique=False)

    def _think(self, fields: Fields) -> Fields | None:
        nested = fields.get("deep_think")
        inner = respelled(nested, self.out) if isinstance(nested, dict) else {}
        if nested is not None and "deep_think_used" not in fields:
            fields["deep_think_used"] = as_bool(inner.pop("used", True)) if inner else as_bool(nested)
            del fields["deep_think"]
        fields |= inner
        if not fields.get("deep_think_used"):
            return None
        return {key: fields[key] for key in (*_THINK_FIELDS, *CONFIDENCES) if key in fields} | _confidence(fields)

    def _earlier_rounds(self, fields: Fields) -> list[tuple[str, Fields | None]]:
        """Leaves the last of a list under `verify`, since the fields beside it tell how the item ended."""
        if not isinstance(fields.get("verify"), list):
            return []
        *earlier, fields["verify"] = fields["verify"] or [None]
        return [(f"verify.{number}", self._verify({"verify": given})) for number, given in enumerate(earlier, 1)]

    def _verify(self, fields: Fields) -> Fields | None:
        given = fields.get("verify", _verdict_in(fields))
        arguments: Fields = {}
        if isinstance(given, dict):
            arguments = respelled(lifted(fields.pop("verify")), self.out)
            passed = {True: "PASS", False: "REJECT", None: None}[as_bool(arguments.get("passed"))]
            given = _verdict_in(arguments) or arguments.get("status", passed)
            fields |= {key: arguments[key] for key in VERIFY_FIELDS if key in arguments}
        elif given is None:
            return None
        verdict = as_verdict(given)
        if verdict is None:
            self.out.warn(
                f"the verdict is `{given!s:.40}`, so it counts as unknown; write PASS, RESEARCH_MORE or REJECT"
            )
        fields["verify"] = verdict or given
        shared = {key: fields[key] for key in (*VERIFY_FIELDS, "importance", "decision") if key in fields}
        return shared | _confidence(fields) | arguments | {"status": verdict or given}


def _confidence(fields: Fields) -> Fields:
    known = [fields[key] for key in ("confidence_after", "confidence") if fields.get(key) is not None]
    return {"confidence": known[0]} if known else {}


def _scalars(fields: Fields, prefix: str = "") -> Fields:
    """Nested figures get dotted names, such as `scores.accuracy`."""
    tags: Fields = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            tags |= _scalars(value, "" if prefix + key == "tags" else f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            tags[prefix + key] = value
    return tags
