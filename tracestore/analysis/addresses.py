"""What an HTTP request does, as far as its method and its address tell."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from tracestore.classify.names import makes_requests, name_words, role_by_name
from tracestore.classify.payload import fields_of, first, first_text
from tracestore.classify.shell import command_of, web_commands
from tracestore.classify.urls import find_urls
from tracestore.model import Step
from tracestore.util.patterns import lazy

Effect = Literal["publish", "send", "delete", "update"]

# Searches and models are called by POST too, so the address or the program must say what it is for.
_HOOK = lazy(r"(?<![a-z])hooks?(?![a-z])|webhook|/(?:spaces|rooms|channels|chats)/[^/ ]+/messages|/bot/message/")
_ASKS = lazy(r"(?<![a-z])(?:search|query|graphql|draft|preview|dry.?run|(?:py)?test)")
_SENDS = lazy(r"(?<![a-z])(?:send|notify|ntfy|slack|discord|telegram|push)(?![a-z])|(?-i:Message)")
_PUBLISHES = lazy(r"(?<![a-z])(?:publish|posts?|articles?|entries|statuses|tweets?)(?![a-z])")
_NAMES_A_METHOD = lazy(r"(?:^| )(?:(?-i:-[a-zA-Z]*X) ?|--?(?:request|method)[ =])(get|head|post|put|patch|delete)\b")
_HAS_A_BODY = lazy(r"(?-i:-[sSLfk]*[dF])|--(?:data|json|form|post-)")
_BY_METHOD: dict[str, Effect] = {"DELETE": "delete", "PUT": "update", "PATCH": "update"}


class Request(NamedTuple):
    method: str
    address: str

    @property
    def effect(self) -> Effect | None:
        return purpose_of(self.address) if self.method == "POST" else _BY_METHOD.get(self.method)


def purpose_of(name: str) -> Literal["publish", "send"] | None:
    """Of a POST to this address, or of a program of this name. A webhook's token may spell any word."""
    if "://" in name and _HOOK.search(name):
        return "send"
    if _ASKS.search(name):
        return None
    return "send" if _HOOK.search(name) or _SENDS.search(name) else "publish" if _PUBLISHES.search(name) else None


def requests_of(step: Step) -> Iterator[Request]:
    """Those of a general HTTP client, curl, wget or PowerShell."""
    tool = step.tool or ""
    if role_by_name(tool) == "shell":
        for words in web_commands(command_of(step.input)):
            yield from _by_command(words)
    elif makes_requests(tool):
        fields = fields_of(step.input, 0)
        if address := first_text(fields, "url", "endpoint"):
            has_body = first(fields, "body", "json", "data", "payload")
            named = [word for word in map(str.upper, name_words(tool)) if word in ("GET", "POST", *_BY_METHOD)]
            method = first_text(fields, "method") or next(iter(named), "POST" if has_body else "GET")
            yield Request(method.upper(), address)


def _by_command(words: list[str]) -> Iterator[Request]:
    named = _NAMES_A_METHOD.search(" ".join(word for word in words if " " not in word))
    has_body = "-G" not in words and any(map(_HAS_A_BODY.match, words))
    method = named[1].upper() if named else "POST" if has_body else "GET"
    for before, word in pairwise(words):
        if not _HAS_A_BODY.fullmatch(before) and " " not in word and (word.startswith("$") or find_urls(word[:2000])):
            yield Request(method, word)
