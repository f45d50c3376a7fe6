"""Reads the model's reply, and keeps only the verdicts that quote a passage."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from tracestore.judge.client import Reply
from tracestore.judge.questions import PROMPT, Question
from tracestore.model import Opinion
from tracestore.rules.messages import clipped

_OPENING = re.compile(r'\{\s*"verdicts"\s*:\s*\[')
_SHORTEST_QUOTE = 6  # Characters. Less is found in any page by chance.
_LONGEST_KEPT = 400


def read_reply(reply: Reply, question: Question, statements: Sequence[str], model: str) -> list[Opinion]:
    """One opinion for each statement. Where the reply has no sound verdict, it is `discarded`, with the cause."""
    entries = _entries(reply.text)
    passages = {passage.page: _plain(passage.text) for passage in question.passages}
    opinions = []
    for n, statement in enumerate(statements, start=1):
        blank = Opinion(question.content, statement, model, PROMPT, "discarded", partial=question.is_partial)
        if entries is None:
            opinions.append(blank._replace(reason=reply.fault or "the reply is not the JSON that was asked for"))
        else:
            opinions.append(_opinion(blank, [entry for entry in entries if str(entry.get("n")) == str(n)], passages))
    return opinions


def _entries(text: str) -> list[dict[str, Any]] | None:
    """Of the last such object: models put it in a code fence, or after their thinking and its drafts."""
    starts = [found.start() for found in _OPENING.finditer(text)]
    try:
        entries = json.JSONDecoder(strict=False).raw_decode(text, starts[-1])[0]["verdicts"]
        return [entry for entry in entries if isinstance(entry, dict)]
    except (IndexError, TypeError, ValueError, RecursionError):
        return None


def _opinion(blank: Opinion, entries: list[dict[str, Any]], passages: dict[int, str]) -> Opinion:
    if len(entries) != 1:
        return blank._replace(reason="the reply has no verdict on it, or more than one")
    verdict, quote, reason = (_text(entries[0].get(name)) for name in ("verdict", "quote", "reason"))
    if (verdict := verdict.lower()) not in ("supported", "contradicted", "absent"):
        return blank._replace(reason="the verdict is none of those that were offered")
    sought = _plain(quote)
    found = (page for page, text in passages.items() if sought in text and len(sought) >= _SHORTEST_QUOTE)
    if (page := next(found, None)) is None:
        return blank._replace(reason="its quotation is not in the passages, or is too short to tell")
    quote, reason = clipped(quote, _LONGEST_KEPT), clipped(reason, _LONGEST_KEPT)
    return blank._replace(verdict=verdict, page=page, quote=quote, reason=reason)  # type: ignore[arg-type]


def _text(value: Any) -> str:
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def _plain(text: str) -> str:
    """Without width or spacing. Punctuation stays, or 4.5 would pass for 45."""
    return "".join(unicodedata.normalize("NFKC", text).split())
