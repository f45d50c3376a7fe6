"""Finds keys and tokens in text, and masks them."""

from __future__ import annotations

import json
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from tracestore.util.named_values import named_values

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
    "service token": ("hf_|npm_|gsk_|xai-|pplx-|tvly-|pypi-AgE", "(?:dev-|prod-)?[A-Za-z0-9]{24}~*"),
    "JSON Web Token": ("eyJ", r"~{10,}\.eyJ~{10,}\.~{16,}"),
    "bearer token": ("[Bb]earer ", r"~{20}[A-Za-z0-9_.+/=-]*"),
}
_SECRET_NAME = (
    r"api[_ -]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|passphrase|private[_-]?key|subscription[_-]token"
    r"|(?:access|auth|api|bot|refresh|session|github|gh|slack|gateway)[_-]?token"
)
_ASSIGNED = r"""\\{0,3}["']? ?[:=] ?\\{0,3}["']?"""
_KEY_NAME = re.compile(rf"(?:{_SECRET_NAME}|authorization|cookie|credentials?|(?:^|\.)token|パスワード|api ?キー)$")
# A JSON string may spell any character so, which would hide a secret's shape from the patterns.
_NEEDLESS_ESCAPE = re.compile(rb"\\(?:/|u00[2-7])")
_STRING = re.compile(rb'(?<!\\)"(?:[^"\\\n]|\\.)*+"')
_PLACEHOLDER = re.compile(r"example|your|xxxx|placeholder|redacted|changeme|0{8}", re.IGNORECASE)
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_AS_RUNS = bytes(b"x"[0] if code in _TOKEN_CHARACTERS else b" "[0] for code in range(256))
_SHORTEST_RUN = b"x" * 20
_LONGEST_LEAD = 52  # From where a secret starts to its long run, as in a Slack webhook.
_OF_A_REQUEST = (b"cookie:", b"authorization:", b"curl", b"--header")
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
    gap = r"(?:\s|\\{1,4}[nr])"
    name = f"(?i:{_SECRET_NAME})"
    quote = r"""\\{0,3}["']"""
    return [
        *(
            (what, f"{start}(?:{prefix})({rest})".replace("~", "[A-Za-z0-9_-]"))
            for what, (prefix, rest) in _TOKENS.items()
        ),
        ("Telegram bot token", r"(?<=\d{8}):AA([A-Za-z0-9_-]{30,})"),
        ("private key", rf"PRIVATE KEY-----{gap}{{1,8}}((?:[A-Za-z0-9+/=]{{16,}}+{gap}{{0,8}}+)+[A-Za-z0-9+/=]*)"),
        ("key", rf"{name}{_ASSIGNED}([A-Za-z0-9_+/=-]{{20,}}+)(?![(.])"),
        # Only quoted values, so that a number or `null` in JSON stays what it is.
        (None, rf"{name}(?:{quote})? ?[:=] ?{quote}([!#%&(-\[\]-~]{{6,}}+)(?={quote})"),
        (None, rf"(?:{name}|[?&](?:key|token))=([A-Za-z0-9_+/.%!@#-]{{6,}}+)(?!\()"),
        (None, rf"(?i:authorization){_ASSIGNED}Basic ([A-Za-z0-9+/=]{{8,}})"),
        (None, r"://[A-Za-z0-9_.%-]{1,64}:([A-Za-z0-9_.%!$*+~-]{3,200})@"),
    ]


@cache
def _compiled() -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """How a secret starts, in lower case, and the whole of one. The first is many times faster to search for."""
    prefixes = "|".join(prefix for prefix, _ in _TOKENS.values())
    starts = rf"{prefixes.lower()}|{_SECRET_NAME}|:aa|private key|authorization|\?key|&key|\?token|&token|://"
    return re.compile(starts.encode()), re.compile("|".join(pattern for _, pattern in _patterns()).encode())


@cache
def _in_requests() -> list[re.Pattern[bytes]]:
    """Credentials of any shape, known by their place in an HTTP header or in curl's options."""
    quote = r"""\\{0,7}["']"""
    # Without what ends a string, a cell or a shell word. A variable's name is no secret.
    word = r"[\w.~+/=%:|!@#*-]"
    cookies = rf"([\w.%-]++=(?:{word}|(?<=\w)\$)++(?:; ?[\w.%-]++={word}*+)*+)"
    token = r"([\w.~+/=%:|!@#-]{6,}+)(?![*(])"
    curl = r"curl(?:(?!&&|\\u0026\\u0026)[^|\n]|(?<=\\)\n){0,1000}? "
    patterns = [
        rf"cookie: ?{cookies}",
        rf"authorization: ?(?:basic|bearer|token|bot|api-?key|key|negotiate) (?=[\w.~+/-]{{0,200}}?[\d=]){token}",
        rf"(?:-H|--header)[ =]?{quote}[\w-]*?(?:{_SECRET_NAME}|token|authorization): ?(?:\w++ )?+{token}",
        rf"{curl}(?:-b|--cookie)[ =](?:{quote})?{cookies}",
        rf"{curl}(?:-u|--user)[ =](?:{quote})?[\w.@+-]++:({word}++)",
    ]
    return [re.compile(pattern.encode(), re.IGNORECASE) for pattern in patterns]


@cache
def _promising_run() -> re.Pattern[bytes]:
    """Matches at the start of a run that has an issuer's prefix, or follows what a secret follows."""
    prefixes = "|".join(prefix for prefix, _ in _TOKENS.values())
    assigned = r"""(?<=[=:])|(?<=[=:][ "'])|(?<=[=:][ \\]["'])|(?<=[=:] \\")"""
    # Source code is full of long names after `=` or an escaped newline, but they seldom hold a digit.
    random = rf"(?:{assigned}|(?<=\\))(?=[A-Za-z_+/=\\-]{{0,200}}+\d)"
    return re.compile(
        rf"[nrt]?(?:{prefixes})|(?<=earer )|(?<=ya29\.)|(?<=\d:)|{random}|(?<=[+/])[a-z0-9]*[A-Z]".encode()
    )


def _matches(data: bytes, begin: int = 0, end: int | None = None) -> Iterator[re.Match[bytes]]:
    """The secrets that start between two offsets."""
    starts, whole = _compiled()
    done = 0
    for start in starts.finditer(data[begin:end].lower()):
        at = begin + start.start()
        if at >= done and (found := whole.match(data, at)) and not _is_a_name(found[found.lastindex or 0].decode()):
            done = found.end()
            yield found


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field or column of this name holds a secret, whatever its value looks like."""
    return _KEY_NAME.search(unicodedata.normalize("NFKC", name).strip().lower()) is not None


def _masked(data: bytes, hide: Callable[[bytes], bytes]) -> bytes:
    """The one masker, for exports and for `--redact`. They differ only in what `hide` leaves."""
    fields = named_values(data, is_secret_name)
    data = _replaced(data, ((start, end, number or hide(data[start:end])) for start, end, number in fields))
    spans = (found.span(found.lastindex or 0) for found in _matches(data))
    data = _replaced(data, ((start, end, hide(data[start:end])) for start, end in spans))
    for pattern in _in_requests() if any(map(data.lower().__contains__, _OF_A_REQUEST)) else ():
        data = _replaced(data, ((*found.span(1), hide(found[1])) for found in pattern.finditer(data)))
    if _NEEDLESS_ESCAPE.search(data):
        data = _replaced(data, (part for found in _STRING.finditer(data) for part in _respelled(found, hide)))
    return data


def _respelled(found: re.Match[bytes], hide: Callable[[bytes], bytes]) -> Iterator[tuple[int, int, bytes]]:
    if _NEEDLESS_ESCAPE.search(found[0]):
        with suppress(ValueError):
            text = json.loads(found[0]).encode()
            if (masked := _masked(text, hide)) != text:
                yield *found.span(), json.dumps(masked.decode(), ensure_ascii=False).encode().ljust(len(found[0]))


def _replaced(data: bytes, replacements: Iterable[tuple[int, int, bytes]]) -> bytes:
    parts, done = [], 0
    for start, end, replacement in replacements:
        if start >= done:
            parts += [data[done:start], replacement]
            done = end
    return b"".join([*parts, data[done:]]) if parts else data


def mask(text: str) -> str:
    """`text` with each key, token and password hidden. An issuer's prefix stays: `sk-********`."""
    data = text.encode(errors="surrogatepass")
    masked = _masked(data, lambda _: _HIDDEN.encode())
    return text if masked is data else masked.decode(errors="surrogatepass")


def mask_value(value: Any) -> Any:
    """A JSON value with every string masked, and with whatever stands under a key such as `api_key` hidden."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [mask_value(inner) for inner in value]
    if isinstance(value, dict):
        named = value.get("name", value.get("key"))
        return {
            mask(key): _hidden(inner) if is_secret_name(str(named) if key == "value" else key) else mask_value(inner)
            for key, inner in value.items()
        }
    return value


def _hidden(value: Any) -> Any:
    if isinstance(value, list) and all(type(inner) is str for inner in value):
        return [*map(_hidden, value)]
    return _HIDDEN if value and type(value) in (str, int) else mask_value(value)


def mask_bytes(data: bytes) -> bytes:
    """`data` with secrets overwritten by `*`. Its length and escapes stay, so JSON and protobuf stay valid."""
    return _masked(data, starred)


def starred(secret: bytes) -> bytes:
    """Line breaks stay, so that no line changes its number."""
    return re.sub(rb"(\\+[nr]|[\r\n])|.", lambda part: part[1] or b"*", secret)


def find_secrets(data: bytes) -> Iterator[Secret]:
    """The keys and tokens in UTF-8 text that look real. Fast on text that has none."""
    # Every one holds a long run of token characters, and those are found many times faster than by a pattern.
    runs = data.translate(_AS_RUNS)
    promising = _promising_run().match
    done, start = 0, runs.find(_SHORTEST_RUN)
    while start >= 0:
        end = runs.find(b" ", start + len(_SHORTEST_RUN))
        if start >= done and promising(data, start):
            for found in _matches(data, max(done, start - _LONGEST_LEAD), start + 16):
                done = found.end()
                yield from _if_real(found)
        start = runs.find(_SHORTEST_RUN, end) if end >= 0 else -1


def _if_real(found: re.Match[bytes]) -> Iterator[Secret]:
    group = found.lastindex or 0
    what, value = _patterns()[group - 1][0], found[group].decode()
    is_path_or_word = what == "key" and (value.startswith("/") or not re.search(r"\d", value))
    if what and not is_path_or_word and not _PLACEHOLDER.search(value) and len(set(value)) > 7:
        prefix = found[0][: found.start(group) - found.start()].decode().replace("\\", "")
        yield Secret(what, _HIDDEN if what == "private key" else prefix + _HIDDEN, value)


def _is_a_name(value: str) -> bool:
    # Such as the slug in /news/sk-hynix-starts-shipping-hbm4, or the name of a variable that holds the key.
    words = re.split("[-_]", value[:300])
    return len(words) > 3 and all(
        len(word) < 16 and re.fullmatch(r"[a-z]*\d{0,4}[a-z]?|[A-Z]+", word) for word in words
    )
