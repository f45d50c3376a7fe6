"""The Gemini API's content parts."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects.content import text_of


def parts_of(content: Any) -> list[dict[str, Any]]:
    """Content is text, one part, or a list of either."""
    listed = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in listed if part]


def words_of(parts: list[dict[str, Any]]) -> str:
    return "\n".join(filter(None, map(_words, parts)))


def _words(part: dict[str, Any]) -> str | None:
    if media := part.get("inlineData") or part.get("fileData"):
        return "[image]" if str(media.get("mimeType")).startswith("image/") else "[file]"
    return None if part.get("thought") else part.get("text")


def response_to(call_id: str, result: Any) -> str | None:
    """The text of one call's result. After a resume, `result` may hold those of all the calls made with it."""
    parts = parts_of(result)
    starts = [place for place, part in enumerate(parts) if "functionResponse" in part]
    own = [place for place in starts if parts[place]["functionResponse"].get("id") == call_id]
    if not own and len(starts) != 1:
        return None if starts else words_of(parts) or None
    start = (own or starts)[0]
    end = next((place for place in starts if place > start), len(parts))
    response = parts[start]["functionResponse"].get("response")
    if isinstance(response, dict):
        response = next((response[name] for name in ("error", "output", "content") if name in response), response)
    return "\n".join(filter(None, (text_of(response), words_of(parts[start + 1 : end]))))
