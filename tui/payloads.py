"""Arguments, results and answers as blocks for a pager."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from typing import Any

import orjson
from rich.text import Text

from tracestore.classify.payload import strip_wrappers
from tracestore.sdk.values import as_text, parse_json
from tracestore.tui.blocks import LONGEST_TEXT, PIECE, prose
from tracestore.tui.look import plain
from tracestore.tui.pager import Block, Hanging
from tracestore.util.text import printable

_LONGEST_MARKDOWN = 12_000
_DEEPEST = 8
_MOST_ENTRIES = 2000


def data(value: Any) -> Iterator[Block]:
    """Text as it is, and JSON as an outline in which long strings can be read."""
    if isinstance(value, str):
        if len(value) > LONGEST_TEXT:
            return prose(value)
        value = strip_wrappers(value)
        value = parse_json(value, value) if value.startswith(("{", "[")) else value
    return _outline(value, Text(), 0)


def _outline(value: Any, lead: Text, depth: int) -> Iterator[Block]:
    if not (isinstance(value, (dict, list)) and value and depth < _DEEPEST):
        text = value if isinstance(value, str) else as_text(value) or "null"
        yield from prose(text, bullet=lead) if len(text) > LONGEST_TEXT else prose(strip_wrappers(text), bullet=lead)
        return
    indent = Text(" " * lead.cell_len)
    entries = value.items() if isinstance(value, dict) else ((None, inner) for inner in value)
    for number, (name, inner) in enumerate(entries):
        if number == _MOST_ENTRIES:
            yield Hanging(indent, Text(f"… {len(value) - number:,} more", "warning"))
            return
        if name is None:
            yield from _outline(inner, Text.assemble(lead, ("- ", "muted")), depth + 1)
        elif _is_short(inner):
            shown = strip_wrappers(inner) if isinstance(inner, str) else as_text(inner) or "null"
            yield Hanging(lead, Text.assemble(plain(f"{name[:PIECE]}: ", "json.key"), plain(shown)))
        else:
            yield Hanging(lead, plain(f"{name[:PIECE]}:", "json.key"))
            yield from _outline(inner, indent + Text("  "), depth + 1)
        lead = indent


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < PIECE and "\n" not in strip_wrappers(value)
    return not (isinstance(value, (dict, list)) and value)


def raw_json(record: str) -> Iterator[Block]:
    value = parse_json(record) if len(record) <= LONGEST_TEXT else None
    if value is None:
        yield from prose(record)
        return
    for line in orjson.dumps(value, option=orjson.OPT_INDENT_2).decode().split("\n"):
        words = line.lstrip(" ")
        for block in prose(words, bullet=Text(" " * min(20, len(line) - len(words)))):
            if isinstance(block, Hanging):
                block.text.highlight_regex(r'^"[^"]*":', "json.key")
            yield block


def markdown(text: str) -> Iterator[Block]:
    if len(text) > _LONGEST_MARKDOWN or not re.search(r"[*`#|]|\]\(|^\s*(?:[->]|\d+\.) ", text, re.MULTILINE):
        yield from prose(text)
        return
    from rich.markdown import Markdown

    whole = Markdown(printable(text), hyperlinks=False, justify="left")
    start = 0
    for end, token in enumerate(whole.parsed, start=1):
        for inner in token.children or ():
            # Rich would drop what looks like HTML, and join lines that the author kept apart.
            inner.type = {"html_inline": "text", "softbreak": "hardbreak"}.get(inner.type, inner.type)
        if token.level == 0 and token.nesting <= 0:
            if start:
                yield Text()
            if token.type in ("fence", "code_block", "html_block"):
                yield from prose(token.content, "markdown.code", Text("  "))
            else:
                part = copy.copy(whole)
                part.parsed = whole.parsed[start:end]
                yield part
            start = end
