"""smolagents' memory: the list from `get_succinct_steps()` or `get_full_steps()`, or a run's result that holds it."""

from __future__ import annotations

from itertools import islice
from typing import Any

from tracestore.adapters.dialects.labels import file_stem, scalar_tags
from tracestore.adapters.smolagents.memory import Memory
from tracestore.sdk import Adapter, Decoder, Record, Sample, Transcript


def _is_step(value: Any) -> bool:
    return type(value) is dict and (
        value.keys() == {"task", "task_images"} or {"model_output_message", "timing"} <= value.keys()
    )


def _steps_in(value: Any) -> list[Any]:
    lists = [value] if type(value) is list else value.values()
    return next((inner for inner in lists if type(inner) is list and inner and _is_step(inner[0])), [value])


class SmolagentsDecoder(Decoder):
    """Each list of steps is a session."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._count = 0
        self._running: dict[int | None, Memory] = {}

    def feed(self, record: Record) -> None:
        steps = _steps_in(record.value)
        if steps[0] is not record.value:
            memory = self._begin(record.path)
            memory.session.tags |= {name: tag for name, tag in scalar_tags(record.value).items() if name != "output"}
        elif record.array in self._running:
            memory = self._running[record.array]
        else:
            memory = self._running[record.array] = self._begin(record.path)
        self.out.claim(memory.session)
        for step in steps:
            memory.add(step)

    def _begin(self, path: str) -> Memory:
        self._count += 1
        session = self.out.session(f"run-{self._count}")
        session.name = file_stem(path) + f":{self._count}" * (self._count > 1)
        return Memory(session)


class Smolagents(Adapter):
    name = "smolagents"
    description = "smolagents: the steps of an agent's memory"
    decoder = SmolagentsDecoder

    def sniff(self, sample: Sample) -> bool:
        return any(_is_step(step) for value in islice(sample.values(), 3) for step in _steps_in(value)[:3])
