"""The files that a session and its subagents read and changed."""

from __future__ import annotations

import posixpath
from bisect import bisect_right
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis.edits import Edit, Hunk, edits_by_patch, edits_by_tool
from tracestore.analysis.interleaving import interleaved
from tracestore.analysis.shell_edits import edits_by_command
from tracestore.classify.coding import PATCH_START
from tracestore.classify.payload import reads_as_error
from tracestore.classify.shell import pipelines
from tracestore.errors import TracestoreError, nearest_name
from tracestore.model import Step
from tracestore.util.cancel import paced
from tracestore.util.paths import folder_of, is_absolute, joined, relative

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace


class Touch(NamedTuple):
    """One call's dealing with one file. For a subagent's, `n` is the step of the session that it fell into."""

    n: int
    step: Step
    path: str  # From the session's folder, if it lies inside.
    edit: Edit | None  # None for a read.

    @property
    def action(self) -> str:
        return {"write": "write", "delete": "delete"}.get(self.edit.how, "edit") if self.edit else "read"

    @property
    def is_change(self) -> bool:
        return self.edit is not None and self.took_effect

    @property
    def took_effect(self) -> bool:
        """Some logs mark no failure, and a log without results leaves every call `pending`."""
        step = self.step
        if step.facts.not_run:
            return False
        if step.facts.file:
            return step.outcome != "error" and not (self.edit and reads_as_error(step.output))
        # One of several commands can fail after another has written.
        return step.outcome != "error" or len(pipelines(step.facts.command or "")) > 1


class Changed(NamedTuple):
    path: str
    steps: list[int]
    deleted: bool


def edits_of(step: Step) -> list[Edit]:
    """What the call asked for, whether or not it succeeded. Paths are as the log spells them."""
    facts = step.facts
    if facts.command:
        bare_patch = facts.command.lstrip().startswith(PATCH_START)
        return edits_by_patch(facts.command) if bare_patch else edits_by_command(facts.command)
    return edits_by_tool(step.tool or "", facts.file, step.input) if facts.file else []


class Files:
    def __init__(self, trace: Trace) -> None:
        """Edits are read when they are asked for, since rules look at only a few."""
        self._calls = [(n, step) for n, step in trace.shared(interleaved) if step.facts.file or step.facts.command]
        self._read: dict[Step, list[Touch]] = {}
        self.folder = joined("", folder_of(trace.session.tags) or self._common_folder())

    @cached_property
    def touches(self) -> list[Touch]:
        return [touch for n, step in paced(self._calls) for touch in self._touches(n, step)]

    @cached_property
    def changes(self) -> list[Touch]:
        return [touch for touch in self.touches if touch.is_change]

    def name(self, path: str, step: Step | None = None) -> str:
        """The one name of a file that a step, or the user, spells so."""
        given = step.input if step else None
        place = next((given[key] for key in ("workdir", "cwd") if key in given), "") if type(given) is dict else ""
        return relative(joined(joined(self.folder, place) if type(place) is str else self.folder, path), self.folder)

    def changes_in(self, after: int, up_to: int) -> list[Touch]:
        first, last = (bisect_right(self._calls, n, key=lambda call: call[0]) for n in (after, up_to))
        return [touch for n, step in self._calls[first:last] for touch in self._touches(n, step) if touch.is_change]

    def changed(self, n: int) -> list[Changed]:
        """The files changed up to step `n`, in the order of their first change."""
        found = []
        for path, changes in self._by_path.items():
            if not (count := bisect_right(changes, n, key=lambda touch: touch.n)):
                break
            last = changes[count - 1].edit
            found.append(Changed(path, self._steps[path][: bisect_right(self._steps[path], n)], _deletes(last)))
        return found

    def as_replacement(self, touch: Touch) -> Edit:
        """A write as a change to the text that the session's earlier edits left, where they tell it."""
        edit, text = touch.edit or Edit(touch.path, "unknown"), None
        for earlier in self._by_path.get(touch.path, ()) if edit.how == "write" else ():
            if earlier is touch:
                break
            text = earlier.edit and earlier.edit.applied(text)
        return Edit(edit.path, "replace", (Hunk(text, edit.hunks[0].new),)) if text else edit

    def find(self, wanted: str) -> str:
        """The file that the user means by a whole path, or by the end of one."""
        paths = {touch.path for touch in self.touches}
        if (name := self.name(wanted)) in paths:
            return name
        ending = sorted(path for path in paths if joined(self.folder, path).endswith("/" + joined("", wanted)))
        if len(ending) == 1:
            return ending[0]
        if ending:
            raise TracestoreError(f"`{wanted}` fits more than one file", "give one of these:\n  " + "\n  ".join(ending))
        names = {*paths, *map(posixpath.basename, paths)}
        hint = nearest_name(wanted, names, "`tracestore file SESSION` lists the changed files")
        raise TracestoreError(f"no step of this session reads or changes `{wanted}`", hint)

    def matching(self, glob: str) -> list[Touch]:
        """The pattern may fit a whole path or its last parts. `*` crosses folders."""
        globs = {start + joined("", glob).replace("**/", folders) for start in ("", "*/") for folders in ("*/", "")}
        paths = {touch.path for touch in self.touches}
        fitting = {path for path in paths if any(fnmatchcase(joined(self.folder, path), one) for one in globs)}
        return [touch for touch in self.touches if touch.path in fitting]

    def _touches(self, n: int, step: Step) -> list[Touch]:
        if step not in self._read:
            touches = [Touch(n, step, self.name(edit.path, step), edit) for edit in edits_of(step)]
            if not touches and step.facts.file:
                touches = [Touch(n, step, self.name(step.facts.file, step), None)]
            self._read[step] = touches
        return self._read[step]

    def _common_folder(self) -> str:
        paths = [joined("", file) for _, step in self._calls if (file := step.facts.file) and is_absolute(file)]
        return posixpath.commonprefix(paths).rpartition("/")[0]

    @cached_property
    def _by_path(self) -> dict[str, list[Touch]]:
        by_path: dict[str, list[Touch]] = {}
        for touch in self.changes:
            by_path.setdefault(touch.path, []).append(touch)
        return by_path

    @cached_property
    def _steps(self) -> dict[str, list[int]]:
        return {path: sorted({touch.n for touch in changes}) for path, changes in self._by_path.items()}


def _deletes(edit: Edit | None) -> bool:
    return edit is not None and edit.how == "delete"
