"""Moving along one session: by step, finding, breakpoint or search, and playing it. The keys are in replay.py."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.timer import Timer

from tracestore.analysis.step_text import steps_holding, whole_text
from tracestore.errors import TracestoreError
from tracestore.replay.breakpoints import FORMS, next_stop, stops
from tracestore.replay.paged_session import Outline
from tracestore.replay.state import require_step
from tracestore.store import Store
from tracestore.tui.session import Pointer, SessionScreen
from tracestore.util.cancel import paced_by
from tracestore.util.excerpts import excerpt_of
from tracestore.util.text import counted, one_line

if TYPE_CHECKING:
    from tracestore.tui.dialogs import Question

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)  # Steps a second.
_BREAKPOINT_SECONDS = 20


class SeekingScreen(SessionScreen):
    def __init__(self, store: Store, outline: Outline, n: int, pointer: Pointer | None = None) -> None:
        super().__init__(store, outline, n, pointer)
        self._breakpoint = ""
        self._stops: list[int] = []
        self._matches: list[int] = []
        self._speed = _SPEEDS.index(1)
        self._player: Timer | None = None

    def status(self) -> str:
        playing = f"▶ {_SPEEDS[self._speed]:g}/s" if self._player else ""
        return "  ".join(filter(None, (playing, self._breakpoint and f"■ {one_line(self._breakpoint, 20)}")))

    def session_changed(self) -> None:
        if expression := self._breakpoint:
            self.in_background("stops", partial(self._hits, expression), partial(self._set_stops, expression))
        if self.sought:
            self._find(jump=not self._matches)

    def go(self, n: int) -> None:
        self.timeline.move_to(n - 1)

    def on_screen_suspend(self) -> None:
        self._pause()

    def action_step(self, steps: int) -> None:
        self.go(self.n + steps)

    def action_go_to(self) -> None:
        def go(text: str) -> None:
            digits = text.replace(",", "")
            if not digits.isdecimal() or len(digits) > 18:
                raise TracestoreError("That is not a step's number.")
            require_step(int(digits), self.outline.length)
            self.go(int(digits))

        self.ask("Go to step", f"1 to {self.outline.length:,}", go)

    def action_finding(self, backwards: bool) -> None:
        self._run_to([*self.outline.flagged], backwards, "finding")

    def _run_to(self, steps: Sequence[int], backwards: bool, what: str) -> None:
        if (stop := next_stop(steps, self.n, backwards)) is not None:
            self.go(stop)
        else:
            self.say(f"No {'earlier' if backwards else 'later'} {what}." if steps else f"No {what} in this session.")

    # Breakpoints

    def action_breakpoint(self) -> None:
        from tracestore.tui.dialogs import Question

        hint = f"Give {FORMS}\nLeave it empty to clear the breakpoint."
        self.app.push_screen(Question("Break at", hint, self._try_breakpoint, self._breakpoint))

    def _try_breakpoint(self, question: Question, expression: str) -> None:
        def accept(steps: list[int]) -> None:
            if not question.is_active:
                return
            question.close()
            self._breakpoint = expression
            self._set_stops(expression, steps)
            if expression:
                self.say(f"It holds at {counted(len(steps), 'step')}." + " c continues, C goes back." * bool(steps))

        self.in_background("stops", partial(self._hits, expression), accept, question.refuse)

    def _hits(self, expression: str) -> list[int]:
        return stops(self.store, self.outline.id, expression, _BREAKPOINT_SECONDS) if expression else []

    def _set_stops(self, expression: str, steps: list[int]) -> None:
        if expression == self._breakpoint:
            self._stops, self.timeline.stops = steps, set(steps)
            self.timeline.refresh()
            self.show_title()

    def action_continue(self, backwards: bool) -> None:
        if self._breakpoint:
            self._run_to(self._stops, backwards, "step at which the breakpoint holds")
        else:
            self.action_breakpoint()

    # Playing

    def action_play(self) -> None:
        if self._player:
            self._pause()
            return
        if self.n == self.outline.length:
            self.go(1)
        self._player = self.set_interval(1 / _SPEEDS[self._speed], self._play_on)
        self.show_title()

    def action_speed(self, notches: int) -> None:
        self._speed = max(0, min(self._speed + notches, len(_SPEEDS) - 1))
        if self._player:
            self._pause()
            self.action_play()
        else:
            self.say(f"Space plays at {_SPEEDS[self._speed]:g} steps a second.")

    def _play_on(self) -> None:
        self.go(self.n + 1)
        if self.n >= self.outline.length or self.n in self.timeline.stops:
            self._pause()

    def _pause(self) -> None:
        if self._player:
            self._player.stop()
            self._player = None
            self.show_title()

    # Searching

    def action_search(self) -> None:
        def search(text: str) -> None:
            self.sought, self._matches, self.pointer = text, [], None
            self.show_step()
            if text:
                self._find(jump=True)

        self.ask("Search this session", "n and N go to the next and the previous match.", search, self.sought)

    def _find(self, jump: bool) -> None:
        def found(text: str, steps: list[int]) -> None:
            if text == self.sought:
                self._matches = steps
                if jump:
                    self.say(f"{counted(len(steps), 'step')} with “{text}”.")
                if jump and steps:
                    self._show_match(next_stop(steps, self.n - 1) or steps[0])

        if self.replay:
            work = paced_by(self.give_way, partial(steps_holding, self.replay.session, self.sought))
            self.in_background("search", work, partial(found, self.sought))

    def action_match(self, backwards: bool) -> None:
        if not self.sought:
            self.action_search()
        elif (n := next_stop(self._matches, self.n, backwards)) is not None:
            self._show_match(n)
        else:
            self._run_to(self._matches, backwards, "match")

    def _show_match(self, n: int) -> None:
        if self.replay and n <= len(self.replay):
            text = whole_text(self.replay.session.steps[n - 1])
            self.point_at(Pointer(n, self.sought, excerpt_of(text, self.sought)))

    def point_at(self, pointer: Pointer) -> None:
        self.pointer = pointer
        if pointer.n == self.n:
            self.show_step()
        self.go(pointer.n)
