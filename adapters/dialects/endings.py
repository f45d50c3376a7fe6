"""A model response that asks for no call, and yet is no whole reply."""

from __future__ import annotations

from tracestore.sdk import Action, parse_json, timestamp

_AT_THE_LIMIT = frozenset({"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"})
_FINISHED = frozenset({"stop", "end_turn", "completed", "stop_sequence"})
_REASONS = frozenset({"finishreason", "stopreason", "donereason", "status"})
# What the model wrote or was sent may use the same words.
_NOT_METADATA = frozenset({"content", "parts", "input", "tool_calls", "parsed", "tools"})


def limit_in(response: object, depth: int = 8) -> str | None:
    """The reason for stopping in a response of any shape, or in its JSON, if that reason is the token limit."""
    if type(response) is str:
        may_say_so = any(word in response or word.upper() in response for word in _AT_THE_LIMIT)
        response = parse_json(response) if may_say_so else None
    if type(response) is list:
        response = {"last": response[-1]} if response else None
    for name, value in response.items() if type(response) is dict and depth else ():
        if type(value) is str:
            if str(name).lower().replace("_", "") in _REASONS and value.lower() in _AT_THE_LIMIT:
                return value
        elif name not in _NOT_METADATA and (reason := limit_in(value, depth - 1)):
            return reason
    return None


def bad_ending(reason: object, has_text: bool, time: object = None) -> Action | None:
    """The step that tells of it, if the reply was cut short or empty. `reason` is why it stopped, in any API's word."""
    word = str(reason).lower().replace("-", "_")
    if word in _AT_THE_LIMIT:
        return Action(
            "error", None, None, "the reply stopped at the token limit", {"ending": "limit"}, time=timestamp(time)
        )
    if word in _FINISHED and not has_text:
        return Action("error", None, None, "the model gave no reply", {"ending": "empty"}, time=timestamp(time))
    return None
