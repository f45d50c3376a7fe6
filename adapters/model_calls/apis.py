"""The three model APIs that are understood: where each keeps its conversation, and how it replies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tracestore.adapters.dialects import anthropic_usage, openai_usage
from tracestore.adapters.model_calls import streams
from tracestore.adapters.model_calls.streams import Json
from tracestore.sdk import Usage


class Api(NamedTuple):
    endpoint: str
    history: str  # The request's field for the conversation.
    system: str | None  # And for its instructions, where they stand apart.
    join: Callable[[Iterable[Json]], Json]
    split: Callable[[Json], bytes]
    items: Callable[[Json], list[Any]]  # Of a reply, in the shape of the conversation's.
    is_finished: Callable[[Json], object]
    usage: Callable[[Json, str | None], Usage]
    key_variable: str = "OPENAI_API_KEY"


_APIS = (
    Api(
        "/chat/completions",
        "messages",
        None,
        streams.join_chat,
        streams.split_chat,
        lambda reply: [choice["message"] for choice in reply["choices"][:1]],
        lambda reply: any(choice.get("finish_reason") for choice in reply["choices"]),
        openai_usage,
    ),
    Api(
        "/responses",
        "input",
        "instructions",
        streams.join_response,
        streams.split_response,
        lambda reply: list(reply["output"]),
        lambda reply: reply.get("status"),
        openai_usage,
    ),
    Api(
        "/messages",
        "messages",
        "system",
        streams.join_message,
        streams.split_message,
        lambda reply: [{"role": "assistant", "content": reply["content"]}],
        lambda reply: reply.get("stop_reason"),
        anthropic_usage,
        "ANTHROPIC_API_KEY",
    ),
)
KEY_VARIABLES = sorted({api.key_variable for api in _APIS})


def api_of(method: str, path: str, body: Any) -> Api | None:
    if method != "POST" or type(body) is not dict:
        return None
    # A thread of OpenAI's Assistants has `/messages` too, and a response may need no input.
    fitting = (api for api in _APIS if api.history in body or api.history == "input")
    return next((api for api in fitting if path.rstrip("/").endswith(api.endpoint)), None)


def short_path(path: str) -> str:
    """Without what a base address adds, such as `/api/v1`."""
    return re.sub(r"^.*/v\d+[a-z]*(?=/)", "", path)
