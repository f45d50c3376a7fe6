"""Shell commands that are more than a tool call: pages read with curl or wget, and `internalcot note`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tracestore.classify.payload import reads_as_error
from tracestore.classify.urls import find_urls, is_local
from tracestore.classify.web import is_error_page, status_in
from tracestore.log.actions import Action
from tracestore.model import Page

_SHELL = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c ")
_HEREDOC = re.compile(r"<<-? ?(['\"]?)(\w+)\1([^\n]*)\n(.*?)(?:\n[ \t]*\2[ \t]*(?=\n|$)|$)", re.DOTALL)
_PREFIX = re.compile(r"\w+=.*|sudo|env|time|timeout|command|npx|bunx|--yes|-y|\d+s?|do|then|if|\$", re.DOTALL)
_NOT_A_READ = re.compile(r"-[A-Za-z]*[IdFT]|-X(?:POST|PUT|PATCH|DELETE)|POST|PUT|PATCH|DELETE|HEAD|/dev/null")
_NOT_A_READ_OPTIONS = ("--head", "--spider", "--data", "--json", "--form", "--upload-file", "--post-")
_TAKES_A_URL = ("-e", "--referer", "-x", "--proxy", "-H", "-A", "-o", "--output")
_TRANSFER_FAILED = re.compile(r"curl: \((?!23\))\d+\)|wget: unable|ERROR [45]\d\d|^HTTP/[\d.]+ [45]\d\d", re.M)
_VARIABLE = re.compile(r"\$\{?\w+\}?")
_ANSI = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_COMMAND = 20_000  # shlex is slow, and a longer command is a file being written.


def command_of(given: Any) -> str:
    """The command line of a shell call, less any `bash -lc` around it."""
    if isinstance(given, dict):
        given = given.get("command") or given.get("cmd") or given.get("keystrokes")
    if isinstance(given, list):
        given = shlex.join(map(str, given))
    if not isinstance(given, str):
        return ""
    if len(given) < _LONGEST_COMMAND and (shell := _SHELL.match(given)):
        try:
            return shlex.split(given[shell.end() :])[0]
        except (ValueError, IndexError):
            return given[shell.end() :].strip("'\"")
    return given


def simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each command in a list or pipeline, as far as the quoting can be followed."""
    command = _HEREDOC.sub(r"\3", command[:_LONGEST_COMMAND]) if "<<" in command else command[:_LONGEST_COMMAND]
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip(";&|()\n"):
                if words:
                    yield words
                words = []
            elif words or not _PREFIX.fullmatch(word):
                words.append(word if words else word.rpartition("/")[2])
    except ValueError:
        pass
    if words:
        yield words


def heredocs(command: str) -> list[str]:
    return [found[4] for found in _HEREDOC.finditer(command)] if "<<" in command else []


def note_in(command: str, output: str | None) -> str | None:
    """The text of an `internalcot note`, or None where the command is something else."""
    for words in simple_commands(command):
        plain = [word for word in words if word not in ("--no-pace", "--receipt", "--")]
        if plain and plain[0].partition("@")[0] == "internalcot" and plain[1:2] == ["note"]:
            heredoc = _HEREDOC.search(command)
            printed = _ANSI.sub("", output or "").partition("internalcot> ")[2]
            written = heredoc[4] if heredoc else " ".join(plain[2:]) if _is_well_quoted(command) else ""
            return (written or printed).strip()
    return None


def _is_well_quoted(command: str) -> bool:
    try:
        shlex.split(command[:_LONGEST_COMMAND])
    except ValueError:
        return False
    return True


def downloads(command: str, action: Action) -> tuple[Page, ...]:
    """The pages that curl or wget asked for."""
    commands = list(simple_commands(command))
    urls = [url for words in commands if words[0] in ("curl", "wget") for url in _requested(words)]
    if any(url.startswith("$") for url in urls):
        # The address is in a variable, which the same command may have set.
        urls = [url for url in find_urls(command[:_LONGEST_COMMAND]) if not is_local(url)]
    if not urls:
        return ()
    output = action.output or ""
    ends = output if len(output) < 4000 else f"{output[:2000]}\n{output[-2000:]}"
    read: bool | None = action.outcome == "ok" or None
    if _TRANSFER_FAILED.search(ends) or is_error_page(output) or (len(commands) == 1 and reads_as_error(output)):
        read = False if len(urls) == 1 else None
    elif action.outcome == "error" and len(commands) == len(urls) == 1:
        # In a pipeline the exit status may be grep's.
        read = False
    return tuple(Page(url, None, read, status_in(output) if read is False else None) for url in dict.fromkeys(urls))


def _requested(words: list[str]) -> Iterator[str]:
    options = [word for before, word in pairwise(words) if not before.endswith(">")]
    if "-G" not in words and any(
        word.startswith(_NOT_A_READ_OPTIONS) or (words[0] == "curl" and _NOT_A_READ.fullmatch(word)) for word in options
    ):
        return
    for before, word in pairwise(words):
        url = word.removeprefix("--url=")
        is_address = url.startswith(("http://", "https://")) and not is_local(url)
        if before not in _TAKES_A_URL and (is_address or _VARIABLE.fullmatch(url)):
            yield url
