"""The model calls that `tracestore record` saw. docs/formats/model-calls.md gives the format."""

from __future__ import annotations

from tracestore.adapters.model_calls.decoder import ModelCallsDecoder
from tracestore.adapters.model_calls.lines import VERSION_KEY
from tracestore.sdk import Adapter, Sample


class ModelCalls(Adapter):
    name = "model-calls"
    description = "Model calls recorded by `tracestore record`"
    order = 35
    decoder = ModelCallsDecoder

    def sniff(self, sample: Sample) -> bool:
        return VERSION_KEY in sample.first
