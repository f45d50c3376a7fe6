"""Opens the screen that a command asked for."""

from __future__ import annotations

from tracestore.store import Store
from tracestore.tui.screen import BaseScreen


def first_screen(store: Store, session: str | None = None, at: int | None = None) -> BaseScreen:
    """Raises TracestoreError for a step that does not exist, so call it before the terminal is taken over."""
    if session is None:
        from tracestore.tui.failures import FailuresScreen

        return FailuresScreen(store)
    from tracestore.replay.paged_session import Outline
    from tracestore.replay.state import require_step
    from tracestore.tui.replay import ReplayScreen

    outline = Outline(store, session)
    if at is not None:
        require_step(at, outline.length)
    return ReplayScreen(store, outline, at or outline.opening_step())
