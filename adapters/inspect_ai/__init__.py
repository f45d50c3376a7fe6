"""Inspect's logs: one JSON object, or the header and the samples of an `.eval` archive."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from tracestore.adapters.dialects.labels import scalar_tags
from tracestore.adapters.inspect_ai.sample import SampleWriter
from tracestore.sdk import Adapter, Decoder, Record, Sample, SessionDraft, Transcript

_MEMBER = re.compile(r"(.*)[/\\](?:samples[/\\].+_epoch_\d+|header|_journal[/\\]start)\.json")
_SUMMARY = re.compile(r"\.eval!/(?:_journal/(?!start\.json)|[^/]*(?<!header)\.json$)")
# Correct, partly correct, incorrect and no answer, as Inspect's own metrics count them.
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}


def _is_log(value: dict[str, Any]) -> bool:
    return "version" in value and type(value.get("eval")) is dict and "task" in value["eval"]


def _is_sample(value: dict[str, Any]) -> bool:
    return {"id", "epoch", "input", "target", "messages"} <= value.keys()


class InspectDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._about: dict[str, Any] = {}

    def feed(self, record: Record) -> None:
        value = record.value
        if "eval" in value:
            self._about = {**value["eval"]}
        for sample in value.get("samples") or () if "eval" in value else [value]:
            SampleWriter(self.out, self._session(sample), sample).write()

    def _session(self, sample: dict[str, Any]) -> SessionDraft:
        task, id, epoch = self._about.get("task"), sample["id"], sample["epoch"]
        name = f"{task}/" * bool(task) + str(id) + f".{epoch}" * (epoch != 1)
        # A sample's `uuid` is a short one, which is the same in the archive and in JSON made from it.
        logged = sample.get("uuid") or f"{self._about.get('task_id')}/{name}"
        session = self.out.session(logged, unique=bool(sample.get("uuid")))
        session.name, session.started = name, sample.get("started_at")
        session.status = "failed" if sample.get("error") else None
        own = {"task": task, "id": id, "epoch": epoch, "model": self._about.get("model")}
        session.tags = scalar_tags(self._about.get("metadata")) | scalar_tags(sample.get("metadata")) | scalar_tags(own)
        session.tags |= _scores(sample.get("scores") or {})
        return session


def _scores(scores: dict[str, Any]) -> dict[str, Any]:
    """Each as `score.SCORER`, and the first as `score` too, which is the one that `compare` takes."""
    values: dict[str, Any] = {}
    for scorer, score in scores.items():
        value = score.get("value")
        parts = {f"{scorer}.{name}": part for name, part in value.items()} if type(value) is dict else {scorer: value}
        values |= {f"score.{name}": _GRADES.get(str(part), part) for name, part in scalar_tags(parts).items()}
    return {"score": next(iter(values.values())), **values} if values else {}


class Inspect(Adapter):
    name = "inspect"
    description = "Inspect: .eval and .json logs, with their scores as tags"
    joint = True
    decoder = InspectDecoder

    def sniff(self, sample: Sample) -> bool:
        return _is_log(sample.first) or _is_sample(sample.first)

    def ignores(self, sample: Sample) -> str | None:
        return "a summary of Inspect's, which repeats its samples" if _SUMMARY.search(sample.path) else None

    def links(self, path: str, records: Iterable[Record]) -> Iterable[str]:
        """A sample does not name its task or model. The header of its archive does."""
        return [member[1]] if (member := _MEMBER.fullmatch(path)) else []
