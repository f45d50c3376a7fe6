"""Users' rules from `[[custom-rules]]`: SQL over one session, and no code."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import Any

from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import Session, Step
from tracestore.rules.messages import clipped
from tracestore.rules.rule import Fault, Rule
from tracestore.rules.session_sql import OutOfTime, SessionTables
from tracestore.settings import Settings
from tracestore.settings.schema import CustomRule
from tracestore.util.sql import QueryError

_STAGES = ("search", "fetch", "think", "verify", "answer")
_EXCUSES = ("unless_preceded_by", "unless_followed_by")
_SQL = ("when", *_EXCUSES, "query")
_PLACEHOLDER = re.compile(r"\{([a-z_][a-z0-9_]*)\}")
_SECONDS = 5
_MOST_TIMEOUTS_IN_A_ROW = 2


def custom_rules(settings: Settings) -> list[Rule]:
    """Each is tried on an empty session, so that wrong SQL is refused now and not in the middle of a check."""
    tables = settings.values.get("custom-rules", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise settings.error("`custom-rules` must be a list of tables", "begin each rule with [[custom-rules]]")
    empty = SessionTables(Trace(Session("", "", "")))
    rules = []
    for number, table in enumerate(tables, start=1):
        with settings.within(f"custom rule `{table['id']}`" if "id" in table else f"custom rule {number}"):
            fields = CustomRule.checked({key.replace("-", "_"): value for key, value in table.items()})
            if ("when" in fields) == ("query" in fields):
                raise TracestoreError("it needs either `when` or `query`", "write it as when = \"tool = 'publish'\"")
            check = _SqlCheck(fields, empty)
        severity = fields.get("severity", "warning")
        rules.append(Rule(fields["id"], check, severity, fields.get("stage"), fields.get("help"), _page(fields)))
    return rules


class _SqlCheck:
    def __init__(self, fields: dict[str, Any], empty: SessionTables) -> None:
        self._fields = fields
        self._seconds = fields.get("timeout", _SECONDS)
        self._timeouts = 0
        # The line break ends a trailing SQL comment.
        self._queries = {
            key: fields[key] if key == "query" else f"select n from steps where ({fields[key]}\n)"
            for key in _SQL
            if key in fields
        }
        columns = {key: self._columns(empty, key) for key in self._queries}
        offered = columns.get("query", empty.columns("select * from steps", 1))
        if not {"n", "step"} & set(offered):
            raise TracestoreError("its `query` gives no column `n`", "select the number of the step at fault as n")
        named = _PLACEHOLDER.findall(fields.get("message", ""))
        for name in named:
            if name not in offered:
                raise TracestoreError(
                    f"its `message` names {{{name}}}, which is no column", nearest_name(name, offered)
                )
        self._faults = fields.get("query") or f"select {', '.join(['n', *named])} from steps where ({fields['when']}\n)"

    def __call__(self, trace: Trace) -> list[Fault]:
        # Otherwise one runaway query would cost its whole limit for each of a thousand sessions.
        if self._timeouts >= _MOST_TIMEOUTS_IN_A_ROW:
            raise TracestoreError(f"it ran past its limit of {self._seconds:g} s on other sessions, and was given up")
        try:
            faults = list(self._find(trace))
        except OutOfTime:
            self._timeouts += 1
            raise
        self._timeouts = 0
        return faults

    def _columns(self, tables: SessionTables, key: str) -> list[str]:
        try:
            return tables.columns(self._queries[key], self._seconds)
        except QueryError as error:
            raise TracestoreError(f"its `{key}` is wrong: {error.message}", error.help) from None

    def _find(self, trace: Trace) -> Iterator[Fault]:
        rows: dict[tuple[Step, str], dict[str, Any]] = {}
        for row in trace.shared(SessionTables).rows(self._faults, self._seconds):
            n = row.get("n", row.get("step"))
            if n is None:
                continue  # As from max(n) over no steps.
            if type(n) is not int or not 0 < n <= len(trace.steps):
                raise TracestoreError(f"its query gave {clipped(repr(n))} as n, which is no step's number")
            rows.setdefault((trace.steps[n - 1], str(row.get("subject") or "")), row)
        if not rows:
            return
        first = {self._scope(trace, step): step.n for step in reversed(self._matching(trace, "unless_preceded_by"))}
        last = {self._scope(trace, step): step.n for step in self._matching(trace, "unless_followed_by")}
        for (step, subject), row in rows.items():
            scope = self._scope(trace, step)
            if last.get(scope, 0) <= step.n <= first.get(scope, step.n):
                stage = self._fields.get("stage") or (step.kind if step.kind in _STAGES else None)
                yield Fault(step, self._message(row), subject=subject, stage=stage)

    def _matching(self, trace: Trace, key: str) -> list[Step]:
        rows = trace.shared(SessionTables).rows(self._queries[key], self._seconds) if key in self._queries else ()
        return [trace.steps[n - 1] for n in sorted(row["n"] for row in rows)]

    def _scope(self, trace: Trace, step: Step) -> Hashable:
        scope = self._fields.get("scope")
        return trace.last_reset(step), step.turn if scope == "turn" else trace.item(step) if scope == "item" else None

    def _message(self, row: dict[str, Any]) -> str:
        def shown(name: str, limit: int = 100) -> str:
            return "unknown" if row[name] is None else clipped(str(row[name]), limit)

        if "message" in self._fields:
            return _PLACEHOLDER.sub(lambda found: shown(found[1]), self._fields["message"])
        return shown("message", 300) if row.get("message") else _in_words(self._fields)


def _in_words(fields: dict[str, Any]) -> str:
    sql = {key: f"`{' '.join(fields[key].split())}`" for key in _SQL if key in fields}
    parts = [f"the step matches {sql['when']}" if "when" in sql else "the rule's query selects this step"]
    for key, side in zip(_EXCUSES, ("earlier", "later"), strict=True):
        parts += [f"no {side} step matches {sql[key]}"] if key in sql else []
    return ", and ".join(parts)


def _page(fields: dict[str, Any]) -> str:
    summary = fields.get("description") or fields.get("message") or "One of your own rules."
    given = (f"{key}: `{' '.join(fields[key].split())}`" for key in (*_SQL, "scope") if key in fields)
    return "\n\n".join([summary.strip(), *given])
