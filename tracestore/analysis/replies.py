"""Turns that end in something that is no reply."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from tracestore.classify.names import bare_name, role_by_name
from tracestore.classify.payload import fields_of, first_text
from tracestore.model import Step
from tracestore.sdk.values import parse_json
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

Ending = Literal["call", "empty", "thinking", "limit"]

_CODE = lazy(r"(?s)```(?!tool_(?:code|call)).*?(?:```|\Z)|`[^`\n]+`")
# The marks of the models' chat templates.
_TAG = r"(?:\w+:)?(?:tool_?(?:calls?|use)|function(?:_calls?)?|invoke)"
_TOKEN = r"<[|｜][^<>\n]{0,20}(?:tool|call|python_tag|DSML)|\[TOOL_(?:CALLS?|REQUEST)\]|\bto=functions\.\w"
_CALL = lazy(
    rf"<{_TAG}(?:>\s*(?:[<{{\[]|\w+\s*[\n(<{{])|=\w| name=)|(?:{_TOKEN})[^\n]{{0,200}}\s*[<{{\[]|^```tool_(?:code|call)"
    r"|^Action: \S+\s+Action Input:"
)
# Every match of `_CALL` holds one of these, which are found many times faster.
_IN_A_CALL = ("<", "[tool_", "=functions", "```tool_", "action input:")
_WRITTEN_OUT = lazy(r"\W{0,2}(?:call:|functions\.)?([\w.-]+) ?[({].*[=:].*[)}]\W{0,2}")
_FENCED_LAST = lazy(r"[^`]{1,80}(?<![:：\s])\s*```(?:json)?\s*(\{[^`]*)```")
_THINKING = lazy(r"(?s)<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)")
_NAMES, _ARGUMENTS = (
    ("name", "tool", "tool_name", "function", "action"),
    ("arguments", "parameters", "args", "input", "action_input"),
)


def broken_replies(trace: Trace) -> Iterator[tuple[Step, Ending]]:
    for _, steps in groupby(trace.steps, lambda step: step.turn):
        turn = [step for step in steps if step.kind not in ("context", "compaction", "reset")]
        if turn and turn[-1].kind in ("answer", "error") and (found := _ending(trace, turn)):
            yield found


def _ending(trace: Trace, turn: list[Step]) -> tuple[Step, Ending] | None:
    last = turn[-1]
    closing = turn[max((at for at, step in enumerate(turn) if step.tool or step.kind == "prompt"), default=-1) + 1 :]
    texts = [step for step in closing if step.kind == "answer"]
    logged = fields_of(last.details, 0).get("ending") if last.kind == "error" else None
    if logged == "limit":
        return texts[-1] if texts else last, "limit"
    is_hidden = last.output is None or "answers" in trace.session.blind
    if last.tool or is_hidden or (last.kind == "error" and logged != "empty"):
        return None
    if texts and _is_a_call(trace, texts[-1].text):
        return texts[-1], "call"
    if any(_THINKING.sub("", step.text).strip() for step in texts):
        return None
    # The reply may have gone out by a tool.
    if any(step.outcome == "ok" and trace.is_statement(step) and step.tool for step in turn):
        return None
    return last, "thinking" if any(
        step.kind == "reasoning" or step.text.strip() for step in closing if step.kind != "error"
    ) else "empty"


def _is_a_call(trace: Trace, text: str) -> bool:
    text = text[-20_000:].strip()
    if any(map(text.lower().__contains__, _IN_A_CALL)) and _CALL.search(_CODE.sub("", text)):
        return True
    if not text.endswith(("}", "]", ")", "`")):
        return False
    # After a few words, it is no example if it names a tool that the agent has been calling.
    if (fenced := _FENCED_LAST.fullmatch(text)) and _has_a_calls_shape(call := parse_json(fenced[1])):
        return first_text(fields_of(call, 0), *_NAMES) in trace.shared(_tools)
    # Bare JSON at the end, or fenced JSON and nothing else. An example has its fence and some words.
    body = text.strip("`").removeprefix("json").strip() if text.startswith("```") else text
    start = 0 if body.startswith(("{", "[")) else body.find("\n{") + 1
    if body[start:].startswith(("{", "[")):
        return _has_a_calls_shape(parse_json(body[start:]))
    written = _WRITTEN_OUT.fullmatch(text.rpartition("\n")[2][:2000])
    return bool(written and (role_by_name(written[1]) in ("search", "fetch") or written[1] in trace.shared(_tools)))


def _has_a_calls_shape(value: object) -> bool:
    fields = fields_of(value[0] if isinstance(value, list) and value else value, 0)
    if isinstance(fields.get("function"), dict) or "tool_calls" in fields:
        return True
    return any(name in fields for name in _NAMES) and any(name in fields for name in _ARGUMENTS) and len(fields) <= 4


def _tools(trace: Trace) -> set[str]:
    return {bare_name(step.tool) for step in trace.steps if step.tool}
