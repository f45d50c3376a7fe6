"""Text, arguments and citations out of message content, in any dialect."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from tracestore.sdk import SessionDraft, as_text, parse_json

# Media is named and not copied: it is base64, and the evidence has it.
_MEDIA = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "[image]"),
    **dict.fromkeys(("audio", "input_audio", "output_audio"), "[audio]"),
    **dict.fromkeys(("file", "input_file", "document", "text-plain", "text/plain", "container_upload"), "[file]"),
    **dict.fromkeys(("video", "video_url"), "[video]"),
}


def text_of(content: Any) -> str:
    """The text of a message or result, given as text, null, one part or a list of parts. Other values become JSON."""
    if type(content) is str:
        return content
    if type(content) is list and all(map(_is_part, content)):
        return "\n".join(filter(None, map(_part_text, content)))
    if type(content) is dict and "type" in content:
        return _part_text(content)
    return as_text(content) or ""


def _is_part(value: Any) -> bool:
    return type(value) is str or (type(value) is dict and ("type" in value or value.keys() == {"text"}))


def _part_text(part: Any) -> str:
    if type(part) is str:
        return part
    kind = str(part.get("type", "text"))
    if kind.endswith("text") and type(part.get("text")) is str:
        return str(part["text"])
    if kind == "refusal":
        return text_of(part.get("refusal"))
    source = part.get("source")
    if kind == "document" and type(source) is dict and source.get("type") == "text":
        return text_of(source.get("data"))
    return _MEDIA.get(kind) or as_text(part) or ""


def turn_text(session: SessionDraft, content: Any) -> str:
    """`text_of` for a prompt or a reply. A part of an unknown kind leaves the session partly read."""
    for name in unknown_parts(content) if type(content) is list else ():
        session.leave_unread(name)
    return text_of(content)


def unknown_parts(parts: list[Any]) -> list[str]:
    """Names the parts that are neither text nor media, of which `text_of` can only give the JSON."""
    return [_part_name(part) for part in parts if part and not _is_plain(part)]


def _is_plain(part: Any) -> bool:
    if type(part) is not dict:
        return type(part) is not list
    kind = str(part.get("type", "text"))
    return kind in _MEDIA or kind == "refusal" or (kind.endswith("text") and type(part.get("text")) is str)


def _part_name(part: Any) -> str:
    return f"a `{part.get('type') or next(iter(part))!s:.40}` block" if type(part) is dict else "a list of blocks"


def parse_arguments(arguments: Any) -> Any:
    """Arguments logged as JSON text, parsed. Broken JSON stays text."""
    if type(arguments) is not str:
        return arguments
    return parse_json(arguments, arguments) if arguments else {}


def citations_in(parts: Any) -> list[str]:
    """The URLs that a list of parts cites beside its text, in OpenAI's `annotations` or Anthropic's `citations`."""
    urls = []
    for part in parts if type(parts) is list else ():
        if type(part) is dict:
            for note in part.get("annotations") or part.get("citations") or ():
                if type(note) is dict:
                    urls.append((note.get("url_citation") or note).get("url"))
    return list(dict.fromkeys(url for url in urls if type(url) is str))


def object_or_empty(value: Any) -> dict[str, Any]:
    return value if type(value) is dict else {}


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@lru_cache(256)  # The same few keys come in every span.
def camel_name(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def objects(value: Any) -> list[dict[str, Any]]:
    """An optional list of objects, or one that a loose writer left bare."""
    return [inner for inner in (value if type(value) is list else [value]) if type(inner) is dict]
