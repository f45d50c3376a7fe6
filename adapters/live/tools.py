"""The thinking tools as models see them. Released names and fields never change; new fields are optional."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

Schema = dict[str, Any]


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Schema

    def as_openai(self) -> Schema:
        return {"type": "function", "function": self._asdict()}

    def as_anthropic(self) -> Schema:
        return {"name": self.name, "description": self.description, "input_schema": self.parameters}


def tool(name: str, description: str, required: Iterable[str], /, **properties: Schema) -> Tool:
    # Hosts refuse a call that breaks its schema, so little is required and further fields are allowed.
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(required)})


def text(description: str, *choices: str) -> Schema:
    return {"type": "string", "description": description} | ({"enum": list(choices)} if choices else {})


def _texts(description: str) -> Schema:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _flag(description: str) -> Schema:
    return {"type": "boolean", "description": description}


_ITEM = text("A short name for the task or story, the same in every call about it.")
_REASONS = {
    "source_conflict": "sources disagree",
    "no_primary_source": "no primary source was found",
    "low_confidence": "your confidence is low",
    "date_unknown": "the date is unknown",
    "possible_duplicate": "you are unsure whether two stories are one",
    "several_options": "there are several possible next actions",
    "borderline_importance": "the importance is borderline",
    "before_outside_change": "you are about to change something outside",
}
_VERDICT = {
    "primary_source_found": _flag("True only if you opened the primary source itself; false if you did not."),
    "date_verified": _flag("True only if you confirmed the date of the event; false if you did not."),
    "factual_conflicts": _texts("Facts or numbers on which the sources still disagree. Empty if there are none."),
    "unsupported_claims": _texts("Claims that no source you read supports. Empty if there are none."),
    "status": text("Your verdict.", "PASS", "RESEARCH_MORE", "REJECT"),
}

_PLAN = tool(
    "plan",
    "Write down a plan before a task of three or more steps: the goal, the information needed, the tools and their "
    "order. Do not call it for a shorter task.",
    ["goal"],
    goal=text("What the task must achieve."),
    information_needed=_texts("What you have to find out."),
    tools=_texts("The tools that you will use."),
    steps=_texts("The steps, in order."),
    item=_ITEM,
)
_DEEP_THINK = tool(
    "deep_think",
    f"Stop and think through a hard case. Call it when: {'; '.join(_REASONS.values())}. Do not call it when there is "
    "an official announcement, the content is clear, the date is confirmed and the sources agree. It fetches nothing.",
    ["current_assessment"],
    reason=text("Why this case is hard.", *_REASONS, "other"),
    current_assessment=text("What you believe now, and why."),
    confirmed_facts=_texts("Facts that a source you read confirms."),
    uncertainties=_texts("What is still uncertain."),
    conflicting_evidence=_texts("Where the sources disagree."),
    missing_information=_texts("What you would need to be sure."),
    options=_texts("What you could do next."),
    recommended_next_action=text("The option that you choose."),
    confidence={"type": "number", "description": "Your confidence in the assessment, from 0 to 1."},
    item=_ITEM,
)
_VERIFY = tool(
    "verify",
    "Check a story when its research is done, before you adopt or report it. Confirm that you saw the primary source, "
    "the date is confirmed, the article's date is not confused with the event's date, the numbers agree, the source "
    "really says it, and it is not old news. Do not call it before you have read any source. It records your own "
    "verdict and checks no facts for you.",
    ["status"],
    claim=text("The story or claim, in one sentence."),
    **_VERDICT,
    primary_source_url=text("The URL of the primary source that you opened."),
    event_date=text("The day on which the event happened, as YYYY-MM-DD."),
    published_date=text("The day on which the source was published, as YYYY-MM-DD."),
    importance=text("How important the story is, such as high, medium or low."),
    decision=text("Whether you will use the story.", "adopt", "reject"),
    item=_ITEM,
)
_FINAL_REVIEW = tool(
    "final_review",
    "Take a last look just before you publish, send, delete or update something outside this conversation. Do not call "
    "it at any other time, such as before reading, searching or an ordinary reply.",
    ["status"],
    action=text("What you are about to do, and to what."),
    claim=text("What you are about to state, in one sentence."),
    **_VERDICT,
    item=_ITEM,
)
THINKING_TOOLS = {one.name: one for one in (_PLAN, _DEEP_THINK, _VERIFY, _FINAL_REVIEW)}
