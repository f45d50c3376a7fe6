"""Writes the messages of one conversation."""

from __future__ import annotations

from typing import Any

from tracestore.adapters.dialects import Conversation, anthropic_usage, openai_usage
from tracestore.adapters.dialects.responses import add_item
from tracestore.adapters.messages.leftovers import account_for
from tracestore.adapters.messages.shapes import ROLES, Item, members
from tracestore.adapters.messages.shell_agent import ShellRun
from tracestore.sdk import SessionDraft


class Thread:
    def __init__(self, session: SessionDraft, is_shell_run: bool = False) -> None:
        self.session = session
        self._has_replied = False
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
        role, steps = member.get("role"), len(self.session)
        if self._shell and role:
            self._shell.add(member)
            return
        # A list may be cut so that it begins with a result. Later on, that means that its call was not understood.
        if (
            role in ("tool", "function")
            and self._has_replied
            and not self.conversation.awaits(member.get("tool_call_id"))
        ):
            self.session.leave_unread("the call that a result answers")
        self._has_replied |= role == "assistant"
        if not add_item(self.conversation, member):
            self.session.leave_unread(f"a `{member['type']}` item" if "type" in member else "an item without a `role`")
        elif role:
            account_for(self.session, member, len(self.session) > steps)
            if role.lower() not in ROLES and (step := self.session.get(self.conversation.first_key or "")):
                step.details = {**(step.details or {}), "speaker": role}

    def _spend(self, counts: dict[str, Any], model: str | None) -> None:
        is_openai = "prompt_tokens" in counts or "input_tokens_details" in counts
        usage = (openai_usage if is_openai else anthropic_usage)(counts, model or self.session.tags.get("model"))
        if type(counts.get("cost")) in (int, float):
            usage.cost = counts["cost"]
        self.conversation.add_usage(usage)
