"""A model response that asks for no call, and yet is no whole reply."""

from __future__ import annotations

from tracestore.sdk import Action, timestamp

_AT_THE_LIMIT = frozenset({"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"})
_FINISHED = frozenset({"stop", "end_turn", "completed", "stop_sequence"})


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
