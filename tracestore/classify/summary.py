"""The one line that stands for a step in a list."""

from __future__ import annotations

from tracestore.classify.payload import strings_in, strip_wrappers
from tracestore.classify.refusals import users_words
from tracestore.classify.shell import command_of
from tracestore.log.actions import Action
from tracestore.model import Facts, Kind, Page
from tracestore.util.paths import relative, shortened
from tracestore.util.text import counted, one_line

WIDTH = 80
_BESIDE_WORDS = 26
_TELLING_ARGUMENTS = ("file_path", "path", "title", "description", "query", "url", "message", "text", "task")


def summarise(action: Action, kind: Kind, facts: Facts, folder: str = "") -> str:
    """Paths are told from `folder`, where the session worked."""
    line = _of_file(action, relative(facts.file, folder)) if facts.file else _line(action, kind, facts, folder)
    if facts.not_run == "denied" and (words := users_words(action.output, action.details)):
        subject = shortened(line, _BESIDE_WORDS) if facts.file else one_line(line, _BESIDE_WORDS)
        return one_line(f"{subject} · “{words[:WIDTH]}”", WIDTH)
    return line


def _line(action: Action, kind: Kind, facts: Facts, folder: str) -> str:
    text, tail = _describe(kind, facts)
    if not text and not tail:
        text = facts.command or _gist(action, folder)
        if folder and action.tool and folder in text:
            text = text.removeprefix(f"cd {folder} && ").replace(f" {folder}/", " ")
    # Escapes for unprintable characters can make the line longer than `one_line` was asked for.
    line = one_line(text, WIDTH - len(tail))[: WIDTH - len(tail)]
    return line + tail if line else tail.lstrip(" ·")


def _describe(kind: Kind, facts: Facts) -> tuple[str, str]:
    """A text that may be cut, and a short end that is always shown."""
    if kind == "search":
        return " | ".join(facts.queries), "" if facts.hits is None else f" · {counted(len(facts.hits), 'hit')}"
    if kind == "fetch" and facts.pages:
        return facts.pages[0].url, _outcome(facts.pages)
    if kind == "plan":
        return facts.goal or "; ".join(facts.plan[:8]), ""
    if kind == "think":
        text = facts.thought or next(iter(facts.conflicts or facts.uncertainties or ()), "") or facts.next_action or ""
        return text, "" if facts.confidence is None else f" · confidence {facts.confidence:.2f}"
    if facts.verdict:
        notes = [facts.verdict, *_doubts(facts), facts.item or facts.claim]
        return " · ".join(filter(None, notes)), ""
    return facts.claim or "", ""


def _outcome(pages: tuple[Page, ...]) -> str:
    unread = sum(page.read is False for page in pages)
    if len(pages) > 1:
        return f" · {len(pages)} pages" + (f", {unread} not read" if unread else "")
    return f" · not read{f' ({pages[0].status})' if pages[0].status else ''}" if unread else ""


def _doubts(facts: Facts) -> list[str]:
    doubts = {
        "no primary source": facts.primary_source_found is False,
        "date unverified": facts.date_verified is False,
        counted(len(facts.conflicts or ()), "conflict"): facts.conflicts,
        counted(len(facts.unsupported or ()), "unsupported claim"): facts.unsupported,
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def _of_file(action: Action, path: str) -> str:
    # One tool may view, create and replace, as its `command` says.
    verb = action.input.get("command") if type(action.input) is dict else None
    lead = f"{verb} " if type(verb) is str and verb.isidentifier() and len(verb) < 20 else ""
    return lead + shortened(one_line(path[-200:], 200), WIDTH - len(lead))


def _gist(action: Action, folder: str) -> str:
    given = action.input
    if action.tool is None:
        text = action.output or next(strings_in(given), "")
        return strip_wrappers(text) if text.startswith(("<", "SECURITY")) else text
    if isinstance(given, dict):
        if isinstance(pattern := given.get("pattern"), str) and "url" not in given:
            place = given.get("path") or given.get("dir_path") or given.get("glob") or given.get("include")
            return f"{pattern} in {relative(place, folder)}" if isinstance(place, str) and place != folder else pattern
        command = command_of(given)
        for name in _TELLING_ARGUMENTS if " " not in command else ():
            if isinstance(value := given.get(name), str) and value:
                return f"{command} {value[:200]}"
        if command:
            return command
        given = [f"{key}={str(value)[:WIDTH]}" for key, value in list(given.items())[:8]]
    return " ".join(text[:200] for text in strings_in(given)) or action.output or ""
