"""Text that goes out by a general tool: an HTTP request, curl, or a program that sends it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Literal, NamedTuple
from urllib.parse import unquote

from tracestore.analysis.addresses import purpose_of
from tracestore.classify.names import only_reads, word_set
from tracestore.classify.payload import Fields, first, strings_in
from tracestore.classify.shell import heredocs, simple_commands
from tracestore.classify.urls import is_local
from tracestore.sdk.values import parse_json

_MAY_POST = re.compile("curl |wget |publish|post|tweet|send|notify")
_UPLOADS = re.compile(r"-[sSLfk]*[dF]|--(?:data|json|form|post-)")
_A_DRAFT = re.compile(r"""status\W{1,5}draft""")
_ASSIGNED = re.compile(r"""(?:^|[\s;])\w+=(["'])(.*?)\1""", re.DOTALL)
_NAME = re.compile(r"[\w./-]+", re.ASCII)
_SCRIPT = re.compile(r"\.(?:py|sh|[mc]?js|ts|rb)$")
_INTERPRETERS = word_set("python python3 node bash sh ruby bun deno uv")
_PRINTERS = word_set("echo printf")
PROSE_FILE = re.compile(r"\.(?:md|markdown|txt|html?)$")


class Post(NamedTuple):
    effect: Literal["publish", "send"]
    text: str


def post_by_request(fields: Fields) -> Post | None:
    """What a tool such as `http_request` put before a reader."""
    address = first(fields, "url", "endpoint")
    if str(fields.get("method")).upper() not in ("POST", "PUT") or not isinstance(address, str) or is_local(address):
        return None
    return _post(address, [*strings_in(first(fields, "body", "json", "data", "payload"))])


def post_by_command(command: str) -> Post | None:
    if not _MAY_POST.search(command):
        return None
    commands = list(simple_commands(command))
    for words in commands:
        if not (purpose := _destination(words) if words[0] in ("curl", "wget") else _program(words)):
            continue
        texts = [*_arguments(words), *heredocs(command)]
        texts += [text for other in commands if other[0] in _PRINTERS for text in _arguments(other)]
        if "$" in command:
            texts += [found[2] for found in _ASSIGNED.finditer(command) if _is_prose(found[2])]
        carries_a_file = any(word.startswith("@") or PROSE_FILE.search(word) for word in words)
        if (texts or carries_a_file) and (post := _post(purpose, texts)):
            return post
    return None


def _post(purpose: str, texts: list[str]) -> Post | None:
    if not (effect := purpose_of(purpose)) or any(map(_A_DRAFT.search, texts)):
        return None
    # JSON has escapes, and a form has percent signs.
    plain = (parse_json(text, text) if " " in text or "{" in text else unquote(text) for text in texts)
    return Post(effect, "\n".join(strings_in(list(plain))))


def _destination(words: list[str]) -> str | None:
    if "-G" in words or not any(map(_UPLOADS.match, words)):
        return None
    plain = (word for before, word in pairwise(words) if not _UPLOADS.match(before))
    return " ".join(word for word in plain if word.startswith("$") or (word.startswith("http") and not is_local(word)))


def _program(words: list[str]) -> str | None:
    """A script's name, or a command with its subcommands."""
    leading = [word.rpartition("/")[2] for word in takewhile(_NAME.fullmatch, words[:3])]
    if not leading or leading[0] in _PRINTERS or leading[0] == "git" or only_reads(leading[0]):
        return None
    if leading[0] in _INTERPRETERS:
        return next(filter(_SCRIPT.search, leading), None)
    return " ".join([leading[0], *takewhile(str.isalpha, leading[1:])])


def _arguments(words: list[str]) -> Iterator[str]:
    for before, word in pairwise(words):
        if before not in ("-H", "--header", "-A", "-u") and not word.startswith(("@", "$")) and _is_prose(word):
            yield word


def _is_prose(word: str) -> bool:
    return not word.startswith("http") and (not word.isascii() or any(mark in word for mark in (" ", "{", "://", "%")))
