"""Filters on sessions, as a SQL condition over the `sessions` table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.store import Store
from tracestore.util.sql import Fault, QueryError
from tracestore.views.database import LIVE_COPY

# A tag that a log gives as a number or a boolean is typed as text on the command line.
_HAS_TAG = """exists (select 1 from json_each(sessions.tags) where key = ? and (
    case when type in ('true', 'false') then type = lower(?) when type = 'text' then value = ? else value = ? end))"""


class Selection(NamedTuple):
    format: str | None = None
    tags: Mapping[str, str] | None = None
    since: str | None = None
    until: str | None = None
    rule: str | None = None
    where: str | None = None

    def as_sql(self, store: Store) -> tuple[str, list[Any]]:
        conditions: list[tuple[Any, ...]] = [(f"id not in (select id from session_rows where {LIVE_COPY})",)]
        if self.format:
            conditions.append(("format = ?", _known_format(store, self.format)))
        for name, value in (self.tags or {}).items():
            conditions.append((_HAS_TAG, name, value, value, _number(value)))
        if self.since:
            conditions.append(("started >= ?", moment(self.since)))
        if self.until:
            conditions.append(("started <= ?", moment(self.until, end_of_day=True)))
        if self.rule:
            fired = "id in (select session from findings where rule = ? and review is not 'false-alarm')"
            conditions.append((fired, _known_rule(store, self.rule)))
        if self.where:
            conditions.append((_of_session_or_step(store, self.where),))
        return " and ".join(text for text, *_ in conditions), [value for _, *values in conditions for value in values]

    def ids(self, store: Store) -> list[str]:
        """Of the sessions that it chooses, oldest first."""
        where, values = self.as_sql(store)
        return [
            id for (id,) in store.read.rows(f"select id from sessions where {where} order by started, path, id", values)
        ]


def moment(text: str, end_of_day: bool = False) -> str:
    from tracestore.sdk.values import timestamp

    time = timestamp(text)
    if time is None:
        raise TracestoreError(f"`{text}` is not a date", "write it as 2026-08-22 or 2026-08-22T09:00+09:00")
    is_day = ":" not in text and time.endswith("T00:00:00.000Z")
    return time[:11] + "23:59:59.999Z" if end_of_day and is_day else time


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _of_session_or_step(store: Store, expression: str) -> str:
    try:
        store.read.table(f"select 1 from sessions where ({expression}\n) limit 0")
    except QueryError as error:
        if error.fault is not Fault.NO_COLUMN:
            raise
        return f"exists (select 1 from steps where steps.session = sessions.id and ({expression}\n))"
    return f"({expression}\n)"


def _known_format(store: Store, name: str) -> str:
    if not store.read.rows("select 1 from sessions where format = ? limit 1", [name]):
        from tracestore.sdk.registry import format_names

        if name not in format_names():
            raise TracestoreError(f"there is no log format `{name}`", nearest_name(name, format_names()))
    return name


def _known_rule(store: Store, id: str) -> str:
    if not store.read.rows("select 1 from findings where rule = ? limit 1", [id]):
        from tracestore.rules.engine import RuleSet

        if id not in (ids := RuleSet(store.settings).known):
            raise TracestoreError(f"there is no rule `{id}`", nearest_name(id, ids))
    return id
