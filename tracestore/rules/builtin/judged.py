"""The rule that shows what `tracestore judge` has stored. It calls no model itself."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.analysis.trace import Trace
from tracestore.classify.urls import host_of
from tracestore.rules.messages import clipped, quoted, speaker
from tracestore.rules.rule import CannotCheck, Fault, Result, rule


@rule("judged-unsupported", stage="answer", help="This is a model's opinion: read the statement against its page.")
def judged_unsupported(trace: Trace) -> Iterator[Result]:
    """Flags a statement that, in the opinion of a model that you asked, does not follow from its story's pages.

    Why it matters: the other rules compare words and figures, so they miss a rumour told as an announcement, or a
    launch date given as the day of the announcement. This one is silent until you run `tracestore judge`, and reads
    the verdicts from the store, so `check PATH` does not show it.

    False alarms: the model may be wrong, and no accuracy is claimed for it. It sees only the story's pages, and so not
    what came from a search snippet, a tool or the prompt.

    Example: the page says "買収するらしい", and the article says "買収を正式に発表した".
    """
    if not trace.session._opinions:
        return
    from tracestore.analysis.opinions import current_opinions

    for told, opinion in current_opinions(trace):
        model, statement = clipped(opinion.model), quoted(opinion.statement)
        if opinion.is_doubt:
            page = told.story.pages[opinion.page]
            message = (
                f"in the opinion of the model {model}, {speaker(told.step)} says {statement} without support:"
                f" {clipped(host_of(page.url))} says {quoted(opinion.quote, 120)}"
            )
            reason = f" ({clipped(opinion.reason, 160)})" if opinion.reason else ""
            yield Fault(told.step, message + reason, [page.step], opinion.statement[:200])
        elif opinion.verdict == "absent":
            yield CannotCheck(told.step, f"the model {model} found nothing on {statement}, in a part of its sources")
