"""What is recorded of an HTTP body: its content, uncompressed, without the request's credentials."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl

import httpx2

from tracestore.sdk import parse_json

_CREDENTIAL = re.compile(r"auth|key|token|secret|cookie|password|signature|^sig$", re.IGNORECASE)
# A made-up key for a local server, such as `ollama`, may be an ordinary word of the conversation.
_LOOKS_RANDOM = re.compile(r"(?=.*\d).{8,}|.{16,}")


def credentials_in(headers: httpx2.Headers, query: bytes) -> list[bytes]:
    named = (*headers.multi_items(), *parse_qsl(query.decode()))
    values = (value.rpartition(" ")[2] for name, value in named if _CREDENTIAL.search(name))
    return [value.encode() for value in values if _LOOKS_RANDOM.fullmatch(value)]


def scrubbed(content: bytes, credentials: list[bytes]) -> bytes:
    """Headers and queries are not recorded, but an error may quote the key, and a tool may print it."""
    for credential in credentials:
        content = content.replace(credential, b"********")
    return content


def decoded(content: bytes, headers: httpx2.Headers) -> bytes:
    if "content-encoding" not in headers:
        return content
    try:
        return httpx2.Response(200, headers={"content-encoding": headers["content-encoding"]}, content=content).content
    except httpx2.DecodingError:
        return content


def request_value(content: bytes, headers: httpx2.Headers, credentials: list[bytes]) -> Any:
    """Its JSON value. Of an upload only a digest is kept, without the boundary, which is random."""
    if not content:
        return None
    if (value := parse_json(scrubbed(decoded(content, headers), credentials))) is not None:
        return value
    boundary = headers.get("content-type", "").partition("boundary=")[2].strip('"')
    return {"upload": "sha256-" + sha256(content.replace(boundary.encode(), b"")).hexdigest()[:12]}
