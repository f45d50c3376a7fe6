"""The replay screen: the debugger's keys, and following a step to an edit, an article or a subagent and back.

Lower case goes forwards and upper case backwards.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from tracestore.analysis.step_text import whole_text
from tracestore.replay.breakpoints import next_stop
from tracestore.replay.paged_session import Outline
from tracestore.replay.state import Replay
from tracestore.store import Store
from tracestore.tui import timeline
from tracestore.tui.annotating import ANNOTATING_KEYS
from tracestore.tui.coding_view import DIGITS, suspect_row
from tracestore.tui.look import plain
from tracestore.tui.screen import BaseScreen, key
from tracestore.tui.seeking import SeekingScreen
from tracestore.tui.session import Pointer
from tracestore.util.text import one_line

if TYPE_CHECKING:
    from tracestore.analysis.files import Touch
    from tracestore.analysis.sightings import Sighting
    from tracestore.model import Step
    from tracestore.tui.marked_text import MarkedText


class ReplayScreen(SeekingScreen):
    LEGEND = timeline.LEGEND
    BINDINGS: ClassVar[list[BindingType]] = [
        key("right,l", "step(1)", "Step forwards"),
        key("left,h", "step(-1)", "Step backwards"),
        key("e", "finding(False)", "Next finding", "finding"),
        key("E", "finding(True)", "Previous finding"),
        key("w", "why", "Why: the article beside its sources, claim by claim", "why"),
        key("b", "breakpoint", "Set or clear the breakpoint", "break"),
        key("c", "continue(False)", "Continue to the breakpoint", "continue"),
        key("C", "continue(True)", "Continue backwards to the breakpoint"),
        key("d", "suspects", "List the edits since the tests last passed. 1 to 9 go straight to one."),
        *(Binding(str(digit), f"suspect({digit})", show=False) for digit in range(1, DIGITS + 1)),
        key("s", "step_in", "Step into the subagent"),
        key("S", "step_out", "Step out to the parent"),
        key("space", "play", "Play or pause", "play"),
        key("plus,equals_sign", "speed(1)", "Play faster"),
        key("minus", "speed(-1)", "Play slower"),
        key("slash", "search", "Search this session"),
        key("n", "match(False)", "Next match"),
        key("N", "match(True)", "Previous match"),
        key("colon", "go_to", "Go to a step by its number"),
        key("r", "raw", "Show or hide the raw record", "raw"),
        key("J", "scroll_detail(0.5)", "Scroll the step down"),
        key("K", "scroll_detail(-0.5)", "Scroll the step up"),
        key("z", "zoom", "Zoom: the step alone, the state alone, all panes"),
        key("y", "copy", "Copy the step's text"),
        *ANNOTATING_KEYS,
        key("escape,backspace", "back", "Back: to the answer, the parent or the list", "back"),
    ]

    @dataclass
    class ListWanted(Message):
        """There is no list of sessions behind this screen to go back to."""

        session: str

    def __init__(self, store: Store, outline: Outline, n: int, pointer: Pointer | None = None) -> None:
        super().__init__(store, outline, n, pointer)
        self._jumped_from: list[int] = []
        self._left_claim: tuple[int, int] | None = None  # The article's step, and the cursor in it.

    def on_row_list_chosen(self) -> None:
        line = self.outline.line(self.n)
        if self.replay and self.n in self.replay.subagents:
            self.action_step_in()
        elif line and line.tests == "failed" and self._suspects():
            self.action_suspects()
        elif line and line.kind == "answer":
            self.action_why()
        else:
            self.detail.focus()

    # Which step broke the tests

    def action_suspects(self) -> None:
        if suspects := self._suspects():
            rows = [suspect_row(touch, min(self.size.width - 14, 80)) for touch in suspects]
            self.choose("Go to an edit", rows, lambda at: self.action_suspect(at + 1))
        elif self._is_loaded():
            self.say("This works after a failed test run that follows an edit.")

    def action_suspect(self, number: int) -> None:
        for touch in self._suspects()[number - 1 : number]:
            if touch.step.session != self.outline.id:
                self._open(touch.step.session, Pointer(touch.step.n, "", "An edit before the failed test run"))
            else:
                self._jumped_from.append(self.n)
                self.go(touch.n)

    def _suspects(self) -> list[Touch]:
        """The latest first."""
        return self.replay.at(self.n).suspects[::-1] if self.replay and 0 < self.n <= len(self.replay) else []

    # Provenance and subagents

    def action_why(self) -> None:
        """On any other step it opens the next article, else the last."""
        if not (self._is_loaded() and self.replay) or self.with_article(self._open_article):
            return
        if steps := [step.n for step in self.replay.trace.writings]:
            self.go(next_stop(steps, self.n) or steps[-1])
            self.with_article(self._open_article)
        else:
            self.say("This session has no answer, post or saved article.")

    def _open_article(self, step: Step, marked: MarkedText) -> None:
        from tracestore.tui.article import Opening, open_article

        left, self._left_claim = self._left_claim, None
        if not marked.claims:
            self.say("This text holds no URL, figure or quotation.")
        elif self.is_active:
            cursor = min(left[1], len(marked.claims) - 1) if left and left[0] == step.n else None
            open_article(self.app, Opening(self.outline.name, step, marked, cursor, partial(self._visit, step.n)))

    def _visit(self, article: int, sighting: Sighting, cursor: int) -> None:
        self.app.pop_screen()
        self._left_claim = article, cursor
        pointer = Pointer(sighting.subagent_step or sighting.step, sighting.spelled, sighting.excerpt)
        if sighting.subagent:
            self._open(sighting.subagent, pointer)
        else:
            self._jumped_from.append(article)
            self.point_at(pointer)

    def action_step_in(self) -> None:
        if not (self._is_loaded() and self.replay):
            return
        subagents = self.replay.subagents.get(self.n, [])
        if len(subagents) > 1:
            rows = [plain(one_line(f"{subagent.name}  {subagent.title or ''}")) for subagent in subagents]
            self.choose("Step into", rows, lambda at: self._open(subagents[at].id))
        elif subagents:
            self._open(subagents[0].id)
        elif steps := sorted(self.replay.subagents):
            self.say(f"Subagents start at step {', '.join(map(str, steps[:12]))}.")
        else:
            self.say("This session has no subagents.")

    def _open(self, id: str, pointer: Pointer | None = None) -> None:
        def show(outline: Outline) -> None:
            self.app.push_screen(ReplayScreen(self.store, outline, pointer.n if pointer else 1, pointer))

        self.in_background("open", partial(Outline, self.store, id), show)

    def action_step_out(self) -> None:
        parent, behind = self.outline.parent, self.app.screen_stack[-2]
        if parent is None:
            self.say("This session has no parent in the store.")
        elif isinstance(behind, ReplayScreen) and behind.outline.id == parent:
            self.app.pop_screen()
        else:
            self.in_background("open", partial(self._place_in, parent), self._switch_to)

    def _place_in(self, parent: str) -> tuple[Outline, int]:
        return Outline(self.store, parent), Replay(self.store.read.trace(parent)).started_at(self.outline.id) or 1

    def _switch_to(self, place: tuple[Outline, int]) -> None:
        if self.is_active:
            self.app.switch_screen(ReplayScreen(self.store, *place))

    def _is_loaded(self) -> bool:
        if self.replay is None:
            self.say("Still reading the session. Try again in a moment.")
        return self.replay is not None

    def action_back(self) -> None:
        if self.has_class("-zoom-detail") or self.has_class("-zoom-state") or not self.timeline.has_focus:
            self.remove_class("-zoom-detail", "-zoom-state")
            self.timeline.focus()
        elif self._jumped_from:
            self.pointer = None
            self.go(self._jumped_from.pop())
            if self._left_claim and self._left_claim[0] == self.n:
                self.action_why()
        elif isinstance(self.app.screen_stack[-2], BaseScreen):
            self.app.pop_screen()
        else:
            self.app.post_message(self.ListWanted(self.outline.id))

    # Looking

    def action_raw(self) -> None:
        self.shows_raw = not self.shows_raw
        self.show_step()

    def action_scroll_detail(self, pages: float) -> None:
        self.detail.action_page(pages)

    def action_zoom(self) -> None:
        detail, state = self.has_class("-zoom-detail"), self.has_class("-zoom-state")
        self.update_classes({"-zoom-detail": not detail and not state, "-zoom-state": detail})
        (self.timeline if state else self.state if detail else self.detail).focus()

    def action_copy(self) -> None:
        id, n, raw = self.outline.id, self.n, self.shows_raw

        def text() -> str:
            if raw:
                return self.store.read.raw_record(id, n) or ""
            return "".join(whole_text(step) for step in self.store.read.steps(id, n))

        self.in_background("copy", text, partial(self.copy, what=f"{'the raw record of ' * raw}step {n}"))
