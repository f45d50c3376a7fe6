"""Finds URLs in prose, and tells when two of them name one page."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

# Beyond ASCII only letters and digits go on, so Japanese punctuation ends a URL.
URL_TAIL = r"(?:[\w\-.~:/?#@!$&'()*+,;=%]|\\[_&()~]|(?<=\w)・(?=\w)){1,2000}"
_URL = re.compile(rf"https?://(?:\[[0-9a-f:]+\])?{URL_TAIL}")
_PARTS = re.compile(r"(?:[a-z]+://)?(?:[^/?#@]*@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?(#[!/].*)?", re.IGNORECASE)
_NEXT_URL = re.compile(r"(?:[,;(・]|(?<=[^\x00-\x7f]))https?://")
_TRACKING = re.compile(
    r"(?:utm_\w*|\w{0,3}clid|mc_[ce]id|igshid|_ga|_gl|_hs\w+|ref|ref_src|ref_url|referrer|spm|cmpid|ncid|ocid|n_cid|iref"
    r"|smid|mkt_tok|si|feature)(?:=|$)|(?:source|from|via|src)=(?:rss|feed|twitter|x|top|newsletter|share)$",
    re.IGNORECASE,
)
_NO_FOLDER = r"(?!(?<![A-Za-z0-9])[^\x00-\x7f]+/)"  # As in /お知らせ/.
# Japanese has no spaces, so a URL may end where its Latin letters do, or before a particle.
_WHERE_PROSE_MAY_START = re.compile(r"(?<=[A-Za-z0-9])(?=[^\x00-\x7f])|(?=[ぁ-ん]|参照|参考)" + _NO_FOLDER)
_PROSE_START = re.compile(r"(?<=[A-Za-z0-9/])(?=[ぁ-ん]|参照|参考)" + _NO_FOLDER)
_WRAPPED = re.compile(r"(?<=/)https?://.+")
_LOCAL = re.compile(
    r"(?:localhost|127\.|0\.0\.0\.0|10\.\d|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|\[|[^.]*$)|.*\.local\b"
)


def url_spans(text: str) -> Iterator[tuple[int, str]]:
    """Each URL with its offset, less the punctuation of the sentence or Markdown around it."""
    at = 0
    while found := _URL.search(text, at):
        url = _trimmed(found[0])
        at = found.start() + max(len(url), 4)
        if url.partition("://")[2]:
            yield found.start(), url


def find_urls(text: str) -> list[str]:
    """The distinct URLs in `text`, in order."""
    return list(dict.fromkeys(url for _, url in url_spans(text))) if "://" in text else []


def _trimmed(url: str) -> str:
    if joined := _NEXT_URL.search(url):
        url = url[: joined.start()]
    if "(" in url or ")" in url:
        opened: list[int] = []
        for at, character in enumerate(url):
            if character == "(":
                opened.append(at)
            elif character == ")":
                if not opened:
                    url = url[:at]
                    break
                opened.pop()
        url = url[: opened[0]] if opened else url
    return url.rstrip(".,;:!?'*_~&\\")


def readings(url: str) -> list[str]:
    """What a URL found in prose may be, longest first. It is only in doubt when a remark follows with no space."""
    cuts = {cut.start() for cut in _WHERE_PROSE_MAY_START.finditer(url)} if not url.isascii() else set()
    if "(" in url:
        cuts.add(url.rindex("("))
    return [url, *(url[:cut].rstrip(".,") for cut in sorted(sorted(cuts)[:20], reverse=True))]


def without_prose(url: str) -> str:
    """The likeliest reading, for a URL that matches nothing known."""
    return url if url.isascii() else _PROSE_START.split(url, maxsplit=1)[0]


@lru_cache(maxsize=16384)
def url_key(url: str) -> str:
    """Equal for URLs that differ only in scheme, `www.`, fragment, tracking parameters, escapes or a final slash."""
    parts = _PARTS.match(url.strip().replace("\\", "").replace("&amp;", "&"))
    assert parts  # Every part is optional.
    host, path, query, route = parts.groups("")
    host = host.lower().removesuffix(":443").removesuffix(":80").rstrip(".").removeprefix("www.")
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    path = _unescaped(path).removesuffix("/index.html").rstrip("/")
    kept = sorted(_unescaped(pair.replace("+", " ")) for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return host + path + ("?" + "&".join(kept) if kept else "") + route.rstrip("#/")


def wrapped_url(url: str) -> str | None:
    """The page that a reader service or an archive was asked for, as in `https://reader.example/https://...`."""
    found = _WRAPPED.search(url)
    return found[0] if found else None


def host_of(url: str) -> str:
    return re.split("[/?#]", url_key(url), maxsplit=1)[0]


def is_local(url: str) -> bool:
    """Whether it is an address on the user's own machine or network, which no article would have as a source."""
    return _LOCAL.match(host_of(url)) is not None


def _unescaped(text: str) -> str:
    text = unquote(text, errors="backslashreplace")
    return text if text.isascii() else unicodedata.normalize("NFC", text)
