"""The fields of plan, think, verify and review calls."""

from __future__ import annotations

import re
from typing import Any

from tracestore.classify.payload import Fields, fields_of, first, first_text, reads_as_error, strings_in, strip_wrappers
from tracestore.classify.spelling import as_bool, as_confidence, as_verdict
from tracestore.classify.urls import find_urls
from tracestore.log.actions import Action
from tracestore.model import Facts
from tracestore.sdk.values import as_text, parse_json

PRIMARY_SOURCE = ("primary_source_found", "primary_source_verified", "primary_source_confirmed", "has_primary_source")
_VERDICT = ("verdict", "status", "verify", "result", "judgement", "judgment")
_RECEIPT = re.compile(r"tsr_[0-9a-f]{20}(?![0-9a-f])")
# What a model writes in a list that it was meant to leave empty.
_NOTHING = re.compile(
    r"\W*(?:|none(?: (?:found|identified|noted|known|remaining|detected))?|n/?a|nil|null|nothing|no|false|0"
    r"|no (?:\w+ ){0,2}(?:conflicts?|contradictions?|discrepanc\w+|claims?|issues?|problems?|uncertaint\w+|information)"
    r"(?: (?:found|identified|remain\w*|detected))?"
    r"|(?:特に|該当|(?:矛盾点?|問題点?|食い違い|不足|不明点)は?(?:特に)?)?(?:なし|無し|ない|無|ありません"
    r"|見(?:当た|つか)(?:らない|らなかった|らず|りません(?:でした)?)))"
    r"(?:\s?[(（].*)?\W*",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"^[\s*-]*([^\n:：=]{2,40}?)\**\s?[:：=]\s?(.+)$", re.M)


def plan_facts(action: Action, arguments: Fields) -> Facts:
    steps = first(arguments, "steps", "plan", "todos", "task_list", "items", "order", "tasks", "markdown")
    if steps is None and not arguments and isinstance(action.input, (str, list)):
        steps = action.input
    if isinstance(steps, str):
        steps = [line.strip() for line in steps.splitlines()]
    goal = first_text(arguments, "goal", "objective", "explanation", "subject")
    return Facts(goal=goal, plan=_listed(steps) or (), receipt=_receipt(action))


def think_facts(action: Action, arguments: Fields) -> Facts:
    fields = _result(action) | arguments
    thought = first_text(
        fields, "current_assessment", "assessment", "thought", "thoughts", "reflection", "note", "reasoning"
    ) or first_text(arguments, "text", "content")
    if thought is None and not arguments:
        thought = action.input if isinstance(action.input, str) else action.output if action.tool is None else None
    return Facts(
        receipt=_receipt(action),
        thought=thought,
        reason=first_text(fields, "reason", "trigger"),
        confirmed=_listed(first(fields, "confirmed_facts", "confirmed", "facts")),
        uncertainties=_listed(first(fields, "uncertainties", "uncertainty")),
        conflicts=_listed(first(fields, "conflicting_evidence", "conflicts", "factual_conflicts")),
        missing=_listed(first(fields, "missing_information", "missing_info", "missing")),
        options=_listed(fields.get("options")) or (),
        next_action=first_text(fields, "recommended_next_action", "next_action", "next_step"),
        confidence=as_confidence(first(fields, "confidence", "confidence_after")),
    )


def verify_facts(action: Action, arguments: Fields) -> Facts:
    claim = first_text(arguments, "claim", "title", "headline", "topic", "subject", "statement")
    if action.outcome in ("error", "cancelled"):
        return Facts(claim=claim)
    result = _result(action)
    answered = _verdict(result, acknowledged=True)
    if answered is None and reads_as_error(action.output):
        return Facts(claim=claim)
    if not result and action.output and len(action.output) < 4000 and _verdict(arguments) is None:
        text = strip_wrappers(action.output)
        result = fields_of(dict(_LABELLED.findall(text))) or {"status": text}
        answered = _verdict(result, acknowledged=True)
    # The tool has the last word: it may overrule the verdict that the model proposed.
    fields = _with_checks(arguments) | _with_checks(result)
    return Facts(
        receipt=_receipt(action),
        claim=claim,
        verdict=answered or _verdict(arguments),
        primary_source_found=as_bool(first(fields, *PRIMARY_SOURCE, "primary_source")),
        date_verified=as_bool(first(fields, "date_verified", "date_confirmed")),
        conflicts=_listed(first(fields, "factual_conflicts", "conflicts", "conflicting_evidence")),
        unsupported=_listed(first(fields, "unsupported_claims", "unsupported")),
        confidence=as_confidence(fields.get("confidence")),
        reason=first_text(fields, "reason"),
        importance=first_text(fields, "importance"),
        decision=first_text(fields, "decision"),
        primary_source_url=next(
            iter(find_urls(first_text(fields, "primary_source_url", "primary_source") or "")), None
        ),
        event_date=first_text(fields, "event_date"),
        published_date=first_text(fields, "published_date", "publication_date"),
    )


def _with_checks(fields: Fields) -> Fields:
    """Some tools group their findings under one key."""
    return fields_of(first(fields, "checks", "checklist", "verification", "details"), 0) | fields


def has_verdict(fields: Fields) -> bool:
    """Whether these are a verify tool's fields, whatever the tool is called."""
    return first(fields, *PRIMARY_SOURCE, "date_verified") is not None and _verdict(fields) is not None


def _verdict(fields: Fields, acknowledged: bool = False) -> str | None:
    for name in _VERDICT:
        value = fields.get(name)
        # In a result, these say whether the call went through.
        if acknowledged and name != "verdict" and str(value).strip().lower().startswith(("ok", "accepted", "failed")):
            continue
        if verdict := as_verdict(value.get("status") if isinstance(value, dict) else value):
            return verdict
    approved = as_bool(first(fields, "approved", "passed"))
    return None if approved is None else "PASS" if approved else "REJECT"


def _result(action: Action) -> Fields:
    return fields_of(action.details) | fields_of(action.output and strip_wrappers(action.output))


def _receipt(action: Action) -> str | None:
    for text in (action.output or "", *strings_in(action.details)):
        if "tsr_" in text and (found := _RECEIPT.search(text)):
            return found[0]
    return None


def _listed(value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, str) and value.startswith("["):
        value = parse_json(value, value)
    entries = (_entry(entry) for entry in (value if isinstance(value, list) else [value]))
    return tuple(entry for entry in entries if len(entry) > 200 or not _NOTHING.fullmatch(entry))


def _entry(value: Any) -> str:
    if isinstance(value, dict):
        value = first_text(value, "content", "step", "text", "title", "description", "claim") or value
    return (as_text(value) or "").strip()
