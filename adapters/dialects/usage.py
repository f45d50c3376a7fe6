"""Token counts as each API reports them, brought to one meaning: input includes the cache."""

from __future__ import annotations

from typing import Any

from tracestore.sdk import Usage


def anthropic_usage(usage: dict[str, Any], model: str | None = None) -> Usage:
    """Anthropic's `input_tokens` leaves out what was read from or written to the cache."""
    fresh = usage.get("input_tokens")
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    total = None if fresh is None else fresh + (read or 0) + (written or 0)
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or None
    return Usage(total, usage.get("output_tokens"), read, written, model, cache_write_1h_tokens=for_an_hour)


def openai_usage(usage: dict[str, Any], model: str | None = None) -> Usage:
    """The usage of a chat completion or of a response."""
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    return Usage(
        usage.get("prompt_tokens", usage.get("input_tokens")),
        usage.get("completion_tokens", usage.get("output_tokens")),
        details.get("cached_tokens", usage.get("cached_input_tokens")),
        details.get("cache_write_tokens", usage.get("cache_write_input_tokens")),
        model,
    )
