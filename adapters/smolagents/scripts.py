"""Finds the tools that a CodeAgent's Python called. The source is only parsed, never run."""

from __future__ import annotations

import ast
import builtins
import math
import warnings
from collections.abc import Iterator
from typing import Any

import orjson

from tracestore.sdk import SHAPE_ERRORS, SessionDraft, parse_json

# The interpreter offers these beside the agent's tools.
_NO_TOOLS = frozenset({*dir(builtins), *dir(math), "final_answer"})
# What is inside these may run never, or many times.
_MAY_NOT_RUN = (
    *(ast.If, ast.For, ast.While, ast.Try, ast.Match, ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.IfExp),
    *(ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


class Scripts:
    """The scripts of one session, which share their variables."""

    def __init__(self, session: SessionDraft) -> None:
        self._session = session
        self._own_names: set[str] = set()
        self._constants: dict[str, ast.Constant] = {}

    def calls(self, source: str, error: str | None) -> tuple[list[tuple[str, Any]], bool]:
        """The calls that were surely made, in order, and whether the last of them is where the script failed."""
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(source).body
        except (SyntaxError, MemoryError, *SHAPE_ERRORS):
            return [], False  # Nothing ran.
        calls: list[tuple[str, Any]] = []
        lines = source.encode().splitlines(keepends=True)
        for statement in statements:
            bound = {name for node in ast.walk(statement) for name in _names_bound(node)}
            self._own_names |= bound
            made = list(self._calls_in(statement, is_sure=True))
            if error is not None and f"line '{_source_of(statement, lines)}'" in error:
                if len(made) == 1 and _only_calls(statement):
                    return [*calls, *made], True
                self._leave_out(made)
                return calls, False
            calls += made
            self._remember(statement, bound)
        if error is not None:  # It names no line.
            self._leave_out(calls)
            return [], False
        return calls, False

    def _calls_in(self, node: ast.AST, is_sure: bool) -> Iterator[tuple[str, Any]]:
        for child in ast.iter_child_nodes(node):
            yield from self._calls_in(child, is_sure and not isinstance(node, _MAY_NOT_RUN))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            tool = node.func.id
            if tool in _NO_TOOLS or tool in self._own_names:
                return
            if is_sure:
                yield tool, self._arguments(node)
            else:
                self._session.leave_unread(f"a call of `{tool}` in a script's loop, branch or function")

    def _leave_out(self, calls: list[tuple[str, Any]]) -> None:
        for tool, _ in calls:
            self._session.leave_unread(f"a call of `{tool}` that a failing script may have made")

    def _arguments(self, call: ast.Call) -> Any:
        """By name. The memory does not hold the tools' signatures, so the others are `args`."""
        try:
            named = {str(keyword.arg): self._value(keyword.value) for keyword in call.keywords}
            unnamed = [*map(self._value, call.args)]
        except SHAPE_ERRORS:
            self._session.blind.update(("arguments", "fetches"))
            return None
        if len(unnamed) == 1 and not named:
            return unnamed[0]
        return {"args": unnamed, **named} if unnamed else named

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            node = self._constants[node.id]
        return parse_json(orjson.dumps(ast.literal_eval(node)))

    def _remember(self, statement: ast.stmt, bound: set[str]) -> None:
        """Only texts and numbers, since a list may be changed in place."""
        for name in bound:
            self._constants.pop(name, None)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant() as value):
                self._constants[name] = value


def _names_bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    if isinstance(node, ast.arg):
        return [node.arg]
    return [node.name] if isinstance(node, (ast.FunctionDef, ast.ClassDef)) else []


def _source_of(statement: ast.stmt, lines: list[bytes]) -> str:
    """As `ast.get_source_segment`, which splits the whole source again for each statement."""
    own = lines[statement.lineno - 1 : statement.end_lineno]
    own[-1] = own[-1][: statement.end_col_offset]
    return b"".join(own)[statement.col_offset :].decode(errors="replace")


def _only_calls(statement: ast.stmt) -> bool:
    """Whether it does nothing else that could fail, such as indexing the result."""
    return not any(isinstance(node, (ast.Subscript, ast.Attribute, ast.BinOp)) for node in ast.walk(statement))
