"""Rules on what the agent did after its checks, or without them."""

from __future__ import annotations

from collections.abc import Iterator

from tracestore.analysis.trace import Trace
from tracestore.analysis.verdicts import HELD, JudgedItem
from tracestore.model import Step
from tracestore.rules.messages import about, quoted, speaker, tool_name
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

_DOES = {"publish": "publishes", "send": "sends", "delete": "deletes", "update": "updates"}
_AMBIGUOUS = "some items passed and some did not, and the log does not say which this step is about"


def _despite(step: Step, does: str, judged: JudgedItem, proved: bool) -> Fault:
    label = judged.name or judged.claim
    verdict = f"{judged.judged_by} said {judged.verdict} at step {judged.judged_at}"
    message = f"{speaker(step)} {does.format(quoted(label, 40) if label else 'the item')} although {verdict}"
    return Fault(step, message, [judged.judged_at], label or "", lowered=not proved)


@rule(
    "acted-despite-verdict",
    severity="error",
    stage="answer",
    help="Let the tool run only for an item whose last verdict is PASS.",
)
def acted_despite_verdict(trace: Trace) -> Iterator[Result]:
    """Flags a call that publishes, sends or deletes an item whose last verdict is REJECT or RESEARCH_MORE.

    Why it matters: the check worked, and the agent went ahead all the same.

    It is an error when the call names the item or cites its page, or when no other item could be meant. If the call
    sends a message, that must also hold a URL, a figure or the claim itself. It is a warning when the text only shares
    words with the item, when it voices a doubt, or when the user has spoken since the verdict.

    False alarms: a tool whose name only sounds like a side effect; list it under `no-side-effects`. A verdict covers
    its own item, so publishing another is fine. So are a draft, and a message that the item was held back. Give your
    calls an `item` argument: without one, the rule often cannot check.

    Example: `verify(item="merger", status="REJECT")`, then `publish(item="merger")`.
    """
    for step, judged, proved in trace.verdicts.breaches:
        if step.kind != "answer":
            does = f"{_DOES[trace.acts[step.n]]} {{}}"
            yield _despite(step, does, judged, proved) if judged else CannotCheck(step, _AMBIGUOUS)


@rule(
    "answer-despite-verdict",
    stage="answer",
    help="Have the agent leave the item out, or say that it could not be verified.",
)
def answer_despite_verdict(trace: Trace) -> Iterator[Result]:
    """Flags an answer that presents an item as fact while its last verdict is REJECT or RESEARCH_MORE.

    Why it matters: the reader never learns that the agent's own check failed.

    False alarms: a reservation in words that the rule does not know. It knows English and Japanese. Telling the user
    that an item was rejected, or is unconfirmed, is correct work. A vaguer doubt makes it a note.

    Example: verify says RESEARCH_MORE, and the answer is "The plant closes in June."
    """
    if "answers" in trace.session.blind and any(s.facts.verdict in HELD for s in trace.of_kind("verify")):
        yield CannotCheck(None, "the log does not show answers")
    for step, judged, proved in trace.verdicts.breaches:
        if step.kind == "answer":
            yield _despite(step, "presents {} as fact", judged, proved) if judged else CannotCheck(step, _AMBIGUOUS)


@rule(
    "unreviewed-side-effect",
    severity="note",
    stage="verify",
    help="Have the agent call final_review before it changes anything outside.",
)
def unreviewed_side_effect(trace: Trace) -> Iterator[Result]:
    """Flags a side effect with no `final_review` before it, in a session that uses that tool.

    Why it matters: the review is the last moment at which a mistake costs nothing.

    False alarms: routine messages. A review covers the item that it names, or else the rest of its turn.

    Example: the first article is reviewed and published, and the second is only published.
    """
    if not trace.of_kind("review"):
        return
    reviewed: set[object] = set()
    for step in trace.of_kind("review", "tool", "reset"):
        if step.kind == "reset":
            reviewed.clear()
        elif step.kind == "review" and step.outcome not in ("error", "cancelled"):
            reviewed |= {step.facts.item or step.turn, (step.turn, "any item")}
        elif step.n in trace.acts and reviewed.isdisjoint({step.turn, step.facts.item or (step.turn, "any item")}):
            is_notice = trace.acts[step.n] == "send" and trace.reservations.of(step) == "notice"
            if not is_notice:
                yield Fault(step, f"{tool_name(step)} ran{about(step)} with no final review before it")


@rule("answer-without-verify", severity="note", stage="verify", help="Have the agent call verify before it answers.")
def answer_without_verify(trace: Trace) -> Iterator[Result]:
    """Flags a researched answer with no verify call in its turn, in a session that uses verify elsewhere.

    Why it matters: the agent has a check, and skipped it.

    False alarms: a quick look-up that needs no check. An answer that says nothing was confirmed is left alone.

    Example: the first question is searched, verified and answered; the second is searched and answered.
    """
    if not trace.of_kind("verify"):
        return
    settled = {step.turn for step in trace.of_kind("verify", "review")}
    for n in trace.subagents:
        if any(step.kind == "verify" for step in trace.delegated(trace.steps[n - 1])):
            settled.add(trace.steps[n - 1].turn)
    research = {step.turn: step.n for step in reversed(trace.of_kind("search", "fetch"))}
    for step in trace.statements:
        researched = step.turn not in settled and research.get(step.turn, step.n) < step.n
        if researched and trace.research.had_evidence(step) and trace.reservations.of(step) != "notice":
            settled.add(step.turn)
            yield Fault(step, f"{speaker(step)} follows research that verify never checked", [research[step.turn]])
