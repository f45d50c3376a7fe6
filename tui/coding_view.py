"""A coding agent's work: edits as diffs, commands with their output, and the state of files, tests and tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from rich.cells import cell_len
from rich.text import Text

from tracestore.analysis.edits import Edit
from tracestore.analysis.files import Touch, edits_of
from tracestore.analysis.suite import Run
from tracestore.classify.refusals import users_words
from tracestore.model import Step
from tracestore.replay import labels
from tracestore.replay.state import Replay, State
from tracestore.tui.blocks import LONGEST_TEXT, PIECE, heading, prose
from tracestore.tui.look import fitted, plain
from tracestore.tui.pager import Block, Hanging
from tracestore.util.paths import relative, shortened
from tracestore.util.text import counted

DIGITS = 9
_MOST_LINES = 5000
_MOST_NAMES = 8
_NAMES_IN_STATE = 3
_MOST_FILES = 300
_DIFF_STYLES = {"+": "good", "-": "error", " ": ""}
_TASKS = {
    "completed": ("✓ ", "good", "muted"),
    "in_progress": ("▸ ", "accent", "bold"),
    "cancelled": ("✗ ", "muted", "gone"),
}


@lru_cache(maxsize=1024)
def fitted_path(path: str, width: int) -> str:
    """At most `width` cells. The folders give way."""
    room = width
    while room > 1 and cell_len(shortened(path, room)) > width:
        room -= 1
    return fitted(shortened(path, room), width).rstrip()


def denial_blocks(step: Step) -> Iterator[Block]:
    words = users_words(step.output, step.details)
    yield Text()
    yield Text("⊘ denied" + ". The user said:" * bool(words), "error")
    yield from prose(words or "", "bold", Text("┃ ", "error"))


def work_blocks(step: Step, folder: str, width: int) -> Iterator[Block] | None:
    """None for a step that is neither a command nor an edit."""
    if command := labels.plain_command(step):
        return _command(step, command)
    edits = edits_of(step)
    return _edits(step, edits, folder, width) if any(edit.hunks or edit.how == "delete" for edit in edits) else None


def _command(step: Step, command: str) -> Iterator[Block]:
    yield Text()
    yield from prose(command, "bold", Text("$ ", "accent"))
    yield from _output(step, "")


def _edits(step: Step, edits: Sequence[Edit], folder: str, width: int) -> Iterator[Block]:
    for edit in edits:
        yield Text()
        size = f"  {labels.edit_size(edit)}"
        yield Text.assemble((fitted_path(relative(edit.path, folder), width - len(size)), "bold"), (size, "muted"))
        lines = edit.lines()
        for mark, line in islice(lines, _MOST_LINES):
            if mark == "@":
                yield plain(f"⋯ {line[:PIECE]}", "muted")
            elif len(line) <= PIECE:
                style = _DIFF_STYLES[mark]
                yield Hanging(Text(f"{mark} ", style), plain(line.removesuffix("\r").expandtabs(2), style))
            else:
                yield from prose(line, _DIFF_STYLES[mark], Text(f"{mark} ", _DIFF_STYLES[mark]))
        if next(lines, None):
            yield Text("… `tracestore show SESSION --at N` prints the rest.", "warning")
    yield from _output(step, "" if step.outcome == "error" else "muted")


def _output(step: Step, style: str) -> Iterator[Block]:
    # Decoding a huge result would hold up the next key.
    if output := labels.plain_output(step) if len(step.output or "") <= LONGEST_TEXT else step.output:
        yield Text()
        yield from prose(output, style)


def tests_blocks(step: Step, replay: Replay | None, width: int) -> Iterator[Block]:
    if step.facts.tests:
        yield Text()
        yield Text("✓ tests passed", "good") if step.facts.tests == "passed" else Text("Tests failed", "error")
        if replay and (run := replay.trace.suite.last(step.n)) and run.n == step.n:
            yield from _run_blocks(run, replay.trace.suite.suspects(run), width)


def _run_blocks(run: Run, suspects: Sequence[Touch], width: int) -> Iterator[Block]:
    """The names that failed, and the edits that may be to blame. The latest has the key 1."""
    for name in run.failing[:_MOST_NAMES]:
        yield Hanging(Text("✗ ", "error"), plain(name[:PIECE]))
    if len(run.failing) > _MOST_NAMES:
        yield Text(f"… {len(run.failing) - _MOST_NAMES:,} more", "muted")
    if suspects:
        yield from heading(labels.suspects_title(run))
    elif run.failed and run.last_green:
        yield Text(f"No edit since the green run at step {run.last_green:,}.", "muted")
    for digit, touch in enumerate(suspects[: -DIGITS - 1 : -1], start=1):
        yield Text.assemble((f"{digit} ", "key"), suspect_row(touch, width - 2))
    if len(suspects) > DIGITS:
        yield Text(f"… {len(suspects) - DIGITS:,} earlier; d lists them all", "muted")


def suspect_row(touch: Touch, width: int) -> Text:
    step, size = f"step {touch.n:,} ", f" {labels.edit_size(touch.edit)}"
    size *= width >= 45
    return Text.assemble((step, "muted"), fitted_path(touch.path, width - len(step) - len(size)), plain(size, "muted"))


def work_state_blocks(state: State, width: int) -> Iterator[Block]:
    if run := state.run:
        yield Text()
        verdict = ("failed", "error") if run.failed else ("passed", "good")
        yield Text.assemble(("Tests  ", "heading"), verdict, (f" at step {run.n:,}", "muted"))
        for name in run.failing[:_NAMES_IN_STATE]:
            yield Text.assemble(("✗ ", "error"), fitted(name, width - 2).rstrip())
        if len(run.failing) > _NAMES_IN_STATE:
            yield Text(f"… {len(run.failing) - _NAMES_IN_STATE:,} more", "muted")
        if state.suspects:
            yield Text.assemble(("d ", "key"), (f"{counted(len(state.suspects), 'edit')} before it", "muted"))
    if files := state.files:
        yield from heading("Files changed", f"{len(files):,}")
        for file in sorted(files, key=lambda file: -file.steps[-1])[:_MOST_FILES]:
            is_new, count = file.steps[-1] == state.step.n, f" ×{len(file.steps)}" * (len(file.steps) > 1)
            style = "gone" if file.deleted else "bold" * is_new
            path = fitted_path(file.path, width - 2 - len(count))
            yield Text.assemble(("+ " if is_new else "• ", "muted"), (path, style), (count, "muted"))
        if len(files) > _MOST_FILES:
            yield Text(f"… {len(files) - _MOST_FILES:,} earlier", "muted")
    if tasks := state.tasks:
        yield from heading("Tasks", f"{sum(task.status == 'completed' for task in tasks)} of {len(tasks)} done")
        for task in tasks:
            glyph, colour, style = _TASKS.get(task.status, ("○ ", "muted", ""))
            yield from prose(task.text, style, Text(glyph, colour))
