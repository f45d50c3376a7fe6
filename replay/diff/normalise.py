"""Takes out of values what changes from one recording to the next: ids, times, wrappers and temporary paths."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from tracestore.classify.payload import VOLATILE, strip_wrappers
from tracestore.classify.spelling import field_name
from tracestore.secrets import mask
from tracestore.util.json_values import whole_number

# Names that never carry a decision. An `id` or `order_id` may, so those are judged by their values.
_PLUMBING = re.compile(
    r"(?:tool_call|tool_use|call|request|trace|span|session|run|thread|agent|correlation|chunk)_id"
    r"|timestamp|nonce|idempotency_key|receipt"
)
_PATH_PART = r"[\\/]+[\w.@+~-]*[\w@+~-]"
_VARYING = re.compile(
    r"(?P<local>(?<=://)(?:localhost|127\.0\.0\.1|\[::1\]):\d{2,5})"
    r"|(?P<url>https?://(?!localhost|127\.0\.0\.1|\[::1\])[!#-;=?-~]+)"
    r"|(?<![\w.~-])(?:"
    rf"(?P<tmp>(?:(?:/private)?(?:/var)?/tmp|(?:/private)?/var/folders|[A-Za-z]:{_PATH_PART}{_PATH_PART}"
    rf"[\\/]+AppData[\\/]+Local[\\/]+Temp)(?:{_PATH_PART})+)"
    rf"|(?P<home>(?:/home|/Users|[A-Za-z]:\\+Users){_PATH_PART}|/root(?=/)))"
    r"|(?<![A-Za-z0-9])(?:"
    r"(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)"
    r"|(?P<id>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?=\d{0,63}[a-f])[0-9a-f]{16,64}"
    r"|(?:call|toolu|srvtoolu|msg|req|resp|tsr)_(?=[a-z_]{0,40}[A-Z0-9])[A-Za-z0-9_]{12,})(?![A-Za-z0-9]))",
    re.ASCII,
)
_MADE_UP_NAME = re.compile(r"^\.?te?mp|\d.*\d|\d[A-Za-z]")
# Whatever the pattern above finds has one of these, and most text has none.
_HINT = re.compile(r"[\d/\\_]")


def steady_text(text: str) -> str:
    text = normalize("NFC", strip_wrappers(text))
    return _VARYING.sub(_placeholder, text) if _HINT.search(text) else text


def steady_fields(name: str, value: Any, *, result: bool = False) -> Iterator[tuple[str, Any]]:
    """A JSON value as flat fields, such as `filters.lang`. A result loses its timings too; an argument keeps them."""
    waiting = [(name, value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict) and value:
            keys = sorted((key for key in value if not _is_plumbing(key, value[key], result)), reverse=True)
            waiting += [(f"{path}.{steady_text(key)}" if path else steady_text(key), value[key]) for key in keys]
        elif isinstance(value, list) and any(isinstance(inner, (dict, list)) for inner in value):
            waiting += reversed([(f"{path}.{at}", inner) for at, inner in enumerate(value, start=1)])
        elif isinstance(value, list):
            yield path, [_scalar(inner, result) for inner in value]
        elif value is not None and path:
            yield path, _scalar(value, result)


def _is_plumbing(key: str, value: Any, result: bool) -> bool:
    if _PLUMBING.fullmatch(field_name(key)):
        return True
    return result and not isinstance(value, (dict, list)) and (key == "id" or bool(VOLATILE.fullmatch(f"{key}:0")))


def _scalar(value: Any, result: bool) -> Any:
    if isinstance(value, str):
        text = steady_text(value)
        return VOLATILE.sub("<varies>", text).strip() if result else text
    return whole_number(value)


def _placeholder(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "url":  # An id in a URL tells which page it is.
            return found[0]
        case "local":
            return found[0].rpartition(":")[0] + ":<port>"
        case "id" if _is_part_of_a_secret(found):  # It must stay whole, to be known and masked later.
            return found[0]
        case "home":
            return "~"
        case "tmp":
            name = re.split(r"[\\/]", found[0])[-1]
            return f"<tmp>/{name}" if "." in name and not _MADE_UP_NAME.search(name.rpartition(".")[0]) else "<tmp>"
    return f"<{found.lastgroup}>"


def _is_part_of_a_secret(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    joined = text[start - 1 : start] in ("-", "_") or text[end : end + 1] in ("-", "_")
    return joined and found[0] not in mask(text[max(0, start - 120) : end + 40])
