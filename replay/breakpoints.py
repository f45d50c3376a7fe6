"""Breakpoints: the steps at which a run forwards or backwards stops."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from tracestore.classify.names import bare_name
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import KINDS
from tracestore.store import Store
from tracestore.util.sql import Fault, QueryError

FORMS = (
    "a kind, a tool, `finding`, a rule, `tests-failed`, `denied`, `file:GLOB`,"
    " or SQL such as: kind = 'verify' and not primary_source_found"
)
_CONDITIONS = {"tests-failed": "tests = 'failed'", "denied": "not_run = 'denied'"}
_NAME = re.compile(r"(?:(kind|tool|finding):\s*)?([^\W\d][\w.:/-]*)")
# The inner query keeps an expression with stray brackets from reaching other sessions.
_STEPS = "select n from (select * from steps where session = :session) as steps where ({}\n) order by n"
_FOUND = "n in (select step from findings where session = :session and review is not 'false-alarm' {})"


def stops(store: Store, session: str, expression: str, seconds: float | None = None) -> list[int]:
    """The steps that a breakpoint hits, in order. Raises TracestoreError for one that is wrong."""
    expression = expression.strip()
    if not expression:
        raise TracestoreError("the breakpoint is empty", f"give {FORMS}")
    if expression.startswith("file:"):
        return _touching(store, session, expression.removeprefix("file:").strip())
    if expression in _CONDITIONS:
        return _where(store, session, _CONDITIONS[expression])
    named = _NAME.fullmatch(expression)
    if named is None:
        try:
            return _where(store, session, expression, seconds)
        except QueryError as error:
            # SQLite blames the bracket that was put after the expression.
            if error.fault is Fault.EARLY_BRACKET and not expression.endswith(")"):
                raise QueryError("wrong SQL: the expression is not complete", f"give {FORMS}") from None
            raise
    prefix, name = named.groups()
    if prefix is None and name in ("finding", "findings"):
        return _where(store, session, _FOUND.format(""))
    if prefix in (None, "kind") and name in KINDS:
        return _where(store, session, "kind = :name", name=name)
    calls = store.read.rows("select n, tool from steps where session = ? and tool is not null order by n", [session])
    spellings = {tool: {tool, bare_name(tool)} for tool in {tool for _, tool in calls}}
    tools = {spelling for both in spellings.values() for spelling in both}
    if prefix == "tool" or (prefix is None and name in tools):
        return [n for n, tool in calls if name in spellings[tool]]
    rules = _rules(store)
    if prefix in (None, "finding") and name in rules:
        return _where(store, session, _FOUND.format("and rule = :name"), name=name)
    if prefix is not None:
        what, valid = ("kind", set(KINDS)) if prefix == "kind" else ("rule", rules)
        raise TracestoreError(f"there is no {what} `{name}`", nearest_name(name, valid))
    try:
        return _where(store, session, name, seconds)
    except QueryError:
        hint = nearest_name(name, {*KINDS, *tools, *rules, *_CONDITIONS, "finding"}, f"give {FORMS}")
        raise TracestoreError(f"`{name}` is not a kind, a rule, a column or a tool of this session", hint) from None


def next_stop(steps: Sequence[int], leaving: int, backwards: bool = False) -> int | None:
    """The nearest of the sorted `steps` in that direction, never the one being left."""
    at = bisect_left(steps, leaving) - 1 if backwards else bisect_right(steps, leaving)
    return steps[at] if 0 <= at < len(steps) else None


def _touching(store: Store, session: str, glob: str) -> list[int]:
    if not glob:
        raise TracestoreError("`file:` needs a path or a pattern", "for example file:cart.py or file:src/*.go")
    return sorted({touch.n for touch in store.read.trace(session).files.matching(glob)})


def _where(store: Store, session: str, condition: str, seconds: float | None = None, name: str = "") -> list[int]:
    return [n for (n,) in store.read.rows(_STEPS.format(condition), {"session": session, "name": name}, seconds)]


def _rules(store: Store) -> set[str]:
    from tracestore.rules.engine import RuleSet

    return set(RuleSet(store.settings).known)
