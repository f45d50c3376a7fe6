"""Gets at the data in arguments and results, through the wrappers that hosts put around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.classify.spelling import field_name
from tracestore.sdk.values import LENIENT, as_text, parse_json, tame

Fields = dict[str, Any]

_NEWLINE = r"(?:\n|\\n)"  # Wrappers also sit inside JSON text.
_SOURCE = rf"{_NEWLINE}?(?:Source: [^\n\\]{{0,200}}{_NEWLINE}---{_NEWLINE})?"
_END = r"<<<END_EXTERNAL_UNTRUSTED_CONTENT[^>]{0,80}>>>|\[\[END_MARKER_SANITIZED\]\]"
_CLOSING_TAG = r"</untrusted_(?:context|tool_result)>"
# Each alternative starts with a plain character, so that the search skips all text between them.
_WRAPPER = re.compile(
    r"SECURITY NOTICE:(?:(?!SECURITY NOTICE:).){0,1500}?(?=<<<EXTERNAL_UNTRUSTED|\[\[MARKER_SANITIZED)"
    rf"|<<<EXTERNAL_UNTRUSTED_CONTENT[^>]{{0,80}}>>>{_SOURCE}|\[\[MARKER_SANITIZED\]\]{_SOURCE}"
    rf"|\n(?:{_END}|{_CLOSING_TAG})|\\n(?:{_END})|{_END}|{_CLOSING_TAG}"
    r"|<untrusted_tool_result[^>]{0,200}>\n?(?:[^\n{\[][^\n]{0,800}\n\n)?|<untrusted_context>\n?",
    re.DOTALL,
)
_JSON_START = re.compile(r'\{\s*"|\[\s*\{')
_ENVELOPES = ("structured_content", "result", "data", "output", "args", "arguments", "input", "fields", "metadata")
_ERROR_TEXT = re.compile(
    r"[\s\[<#*]{0,8}(?:(?:\w{0,40}(?:error|exception)|fatal|エラー|失敗)\s?(?:[:：(（\]>]|\d{3}\b|$)"
    r"|error (?:executing|fetching|during|while|calling|running)|tool_use_error|traceback \(most"
    r"|an? (?:\w+ )?error (?:has )?occurred|(?:\w+ ){0,2}(?:request|fetch|search|call|connection) (?:failed|timed out)"
    r"|(?:failed|unable|could not|couldn't|cannot) (?:to )?(?:fetch|retrieve|open|load|connect|access|resolve|reach)"
    r"|(?:http(?:/[\d.]+)?|status(?: code)?)(?: error)?:? ?[45]\d\d\b"
    r"|[45]\d\d:? (?:not found|forbidden|unauthorized|gone|too many|internal server|bad |service un"
    r"|gateway|client error)"
    r"|timed? ?out\W*$|エラーが発生|タイムアウト(?:しました|\W*$)"
    r"|[^\n。]{0,12}(?:取得|検索|接続|読み込み|調査)(?:に?失敗|エラー|できませんでした))",
    re.IGNORECASE,
)
# What differs between two runs of one call. Users' snapshots depend on it, so widen it with care.
VOLATILE = re.compile(
    r"""\b(?=\w++\\?"? ?[:=])"""  # Few words are keys, and this spares the rest 20 tries each.
    r"""\w{0,20}(?:Ms|_ms|[sS]econds|[eE]lapsed|[dD]uration|At|_at|[tT]imestamp|_time|[rR]equest_?[iI]d|trace_id"""
    r"""|[cC]ached|receipt)\\?"? ?[:=] ?\\?"?[\w:.+-]+\\?"?,?"""
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+Z]*|\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds|秒)(?![a-z])"
    r"|Chunk ID: \w+|\b(?:req|tsr|toolu|call)_\w{8,}|\b0x[0-9a-f]{6,}"
)
# Longer text that starts like an error is more likely a page about one.
_LONGEST_ERROR = 1500


def strip_wrappers(text: str) -> str:
    """`text` without the markers and warnings that hosts put around untrusted content. Their ids are random."""
    if "_UNTRUSTED_" in text or "<untrusted_" in text or "MARKER_SANITIZED" in text:
        return _WRAPPER.sub("", text).strip()
    return text


def embedded_json(text: str | None) -> Any:
    """The JSON object or array that a result holds, perhaps after a header line or inside a tag. Else None."""
    if not text:
        return None
    if text[0] in "{[" and (whole := parse_json(text)) is not None:
        return whole
    for start in _JSON_START.finditer(text, 0, 1500):
        before = text[max(0, start.start() - 20) : start.start()].rstrip(" ")
        if not before or before[-1] in "\n>:":
            try:
                return tame(LENIENT.raw_decode(text, start.start())[0])
            except (ValueError, RecursionError):
                return None
    return None


def fields_of(value: Any, depth: int = 3) -> Fields:
    """An object's fields under their plain names, with those of its envelopes. The outermost wins."""
    if isinstance(value, str):
        value = embedded_json(value)
    if isinstance(value, list) and value and isinstance(value[0], dict) and value[0].get("type") == "text":
        return fields_of(value[0].get("text"), depth - 1)
    if not isinstance(value, dict):
        return {}
    fields = {field_name(str(key)): inner for key, inner in value.items() if inner is not None}
    for envelope in (*_ENVELOPES, "content") if depth > 0 else ():
        if envelope in fields and (envelope != "content" or isinstance(fields[envelope], list)):
            fields = fields_of(fields[envelope], depth - 1) | fields
    return fields


def first(fields: Fields, *names: str) -> Any:
    for name in names:
        if name in fields:
            return fields[name]
    return None


def first_text(fields: Fields, *names: str) -> str | None:
    for name in names:
        if (value := fields.get(name)) is None:
            continue
        if isinstance(value, list) and all(isinstance(part, str) for part in value):
            value = "; ".join(value)
        if text := (as_text(value) or "").strip():
            return text
    return None


def strings_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value, in order."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            waiting.extend(reversed(value.values()))
        elif isinstance(value, list):
            waiting.extend(reversed(value))


def marks_failure(fields: Fields) -> bool:
    return bool(
        fields.get("error")
        or fields.get("error_code")
        or fields.get("is_error") is True
        or first(fields, "success", "ok") is False
        or fields.get("status") in ("error", "failed", "timeout", "blocked")
    )


def starts_as_error(text: str) -> bool:
    return _ERROR_TEXT.match(text[:200]) is not None


def reads_as_error(output: str | None) -> bool:
    """Whether a result is an error message. Many logs have no other mark of failure."""
    if not output or len(output) > _LONGEST_ERROR:
        return False
    text = strip_wrappers(output)
    return marks_failure(fields_of(text, 0)) if text.startswith("{") else starts_as_error(text)
