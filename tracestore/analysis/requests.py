"""What the user asked for, as far as plain words tell. Rules use it only to keep quiet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tracestore.analysis.step_text import words_of
from tracestore.classify.refusals import users_words
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_CLAUSE_END = r"[.!?;](?:\s|$)|[。！？\n]|\b(?:but|then)\b|(?:,|\band) (?=run|make|fix|ensure|keep|check|update|get)"
_FORBIDDING = (
    r"(?i)\b(?:don['’]?t|do not|never|without|must not|not to|avoid|instead of|no)\s|ないで|せず|禁止|ないこと"
)
_AGREEING = r"(?i)\W*(?:y|yes|yep|yeah|ok|okay|sure|go ahead|do it|please do|sounds good|\d)\b|はい|お願い|それで"


def asks_for(text: str, wish: str) -> Iterator[str]:
    """The clauses of `text` that match the pattern `wish`, and do not forbid it."""
    for clause in re.split(_CLAUSE_END, text) if re.search(wish, text, re.IGNORECASE) else ():
        if found := re.search(wish, clause, re.IGNORECASE):
            # English forbids before the verb, and Japanese after it.
            near = clause[max(0, found.start() - 40) : found.start()].rpartition(",")[2] + " "
            after = "" if clause.isascii() else re.sub("[ -~]", "", clause[found.end() :][:20])
            if not re.search(_FORBIDDING, near + after):
                yield clause


def requests_before(trace: Trace, step: Step) -> Iterator[tuple[Step, str]]:
    """Prompts, the words of denials, answers to questions, and the plans and offers that the user agreed to."""
    offer = ""
    for earlier in trace.steps[trace.last_reset(step) : step.n - 1]:
        tool = (earlier.tool or "").lower().replace("_", "")
        if earlier.kind == "answer":
            offer = earlier.text
        elif earlier.kind == "prompt":
            yield earlier, earlier.text
            if len(earlier.text) < 80 and re.match(_AGREEING, earlier.text):
                yield earlier, offer
        elif earlier.facts.not_run == "denied":
            yield earlier, users_words(earlier.output, earlier.details) or ""
        elif tool == "exitplanmode" and earlier.outcome == "ok":
            yield earlier, words_of(earlier.input)
        elif tool.startswith("askuser"):
            yield earlier, earlier.output or ""
