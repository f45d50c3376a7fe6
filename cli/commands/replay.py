from __future__ import annotations

from typing import Any

import click

from tracestore.cli.opening import open_session
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import echo, print_json, print_warning
from tracestore.cli.reports.coding import print_denial, work_as_json, work_as_lists
from tracestore.cli.reports.steps import KIND_COLOURS, finding_line
from tracestore.errors import TracestoreError
from tracestore.model import Finding
from tracestore.replay import labels
from tracestore.replay.breakpoints import next_stop, stops
from tracestore.replay.state import LISTS, Replay, State, require_step
from tracestore.util.text import printable

_MARK_COLOURS = {"+": "green", "-": "red"}


@subcommand("replay SESSION --at 7", "replay SESSION --break tests-failed", "replay SESSION --break 'confidence < 0.7'")
@click.argument("session")
@click.option("--at", type=int, metavar="N", help="The step. With --break, the step to run from. Default: the last.")
@click.option("--break", "breaks", metavar="EXPR", multiple=True, help="Run until this holds. May be repeated.")
@click.option("--reverse", is_flag=True, help="With --break, run backwards.")
@json_option
@input_format_option
def command(session: str, at: int | None, breaks: tuple[str, ...], reverse: bool, as_json: bool) -> None:
    """Print what the agent knew after a step, and what that step changed.

    SESSION is an id, the start of one, a name, a log's path, or PATH#NAME for a log that holds several.

    EXPR is a kind, a tool, `finding`, a rule, `tests-failed`, `denied`, `file:GLOB`, or SQL over the `steps` table.
    """
    if reverse and not breaks:
        raise click.UsageError("--reverse needs --break EXPR")
    with open_session(session) as (store, id):
        replay = Replay(store.read.trace(id))
        if not len(replay):
            raise TracestoreError(f"`{session}` has no steps", "if its log has grown, ingest it again")
        n = len(replay) if at is None else at
        require_step(n, len(replay))
        stopped = {}
        if breaks:
            hits = sorted({hit for expression in breaks for hit in stops(store, id, expression)})
            hit = next_stop(hits, at or (n + 1 if reverse else 0), reverse)
            if hit is None:
                print_warning(f"no breakpoint was hit, so this is the {'first' if reverse else 'last'} step")
            n, stopped = hit or (1 if reverse else len(replay)), {"hit": hit is not None, "hits": hits}
        findings = [finding for finding in store.read.findings(id) if finding.step == n]
        if as_json:
            print_json(_as_json(replay, replay.at(n)) | {"findings": findings} | stopped)
        else:
            _print(replay, replay.at(n), findings)
            if others := [str(hit) for hit in (hits if breaks else ()) if hit != n]:
                echo(f"\nThe breakpoint also holds at: {', '.join(others[:20])}{', …' * (len(others) > 20)}")
        store.read.queries.save_rates()


def _as_json(replay: Replay, state: State) -> dict[str, Any]:
    step, belief = state.step, state.belief
    believed = ("confidence", "verdict", "primary_source_found", "date_verified", "goal", *LISTS, "next_action")
    return {
        "session": replay.session.id,
        "step": step.n,
        "steps": len(replay),
        **{name: getattr(step, name) for name in ("kind", "tool", "summary")},
        "item": state.item,
        **{name: getattr(belief, name) for name in believed},
        "sources": [
            {name: getattr(source, name) for name in ("url", "state", "listed", "read", "failed", "subagent")}
            for source in state.sources()
        ],
        **{name: getattr(state, name) for name in ("input_tokens", "output_tokens", "seconds", "changes")},
        **work_as_json(state),
        "cost": replay.cost(step.n),
        "subagents": [subagent.id for subagent in replay.subagents.get(step.n, ())],
    }


def _print(replay: Replay, state: State, findings: list[Finding]) -> None:
    step = state.step
    kind = click.style(step.kind, fg=KIND_COLOURS.get(step.kind), bold=True)
    echo(f"{printable(replay.session.name)}, step {step.n} of {len(replay)}: {kind}  {printable(step.summary)}")
    for finding in findings:
        echo(finding_line(finding))
    print_denial(step)
    echo()
    for name, value in _headlines(replay, state).items():
        if value:
            echo(click.style(f"{name:<12}", bold=True) + printable(value))
    for title, entries in work_as_lists(state).items():
        _print_list(title, entries)
    for field, title in LISTS.items():
        _print_list(title, list(state.entries(field)))
    changed = {change.url for change in state.changes}
    sources = [
        ("+" if source.url in changed else " ", f"{source.state:<6}  {source.url}  {labels.source_history(source)}")
        for source in state.sources()
    ]
    _print_list(f"Sources: {labels.source_counts(state)}", sources)


def _headlines(replay: Replay, state: State) -> dict[str, str | None]:
    belief, trend = state.belief, " → ".join(f"{value:.2f}" for value in state.confidences[-8:])
    is_coding = bool(state.files or state.run)  # Such a run seldom states either, so their lack is no news.
    return {
        "Item": state.item,
        "Goal": belief.goal,
        "Confidence": f"{trend} (step {belief.confidence_step})" if trend else None if is_coding else "not stated",
        "Verdict": f"{belief.verdict} (step {belief.verdict_step})"
        if belief.verdict
        else None
        if is_coding
        else "none yet",
        "Tests": f"{state.run.step.facts.tests} (step {state.run.n})" if state.run else None,
        "Next": belief.next_action,
        "So far": " · ".join(labels.spent(state, replay.cost(state.step.n))),
        "Subagents": ", ".join(subagent.id for subagent in replay.subagents.get(state.step.n, ())),
    }


def _print_list(title: str, entries: list[tuple[str, str]]) -> None:
    if entries:
        echo("\n" + click.style(title, bold=True))
    for mark, entry in entries:
        line = f"{mark} {printable(entry)}" + " (no longer)" * (mark == "-")
        echo(click.style(line.replace("\n", "\n  "), fg=_MARK_COLOURS.get(mark)))
