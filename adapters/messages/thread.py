"""Writes the messages of one conversation."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects import Conversation, anthropic_usage, openai_usage
from tracestore.adapters.dialects.responses import add_item
from tracestore.adapters.messages.shapes import ROLES, Item, members
from tracestore.adapters.messages.shell_agent import ShellRun
from tracestore.sdk import SessionDraft, Transcript


class Thread:
    def __init__(self, out: Transcript, session: SessionDraft, is_shell_run: bool = False) -> None:
        self.session = session
        self._out = out
        self.conversation = Conversation(session)
        self._shell = ShellRun(self.conversation) if is_shell_run else None

    def add(self, item: Item) -> None:
        # mini-swe-agent keeps the whole response beside the message that it took from it.
        extra = item.get("extra")
        response = extra["response"] if type(extra) is dict and type(extra.get("response")) is dict else item
        time = item.get("timestamp") or response.get("created_at") or response.get("created")
        self.conversation.begin_message(time)
        for member in members(item):
            self._add_member(member if response is item else {**members(response)[0], **member})
        if type(counts := response.get("usage")) is dict:
            self._spend(counts, response.get("model"))

    def _add_member(self, member: Item) -> None:
        role = member.get("role")
        if self._shell and role:
            self._shell.add(member)
        elif not add_item(self.conversation, member):
            if "type" in member:
                self._out.unknown(member["type"])
            else:
                self._out.warn("not a message: it has neither `role` nor `type`")
        elif role and role.lower() not in ROLES and (step := self.session.get(self.conversation.first_key or "")):
            step.details = {**(step.details or {}), "speaker": role}

    def _spend(self, counts: dict[str, Any], model: str | None) -> None:
        is_openai = "prompt_tokens" in counts or "input_tokens_details" in counts
        usage = (openai_usage if is_openai else anthropic_usage)(counts, model or self.session.tags.get("model"))
        if type(counts.get("cost")) in (int, float):
            usage.cost = counts["cost"]
        self.conversation.add_usage(usage)
