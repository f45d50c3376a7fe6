"""Calls that change the outside world, and the text that they send there."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from tracestore.analysis.addresses import Effect, requests_of
from tracestore.analysis.posts import Post, post_by_command, post_by_request
from tracestore.classify.names import (
    bare_name,
    is_named,
    makes_requests,
    name_words,
    only_reads,
    role_by_name,
    word_set,
)
from tracestore.classify.payload import fields_of, first_text, strings_in
from tracestore.classify.shell import command_of
from tracestore.classify.spelling import as_bool
from tracestore.model import Step
from tracestore.settings import Settings

_VERBS: dict[Effect, frozenset[str]] = {
    "delete": word_set("delete remove unpublish"),
    "send": word_set("send deliver notify reply message email mail sms dm slack discord telegram webhook"),
    "publish": word_set("publish post tweet toot broadcast"),
}
_JAPANESE_VERBS: dict[Effect, str] = {"delete": "削除", "send": "送信|通知|返信", "publish": "公開|投稿|配信|掲載"}
_WRITINGS = word_set("article post story news entry page comment newsletter digest")
_HANDING_IN = word_set("create submit upload push")
# These stay on the agent's machine, or go to another agent.
_INWARD = word_set(
    "draft preview file files dir directory input keys sessions agent memory todo task queue history http"
)
_OUTWARD_ACTIONS = re.compile("send|reply|post|publish|broadcast|create|edit|update|delete", re.IGNORECASE)
_ADDRESSING = word_set(
    "action channel to cc bcc from target recipient recipients account_id chat_id thread_id reply_to url webhook "
    "webhook_url endpoint destination site item id slug status format image image_url media media_url thumbnail"
)


class Effects:
    """Tells side effects by a tool's name, or by where a request goes. The user's lists of names come first."""

    def __init__(self, acting: tuple[str, ...] = (), harmless: tuple[str, ...] = ()) -> None:
        self._acting = acting
        self._harmless = harmless
        self._by_tool: dict[str, Effect | None] = {}

    def of_tool(self, tool: str) -> Effect | None:
        if tool not in self._by_tool:
            effect = _by_name(tool) or ("publish" if is_named(tool, self._acting) else None)
            self._by_tool[tool] = None if is_named(tool, self._harmless) else effect
        return self._by_tool[tool]

    def of(self, step: Step) -> Effect | None:
        if step.kind != "tool" or not step.tool:
            return None
        if (effect := self.of_tool(step.tool)) is None:
            post = _post(step)
            return post.effect if post and not is_named(step.tool, self._harmless) else None
        fields = fields_of(step.input, 0)
        action = fields.get("action")
        if isinstance(action, str) and not _OUTWARD_ACTIONS.search(action):
            return None
        rehearsal = any(as_bool(fields.get(name)) for name in ("dry_run", "draft", "preview"))
        return None if rehearsal or fields.get("status") in ("draft", "下書き") else effect

    def risked(self, step: Step) -> Effect | None:
        """For a call that has yet to run. A request counts even if it holds no text, or stays on this machine."""
        if step.tool is None or is_named(step.tool, self._harmless):
            return None
        return self.of(step) or next(filter(None, (request.effect for request in requests_of(step))), None)


def configured_effects(settings: Settings) -> Effects:
    table = settings.table("rules")
    return _effects(table.get("side-effects", ()), table.get("no-side-effects", ()))


_effects = lru_cache(maxsize=8)(Effects)


def published_text(step: Step) -> str:
    """The text that an answer, or a call that publishes or sends, holds itself. `Trace.said` adds its drafts."""
    if step.kind == "answer":
        given, output, _ = step.body
        if step.tool is None:
            return output or content_of(given)
        return (
            first_text(fields_of(given, 0), "message", "answer", "result", "text") or content_of(given) or output or ""
        )
    return post.text if (post := _post(step)) else content_of(step.input)


def _post(step: Step) -> Post | None:
    tool = step.tool or ""
    if role_by_name(tool) == "shell":
        return post_by_command(command_of(step.input))
    if not makes_requests(tool):
        return None
    return post_by_request({"method": name_words(tool)[-1]} | fields_of(step.input, 0))


def content_of(given: Any) -> str:
    if isinstance(given, dict):
        given = [value for name, value in fields_of(given, 0).items() if name not in _ADDRESSING]
    return "\n".join(strings_in(given))


def _by_name(tool: str) -> Effect | None:
    words, name = name_words(tool), bare_name(tool)
    # Claude Code's SendMessage writes to a teammate.
    if only_reads(tool) or not _INWARD.isdisjoint(words) or tool == "SendMessage" or "下書き" in name:
        return "publish" if words[0] == "publish" else None
    if not _WRITINGS.isdisjoint(words) and not {"update", "edit"}.isdisjoint(words):
        return "update"
    for effect, verbs in _VERBS.items():
        if not verbs.isdisjoint(words) or re.search(_JAPANESE_VERBS[effect], name):
            return effect
    return "publish" if not _WRITINGS.isdisjoint(words) and not _HANDING_IN.isdisjoint(words) else None
