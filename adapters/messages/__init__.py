"""Plain message lists, as an application's own loop dumps them."""

from __future__ import annotations

from itertools import islice

from tracestore.adapters.messages.decoder import MessagesDecoder
from tracestore.adapters.messages.shapes import is_item, unpack
from tracestore.sdk import Adapter, Sample

# A file may open with a few lines of the application's own.
_VALUES_TO_TRY = 5


class Messages(Adapter):
    name = "messages"
    description = "Message lists: OpenAI chat, OpenAI Responses, Anthropic, tau-bench, mini-swe-agent"
    order = 80
    decoder = MessagesDecoder

    def sniff(self, sample: Sample) -> bool:
        return any(is_item(value) or unpack(value) for value in islice(sample.values(), _VALUES_TO_TRY))
