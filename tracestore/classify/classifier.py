"""Gives each action its kind, its typed fields and a one-line summary, whichever format it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from tracestore.classify import coding, listings, shell, thinking, web
from tracestore.classify.names import (
    Role,
    bare_name,
    is_named,
    makes_requests,
    may_open_pages,
    name_words,
    only_reads,
    role_by_name,
    word_set,
)
from tracestore.classify.payload import Fields, fields_of, strings_in, strip_wrappers
from tracestore.classify.refusals import why_not_run
from tracestore.classify.summary import summarise
from tracestore.classify.urls import is_local
from tracestore.log.actions import Action
from tracestore.model import Facts, Kind
from tracestore.settings import Settings

__all__ = ["NO_FACTS", "Classifier", "bare_name", "strip_wrappers"]

NO_FACTS = Facts()  # Shared by most steps, so never changed.
_READERS = {
    "search": web.search_facts,
    "fetch": web.fetch_facts,
    "report": web.report_facts,
    "plan": thinking.plan_facts,
    "think": thinking.think_facts,
    "verify": thinking.verify_facts,
    "review": thinking.verify_facts,
}
# Only `item` counts on other tools: a shop's `item_id` is no task.
_ITEM_FIELDS = ("item", "item_id", "story_id", "news_id", "article_id", "story")
_LEAST_PAGE = 300
_SENDING = word_set("body json data payload post put patch delete")


class Classifier:
    """One classifier for all formats. `[tools]` adds the user's own names, such as `think = ["ponder"]`."""

    def __init__(self, settings: Settings) -> None:
        self._own_names = cast("dict[Role, tuple[str, ...]]", settings.table("tools"))
        self._roles: dict[str, Role] = {}

    def classify(self, action: Action, folder: str = "") -> tuple[Kind, Facts, str]:
        """`folder` is where the session worked. It only shortens the summary."""
        kind: Kind = "message" if action.kind == "text" else action.kind or "tool"
        try:
            kind, facts = self._read(action, kind)
            if action.outcome in ("error", "cancelled") and (not_run := why_not_run(action)):
                facts = replace(facts, not_run=not_run)
            return kind, facts, summarise(action, kind, facts, folder)
        except Exception:
            # A damaged log can hold anything in any field, and the step must still be listed.
            return kind, NO_FACTS, ""

    def role(self, tool: str) -> Role:
        if (role := self._roles.get(tool)) is None:
            own = (role for role, names in self._own_names.items() if is_named(tool, names))
            role = self._roles[tool] = next(own, role_by_name(tool))
        return role

    def _read(self, action: Action, kind: Kind) -> tuple[Kind, Facts]:
        role: str = kind
        if action.tool is not None and kind == "tool":
            role = self.role(action.tool)
            if role == "shell":
                return self._shell(action)
            if action.kind is not None:
                role = role if role == "report" else "tool"
            elif role == "tool":
                role = self._role_by_payload(action, action.tool)
            kind = "tool" if role == "report" else role  # type: ignore[assignment]
        if (reader := _READERS.get(role)) is None:
            item = _item(action, action.input if action.tool and type(action.input) is dict else {}, ("item",))
            return kind, _with_item(coding.call_facts(action, action.tool) if action.tool else None, item)
        arguments = fields_of(action.input)
        facts = reader(action, arguments)
        facts.item = _item(action, arguments, _ITEM_FIELDS)
        if facts.item is None and kind == "verify":
            facts.item = _item(action, fields_of(action.output), _ITEM_FIELDS)
        return kind, facts

    def _shell(self, action: Action) -> tuple[Kind, Facts]:
        command = shell.command_of(action.input)
        if "internalcot" in command and (note := shell.note_in(command, action.output)) is not None:
            return "tool" if action.kind else "think", Facts(item=action.item, thought=note)
        if action.kind is None and (queries := shell.search_in(command, action)) is not None:
            return "search", replace(web.search_facts(action, {"queries": list(queries)}), item=action.item)
        facts = coding.command_facts(action, command)
        if pages := shell.downloads(command, action):
            facts = replace(facts or NO_FACTS, pages=pages)
        return "tool", _with_item(facts, action.item)

    def _role_by_payload(self, action: Action, tool: str) -> Role:
        if action.child:
            return "delegate"
        if "tool" in self._own_names and is_named(tool, self._own_names["tool"]):
            return "tool"
        given = action.input if type(action.input) is dict else {}
        if "http" in (action.output or "") and _searches(action, tool, given):
            return "search"
        if _opens_a_page(tool, given) or _turns_a_url_into_text(given, action.output or ""):
            return "fetch"
        # A file that holds a verdict is not a verdict.
        if only_reads(tool) or "file_path" in given or "path" in given or "code" in given:
            return "tool"
        arguments = fields_of(given, 0)
        if "current_assessment" in arguments:
            return "think"
        output = action.output or ""
        in_result = (
            len(output) < 8000 and "rimary" in output and thinking.has_verdict(fields_of(strip_wrappers(output)))
        )
        return "verify" if in_result or thinking.has_verdict(arguments) else "tool"


def _with_item(facts: Facts | None, item: str | None) -> Facts:
    return facts or NO_FACTS if item is None else replace(facts or NO_FACTS, item=item)


def _searches(action: Action, tool: str, given: Fields) -> bool:
    if "path" in given or "file_path" in given:
        return False
    arguments = fields_of(given, 0)
    if web.asked_in(arguments) is None and "q=" not in str(arguments.get("url")):
        return False
    return listings.lists_the_web(action, 2 if "search" in name_words(tool) else None)


def _opens_a_page(tool: str, given: Fields) -> bool:
    is_client = makes_requests(tool)
    if not (is_client or may_open_pages(tool)) or not any(text.startswith("http") for text in strings_in(given)):
        return False
    arguments = fields_of(given, 0)
    urls = [url for url in web.requested_urls(arguments) if url.startswith("http")]
    if not is_client:
        return bool(urls)
    only_gets = str(arguments.get("method", "GET")).upper() == "GET" and _SENDING.isdisjoint(
        (*arguments, *name_words(tool))
    )
    return only_gets and not all(map(is_local, urls))


def _turns_a_url_into_text(given: Fields, output: str) -> bool:
    """Whatever its name. A receipt is shorter, or is JSON."""
    if len(given) != 1 or len(output) < _LEAST_PAGE or output.startswith(("{", "[")):
        return False
    return any(url.startswith("http") and not is_local(url) for url in web.requested_urls(fields_of(given, 0)))


def _item(action: Action, fields: Fields, names: tuple[str, ...]) -> str | None:
    if action.item is not None:
        return action.item
    for name in names:
        value = fields.get(name)
        if isinstance(value, dict):
            value = value.get("id") or value.get("title")
        if type(value) in (str, int) and (item := str(value).strip()):
            return item
    return None
