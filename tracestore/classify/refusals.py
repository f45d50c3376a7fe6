"""Calls that never ran to their end, because someone refused or stopped them. Most logs mark them as plain errors."""

from __future__ import annotations

import re

from tracestore.log.actions import Action
from tracestore.model import NotRun
from tracestore.util.patterns import lazy

# Hosts write these sentences themselves, in place of a result. So they count only at its very start.
_LEAD = r"""\W{0,3}(?:tool_use_error>|error"?: ?"?|Operation Cancelled\] Reason: )?"""
_DENIED = (
    r"(?:the )?user (?:doesn't want to (?:proceed|take this action)|(?:has )?(?:denied|declined|rejected)"
    r"|did not (?:allow|approve)|has specified a rule|chose to (?:skip|keep planning))"
    r"|(?:(?:the )?(?:exec|command|patch|tool|call|action|execution|request|was|has been|is) ){0,5}"
    r"(?:rejected|denied|declined|not approved) by (?:the )?(?:user|policy)"
    r"|(?:the )?tool (?:call|execution)(?: for \S+)? (?:was )?(?:denied|rejected)"
    r"|permission (?:to use \S+(?s:.{0,2000}?)|for this (?:action|tool use)) (?:has been|was) denied"
    r"|permission denied and could not request permission"
    r"|\w+ requested permissions? to |this (?:bash )?command (?:contains multiple operations\. .*)?requires? approval"
    r"|tool \S+ requires approval|exec denied\b|PreToolUse:\S+ hook (?:blocking )?error"
)
_CANCELLED = (
    r"request interrupted by user|interrupted by user|sibling tool call errored|cancelled: parallel tool call"
    r"|tool (?:call|execution) (?:was )?(?:aborted|cancell?ed|interrupted)|approval for tool \S+ was cancelled"
    r"|(?:the )?user (?:cancell?ed|aborted)"
)
_OPENING = lazy(f"{_LEAD}(?:(?P<denied>{_DENIED})|{_CANCELLED})")
_FEEDBACK = lazy(r"(?:the user said|following feedback|user feedback|their feedback):\s*(.+)", re.I | re.S)
_MARKUP = lazy(r"</?feedback>|<system-reminder>.*", re.S)


def why_not_run(action: Action) -> NotRun | None:
    """For a call whose outcome is `error` or `cancelled`."""
    if _marked_as_denied(action.details):
        return "denied"
    if found := _OPENING.match(action.output or ""):
        return "denied" if found["denied"] else "cancelled"
    return "cancelled" if action.outcome == "cancelled" else None


def reads_as_denial(output: str | None) -> bool:
    """For a log with no mark for an error, such as a list of messages."""
    return (found := _OPENING.match(output or "")) is not None and bool(found["denied"])


def users_words(output: str | None, details: object) -> str | None:
    """What the user typed when denying a call."""
    if found := _FEEDBACK.search(output or ""):
        return _MARKUP.sub("", found[1]).strip() or None
    return output if _marked_as_denied(details) and output and not _OPENING.match(output) else None


def _marked_as_denied(details: object) -> bool:
    return isinstance(details, dict) and details.get("status") == "denied"
