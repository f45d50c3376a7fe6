from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tracestore.cli.opening import open_session
from tracestore.cli.options import input_format_option, json_option, subcommand
from tracestore.cli.output import echo, print_json, print_warning
from tracestore.errors import TracestoreError

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace
    from tracestore.model import Step


@subcommand("why SESSION", "why SESSION 300億円")
@click.argument("session")
@click.argument("text", required=False)
@click.option("--at", type=int, metavar="N", help="Only the answer at step N. With TEXT, look only before step N.")
@json_option
@input_format_option
def command(session: str, text: str | None, at: int | None, as_json: bool) -> None:
    """Hold each URL, figure and quotation of a session's answers against its source, story by story.

    Faults come first, each with the step where it first appeared. What the agent published, sent or saved as prose
    counts as an answer. With TEXT, trace those words instead.

    SESSION is an id, the start of one, a name, a log's path, or PATH#NAME for a log that holds several.
    """
    from tracestore.cli.reports import why
    from tracestore.replay.state import require_step

    with open_session(session) as (store, id):
        trace = store.read.trace(id)
    if at is not None:
        require_step(at, len(trace.steps))
    claims = [] if text is None else trace.provenance.of_text(text, at)
    if text is not None and not claims:
        raise click.UsageError("TEXT has no words to look for")
    articles = [] if claims else [trace.article(step) for step in _answers(trace, at)]
    if unseen := sorted(trace.session.blind & {"prompts", "searches", "search_results", "fetches", "results"}):
        print_warning(f"this log leaves out {', '.join(unseen).replace('_', ' ')}, so a source may be hidden there")
    if as_json:
        print_json([*map(why.claim_json, claims), *(row for article in articles for row in why.article_json(article))])
        return
    why.print_claims(claims)
    for number, article in enumerate(articles):
        if number:
            echo()
        why.print_article(article)


def _answers(trace: Trace, at: int | None) -> list[Step]:
    answers = trace.writings
    if not answers:
        print_warning("this session has no answer; give TEXT to trace any words")
    elif at is not None and all(step.n != at for step in answers):
        steps = ", ".join(str(step.n) for step in answers[-20:])
        raise TracestoreError(f"step {at} is not an answer", f"these steps are: {steps}")
    # A draft is shown where it was published.
    return [step for step in answers if step.n == at or not (at or step.n in trace.drafting_steps)]
