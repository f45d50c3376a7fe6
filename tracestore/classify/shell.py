"""Shell commands that are more than a tool call: pages read, searches, and `internalcot note`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tracestore.classify.listings import is_an_empty_listing, lists_the_web
from tracestore.classify.names import word_set
from tracestore.classify.page_content import lack_in
from tracestore.classify.payload import reads_as_error
from tracestore.classify.urls import find_urls, is_local
from tracestore.classify.web import status_in
from tracestore.log.actions import Action
from tracestore.model import Page
from tracestore.util.patterns import lazy

_SHELL = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c ")
_HEREDOC = re.compile(r"<<-? ?(['\"]?)(\w+)\1([^\n]*)\n(.*?)(?:\n[ \t]*\2[ \t]*(?=\n|$)|$)", re.DOTALL)
_PREFIX = re.compile(r"\w+=.*|sudo|env|time|timeout|command|npx|bunx|--yes|-y|\d+s?|do|then|if|\$", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_TOKEN = re.compile(
    r"""#[^\n]*|(?:[<>]&|&>|[^ \t\r\n;&|()<>'"\\]++|[<>]|'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.)++|\|[|&]?|[;&()\n]""",
    re.DOTALL,
)
_NOT_A_READ = re.compile(r"-[A-Za-z]*[IdFT]|-X(?:POST|PUT|PATCH|DELETE)|POST|PUT|PATCH|DELETE|HEAD|/dev/null")
_NOT_A_READ_OPTIONS = ("--head", "--spider", "--data", "--json", "--form", "--upload-file", "--post-")
_TAKES_A_URL = ("-e", "--referer", "-x", "--proxy", "-H", "-A", "-o", "--output")
_POWERSHELL_GETTERS = ("invoke-webrequest", "invoke-restmethod", "iwr", "irm")
_MAY_DOWNLOAD = ("curl", "wget", *_POWERSHELL_GETTERS)
_POWERSHELL = re.compile(r"(?:pwsh|powershell)(?:\.exe)?", re.IGNORECASE)
_SAVES = re.compile(r"(?<!2)>|\s-[a-zA-Z]*[oO]\b|--(?:output|remote-name)|-OutFile|^\$\w+ ?=", re.IGNORECASE)
_TRANSFER_FAILED = lazy(
    r"curl: \((?!23\))\d+\)|wget: unable|ERROR [45]\d\d|^HTTP/[\d.]+ [45]\d\d"
    r"|^\W*(?:Invoke-WebRequest|Invoke-RestMethod|iwr|irm|curl|wget) ?: (?!\()"
    r"|does not indicate success|WebCmdlet\w+Exception",
    re.MULTILINE,
)
_NOT_THE_WEB = word_set("cd cat head tail grep rg sed jq echo ls find git gh npm pip cargo apt apt-cache brew export")
_QUERY_OPTIONS = ("--query", "-q", "-Query")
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


def pipelines(command: str) -> list[list[list[str]]]:
    """Each pipeline of a command line, as the words of its stages. The words keep their quotes."""
    command = (_HEREDOC.sub(r" <<\1\2\1 \3", command) if "<<" in command else command)[:_LONGEST_COMMAND]
    found: list[list[list[str]]] = []
    words: list[str] = []
    piped = False
    for token in _TOKEN.findall(command.replace("\\\n", " ")):
        if token[0] in ";&|()\n#" and token[1:2] != ">":
            piped = token in ("|", "|&") or (piped and not words)
            words = []
        elif words:
            words.append(token)
        elif not _PREFIX.fullmatch(token):
            words = [unquoted(token).rpartition("/")[2]]
            if not (piped and found):
                found.append([])
            found[-1].append(words)
    return found


def unquoted(word: str) -> str:
    return _QUOTED.sub(_inside, word) if "'" in word or '"' in word or "\\" in word else word


def _inside(quoted: re.Match[str]) -> str:
    return quoted[1] or quoted[3] or re.sub(r'\\(["\\])', r"\1", quoted[2] or "")


def simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each command in a list or pipeline, as far as the quoting can be followed."""
    for stages in pipelines(command):
        for program, *rest in stages:
            yield [program, *(unquoted(word) for word in rest if not word.startswith("<<") or word.startswith("<<<"))]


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


def search_in(command: str, action: Action) -> tuple[str, ...] | None:
    """The query of a command that searched the web, as far as it shows. None for any other command."""
    start = command[:2000].lower()
    output = action.output or ""
    if not ("search" in start or "query" in start or "q=" in start) or not ("http" in output or "results" in output):
        return None
    for words in simple_commands(command):
        if words[0] in _NOT_THE_WEB:
            continue
        program = [word for word in words[:3] if " " not in word and not word.startswith("-")]
        is_named = any("search" in word.lower() for word in program)
        if lists_the_web(action, 1 if is_named else None) or is_an_empty_listing(action):
            given = [word for before, word in pairwise(words) if before in _QUERY_OPTIONS]
            return tuple(given or [word for word in words[1:] if " " in word and ":" not in word][:1])
    return None


def downloads(command: str, action: Action) -> tuple[Page, ...]:
    """The pages that curl, wget or PowerShell asked for."""
    lowered = command[:_LONGEST_COMMAND].lower()
    if ("http" not in lowered and "$" not in lowered) or not any(name in lowered for name in _MAY_DOWNLOAD):
        return ()
    commands = list(_unwrapped(command))
    urls = [url for words in commands if _program(words) in _MAY_DOWNLOAD for url in _requested(words)]
    if any(url.startswith("$") for url in urls):
        # The address is in a variable, which the same command may have set.
        urls = [url for url in find_urls(command[:_LONGEST_COMMAND]) if not is_local(url)]
    if not urls:
        return ()
    output = action.output or ""
    ends = output if len(output) < 4000 else f"{output[:2000]}\n{output[-2000:]}"
    # In a pipeline, the exit status and an empty output may be grep's.
    is_alone = len(commands) == len(urls) == 1
    read: bool | None
    if _TRANSFER_FAILED.search(ends) or (len(commands) == 1 and reads_as_error(output)):
        read, lack = False, None
    elif action.outcome != "ok":
        read, lack = False if is_alone and action.outcome == "error" else None, None
    else:
        lack = lack_in(output) if action.output is not None else None
        printed_it = is_alone and not _SAVES.search(command) and (_program(commands[0]) != "wget")
        lack = lack if lack != "empty" or printed_it or "<" in output else None
        read = lack is None
    if read is False and len(urls) > 1:
        read = lack = None
    status = status_in(output) if read is False else None
    return tuple(Page(url, None, read, status, lack) for url in dict.fromkeys(urls))


def web_commands(command: str) -> Iterator[list[str]]:
    """The words of each use of curl, wget or PowerShell's like."""
    lowered = command[:_LONGEST_COMMAND].lower()
    if any(name in lowered for name in _MAY_DOWNLOAD):
        yield from (words for words in _unwrapped(command) if _program(words) in _MAY_DOWNLOAD)


def _unwrapped(command: str) -> Iterator[list[str]]:
    """`simple_commands`, through `pwsh -Command` and PowerShell's `$page = ...`."""
    for words in simple_commands(command):
        if _POWERSHELL.fullmatch(words[0]):
            script = [word for word in words[1:] if not word.lower().startswith(("-no", "-c"))]
            yield from simple_commands(" ".join(script))
        elif words[1:2] == ["="] and words[2:]:
            yield words[2:]
        elif not words[0].startswith("."):  # As in `(iwr URL).Content`.
            yield words


def _program(words: list[str]) -> str:
    return words[0].lower().removesuffix(".exe")


def _requested(words: list[str]) -> Iterator[str]:
    options = [word for before, word in pairwise(words) if not before.endswith(">")]
    if _program(words) in _POWERSHELL_GETTERS:
        sends = any(before.lower() == "-method" and word.lower() != "get" for before, word in pairwise(words))
    else:
        is_curl = _program(words) == "curl"
        sends = "-G" not in words and any(
            word.startswith(_NOT_A_READ_OPTIONS) or (is_curl and _NOT_A_READ.fullmatch(word)) for word in options
        )
    for before, word in pairwise(words) if not sends else ():
        url = word.removeprefix("--url=")
        is_address = url.startswith(("http://", "https://")) and not is_local(url)
        if before not in _TAKES_A_URL and (is_address or _VARIABLE.fullmatch(url)):
            yield url
