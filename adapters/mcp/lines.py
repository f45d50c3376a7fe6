"""Finds the messages among a capture's lines.

A record is a bare JSON-RPC message or an envelope: `message` or junk `text`, with what is known of `time`, `from`
and `connection`. A line of Claude Desktop's becomes an envelope with `server` in place of `connection`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tracestore.sdk import TORN, Content, Record, decode_line, json_records, parse_json

# What may stand before a message: terminal codes left by a print without a newline, an event stream's field, an arrow.
_LEAD = re.compile(r"(?:[\s\ufeff]|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[78])*(?:(?:data:|[-<>=→←]{1,3})\s*)?")
_DESKTOP = re.compile(
    r"(?P<time>\d{4}-\d\d-\d\dT\S+) "
    r"(?:\[(?:info|debug|warn|error)\] \[(?P<combined>[^\]]+)\]|\[(?P<server>[^\]]+)\] \[\w+\]) "
    r"(?:Message from (?P<sender>client|server): )?"
)
_METADATA = " { metadata:"
_SUMMARY = re.compile(r'(?:method="(?P<method>[^"]+)" ?)?(?:id=(?P<id>"[^"]*"|\S+) ?)?(?P<reply>result|error)?')
_INDENTED = re.compile(rb'\s*(?:\[\s*\{|\{\s*\n)\s*"')


def capture_records(content: Content) -> Iterator[Record]:
    if _is_reformatted(content):
        for record in json_records(content):
            if record.value is not None and not _is_record(record.value):
                record.value = {"message": record.value} if _is_batch(record.value) else {"text": str(record.value)}
            yield record
        return
    lines = content.lines()
    number, line = content.first_line, next(lines)
    for following in lines:
        yield from _line_records(line, number, last=False)
        number, line = number + 1, following
    yield from _line_records(line, number, last=True)


def message_in(text: str) -> Any:
    """The message or batch that a line of text holds, or None."""
    value = parse_json(_without_lead(text)) if "jsonrpc" in text else None
    return value if _is_message(value) or _is_batch(value) else None


def _is_reformatted(content: Content) -> bool:
    """Whether it was saved indented or as one array, so that lines no longer part the messages."""
    head = content.start()[: len(content.head)]
    return bool(_INDENTED.match(head)) and type(parse_json(head.lstrip().partition(b"\n")[0])) is not list


def _line_records(raw: bytes, number: int, last: bool) -> Iterator[Record]:
    value = parse_json(raw) if raw.startswith(b"{") else None
    if _is_record(value):
        yield Record(value, number)
        return
    text, warning = decode_line(raw)
    text = text.rstrip()
    if not text:
        return
    record = _desktop_record(start, text, number) if (start := _DESKTOP.match(text)) else _plain_record(text, number)
    if last and (record.value is None or ("text" in record.value and parse_json(text) is None)):
        yield Record(None, number, TORN)
        return
    record.problem = record.problem or warning
    yield record


def _plain_record(text: str, number: int) -> Record:
    bare = _without_lead(text)
    value = parse_json(bare) if bare.startswith(("{", "[")) else None
    if _is_record(value):
        return Record(value, number)
    if _is_batch(value):
        return Record({"message": value}, number)
    if value is None and bare.startswith(("{", "[{")) and ('"jsonrpc"' in bare or '"result":' in bare):
        return Record(None, number, "a message that is not valid JSON", text)
    return Record({"text": text}, number)


def _desktop_record(start: re.Match[str], text: str, number: int) -> Record:
    envelope: dict[str, Any] = {"time": start["time"], "server": start["server"] or start["combined"]}
    if start["combined"]:
        envelope["combined"] = True
    payload = text[start.end() :]
    if not start["sender"]:
        return Record({**envelope, "text": payload}, number)
    envelope["from"] = start["sender"]
    if not payload.startswith(("{", "[")):
        envelope["summary"] = True
        message = _summarised(payload)
    elif (message := parse_json(payload)) is None:
        message = parse_json(payload.rpartition(_METADATA)[0])
    if not message:
        return Record(None, number, "a message that is cut short or not valid JSON", text)
    return Record({**envelope, "message": message}, number)


def _summarised(payload: str) -> dict[str, Any]:
    """As much of a message as `method="tools/call" id=5 params` or `id=5 result(2 blocks)` tells."""
    summary = _SUMMARY.match(payload)
    if not summary or not (summary["method"] or summary["reply"]):
        return {}
    message: dict[str, Any] = {"method": summary["method"]} if summary["method"] else {summary["reply"]: None}
    if summary["id"]:
        message["id"] = parse_json(summary["id"], summary["id"])
    return message


def _without_lead(text: str) -> str:
    lead = _LEAD.match(text)
    return text[lead.end() :] if lead else text


def _is_message(value: Any) -> bool:
    return type(value) is dict and "jsonrpc" in value


def _is_batch(value: Any) -> bool:
    return type(value) is list and bool(value) and all(map(_is_message, value))


def _is_record(value: Any) -> bool:
    if type(value) is not dict:
        return False
    if "jsonrpc" in value:
        return True
    if "message" in value:
        return value.get("from") in ("client", "server") or _is_batch(value["message"])
    # A server's own JSON logging may well have a `text` too.
    return "text" in value and value.keys() <= {"time", "from", "connection", "server", "combined", "text"}
