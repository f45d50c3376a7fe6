from __future__ import annotations

from typing import Any

import click

from tracestore.analysis.provenance import Traced
from tracestore.analysis.trace import Trace
from tracestore.cli.opening import open_session
from tracestore.cli.options import input_format_option, json_option, store_options
from tracestore.cli.output import echo, print_json, print_warning
from tracestore.errors import TracestoreError
from tracestore.model import Step
from tracestore.replay.labels import NO_SOURCE, SUPPORT_GLYPHS
from tracestore.replay.state import require_step
from tracestore.util.text import printable

_COLOURS = {"good": "green", "weak": "yellow", "none": "red"}


@click.command()
@click.argument("session")
@click.argument("text", required=False)
@click.option("--at", type=int, metavar="N", help="Only the answer at step N. With TEXT, look only before step N.")
@json_option
@input_format_option
@store_options
def command(session: str, text: str | None, at: int | None, as_json: bool) -> None:
    """Trace each URL, number, date and quotation of a session's answers to the step where it first appeared.

    What the agent published or sent counts as an answer. With TEXT, trace those words instead.

    SESSION is an id, the start of one, a name, a log's path, or PATH#NAME for a log that holds several.
    """
    with open_session(session) as (store, id):
        trace = store.read.trace(id)
    if at is not None:
        require_step(at, len(trace.steps))
    provenance = trace.provenance
    groups: list[tuple[Step | None, list[Traced]]]
    if text is None:
        groups = [(step, provenance.of_step(step)) for step in _answers(trace, at)]
    elif traced := provenance.of_text(text, at):
        groups = [(None, traced)]
    else:
        raise click.UsageError("TEXT has no words to look for")
    if unseen := sorted(trace.session.blind & {"prompts", "searches", "search_results", "fetches", "results"}):
        print_warning(f"this log leaves out {', '.join(unseen).replace('_', ' ')}, so a source may be hidden there")
    if as_json:
        print_json([_as_json(step, claim) for step, claims in groups for claim in claims])
        return
    for number, (step, claims) in enumerate(groups):
        if step is not None:
            title = click.style(f"step {step.n}: {printable(step.tool or step.kind)}", bold=True)
            echo("\n" * (number > 0) + f"{title}  {printable(step.summary)}")
        for claim in claims:
            _print(claim)
        if not claims:
            echo("  It holds no URL, number, date or quotation.")


def _answers(trace: Trace, at: int | None) -> list[Step]:
    answers = trace.statements
    if not answers:
        print_warning("this session has no answer; give TEXT to trace any words")
    elif at is not None and all(step.n != at for step in answers):
        steps = ", ".join(str(step.n) for step in answers[-20:])
        raise TracestoreError(f"step {at} is not an answer", f"these steps are: {steps}")
    return [step for step in answers if at in (None, step.n)]


def _as_json(answer: Step | None, traced: Traced) -> dict[str, Any]:
    names = ("origin", "step", "excerpt", "subagent", "subagent_step")
    sightings = [{name: getattr(sighting, name) for name in names} for sighting in traced.sightings]
    first = {name: sightings[0][name] if sightings else None for name in ("step", "origin")}
    claim = {"answer": answer and answer.n, "kind": traced.claim.kind, "text": traced.claim.text}
    return claim | first | {"sightings": sightings}


def _print(traced: Traced) -> None:
    colour, claim = _COLOURS[traced.support], traced.claim
    echo(f"  {click.style(SUPPORT_GLYPHS[traced.support], fg=colour)} {printable(claim.text)}")
    for sighting in traced.sightings:
        around = f"  {printable(sighting.excerpt)}" if sighting.excerpt != sighting.spelled else ""
        echo(f"      {click.style(str(sighting), fg=colour)}{click.style(around, dim=True)}")
    if not traced.sightings:
        echo(f"      {click.style(NO_SOURCE, fg=colour)}")
