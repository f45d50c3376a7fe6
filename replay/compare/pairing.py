"""The two arms of an experiment, and which of their cases are attempts at the same task."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from tracestore.errors import TracestoreError, nearest_name
from tracestore.replay.compare.cases import By, Case, Run
from tracestore.replay.compare.sheet import Row, Sheet, folded
from tracestore.replay.compare.values import in_natural_order, key_of, label_of
from tracestore.util.text import counted


@dataclass(slots=True)
class Arm:
    reference: str  # As it was typed: a path, or K=V.
    is_path: bool
    run: Run
    name: str = ""

    def spellings(self) -> list[str]:
        """What it may be called, shortest first."""
        if not self.is_path:
            return [self.reference.partition("=")[2], self.reference]
        path = PurePath(self.reference)
        return [name for name in (stem(path.name), path.name, path.parent.name, str(path), self.reference) if name]


def stem(name: str) -> str:
    """`gpt-4.1` from `gpt-4.1.json.zst`."""
    while PurePath(name).suffix[1:].lower() in ("json", "jsonl", "csv", "tsv", "zst", "gz", "zip", "db", "sqlite"):
        name = PurePath(name).stem
    return name


def name_arms(a: Arm, b: Arm) -> None:
    for arm, other, letter in ((a, b, "A"), (b, a, "B")):
        taken = set(map(folded, other.spellings()))
        arm.name = next((name for name in arm.spellings() if name and folded(name) not in taken), letter)


@dataclass(slots=True)
class Task:
    """Each list has an entry for A and one for B."""

    label: str
    trials: tuple[list[Case], list[Case]] = field(default_factory=lambda: ([], []))
    rows: tuple[list[Row], list[Row]] = field(default_factory=lambda: ([], []))
    listed: bool = False  # The scores sheet has it.

    @property
    def paired(self) -> bool:
        return all(self.trials)


class Pairing(NamedTuple):
    tasks: dict[str, Task]
    keyless: tuple[list[Case], list[Case]]  # They lack the tag, or a prompt.
    basis: str
    by_story: bool = False

    @property
    def pairs(self) -> int:
        return sum(task.paired for task in self.tasks.values())

    def in_order(self) -> list[Task]:
        return sorted(self.tasks.values(), key=lambda task: in_natural_order(task.label))


def pair(arms: Sequence[Arm], by: By, tag: str | None) -> Pairing:
    tag = None if by == tag == "item" else tag
    cases = [case for arm in arms for case in arm.run.cases]
    if tag:
        for arm in arms:
            require_tag(arm.run.cases, tag, arm.reference)
    prompted = all(any(case.prompt for case in arm.run.cases) for arm in arms)
    basis = "item" if by == "item" or not (tag or prompted) else "first prompt"
    names = _names_by_prompt(cases)
    pairing = Pairing({}, ([], []), f"{tag} and item" if tag and by == "item" else tag or basis)
    for side, arm in enumerate(arms):
        for case in arm.run.cases:
            own = case.prompt if basis != "item" else case.item or names.get(key_of(case.prompt or ""), case.prompt)
            parts = [label_of(case.tags.get(tag))] if tag else []
            parts += [own] if by == "item" or not tag else []
            if None in parts:
                pairing.keyless[side].append(case)
                continue
            label = " / ".join(key_of(part) if len(parts) > 1 else part for part in parts if part)
            pairing.tasks.setdefault(key_of(label), Task(label)).trials[side].append(case)
    return pairing


def _names_by_prompt(cases: Sequence[Case]) -> dict[str, str]:
    """An arm with no thinking tools may name no items. Its turns take the name that the same prompt led to."""
    names = defaultdict(set)
    for case in cases:
        if case.item and case.prompt:
            names[key_of(case.prompt)].add(case.item)
    return {prompt: items.pop() for prompt, items in names.items() if len(items) == 1}


def require_tag(cases: Sequence[Case], tag: str, where: str) -> None:
    tags = {name for case in cases for name in case.tags}
    if tag not in tags:
        help = nearest_name(tag, tags) if tags else "they have no tags; `tracestore ingest --tag K=V` gives them some"
        raise TracestoreError(f"no session of {where} has the tag `{tag}`", help)


def add_sheet(pairing: Pairing, arms: Sequence[Arm], sheet: Sheet) -> list[str]:
    """Gives each task its rows, and returns what the user should know."""
    sides = _sides(arms, sheet)
    notes = list(sheet.warnings)
    if others := [name for name in sheet.arms if folded(name) not in sides]:
        rows = [row for row in sheet.rows if row.arm and folded(row.arm) not in sides]
        notes.append(
            f"{sheet.path}: {counted(len(rows), 'row')} of another arm ({', '.join(others)}) left out,"
            f" from line {rows[0].line} on"
        )
    keyed = sheet.keyed(pairing.tasks)
    if not any(key in pairing.tasks for key, _ in keyed):
        example = next((f", such as `{task.label}`" for task in pairing.in_order()), "")
        raise TracestoreError(
            f"{sheet.path}: none of its items, such as `{sheet.rows[0].item}`, is a task of either arm{example}",
            "give the same --by and --pair-by as when the sheet was written",
        )
    for key, row in keyed:
        side = sides.get(folded(row.arm or ""))
        if side is not None or row.arm is None:
            task = pairing.tasks.setdefault(key, Task(label_of(row.item) or key))
            task.listed = True
            if side is not None:
                task.rows[side].append(row)
    return notes


def _sides(arms: Sequence[Arm], sheet: Sheet) -> dict[str, int]:
    """Which arm each name in the sheet means. Names come before A and B, which follow the order of the arguments."""
    names = []
    for arm in arms:
        tagged = {label for case in arm.run.cases if (label := label_of(case.tags.get("arm")))}
        names.append({folded(name) for name in (arm.name, *arm.spellings(), *tagged)})
    sides = {name: side for side in (0, 1) for name in names[side] - names[1 - side]}
    if sides.keys().isdisjoint(("a", "b")):
        sides |= {"a": 0, "b": 1}
    used = {sides.get(folded(name)) for name in sheet.arms}
    if (sheet.arms or sheet.filled) and (missing := [arm for side, arm in enumerate(arms) if side not in used]):
        has = f"its arms are {', '.join(sheet.arms)}" if sheet.arms else "it has no column `arm`"
        raise TracestoreError(
            f"{sheet.path}: no row is for the arm `{missing[0].name}`; {has}",
            f"write `{arms[0].name}` or `{arms[1].name}` (or A or B) under `arm` in each row",
        )
    return sides
