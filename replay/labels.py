"""Figures and states in words, the same on the screen and in a pipe."""

from __future__ import annotations

from collections.abc import Sequence

from tracestore.analysis.pages import PageState
from tracestore.replay.state import State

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
        state.output_tokens is not None and f"{state.output_tokens:,} out",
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
