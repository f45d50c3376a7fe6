"""Gives every step its item, though only some calls name one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from tracestore.model import Step

RESEARCH = frozenset({"search", "fetch", "think", "plan", "delegate"})


def turn_item(turn: int) -> str:
    return f"turn {turn}"


def assign_items(steps: Sequence[Step]) -> list[str]:
    """Each step's item, in order: the one that it or the calls around it name, else `turn N`.

    A step stays with the item named last. Once that item has been judged or acted on, new research belongs to the
    item named next. The prompt and answer of a turn with several items belong to the turn.
    """
    items: list[str] = []
    stretches: list[list[Step]] = []
    for _, turn in groupby(steps, lambda step: step.turn):
        stretches.append([])
        for step in turn:
            if step.kind == "reset" and stretches[-1]:
                stretches.append([])
            stretches[-1].append(step)
    for stretch in stretches:
        items += _of_one_turn(stretch)
    return items


def _of_one_turn(steps: list[Step]) -> list[str]:
    whole = turn_item(steps[0].turn)
    named = [step.facts.item for step in steps if step.facts.item is not None]
    if len(set(named)) <= 1:
        return [named[0] if named else whole] * len(steps)
    items = []
    current, passed, closed = named[0], 0, False
    for step in steps:
        if step.facts.item is not None:
            current, passed, closed = step.facts.item, passed + 1, step.kind not in RESEARCH
        elif closed and passed < len(named) and (step.kind in RESEARCH or step.facts.pages):
            current, closed = named[passed], False
        closed = closed or step.facts.verdict is not None
        items.append(whole if step.facts.item is None and step.kind in ("prompt", "answer") else current)
    return items
