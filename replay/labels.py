"""Figures and states in words, the same on the screen and in a pipe."""

from __future__ import annotations

from collections.abc import Sequence

from tracestore.analysis.edits import Edit
from tracestore.analysis.pages import PageState
from tracestore.analysis.suite import Run
from tracestore.classify.coding import printed
from tracestore.classify.refusals import users_words
from tracestore.classify.runners import without_colours
from tracestore.model import Step
from tracestore.replay.state import State

PLACEHOLDERS = "some output-token counts in the log are only placeholders, so output and cost are lower bounds"
SOURCE_GLYPHS = {"read": "✓", "failed": "✗", "listed": "○"}


def sparkline(confidences: Sequence[float]) -> str:
    """On a fixed scale from 0 to 1, so that a small change looks small."""
    return "".join("▁▂▃▄▅▆▇█"[max(0, min(7, int(value * 8)))] for value in confidences)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"


def spent(state: State, cost: float | None) -> list[str]:
    """Time, tokens and cost so far, where they are known."""
    figures = [
        state.seconds is not None and duration(state.seconds),
        state.input_tokens is not None and f"{state.input_tokens:,} tokens in",
        state.output_tokens is not None and f"{'≥' * state.output_is_partial}{state.output_tokens:,} out",
        cost is not None and f"${cost:,.3f}",
    ]
    return [figure for figure in figures if figure]


def source_counts(state: State) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in state.trail.counts(state.step.n).items() if count)


def source_history(source: PageState) -> str:
    events = {"listed": source.listed, "opened": source.opened, "failed": source.failed, "read": source.read}
    told = sorted(((n, name) for name, n in events.items() if n is not None), key=lambda event: event[0])
    status = f" ({source.status})" if source.status else ""
    history = ", ".join(f"{name} at {n}" + status * (name == "failed") for n, name in told)
    return history + " by a subagent" * bool(source.subagent)


def plain_command(step: Step) -> str | None:
    """The command of a shell step, unless it only hands over a patch."""
    return None if step.facts.file else step.facts.command


def plain_output(step: Step) -> str:
    """Nothing for a denial whose words are shown by themselves."""
    if step.facts.not_run == "denied" and users_words(step.output, step.details):
        return ""
    return without_colours(printed(step.output)).rstrip("\n")


def edit_size(edit: Edit | None) -> str:
    if edit is None or edit.how == "delete":
        return "deleted" if edit else ""
    added, removed = edit.size()
    return " ".join(f"{sign}{count:,}" for sign, count in (("+", added), ("-", removed)) if count is not None)


def suspects_title(run: Run) -> str:
    return (
        f"Edits since the green run at step {run.last_green:,}" if run.last_green else "Edits so far (no green run yet)"
    )


def step_list(steps: Sequence[int], most: int = 6) -> str:
    return "…, " * (len(steps) > most) + ", ".join(map(str, steps[-most:]))
