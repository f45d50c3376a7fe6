from __future__ import annotations

import click

from tracestore.analysis.spending import has_placeholders
from tracestore.cli.opening import open_session
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import echo, json_of, nearby, print_json, print_table
from tracestore.cli.reports.coding import print_denial, print_work
from tracestore.cli.reports.steps import (
    KIND_COLOURS,
    SEVERITY_COLOURS,
    finding_line,
    known_facts,
    session_as_json,
    step_as_json,
)
from tracestore.errors import TracestoreError
from tracestore.model import Finding, Session, Step
from tracestore.replay.labels import PLACEHOLDERS
from tracestore.store import Store
from tracestore.util.text import counted, printable


@subcommand("show SESSION", "show SESSION --at 7 --raw")
@click.argument("session")
@click.option("--at", type=int, metavar="N", help="Print step N in full.")
@click.option("--raw", is_flag=True, help="With --at, print the log's own record of the step.")
@json_option
@input_format_option
def command(session: str, at: int | None, raw: bool, as_json: bool) -> None:
    """Print a session's steps with its findings, or one step in full.

    SESSION is an id, the start of one, a name, a log's path, or PATH#NAME for a log that holds several.
    """
    if raw and at is None:
        raise click.UsageError("--raw needs --at N")
    with open_session(session) as (store, id):
        findings = store.read.findings(id)
        if at is not None:
            _show_step(store, id, at, [finding for finding in findings if finding.step == at], raw, as_json)
            return
        whole = store.read.session(id)
        if as_json:
            print_json(session_as_json(whole) | {"steps": [*map(step_as_json, whole.steps)], "findings": findings})
        else:
            _print_session(store, whole, findings)
        store.read.queries.save_rates()


def _show_step(store: Store, id: str, n: int, findings: list[Finding], raw: bool, as_json: bool) -> None:
    steps = store.read.steps(id, n) if 0 < n < 2**31 else []
    if not steps:
        length = store.read.rows("select count(*) from steps where session = ?", [id])[0][0]
        raise TracestoreError(f"there is no step {n}", f"this session has {counted(length, 'step')}, numbered from 1")
    record = store.read.raw_record(id, n) if raw else None
    if as_json:
        print_json(step_as_json(steps[0]) | {"findings": findings} | ({"raw": record} if raw else {}))
    elif raw:
        echo(printable(record or ""))
    else:
        _print_step(steps[0], store.read.folder(id))
        _print_findings(findings)


def _print_session(store: Store, session: Session, findings: list[Finding]) -> None:
    echo(click.style(printable(session.name), bold=True) + printable(f"  {session.title or ''}".rstrip()))
    cost = session.cost
    about = [
        session.format,
        session.started,
        session.status,
        session.input_tokens is not None and f"{session.input_tokens:,} tokens in",
        session.output_tokens is not None and f"{session.output_tokens:,} out",
        cost is not None and f"${cost:,.3f}" + " (estimate)" * session.cost_estimated,
        *(f"{name}={value}" for name, value in session.tags.items()),
    ]
    echo(printable(" · ".join(filter(None, about))))  # type: ignore[arg-type]
    if has_placeholders(session):
        echo(f"note: {PLACEHOLDERS}")
    echo(printable(f"id {session.id}, from {nearby(session.path)}"))
    if session.parent:
        echo(printable(f"a subagent of {store.read.short_id(session.parent)}"))
    if session.subagents:
        echo(printable("subagents: " + ", ".join(store.read.short_id(subagent.id) for subagent in session.subagents)))
    echo()
    flagged = {
        f.step: f.severity for f in sorted(findings, key=lambda f: f.severity == "error") if f.review != "false-alarm"
    }
    rows = [(step.n, "!" * (step.n in flagged), step.kind, step.tool or "", _summary(step)) for step in session.steps]
    colours = [
        [None, SEVERITY_COLOURS.get(flagged.get(step.n, "")), KIND_COLOURS.get(step.kind), None, None]
        for step in session.steps
    ]
    print_table(("n", "", "kind", "tool", "summary"), rows, colours)
    _print_findings(findings)
    for key, text in store.read.rows(
        "select key, text from notes where session = ? and text is not null", [session.id]
    ):
        step = next((f" on step {step.n}" for step in session.steps if step.key == key), "")
        echo(printable(f"your note{step}: {text}"))


def _summary(step: Step) -> str:
    marks = _marks(step)
    outcome = step.outcome != "ok" and not (step.facts.not_run or step.facts.tests == "failed") and step.outcome
    states = [outcome, *marks, step.inherited and "inherited", step.dropped and "rewound"]
    return "".join(f"[{state}] " for state in states if state) + step.summary


def _marks(step: Step) -> list[str]:
    return [mark for mark in (step.facts.not_run, step.facts.tests and f"tests {step.facts.tests}") if mark]


def _print_step(step: Step, folder: str) -> None:
    echo(click.style(f"step {step.n}: {step.kind}", fg=KIND_COLOURS.get(step.kind), bold=True))
    about = filter(
        None,
        (step.tool, step.outcome, *_marks(step), step.time, f"turn {step.turn}", f"{nearby(step.path)}:{step.line}"),
    )
    echo(printable(" · ".join(about)))
    print_denial(step)
    if print_work(step, folder):
        return
    for title, value in (*step.body._asdict().items(), ("understood as", known_facts(step.facts) or None)):
        if value is not None:
            text = value if isinstance(value, str) else json_of(value).decode()
            echo(f"\n{click.style(title, bold=True)}\n{printable(text)}")


def _print_findings(findings: list[Finding]) -> None:
    if findings:
        echo()
    for finding in findings:
        echo(f"step {finding.step}: {finding_line(finding)}")
