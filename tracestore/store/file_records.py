"""Whole files that a log keeps beside an edit or a read.

They are much of a coding agent's log, so steps do not copy them. They are read from the evidence when asked for.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from tracestore.analysis.contents import ABSENT, Recorded
from tracestore.analysis.edits import edits_by_tool
from tracestore.model import Session
from tracestore.sdk.registry import adapter_class
from tracestore.sdk.values import parse_json
from tracestore.store import Store

_CALL_IDS = ("tool_use_id", "id", "callId", "callID", "toolCallId", "call_id", "action_id", "cause")
# Gemini CLI and Qwen Code, OpenHands, OpenCode.
_BEFORE_AND_AFTER = (("originalContent", "newContent"), ("old_content", "new_content"), ("before", "after"))
# The model's own words, which may look like anything.
_ARGUMENTS = ("input", "args", "arguments")


def recorded_files(store: Store, session: Session) -> dict[str, Recorded]:
    """By the key of the step, for a session and its subagents."""
    found: dict[str, Recorded] = {}
    for member in session.family():
        keys = {step.key for step in member.steps if step.facts.file}
        for _, source in store.read.sources(member.id) if keys else ():
            adapter = adapter_class(source.described.format)(source.described.options)
            for content in source.evidence.generations().values():
                for record in adapter.records(content):
                    _search(record.value, keys, found)
    return found


def _search(value: Any, keys: Container[str], found: dict[str, Recorded]) -> tuple[set[str], list[Recorded]]:
    """Gives each file to the call that is named nearest to it. Returns the calls named, and the files left over."""
    calls: set[str] = set()
    files: list[Recorded] = []
    if isinstance(value, dict):
        calls = {str(value[name]) for name in _CALL_IDS if name in value and str(value[name]) in keys}
        files = [recorded] if (recorded := _recorded(value)) else []
        # A database's row holds its JSON as text.
        inner = [_row_data(part) if name == "data" else part for name, part in value.items() if name not in _ARGUMENTS]
    else:
        inner = value if isinstance(value, list) else []
    for part in inner:
        if isinstance(part, (dict, list)):
            more_calls, more_files = _search(part, keys, found)
            calls, files = calls | more_calls, files + more_files
    if len(calls) == len(files) == 1:
        found[next(iter(calls))] = files[0]
    return calls, [] if calls else files


def _row_data(data: Any) -> Any:
    return parse_json(data) if isinstance(data, str) else data


def _recorded(fields: dict[str, Any]) -> Recorded | None:
    if "filePath" in fields and (recorded := _of_claude_code(fields)):
        return recorded
    for before, after in _BEFORE_AND_AFTER:
        if isinstance(fields.get(after), str):
            is_new = fields.get("prev_exist") is False or fields.get("isNewFile") is True
            return Recorded(ABSENT if is_new else _text(fields.get(before)) or None, fields[after])
    return None


def _of_claude_code(fields: dict[str, Any]) -> Recorded | None:
    content = _text(fields.get("content"))
    if "totalLines" in fields:
        is_whole = fields.get("startLine") == 1 and fields.get("numLines") == fields["totalLines"]
        return Recorded(content, content) if is_whole and content is not None else None
    before = _text(fields.get("originalFile") or fields.get("originalFileContents"))
    if content is not None and fields.get("type") in ("create", "update"):
        return Recorded(ABSENT if fields["type"] == "create" else before, content)
    if before is None or not (edits := edits_by_tool("edit", "", fields)):
        return None
    # Text that is cut out takes the end of its line with it.
    hunks = [
        hunk._replace(old=hunk.old + "\n")
        if not hunk.new and hunk.old[-1:] != "\n" and f"{hunk.old}\n" in before
        else hunk
        for hunk in edits[0].hunks
    ]
    return Recorded(before, edits[0]._replace(hunks=tuple(hunks)).applied(before))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None
