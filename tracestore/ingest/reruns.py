"""Tells a second run that was written over the first from an edit of the same run. In doubt, both runs stay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import dropwhile
from typing import Any, Literal

import orjson

from tracestore.log.actions import Action, unpack_action
from tracestore.log.frames import Frame
from tracestore.log.session_streams import SessionStream
from tracestore.sdk import SessionDraft, Transcript, timestamp

# A record that sums up an item is blind to these. One such row says too little by itself, so the file's rows vote.
_OF_A_ROW = frozenset(("prompts", "answers", "searches", "search_results"))
# Every run of a task opens with the same ones.
_GIVEN = ("prompt", "context")
_Verdict = Literal["same", "edited", "rerun", "further"]


@dataclass(slots=True)
class Judgement:
    reruns: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)  # Steps of these are replaced, and no time shows it to be one run.
    overlaps: bool = False  # The new content tells some of the old again.


def judge(out: Transcript, tellings: Mapping[str, SessionStream], forgotten: Mapping[str, list[str]]) -> Judgement:
    """Holds a rewritten file's sessions against those recorded, by id. `forgotten` has the `marks` of erased ones."""
    drafts = out._sessions
    verdicts: dict[str, _Verdict] = {}
    rows: dict[str, bool] = {}
    for id in drafts.keys() & tellings.keys():
        if not drafts[id].blind >= _OF_A_ROW:
            verdicts[id] = _of_session(tellings[id], drafts[id])
        elif _conflict(_header(tellings[id])["started"], timestamp(drafts[id].started)):
            verdicts[id] = "rerun"
        else:
            rows[id] = _row_changed(tellings[id], drafts[id])
    # A row that has only moved, as when one was inserted above it, is not lost.
    present = {mark for draft in drafts.values() for mark in _draft_marks(draft)} if any(rows.values()) else set()
    lost = {id for id, changed in rows.items() if changed and present.isdisjoint(marks(tellings[id]))}
    is_new_table = len(lost) * 2 > len(rows)
    verdicts |= {id: "rerun" if is_new_table else "edited" if id in lost else "same" for id in rows}
    reruns = {id for id, verdict in verdicts.items() if verdict == "rerun"}
    is_new_file = len(reruns) * 2 > len(verdicts)
    for id in drafts.keys() & forgotten.keys():
        if is_scoped(drafts[id]) and (
            _draft_marks(drafts[id]).isdisjoint(forgotten[id]) if forgotten[id] else is_new_file
        ):
            reruns.add(id)
    reruns |= {id for id in descendants(out, reruns) if is_scoped(drafts[id]) and (id in tellings or id in forgotten)}
    edited = {id for id, verdict in verdicts.items() if verdict == "edited"} - reruns
    return Judgement(reruns, edited, any(verdict != "further" for verdict in verdicts.values()))


def goes_on(out: Transcript, tellings: Mapping[str, SessionStream]) -> bool:
    """Whether it takes up sessions that have no UUID, and tells none of their steps again."""
    shared = [out._sessions[id] for id in out._sessions.keys() & tellings.keys()]
    return any(map(is_scoped, shared)) and not judge(out, tellings, {}).overlaps


def moved_up(out: Transcript, tellings: Collection[SessionStream]) -> list[SessionStream]:
    """The last rows of a table that is now shorter, where what they held has passed to rows above them.

    Rows with no id are known by their place, so after a deletion these would be there twice.
    """
    rows = {t.header["id"]: t for t in tellings if t.header and _OF_A_ROW.issubset(t.header["blind"])}
    if rows.keys() <= out._sessions.keys():
        return []
    gained: Counter[tuple[str, ...]] = Counter()
    for id in rows.keys() & out._sessions.keys():
        draft = out._sessions[id]
        gained[_row(draft.title, draft.tags, (entry.action() for entry in draft._entries.values()))] += 1
        gained[_told_row(rows[id])] -= 1
    moved = []
    for id, telling in sorted(rows.items()) if +gained else ():
        if id not in out._sessions and gained[row := _told_row(telling)] > 0:
            gained[row] -= 1
            moved.append(telling)
    return moved


def _row(title: str | None, tags: dict[str, Any], actions: Iterable[Action]) -> tuple[str, ...]:
    return tuple(_mark(action, [title, tags]) for action in (Action(), *actions))


def _told_row(telling: SessionStream) -> tuple[str, ...]:
    header = _header(telling)
    return _row(header["title"], header["tags"], (unpack_action(told.frame) for told in telling.steps.values()))


def descendants(out: Transcript, ancestors: Iterable[str]) -> set[str]:
    children: dict[str | None, list[str]] = {}
    for id, draft in out._sessions.items():
        children.setdefault(draft.parent, []).append(id)
    queue = list(ancestors)
    found: set[str] = set()
    for id in queue:
        own = children.pop(id, [])
        found.update(own)
        queue += own
    return found


def marks(telling: SessionStream) -> list[str]:
    """Digests of a session's first and last step, by which it is known again once it has been erased."""
    header = _header(telling)
    actions = [unpack_action(told.frame) for told in telling.steps.values()]
    telltale = [action for action in actions if action.time or action.kind not in _GIVEN] or actions
    row = [header["title"], header["tags"]] if _OF_A_ROW.issubset(header["blind"]) else None
    return sorted({_mark(action, row) for action in telltale[:1] + telltale[-1:] or [Action()]})


def _draft_marks(draft: SessionDraft) -> set[str]:
    row = [draft.title, draft.tags] if draft.blind >= _OF_A_ROW else None
    return {_mark(action, row) for action in [Action(), *(entry.action() for entry in draft._entries.values())]}


def _mark(action: Action, row: Any) -> str:
    said = [action.tool, action.input, action.time, None if action.tool else action.output, row]
    return sha256(orjson.dumps(said, option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)).hexdigest()[:12]


def _of_session(telling: SessionStream, draft: SessionDraft) -> _Verdict:
    # Steps from a linked file are not this file's to tell.
    old = {key: told.frame for key, told in telling.steps.items() if len(told.place) == 2}
    new = draft._entries
    if not old or not new:
        return "further"
    if old.keys().isdisjoint(new):
        return "rerun" if is_scoped(draft) and _starts_over(telling, old, draft) else "further"
    if (first := next(iter(new))) in old:
        old = {key: old[key] for key in dropwhile(first.__ne__, old)}
    same, weight, has_begun = 0, 0, False
    for key in filter(new.__contains__, old):
        before, now = unpack_action(old[key]), new[key].action()
        if _agree(before, now):
            if before.time:
                return "same"
            same, weight = same + 1, weight + (has_begun or before.kind not in _GIVEN)
        has_begun = has_begun or before.kind != "context"
    replaced = min(len(old), len(new)) - same
    if not replaced:
        return "same"
    key, ending = next(reversed(old)), unpack_action(next(reversed(old.values())))
    ends_otherwise = ending.kind in ("answer", "text") and not (key in new and _agree(ending, new[key].action()))
    return "rerun" if replaced > weight or ends_otherwise else "edited"


def _starts_over(telling: SessionStream, old: dict[str, Frame], draft: SessionDraft) -> bool:
    """For steps that are all new, which may also be the same session going on in a log that was emptied."""
    header = _header(telling)
    if _conflict(header["started"], timestamp(draft.started)) or _conflict(header["title"], draft.title):
        return True
    key, entry = next(iter(draft._entries.items()))
    before, now = unpack_action(next(iter(old.values()))), entry.action()
    has_no_id = key in draft._repeats
    opens_alike = before.input == now.input or (has_no_id and now.kind in (*_GIVEN, "plan"))
    return (before.kind, before.tool) == (now.kind, now.tool) and opens_alike


def _row_changed(telling: SessionStream, draft: SessionDraft) -> bool:
    header, new = _header(telling), draft._entries
    return (
        _conflict(header["title"], draft.title)
        or any(_conflict(value, draft.tags.get(name)) for name, value in header["tags"].items())
        or any(
            key not in new or not _agree(unpack_action(t.frame), new[key].action()) for key, t in telling.steps.items()
        )
    )


def _agree(before: Action, now: Action) -> bool:
    """Whether they can be one step, seen at two moments of its life."""
    if (before.tool, before.time) != (now.tool, now.time):
        return False
    if isinstance(before.input, dict) and isinstance(now.input, dict):
        if any(now.input.get(name) != value for name, value in before.input.items()):
            return False
    elif before.input != now.input:
        return False
    return "pending" in (before.outcome, now.outcome) or (now.output or "").startswith(before.output or "")


def _conflict(before: object, now: object) -> bool:
    return before is not None and now is not None and before != now


def is_scoped(draft: SessionDraft) -> bool:
    return f"@{draft._out._scopes[draft._home]}" in draft.id


def _header(telling: SessionStream) -> dict[str, Any]:
    assert telling.header is not None
    return telling.header
