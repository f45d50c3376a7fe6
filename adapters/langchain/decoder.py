"""Reads LangChain's lists as any other message lists, and a checkpointed thread from the rows made of it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tracestore.adapters.dialects import langchain, text_of
from tracestore.adapters.messages.decoder import MessagesDecoder
from tracestore.adapters.messages.shapes import Item
from tracestore.adapters.messages.thread import Thread
from tracestore.sdk import Record, Transcript

THREAD = "langgraph_thread"
_ROLES = {"human": "user", "user": "user", "ai": "assistant", "assistant": "assistant", "system": "system"}
# A graph's state, in an object of the application's own.
_DEEPEST_LIST = 2


def holds_messages(value: Any, depth: int = _DEEPEST_LIST) -> bool:
    if type(value) is list:
        return any(map(_is_langchains, value[:5]))
    if _is_langchains(value):
        return True
    return depth > 0 and type(value) is dict and any(holds_messages(inner, depth - 1) for inner in value.values())


def _is_langchains(value: Any) -> bool:
    """Other logs have a `type` such as "tool" and a `content` too."""
    message = langchain.unwrap(value)
    return message is not None and (
        "lc" in value or "additional_kwargs" in message or (message["type"] in ("human", "ai") and "role" not in value)
    )


def as_item(value: Any) -> Any:
    """A message or a pair such as `("user", "Hello")`, with the `role` that lists are known by. Else the value."""
    if message := langchain.unwrap(value):
        return {"role": _ROLES.get(message["type"], message["type"]), **message}
    if type(value) is list and len(value) == 2 and str(value[0]) in _ROLES:
        return {"role": _ROLES[value[0]], "content": value[1]}
    return value


def _with_roles(value: Any, depth: int = _DEEPEST_LIST) -> Any:
    if (item := as_item(value)) is not value:
        return item
    if type(value) is list:
        return [*map(as_item, value)]
    if depth == 0 or type(value) is not dict or "role" in value:
        return value
    fields = {name: _with_roles(inner, depth - 1) for name, inner in value.items()}
    for name, inner in value.items():
        if type(inner) is dict and "messages" in inner and "messages" not in fields:
            fields = fields.pop(name) | fields
    return fields


class LangChainThread(Thread):
    def add(self, item: Item) -> None:
        if (message := langchain.unwrap(item)) is None:
            super().add(item)
            return
        self.conversation.begin_message(item.get("timestamp"))
        langchain.add_message(self.conversation, message)
        if usage := langchain.usage_of(message):
            self.conversation.add_usage(usage)


class LangChainDecoder(MessagesDecoder):
    thread_type = LangChainThread

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._threads: dict[tuple[str, str], Thread] = {}

    def feed(self, record: Record) -> None:
        row = record.value
        if THREAD not in row:
            super().feed(replace(record, value=_with_roles(row)))
            return
        thread = self._threads.get((row[THREAD], row["subgraph"])) or self._begin(row)
        self.out.claim(thread.session)
        if "unread" in row:
            thread.session.leave_unread(row["unread"])
            return
        thread.conversation.dropped = bool(row.get("dropped"))
        if "error" in row:
            thread.conversation.begin_message(row.get("time"))
            thread.conversation.say("error", text_of(row["error"]))
        else:
            thread.add({**row["message"], "timestamp": row.get("time")})

    def _begin(self, row: dict[str, Any]) -> Thread:
        name, subgraph = row[THREAD], row["subgraph"]
        session = self.out.session(f"{name}/{subgraph}" if subgraph else name, self.out.identify(name) == name)
        session.tags["thread_id"] = name
        if subgraph:
            session.name = f"{name}/{subgraph.rpartition('|')[2].partition(':')[0]}"
            parent = self._threads.get((name, row.get("parent", "")))
            session.parent = parent.session.id if parent else self.out.identify(name)
            if parent and (call := parent.session.get(row.get("call") or "")):
                call.child = session.id
        thread = self._threads[name, subgraph] = LangChainThread(session)
        return thread
