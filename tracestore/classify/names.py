"""What a tool's name says about it, whichever host decorated the name."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from tracestore.classify.spelling import field_name

Role = Literal["search", "fetch", "think", "plan", "verify", "review", "delegate", "answer", "report", "shell", "tool"]

_HASH_SUFFIX = re.compile(r"_[0-9a-f]{12}$")
# Names are compared in lower case and without separators.
_NAMES: dict[Role, str] = {
    "search": "search websearchcall websearchpreview 検索 ウェブ検索 web検索",
    "fetch": "fetch fetchurl fetchpage fetchwebpage readurl readwebpage openurl openpage visitpage visitwebpage browse "
    "webextract scrape httpget 取得 ページ取得",
    "think": "think thinktool thinking sequentialthinking internalcot reflect 思考 熟考",
    "plan": "plan makeplan createresearchplan updateplan todo todowrite todolist writetodos progresscard tasktracker "
    "tasktracking taskcreate taskupdate exitplanmode 計画",
    "verify": "verifyclaim verifyclaims verifyfact verifyfacts verifysource verifysources verifyarticle verifynews "
    "verifyitem verifystory verification factcheck 検証",
    "review": "finalreview 最終確認 最終レビュー",
    "delegate": "task agent subagent subagentfork sessionsspawn spawnagent delegate delegatetask delegatetoagent "
    "invokeagent conductresearch",
    "answer": "finalanswer finish attemptcompletion completetask",
    "report": "deepresearchrun perplexityresearch",
    "shell": "bash sh shell exec terminal run runcommand bashcommand shellcommand execcommand executebash "
    "executecommand runshellcommand commandexecution localshell localshellcall runterminalcmd powershell "
    "pwsh",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_ENDINGS: dict[str, Role] = {
    "websearch": "search",
    "webfetch": "fetch",
    "deepthink": "think",
    "verify": "verify",
    "finalreview": "review",
    "sequentialthinking": "think",
    "deepresearch": "report",
}


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_OF_THE_WEB = word_set(
    "web news internet online google bing brave tavily exa duckduckgo ddg serp serper searxng perplexity firecrawl "
    "jina kagi wikipedia arxiv engine x twitter kimi baidu"
)
_OPENING = word_set(
    "fetch browse browser scrape crawl crawling navigate visit extract read reader get open download view load parse "
    "convert pdf"
)
_REQUESTING = word_set("http request api curl")
_READING = word_set(
    "get list read search find grep glob view show lookup look query describe fetch calculate count ls cat inspect"
)


@lru_cache(maxsize=4096)
def bare_name(tool: str) -> str:
    """`verify` from `mcp__notes__verify`, `notes__verify`, `mcp_notes_verify` or `mcp:notes:notes__verify`."""
    name = re.split("[:/]", tool.strip())[-1].removeprefix("functions.")
    if "__" in name:
        name = name.rpartition("__")[2]
    elif name.startswith("mcp_"):
        name = name.split("_", 2)[-1]
    return _HASH_SUFFIX.sub("", name) or tool


@lru_cache(maxsize=4096)
def name_words(tool: str) -> tuple[str, ...]:
    return tuple(field_name(bare_name(tool)).split("_"))


@lru_cache(maxsize=4096)
def role_by_name(tool: str) -> Role:
    bare = bare_name(tool)
    whole = _squashed(tool)
    for ending, role in _ENDINGS.items():
        if whole.endswith(ending) or _squashed(bare).endswith(ending):
            return role
    if known := _ROLES.get(_squashed(bare)) or _ROLES.get(_squashed(bare.rpartition(".")[2])):
        return known
    words = name_words(tool)
    return "search" if "search" in words and not _OF_THE_WEB.isdisjoint(words) else "tool"


@lru_cache(maxsize=4096)
def may_open_pages(tool: str) -> bool:
    return not _OPENING.isdisjoint(name_words(tool))


@lru_cache(maxsize=4096)
def makes_requests(tool: str) -> bool:
    """Whether it is a general HTTP client, whose method tells what it does."""
    return not _REQUESTING.isdisjoint(name_words(tool))


@lru_cache(maxsize=4096)
def only_reads(tool: str) -> bool:
    words = name_words(tool)
    return words[0] in _READING or words[-1] in _READING


def is_named(tool: str, patterns: tuple[str, ...]) -> bool:
    """Whether one of the user's names, which may hold `*`, is this tool's full or bare name."""
    names = (tool.lower(), bare_name(tool).lower())
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
