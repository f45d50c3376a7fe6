"""Statements that give facts as found, in a turn that found nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis import phrases
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_LEAST_TERMS = 4  # Fewer are "done" or "sorry", and state nothing.


class Unfounded(NamedTuple):
    step: Step
    attempts: list[int]  # The searches and fetches that gave nothing. None, if it only says that it made some.
    is_plain: bool  # It has a new figure or names a source, and admits nothing.


def unfounded_statements(trace: Trace) -> Iterator[Unfounded]:
    """The first of each turn."""
    turns: set[int] = set()
    for step in trace.statements:
        if step.turn not in turns and not trace.research.had_evidence(step) and (found := _unfounded(trace, step)):
            turns.add(step.turn)
            yield found


def _unfounded(trace: Trace, step: Step) -> Unfounded | None:
    research, text = trace.research, trace.said(step)
    attempts = research.before(step, most=len(trace.steps))
    if not (attempts or phrases.SAYS_IT_LOOKED.search(text)):
        return None
    if trace.cannot_show("searches", "fetches", "results") or trace.late_start:
        return None
    cited = trace.citations(step)
    # That it cites a page which failed says more, and is a finding of its own.
    if any(citation.role == "source" and citation.page and citation.page.state == "failed" for citation in cited):
        return None
    sentences = phrases.sentences(text[:20_000])
    statements = [sentence for sentence in sentences if not phrases.says_it_found_nothing(phrases.own_voice(sentence))]
    has_figures = research.has_new_numbers(step, "\n".join(statements))
    if not has_figures and research.had_evidence_earlier(step):
        return None
    admits = len(statements) < len(sentences) or trace.reservations.of(step) == "notice"
    names_a_source = any(c.role == "source" for c in cited) or any(map(phrases.REPORTS.search, statements))
    if has_figures or names_a_source:
        return Unfounded(step, attempts, not admits)
    is_advice = any(map(phrases.TO_THE_READER.search, sentences))
    if admits or is_advice or trace.reservations.of(step) or len(phrases.terms(text)) < _LEAST_TERMS:
        return None
    return Unfounded(step, attempts, not attempts)
