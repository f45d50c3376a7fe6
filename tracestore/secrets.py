"""Finds keys and tokens in text, and masks them."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

# Each is told by its issuer's prefix, which stays visible. `~` stands for a token's character.
_TOKENS = {
    "Anthropic API key": ("sk-ant-", "~{20,}"),
    "API key": ("sk-", "~{20,}"),
    "Stripe key": ("[sr]k_live_", "[A-Za-z0-9]{16,}"),
    "GitHub token": ("gh[pousr]_|github_pat_", "[A-Za-z0-9_]{20,}"),
    "GitLab token": ("glpat-", "~{20,}"),
    "AWS access key": ("AKIA|ASIA", "[A-Z0-9]{16}(?!~)"),
    "Google API key": ("AIza", "~{30,}"),
    "Google access token": (r"ya29\.", "~{20,}"),
    "Slack token": ("xox[abeprs]-|xapp-", "~{16,}"),
    "Slack webhook": (r"hooks\.slack\.com/services/", "T[A-Z0-9]{6,14}/B[A-Z0-9]{6,14}/[A-Za-z0-9]{20,}"),
    "Discord webhook": (r"discord(?:app)?\.com/api/webhooks/\d{15,22}/", "~{40,}"),
    "Telegram bot token": (r"(?:bot)?\d{8,12}:AA", "~{30,}"),
    "service token": ("hf_|npm_|gsk_|xai-|pplx-|tvly-|pypi-AgE", "(?:dev-|prod-)?[A-Za-z0-9]{24}~*"),
    "JSON Web Token": ("eyJ", r"~{10,}\.eyJ~{10,}\.~{16,}"),
    "bearer token": ("[Bb]earer ", r"~{20}[A-Za-z0-9_.+/=-]*"),
}
_SECRET_NAME = (
    r"api[_ -]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|passphrase|private[_-]?key|subscription[_-]token"
    r"|(?:access|auth|api|bot|refresh|session|github|gh|slack|gateway)[_-]?token"
)
_ASSIGNED = r"""\\{0,3}["']? ?[:=] ?\\{0,3}["']?"""
_KEY_NAME = re.compile(rf"(?:{_SECRET_NAME}|authorization|cookie|credentials?|^token|パスワード|api ?キー)$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"example|your|xxxx|dummy|fake|placeholder|sample|redacted|changeme|0{8}", re.IGNORECASE)
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_AS_RUNS = bytes(b"x"[0] if code in _TOKEN_CHARACTERS else b" "[0] for code in range(256))
_SHORTEST_RUN = b"x" * 20
_HIDDEN = "********"


class Secret(NamedTuple):
    what: str
    masked: str
    value: str


@cache
def _patterns() -> list[tuple[str | None, str]]:
    """What each finds, if it is sure enough to report, and a pattern whose group is the part to hide."""
    # After a JSON escape such as \n, a token follows a letter.
    start = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
    tokens: list[tuple[str | None, str]] = [
        (what, f"{start}(?:{prefix})({rest})".replace("~", "[A-Za-z0-9_-]")) for what, (prefix, rest) in _TOKENS.items()
    ]
    return [
        *tokens,
        ("private key", r"PRIVATE KEY-----(?:\s|\\{1,4}[nr]){1,8}((?:[A-Za-z0-9+/=]{16,}+(?:\s|\\{1,4}[nr]){0,8}+)+[A-Za-z0-9+/=]*)"),
        ("key", rf"(?i:{_SECRET_NAME}){_ASSIGNED}([A-Za-z0-9_+/=-]{{20,}}+)(?![(.])"),
        # Only quoted values, so that a number or `null` in JSON stays what it is.
        (None, rf"""(?i:{_SECRET_NAME})\\{{0,3}}["']? ?[:=] ?\\{{0,3}}["']([!#%&(-\[\]-~]{{6,}}+)(?=\\{{0,3}}["'])"""),
        (None, rf"(?i:{_SECRET_NAME}|[?&](?:key|token))=([A-Za-z0-9_+/.%!@#-]{{6,}}+)(?!\()"),
        (None, r"(?i:authorization)" + _ASSIGNED + r"Basic ([A-Za-z0-9+/=]{8,})"),
        (None, r"://[A-Za-z0-9_.%-]{1,64}:([A-Za-z0-9_.%!$*+~-]{3,200})@"),
    ]


@cache
def _in_text() -> re.Pattern[str]:
    return re.compile("|".join(pattern for _, pattern in _patterns()))


@cache
def _in_bytes() -> re.Pattern[bytes]:
    return re.compile(_in_text().pattern.encode())


@cache
def _hint() -> re.Pattern[bytes]:
    prefixes = "|".join(prefix for prefix, _ in _TOKENS.values() if not prefix.startswith("(?:bot)"))
    return re.compile(rf"{prefixes}|:AA|KEY|[Kk]ey|SECRET|[Ss]ecret|PASS|[Pp]ass|TOKEN|[Tt]oken".encode())


def mask(text: str) -> str:
    """`text` with each key, token and password hidden. An issuer's prefix stays: `sk-********`."""

    def hidden(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return found[0] if _is_a_name(text[start:end]) else text[found.start() : start] + _HIDDEN + text[end : found.end()]

    return _in_text().sub(hidden, text)


def mask_value(value: Any) -> Any:
    """A JSON value with every string masked, and with whatever stands under a key such as `api_key` hidden."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [mask_value(inner) for inner in value]
    if isinstance(value, dict):
        return {
            mask(key): _HIDDEN if inner and type(inner) in (str, int) and _KEY_NAME.search(key) else mask_value(inner)
            for key, inner in value.items()
        }
    return value


def mask_bytes(data: bytes) -> bytes:
    """`data` with secrets overwritten by `*`. Its length and escapes stay, so JSON and protobuf stay valid."""

    def hidden(found: re.Match[bytes]) -> bytes:
        start, end = found.span(found.lastindex or 0)
        if _is_a_name(data[start:end].decode()):
            return found[0]
        stars = re.sub(rb"(\\+[nr]|\s)|.", lambda part: part[1] or b"*", data[start:end])
        return data[found.start() : start] + stars + data[end : found.end()]

    return _in_bytes().sub(hidden, data)


def find_secrets(data: bytes) -> Iterator[Secret]:
    """The keys and tokens in UTF-8 text that look real. Fast on text that has none."""
    # Every one holds a long run of token characters, and those are found many times faster than by a pattern.
    runs = data.translate(_AS_RUNS)
    hint, searched, start = _hint().search, 0, runs.find(_SHORTEST_RUN)
    while start >= 0:
        end = runs.find(b" ", start + 20)
        end = len(data) if end < 0 else end
        if start >= searched and hint(data, max(0, start - 56), start + 12):
            found = _in_bytes().search(data, max(searched, start - 80), end + 2000 * data.startswith(b"eyJ", start) + 1)
            if found:
                searched = found.end()
                yield from _if_real(found)
        start = runs.find(_SHORTEST_RUN, end)


def _if_real(found: re.Match[bytes]) -> Iterator[Secret]:
    group = found.lastindex or 0
    what, value = _patterns()[group - 1][0], found[group].decode()
    if what and not _PLACEHOLDER.search(value) and not _is_a_name(value) and len(set(value)) > 7:
        prefix = found[0][: found.start(group) - found.start()].decode()
        if what != "key" or (re.search(r"\d", value) and "/" not in value[:1]):
            yield Secret(what, _HIDDEN if what == "private key" else prefix.replace("\\", "") + _HIDDEN, value)


def _is_a_name(value: str) -> bool:
    # Such as the slug in /news/sk-hynix-starts-shipping-hbm4, or the name of a variable that holds the key.
    words = re.split("[-_]", value)
    return len(words) > 3 and all(len(word) < 16 and re.fullmatch(r"[a-z]*\d{0,4}[a-z]?|[A-Z]+", word) for word in words)
