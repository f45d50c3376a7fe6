"""Markdown, to paste into a bug report or a model. Log text is always inside code, so it is never markup."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tracestore.export.masked_sessions import Family
from tracestore.model import Finding, Session, Step
from tracestore.util.text import counted, printable

LONGEST_RESULT = 4000
_BACKTICKS = re.compile("`+")


def render(families: Iterable[Family]) -> Iterator[bytes]:
    for family in families:
        for session in family.root.family():
            for paragraph in _session(session, family.findings[session.id]):
                yield printable(paragraph).encode() + b"\n\n"


def _session(session: Session, findings: list[Finding]) -> Iterator[str]:
    yield f"# {'Subagent' if session.parent else 'Session'} {inline_code(session.name)}"
    yield "\n".join(f"- {label}: {value}" for label, value in _about(session).items() if value)
    if findings:
        yield "## Findings"
        yield "\n".join(f"- Step {finding.step}, {_finding(finding)}" for finding in findings)
    yield "## Steps"
    by_step: dict[int, list[Finding]] = {}
    for finding in findings:
        by_step.setdefault(finding.step, []).append(finding)
    for step in session.steps:
        yield from _step(step)
        yield from (f"> {_finding(finding)}" for finding in by_step.get(step.n, ()))


def _about(session: Session) -> dict[str, str | None]:
    tokens = {"in": session.input_tokens, "out": session.output_tokens}
    cost = session.cost
    return {
        "Title": session.title and inline_code(session.title),
        "Id": inline_code(session.id),
        "Parent": session.parent and inline_code(session.parent),
        "Source": f"{inline_code(os.path.basename(session.path))} ({session.format})",
        "Started": session.started and inline_code(session.started),
        "Tokens": ", ".join(f"{count:,} {way}" for way, count in tokens.items() if count is not None),
        "Cost": None if cost is None else f"${cost:.4f}{' (estimated)' * session.cost_estimated}",
        "Tags": ", ".join(inline_code(f"{key}={value}") for key, value in session.tags.items()),
    }


def _finding(finding: Finding) -> str:
    review = " (marked as a false alarm)" * (finding.review == "false-alarm")
    return f"**{finding.severity}** {inline_code(finding.rule)}{review}: {inline_code(finding.message)}"


def _step(step: Step) -> Iterator[str]:
    marks = [step.outcome if step.outcome != "ok" else None, step.inherited and "inherited", step.dropped and "dropped"]
    tool = f" {inline_code(step.tool)}" if step.tool and step.tool != step.kind else ""
    yield f"### {step.n}. {step.kind}{tool}" + "".join(f" ({mark})" for mark in marks if mark)
    if step.input not in (None, "", {}):
        yield _block(step.input, clipped=step.kind == "context")
    result = step.output or (step.details if step.tool else None)
    if result:
        if step.tool:
            yield "Result:"
        yield _block(result, clipped=step.tool is not None)


def _block(value: Any, clipped: bool) -> str:
    is_text = isinstance(value, str)
    text = value if is_text else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    left_out = len(text) - LONGEST_RESULT if clipped else 0
    if left_out > 0:
        text = f"{text[:LONGEST_RESULT]}\n[{counted(left_out, 'more character')} left out]"
    fence = fenced(text, 3)
    return f"{fence}{'text' if is_text else 'json'}\n{text.rstrip()}\n{fence}"


def inline_code(text: str) -> str:
    text = " ".join(text.split())
    fence, gap = fenced(text, 1), " " * ("`" in text or not text)
    return f"{fence}{gap}{text}{gap}{fence}"


def fenced(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
