"""Findings for people: in full, with the steps that prove them, or one to a line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import click

from tracestore.classify.summary import summarise
from tracestore.cli.output import echo, nearby, terminal_width
from tracestore.cli.reports.debugger import Debugger
from tracestore.cli.reports.steps import KIND_COLOURS, SEVERITY_COLOURS, finding_label
from tracestore.log.actions import Action
from tracestore.model import Finding, Step
from tracestore.secrets import mask, mask_value
from tracestore.store import Store
from tracestore.util.text import printable

_MOST_STEPS = 6
_ENOUGH_TO_SUMMARISE = 4000


def print_findings(store: Store, findings: Iterable[Finding], paths: Sequence[str] = ()) -> None:
    """Prints each finding in full. `paths` shape its last line, as for `Debugger`."""
    debugger = Debugger(store, paths)
    for finding in findings:
        echo("\n".join(full_lines(store, finding, debugger)) + "\n")


def full_lines(store: Store, finding: Finding, debugger: Debugger) -> Iterator[str]:
    steps = evidence_steps(store, finding)
    margin = " " * len(str(max((finding.step, *finding.evidence))))
    bar = _frame(f"{margin} |")
    yield f"{finding_label(finding)}: {click.style(flat(finding.message), bold=True)}"
    session = flat(debugger.short_id(finding.session))
    yield f"{margin}{_frame('-->')} {_place(finding)} (session {session}, step {finding.step})"
    yield bar
    width = max((len(step.kind) for step in steps), default=0)
    for step in steps:
        kind = click.style(step.kind.ljust(width), fg=KIND_COLOURS.get(step.kind))
        yield f"{_frame(f'{step.n:>{len(margin)}} |')} {kind}  {_fitted(_describe(step), len(margin) + width + 5)}"
        if step.n == finding.step:
            pointer = "^" * len(step.kind) + (f" stage at fault: {flat(finding.stage)}" if finding.stage else "")
            yield f"{bar} {click.style(pointer, fg=SEVERITY_COLOURS[finding.severity], bold=True)}"
    left_out = len(finding.evidence) - len(steps)
    yield bar + (f" … and {left_out:,} more" if left_out > 0 else "")
    for name, text in (("help", flat(finding.help or "")), ("open", debugger.command(finding))):
        if text:
            yield f"{margin} {_frame('=')} {click.style(name, bold=True)}: {text}"


def concise_line(finding: Finding, session: str) -> str:
    return f"{_place(finding)}: {finding_label(finding)} {flat(finding.message)} ({flat(session)}, step {finding.step})"


def flat(text: str) -> str:
    """Printable and on one line, so that log text cannot pass for a line of the report."""
    return printable(text).replace("\n", " ")


def masked_summary(step: Step) -> str:
    """The summary, made anew from masked text: the stored one may end in a secret cut too short to be recognised."""
    names = (field.name for field in fields(step.facts) if field.name != "hits")
    facts = replace(step.facts, **{name: _masked(getattr(step.facts, name)) for name in names})
    action = Action(step.kind, step.tool, mask_value(_clipped(step.input)), output=_masked(step.output))
    return summarise(action, step.kind, facts) if step.summary else ""


def evidence_steps(store: Store, finding: Finding) -> list[Step]:
    """The first step of the evidence, and those nearest to the fault."""
    numbers = sorted({finding.step, *finding.evidence})
    nearest = sorted(numbers[1:], key=lambda n: abs(n - finding.step))[: _MOST_STEPS - 1]
    return [step for n in sorted([numbers[0], *nearest]) for step in store.read.steps(finding.session, n)]


def _describe(step: Step) -> str:
    tool = f"{step.tool}: " if step.tool and step.kind in ("tool", "delegate") else ""
    outcome = f"[{step.outcome}] " if step.outcome not in (None, "ok") else ""
    return flat(mask(outcome + tool + masked_summary(step)))


def _fitted(text: str, used: int) -> str:
    if (width := terminal_width()) is None:
        return text
    from rich.cells import cell_len, set_cell_size

    room = max(20, width - used)
    return text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…"


def _masked(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_masked, value))
    return mask(value[:_ENOUGH_TO_SUMMARISE]) if isinstance(value, str) else value


def _clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_clipped(inner) for inner in value[:100]]
    return value[:_ENOUGH_TO_SUMMARISE] if isinstance(value, str) else value


def _place(finding: Finding) -> str:
    return flat(nearby(finding.path)) + (f":{finding.line}" if finding.line else "")


def _frame(text: str) -> str:
    return click.style(text, fg="blue", bold=True)
