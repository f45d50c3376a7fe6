"""The model APIs' message shapes, which many log formats embed.

`content` and `usage` are plain functions. `chat`, `responses` and `anthropic` write steps to a `Conversation`.
"""

from tracestore.adapters.dialects.content import citations_in, parse_arguments, text_of, turn_text
from tracestore.adapters.dialects.conversation import Conversation
from tracestore.adapters.dialects.usage import anthropic_usage, openai_usage

__all__ = ["Conversation", "anthropic_usage", "citations_in", "openai_usage", "parse_arguments", "text_of", "turn_text"]
