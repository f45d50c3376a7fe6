"""Keeps a rerun from publishing, sending or deleting, unless the tool that would do it is played back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from tracestore.analysis.addresses import Effect
from tracestore.analysis.effects import configured_effects
from tracestore.classify.classifier import Classifier
from tracestore.classify.names import bare_name
from tracestore.log.actions import Action
from tracestore.model import Body, Step
from tracestore.model_requests import Part, results_by_call
from tracestore.settings import Settings


class Guard:
    def __init__(self, settings: Settings, announcements: Path) -> None:
        self._classify = Classifier(settings).classify
        self._effects = configured_effects(settings)
        self._announcements = announcements

    def side_effects(self, reply: Sequence[Part]) -> Iterator[tuple[Part, Effect]]:
        """The calls of a reply that would change the world. One that the provider ran is already done."""
        done = results_by_call(reply)
        for at, part in enumerate(reply):
            if part.kind == "call" and at not in done and (effect := self._effects.risked(self._step(part))):
                played = self._announcements.read_text("utf-8").splitlines()
                if part.tool not in played and bare_name(part.tool) not in played:
                    yield part, effect

    def _step(self, call: Part) -> Step:
        kind, facts, summary = self._classify(Action(call.call_kind, call.tool, call.arguments, outcome="pending"))
        return Step(
            "", 0, 0, "", kind, call.tool, "pending", None, None, summary, facts,
            False, False, None, None, "", 0, Body(call.arguments, None, None),
        )  # fmt: skip
