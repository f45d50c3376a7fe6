"""Reads both arms of an experiment, and chooses how their work is paired."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from tracestore.log.backend import Log
from tracestore.replay.compare.cases import By, read_run
from tracestore.replay.compare.pairing import Arm, Pairing, name_arms, pair
from tracestore.replay.compare.verdicts import Verdicts
from tracestore.store import Store
from tracestore.store.filters import Selection

Unit = By | Literal["story"]
_NO_STORY = "No story pairs by its pages, so whole digests are paired by their prompt. Run both arms on the same days."


class Given(NamedTuple):
    reference: str
    store: Store
    selection: Selection


class Experiment(NamedTuple):
    arms: Sequence[Arm]
    pairing: Pairing
    notes: Sequence[str] = ()


def read_experiment(
    given: Sequence[Given],
    by: Unit,
    tag: str | None,
    log: Log | None,
    is_scored: Callable[[Sequence[Arm], Pairing], bool],
) -> Experiment:
    """By item, stories stand in where names and prompts tell no items apart, unless `is_scored` of those."""
    verdicts = _verdicts(given)
    unit: By = "item" if by == "story" else by
    arms = [
        Arm(reference, store.is_temporary, read_run(store, unit, selection, log, own))
        for (reference, store, selection), own in zip(given, verdicts, strict=True)
    ]
    name_arms(*arms)
    plain = Experiment(arms, pair(arms, unit, tag))
    pairs = plain.pairing.pairs
    if by == "session" or (by == "item" and pairs and (_named(arms) or is_scored(arms, plain.pairing))):
        return plain
    from tracestore.replay.compare import stories, story_pairing

    digests = [[*stories.digests_of(store, selection)] for _, store, selection in given]
    several = [sum(map(bool, stories.own_pages(digest))) > 1 for of_arm in digests for digest in of_arm]
    are_digests = 2 * sum(several) > len(several)
    if by == "item" and (not all(digests) or (pairs > 1 and not are_digests)):
        return plain
    arms = [*arms]
    for side, (_, store, selection) in enumerate(given):
        elsewhere = stories.told_only_in(digests[1 - side], digests[side])
        run = stories.read_stories(store, selection, log, verdicts[side], elsewhere)
        run.digests = len(digests[side])
        arms[side] = replace(arms[side], run=run)
    pairing = story_pairing.pair_stories(arms, None if tag == "item" else tag)
    if by == "story" or not pairs or pairing.pairs > (0 if are_digests else pairs):
        return Experiment(arms, pairing)
    return plain._replace(notes=[_NO_STORY] * are_digests)


def _verdicts(given: Sequence[Given]) -> list[Verdicts]:
    """To tell a story that the other arm has told is no duplicate."""
    if any(store.is_temporary for _, store, _ in given):
        return [Verdicts(store) for _, store, _ in given]
    a, b = (store.read.family_tags(selection.ids(store)).keys() for _, store, selection in given)
    return [Verdicts(given[0].store, b - a), Verdicts(given[1].store, a - b)]


def _named(arms: Sequence[Arm]) -> bool:
    return all(any(case.item for case in arm.run.cases) for arm in arms)
