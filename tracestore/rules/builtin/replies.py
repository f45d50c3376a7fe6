"""Rules on how a turn ends."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.analysis.replies import Ending
from tracestore.analysis.trace import Trace
from tracestore.rules.messages import speaker
from tracestore.rules.rule import Fault, Result, rule

_ENDINGS: dict[Ending, str] = {
    "call": "the turn ends in a tool call written as text, which never ran",
    "empty": "the turn ends in an empty reply",
    "thinking": "the turn ends in thinking, with no reply",
    "limit": "the reply stops at the token limit",
}


@rule(
    "broken-reply",
    stage="answer",
    help="Check the model's tool-call template and its output limit, and have the host retry such a reply.",
)
def broken_reply(trace: Trace) -> Iterator[Result]:
    """Flags a turn that ends in a tool call written as text, in nothing, in thinking alone, or at the token limit.

    Why it matters: the run looks finished, and the reader gets markup, half an article or nothing.

    False alarms: an answer that is meant to be a call's JSON. Markup in code quotes is left alone. Deliberate silence
    such as `NO_REPLY` is a reply, and so is a message that the turn sent by a tool. A log that just stops is not
    flagged, since the agent may still be at work.

    Example: the answer is `<tool_call>{"name": "web_search", ...}</tool_call>`, and no search runs.
    """
    for step, ending in trace.broken_replies:
        yield Fault(step, _ENDINGS[ending])


@rule(
    "answer-without-evidence",
    stage="answer",
    help="Have the agent say that it found nothing, and not answer from memory.",
)
def answer_without_evidence(trace: Trace) -> Iterator[Result]:
    """Flags an answer that states facts as found, when every search and fetch failed or was empty, or none was made.

    Why it matters: the reader takes it for research, and it is the model's memory. A turn with no call at all is
    flagged only if its answer says that it searched or read a page.

    It is a note when the answer has no new figure and names no source, and when it may admit that nothing was found.

    False alarms: facts from an earlier turn, retold with figures of the model's own. Any other tool that gave a result
    counts as evidence, and an answer with no new figure that says the search failed is left alone.

    Example: two searches list nothing, and the answer is "According to the city, it opens on 3 May."
    """
    for step, attempts, stated in trace.unfounded_statements:
        if attempts:
            message = f"{speaker(step)} states facts, but every search and fetch of the turn failed or was empty"
        else:
            message = f"{speaker(step)} says that it looked on the web, but the turn has no search or fetch"
        yield Fault(step, message, attempts[-6:], lowered=not stated)
