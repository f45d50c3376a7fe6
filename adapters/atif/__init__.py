"""The Agent Trajectory Interchange Format, which Harbor writes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tracestore.adapters.atif.decoder import AtifDecoder
from tracestore.adapters.atif.documents import documents_in, is_trajectory
from tracestore.sdk import Adapter, Record, Sample

_EPISODE = re.compile(r"[/\\]agent[/\\]episode-\d+[/\\]")


class Atif(Adapter):
    name = "atif"
    description = "Agent Trajectory Interchange Format 1.x, as Harbor writes it"
    order = 40
    joint = True
    decoder = AtifDecoder

    def sniff(self, sample: Sample) -> bool:
        return is_trajectory(sample.first)

    def ignores(self, sample: Sample) -> str | None:
        if _EPISODE.search(sample.path):
            return "Harbor's dump of one model call; the trajectory has the whole run"
        if "trial_name" in sample.first and ("task_checksum" in sample.first or "trials_dir" in sample.first):
            return "the settings or result of a Harbor trial"
        return None

    def links(self, path: str, records: Iterable[Record]) -> Iterator[str]:
        for record in records:
            if is_trajectory(record.value):
                for document in documents_in(record.value, record, path):
                    yield from document.addresses()
                    for reference in document.references():
                        yield from document.targets(reference)
