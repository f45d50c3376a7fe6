"""Whether the agent tells its reader of its own doubts. Words that the story itself holds are not the agent's."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from tracestore.analysis import phrases
from tracestore.analysis.step_text import words_of
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

# A notice is about the agent's own work: it held the item back, or could not bear it out. A doubt may be anyone's.
Reservation = Literal["notice", "doubt"]
_STATES = re.compile(r"\d|://")


class Reservations:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._research: dict[int, list[Step]] = {}
        self._in_story: dict[tuple[int, str], bool] = {}
        for step in trace.steps:
            if step.facts.hits or step.facts.pages or step.facts.claim or step.n in trace.subagents:
                self._research.setdefault(step.turn, []).append(step)

    def of(self, step: Step, sentences: list[str] | None = None) -> Reservation | None:
        """The strongest in a statement, or in some of its sentences."""
        said = phrases.sentences(self._trace.said(step)) if sentences is None else sentences
        own = [phrases.own_voice(sentence) for sentence in said]
        if any(self._holds(phrases.NOTICE, words, step.turn) for words in own):
            return "notice"
        unconfirmed = [self._holds(phrases.UNCONFIRMED, words, step.turn) for words in own]
        if any(unconfirmed):
            # Beside a figure or a source that it does not qualify, the word may be the story's.
            rest = (sentence for sentence, is_qualified in zip(said, unconfirmed, strict=True) if not is_qualified)
            return "doubt" if any(map(_STATES.search, rest)) else "notice"
        return "doubt" if any(self._holds(phrases.DOUBT, words, step.turn) for words in own) else None

    def _holds(self, pattern: re.Pattern[str], text: str, turn: int) -> bool:
        return any(not self._is_the_storys(found[0].lower(), turn) for found in pattern.finditer(text))

    def _is_the_storys(self, words: str, turn: int) -> bool:
        if (turn, words) not in self._in_story:
            steps = (inner for step in self._research.get(turn, ()) for inner in (step, *self._trace.delegated(step)))
            self._in_story[turn, words] = any(words in _story_in(step).lower() for step in steps)
        return self._in_story[turn, words]


def _story_in(step: Step) -> str:
    has_content = step.facts.hits or any(page.read for page in step.facts.pages)
    return words_of(step.output) if has_content else step.facts.claim or ""
