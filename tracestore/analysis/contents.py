"""A file's text after any step, where the log tells it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Final, NamedTuple

from tracestore.analysis.files import Touch
from tracestore.analysis.interleaving import interleaved
from tracestore.analysis.shell_edits import may_change, only_looks
from tracestore.errors import TracestoreError
from tracestore.model import Step

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT
Version = str | Absent | None  # None is unknown.
# Their read tools return a file as it is, with no line numbers.
_PLAIN_READERS = ("gemini-cli", "qwen-code", "openclaw", "pi")
_NOT_THE_WHOLE = re.compile(
    r"truncated|Showing lines|more lines in file|\A(?:Read image|Binary content|Cannot display)"
)


class Recorded(NamedTuple):
    """A whole file, as the log keeps it beside a step."""

    before: Version
    after: Version


class Known(NamedTuple):
    text: str | Absent
    told_at: int
    unwatched: bool  # Commands or the user had a turn between that step and the one asked for.


class _Seen(NamedTuple):
    """A step that changed the file or showed all of it. `place` counts the calls of subagents too."""

    place: int
    n: int
    before: Version
    after: Version


class Contents:
    def __init__(self, trace: Trace, path: str, recorded: Mapping[str, Recorded]) -> None:
        self._path, self._format = path, trace.session.format
        self._seen: list[_Seen] = []
        # By place, with their numbers: steps that are likely to have changed it unseen, and all that could have.
        self._likely: dict[int, int] = {}
        self._possible: dict[int, int] = {}
        self._ends = {0: -1}
        name = path.rpartition("/")[2]
        touches: dict[Step, list[Touch]] = {}
        for touch in trace.files.touches:
            if touch.path.rpartition("/")[2] == name:
                touches.setdefault(touch.step, []).append(touch)
        for at, (n, step) in enumerate(trace.shared(interleaved)):
            place = self._ends[n] = 2 * at + 1  # A command's own writes come just before whatever else it does.
            own = [touch for touch in touches.get(step, ()) if touch.path == path]
            for touch in own:
                self._add(place - 1, touch, recorded.get(step.key) if step.facts.file else None)
            command = "" if step.facts.not_run == "denied" else step.facts.command or ""
            # The shell may have been in another folder than it seems.
            elsewhere = not step.facts.file and not own and step in touches
            if command and (elsewhere or may_change(command, name)):
                self._likely[place] = n
            if place in self._likely or step.kind in ("prompt", "delegate") or (command and not only_looks(command)):
                self._possible[place] = n

    def after(self, n: int) -> Known:
        """Raises TracestoreError where the log cannot tell."""
        here = self._ends[n]
        last = next((seen for seen in reversed(self._seen) if seen.place <= here), None)
        following = next((seen for seen in self._seen if seen.place > here), None)
        start, end = last.place if last else -1, following.place if following else here
        old, new = last.after if last else None, following.before if following else None
        differ = None not in (old, new) and old != new
        suspects = self._possible if differ else self._likely
        since, until = _between(suspects, start, here), _between(suspects, here, end)
        if last and following and differ and not (since or until) and last.n < n:
            since, until = [0], [0] * (n + 1 < following.n)
        if last and old is not None and not since:
            return Known(old, last.n, new is None and bool(_between(self._possible, start, here)))
        if following and new is not None and not until:
            return Known(new, following.n, old is None and bool(_between(self._possible, here, end)))
        if last and following and differ:
            why = f"it changed outside the agent's edits, somewhere between steps {last.n} and {following.n}"
        elif last and old is not None:
            why = f"the command at step {since[0]} may have changed it"
        elif last:
            why = f"step {last.n} changed it, and the log does not hold the whole result"
        else:
            why = "no step up to there holds the whole file"
        raise TracestoreError(f"the log cannot tell what {self._path} held after step {n}: {why}", self._advice(n))

    def _advice(self, n: int) -> str:
        known = [seen.n for seen in self._seen if isinstance(seen.after, str) and self._is_final(seen)]
        nearest = f"it is known after step {min(known, key=lambda at: abs(at - n))}; " if known else ""
        return f"{nearest}--log lists the steps that read or changed it"

    def _is_final(self, seen: _Seen) -> bool:
        return not _between(self._likely, seen.place, self._ends[seen.n])

    def _add(self, place: int, touch: Touch, recorded: Recorded | None) -> None:
        if not touch.took_effect:
            return
        before, after = recorded or (None, None)
        if touch.edit is None:
            before = after = after if recorded else self._read(touch.step)
            if after is None:
                return
        elif after is None and _surely_ran(touch.step):
            last = self._seen[-1] if self._seen and not touch.edit.moved_from else None
            known = last.after if last and not _between(self._likely, last.place, place) else None
            before = ABSENT if before is None and _created(touch) else before
            base = known if before is None else before
            after = (
                ABSENT if touch.edit.how == "delete" else touch.edit.applied(base if isinstance(base, str) else None)
            )
        self._seen.append(_Seen(place, touch.n, before, after))

    def _read(self, step: Step) -> str | None:
        given, output, _ = step.body
        is_plain = self._format in _PLAIN_READERS and step.outcome == "ok" and type(given) is dict and len(given) == 1
        return output if is_plain and output and not _NOT_THE_WHOLE.search(output) else None


def _created(touch: Touch) -> bool:
    said = (touch.step.output or "")[:40].lower() if touch.step.facts.file else ""
    is_added = f"*** Add File: {touch.edit and touch.edit.path}" in str(touch.step.input)
    return touch.action == "write" and (is_added or "created" in said.partition("/")[0])


def _surely_ran(step: Step) -> bool:
    return step.outcome == "ok" or (step.outcome == "error" and (step.facts.command or "").startswith("cat "))


def _between(steps: dict[int, int], after: int, up_to: int) -> list[int]:
    return [n for place, n in steps.items() if after < place <= up_to]
