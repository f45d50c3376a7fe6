"""The score of each single case, for `stats`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from statistics import fmean

from tracestore.errors import TracestoreError, nearest_name
from tracestore.replay.compare.cases import Case
from tracestore.replay.compare.comparison import require_score
from tracestore.replay.compare.pairing import require_tag, stem
from tracestore.replay.compare.sheet import Sheet, folded
from tracestore.replay.compare.values import as_figure, key_of, label_of


def from_tag(cases: Sequence[Case], tag: str | None) -> tuple[str | None, dict[Case, float]]:
    """The score's name and values. With no tag given it is `score`, where there is one."""
    if tag is None and not any("score" in case.own_tags for case in cases):
        return None, {}
    tag = tag or "score"
    require_score(cases, tag, "these logs")
    return tag, {case: value for case in cases if (value := as_figure(case.own_tags.get(tag))) is not None}


def from_sheet(
    cases: Sequence[Case], sheet: Sheet, name: str | None, arm: str | None, item_tag: str | None
) -> tuple[str, dict[Case, float]]:
    column = sheet.column(name) if name else sheet.main_column()
    if column is None or column not in sheet.filled:
        help = nearest_name(name or "score", sheet.filled) if sheet.filled else "fill in the sheet first"
        raise TracestoreError(f"{sheet.path}: `{name or 'score'}` is not filled in", help)
    if arm and folded(arm) not in map(folded, sheet.arms):
        raise TracestoreError(f"{sheet.path} has no arm `{arm}`", nearest_name(arm, sheet.arms))
    if item_tag:
        require_tag(cases, item_tag, "these logs")
    values = defaultdict(list)
    keys = {case: _keys(case, item_tag) for case in cases}
    for key, row in sheet.keyed(key for own in keys.values() for key in own):
        if column in row.values:
            values[key, folded(row.arm or "")].append(row.values[column])
    scores, arms = {}, sheet.arms
    for case in cases:
        side = folded(arm) if arm else _arm_of(case, arms, sheet.path)
        if found := next((values[key, side] for key in keys[case] if (key, side) in values), None):
            scores[case] = fmean(found)
    if not scores:
        raise TracestoreError(
            f"{sheet.path}: none of its scored items is one of these, such as `{cases[0].label}`",
            "give the same --by and --pair-by as when the sheet was written",
        )
    return name or column, scores


def _keys(case: Case, tag: str | None) -> list[str]:
    """What `compare` may have called it."""
    names = [key_of(name) for name in (case.item, case.prompt) if name]
    if tag is None or tag == "item":
        return names
    value = label_of(case.tags.get(tag))
    return [] if value is None else [*(f"{key_of(value)} / {name}" for name in names), key_of(value)]


def _arm_of(case: Case, arms: Sequence[str], path: str) -> str:
    """The sheet's arm that the case's tag names, else its file, else the nearest of its folders."""
    if len(arms) <= 1:
        return folded(arms[0]) if arms else ""
    file = PurePath(case.path)
    names = [label_of(case.tags.get("arm")) or "", stem(file.name), *reversed(file.parts)]
    known = set(map(folded, arms))
    found = next((folded(name) for name in names if folded(name) in known), None)
    if found is None:
        raise TracestoreError(
            f"{path}: it is not clear which arm ({', '.join(arms)}) session {case.session} is", "say so with --arm"
        )
    return found
