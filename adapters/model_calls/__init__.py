"""The model calls that `tracestore record` saw. docs/formats/model-calls.md gives the format."""

from __future__ import annotations

from tracestore.adapters.model_calls.decoder import ModelCallsDecoder
from tracestore.adapters.model_calls.lines import VERSION_KEY
from tracestore.sdk import Adapter, Decoder, Sample, Transcript


class ModelCalls(Adapter):
    name = "model-calls"
    description = "Model calls recorded by `tracestore record`"
    order = 35

    def sniff(self, sample: Sample) -> bool:
        return VERSION_KEY in sample.first

    def decoder(self, out: Transcript) -> Decoder:
        return ModelCallsDecoder(out)
